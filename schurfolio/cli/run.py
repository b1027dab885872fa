"""`schurfolio run`."""

from typing import Any

import pandas as pd

from schurfolio.backtest import Result, storage, walk_forward
from schurfolio.cli import terminal
from schurfolio.cli.settings import gather_settings
from schurfolio.cli.sources import describe, take_quotes
from schurfolio.data.calendar import show
from schurfolio.errors import InputError, NoAnswerError, listing

_MOST_WARNINGS = 12
_FIGURES = {
    "volatility": ("volatility", "{:.2%}"),
    "variance": ("variance", "{:.4g}"),
    "turnover": ("turnover", "{:.0%}"),
    "availability": ("available", "{:.1%}"),
}


def main(options: dict[str, Any]) -> None:
    out = options.pop("out", None)
    if out:
        storage.check_destination(out)
    gather_settings(options)
    quotes = take_quotes(options, demo=True)
    with terminal.progress_bar("Estimating") as progress:
        result = walk_forward(quotes, progress=progress, **options)
    try:
        if out:
            result.save(out)
            terminal.console(stderr=True).print(f"Saved to {out}", soft_wrap=True)
    finally:  # a long run's table is worth having even if its files could not be written
        _print(result, quotes.prices)
        if result.settings.scores:
            _print_scores(result)
        _warn(result)
    if result.summary["availability"].max() == 0:
        raise NoAnswerError("No strategy had an answer on any date.")


def _print(result: Result, prices: pd.DataFrame) -> None:
    console = terminal.console()
    console.print(prices.attrs.get("source", "Prices"), style="bold", soft_wrap=True)
    console.print(_conditions(result, prices.shape[1]), end="\n\n")

    names = ("estimator", "allocator")
    table = terminal.table("#", *names, *(title for title, _ in _FIGURES.values()), left=names)
    for strategy, row in result.summary.iterrows():
        rank = "-" if pd.isna(row["rank"]) else str(row["rank"])
        figures = (
            "-" if pd.isna(row[name]) else form.format(row[name])
            for name, (_, form) in _FIGURES.items()
        )
        table.add_row(rank, *strategy, *figures, style={"1": "bold", "-": "dim"}.get(rank))
    console.print(table)
    if notes := _notes(result):
        console.print("", *notes, sep="\n", soft_wrap=True)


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
    every = settings.rebalance
    return (
        f"{assets} assets, out of sample from {show(dates[0])} to {show(dates[-1])}, "
        f"{settings.periods_per_year:g} periods a year\n"
        f"{'long-only' if settings.constraints.long_only else 'long-short'}, "
        f"window {settings.window}, "
        f"rebalanced {every if isinstance(every, str) else f'every {every} rows'}, "
        f"lag {settings.lag}, costs {settings.cost_bps:g} bp"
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
    delisted = result.events.query("event == 'delisted'")
    if len(delisted):
        largest = delisted["weight"].abs().groupby(delisted["asset"]).max()
        named = (
            f"{asset} ({weight:.1%})" for asset, weight in largest.nlargest(len(largest)).items()
        )
        notes.append(f"Delisted while held (largest weight): {listing(named)}")
    return notes
