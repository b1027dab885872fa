"""A result in the terminal."""

from collections.abc import Callable

import pandas as pd

from schurfolio.analysis import Result
from schurfolio.analysis.record import GIVEN
from schurfolio.analysis.verdict import label, p_text
from schurfolio.cli import findings, terminal
from schurfolio.cli.sources import CONCENTRATED, CONCENTRATION_CURE
from schurfolio.data.calendar import show
from schurfolio.errors import InputError, listing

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
    """Prices that were set aside; then doubtful ones that touched a holding, heaviest first."""
    aside = result.events.query("event == 'set aside'")
    if len(aside):
        named = listing(f"{row.asset} on {show(row.date)}" for row in aside.itertuples())
        terminal.console(stderr=True).print(
            f"\nImpossible prices, set aside (--prices-as-given keeps them): {named}",
            soft_wrap=True,
        )
    used = ~pd.MultiIndex.from_frame(result.findings[["asset", "first"]]).isin(
        [*zip(aside["asset"], aside["date"], strict=True)]
    )
    findings.warn(
        "Warning: doubtful prices touched held positions, and were used as they are.",
        result.findings[used].query("held > 0").sort_values("held", ascending=False, kind="stable"),
        result.settings.keep,
        lambda row: (
            f"held at up to {row.held:.2%}"
            + (f" by {label((row.estimator, row.allocator))}" if pd.notna(row.estimator) else "")
        ),
    )


def _conditions(result: Result, assets: int) -> str:
    settings, dates = result.settings, result.returns.index
    every, given = settings.rebalance, result.provenance["settings"]
    limits = [
        name if isinstance(value, dict) else f"{name} {value}"
        for name, value in ({"top": given["top"]} | given["constraints"]).items()
        if value not in (None, {}) and name not in ("long_only", "groups")
    ]
    deciding = [
        "long-only" if settings.constraints.long_only else "long-short",
        f"window {settings.window}",
        f"rebalanced {every if isinstance(every, str) else f'every {every} rows'}",
    ]
    trading = [
        *(deciding if result.strategies[0][0] != GIVEN else ["given weights"]),
        f"lag {settings.lag}",
        f"costs {settings.cost_bps:g} bp",
    ]
    return (
        f"{assets} assets, out of sample from {show(dates[0])} to {show(dates[-1])}, "
        f"{settings.periods_per_year:g} periods a year\n{', '.join(trading + limits)}"
    )


def _notes(result: Result) -> list[str]:
    notes = result.notes + [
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
    heaviest = delisted.sort_values("weight", key=abs, ascending=False, kind="stable")
    if len(heaviest):
        named = listing(
            (
                f"{row.asset} ({abs(row.weight):.1%} of {label((row.estimator, row.allocator))})"
                for row in heaviest.drop_duplicates("asset").itertuples()
            ),
            3,
        )
        notes.append(f"Delisted while held (largest weight): {named}")
    return notes
