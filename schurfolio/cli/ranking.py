"""A result in the terminal."""

from collections.abc import Callable

import pandas as pd

from schurfolio.backtest import Result
from schurfolio.backtest.verdict import p_text
from schurfolio.cli import terminal
from schurfolio.cli.sources import CONCENTRATED, CONCENTRATION_CURE, describe
from schurfolio.data.calendar import show
from schurfolio.errors import InputError, listing

_MOST_WARNINGS = 12
_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "volatility": ("vol", "{:.2%}".format),
    "variance_ratio": ("ratio", "{:.3f}".format),
    "p_value": ("p", lambda p: p_text(p).replace(" ", "")),
    "turnover": ("turnover", "{:.0%}".format),
    "cost_drag": ("cost", "{:.2%}".format),
    "availability": ("avail", "{:.1%}".format),
}
_KEY = "* cannot be told from the best. ratio: variance over base. cost: a year."


def print_result(result: Result) -> None:
    console, data = terminal.console(), result.provenance["data"]
    console.print(data["source"] or "Prices", style="bold", soft_wrap=True)
    console.print(_conditions(result, len(data["assets"])), end="\n\n")

    names = ("estimator", "allocator")
    table = terminal.table(
        "#", *names, *(title for title, _ in _FIGURES.values()), left=("#", *names)
    )
    for strategy, row in result.summary.iterrows():
        cells = {
            name: "-" if pd.isna(row[name]) else form(row[name])
            for name, (_, form) in _FIGURES.items()
        }
        if strategy == result.baseline:
            cells["p_value"] = "base"
        rank = "-" if pd.isna(row["rank"]) else f"{row['rank']}{'*' * row['in_confidence_set']}"
        style = "bold" if row["in_confidence_set"] else "dim" if row["reason"] else None
        table.add_row(rank, *strategy, *cells.values(), style=style)
    console.print(table)
    console.print(_KEY, style="dim", end="\n\n")
    console.print(result.verdict, soft_wrap=not console.is_terminal)
    if notes := _notes(result):
        console.print("", *notes, sep="\n", soft_wrap=True)
    if result.settings.scores:
        _print_scores(result)
    _warn(result)


def _print_scores(result: Result) -> None:
    console, scores = terminal.console(), result.scores
    console.print("\nLosses on the rows after each decision (lower is better)", style="bold")
    table = terminal.table("estimator", *scores.columns[:-1], "available", left=("estimator",))
    for estimator, *losses, availability in scores.itertuples():
        figures = ("-" if pd.isna(loss) else f"{loss:.5g}" for loss in losses)
        table.add_row(estimator, *figures, f"{availability:.1%}")
    console.print(table)
    try:
        chosen = listing(result.informative_forecasts().chosen, 99) or "none"
    except InputError as error:
        chosen = f"not known. {error}"
    console.print(f"Forecasts that inform on the variance that followed: {chosen}", soft_wrap=True)


def _warn(result: Result) -> None:
    """Doubtful prices that moved a held position, heaviest first and mere gaps last."""
    touched = result.findings.query("held > 0").sort_values("held", ascending=False, kind="stable")
    touched = touched.sort_values("finding", key=lambda kind: kind == "gap", kind="stable")
    if len(touched):
        lines = [
            f"  {describe(finding)}, held at up to {finding.held:.2%}"
            for finding in touched.head(_MOST_WARNINGS).itertuples()
        ]
        if len(touched) > _MOST_WARNINGS:
            lines.append(f"  and {len(touched) - _MOST_WARNINGS} more; see `schurfolio check`.")
        warning = "Warning: doubtful prices touched held positions, and were used as they are."
        terminal.console(stderr=True).print("", warning, *lines, sep="\n", soft_wrap=True)


def _conditions(result: Result, assets: int) -> str:
    settings, dates = result.settings, result.returns.index
    every, given = settings.rebalance, result.provenance["settings"]
    limits = [
        name if isinstance(value, dict) else f"{name} {value:g}"
        for name, value in ({"top": given["top"]} | given["constraints"]).items()
        if value not in (None, {}) and name not in ("long_only", "groups")
    ]
    trading = [
        "long-only" if settings.constraints.long_only else "long-short",
        f"window {settings.window}",
        f"rebalanced {every if isinstance(every, str) else f'every {every} rows'}",
        f"lag {settings.lag}",
        f"costs {settings.cost_bps:g} bp",
    ]
    return (
        f"{assets} assets, out of sample from {show(dates[0])} to {show(dates[-1])}, "
        f"{settings.periods_per_year:g} periods a year\n{', '.join(trading + limits)}"
    )


def _notes(result: Result) -> list[str]:
    notes = [
        f"Not ranked, {estimator} with {allocator}. {reason}"
        for (estimator, allocator), reason in result.summary["reason"].items()
        if reason
    ]
    for reason, rows in result.exclusions.groupby("reason", sort=False):
        assets = rows["dates"].sort_values(ascending=False, kind="stable").index.unique("asset")
        notes.append(f"Excluded on some dates ({reason}): {listing(assets)}")
    largest = result.weights(*result.summary.index[0]).max().nlargest(3)
    if len(result.provenance["data"]["assets"]) > 10 and largest.iloc[0] > CONCENTRATED:
        shares = listing(f"{asset} ({weight:.0%})" for asset, weight in largest.items())
        notes.append(f"The winner's largest weights: {shares}. {CONCENTRATION_CURE}")
    delisted = result.events.query("event == 'delisted'")
    if len(delisted):
        largest = delisted["weight"].abs().groupby(delisted["asset"]).max()
        named = (
            f"{asset} ({weight:.1%})" for asset, weight in largest.nlargest(len(largest)).items()
        )
        notes.append(f"Delisted while held (largest weight): {listing(named)}")
    return notes
