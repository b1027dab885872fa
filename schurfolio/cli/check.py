"""`schurfolio check` audits prices and prints their coverage and what looks wrong."""

from typing import Any

import pandas as pd

from schurfolio.cli import terminal
from schurfolio.cli.findings import describe
from schurfolio.cli.sources import describe_extent, take_quotes
from schurfolio.data import Quotes, audit, coverage, periods_per_year
from schurfolio.data.quality.calendar import describe_holes, show

_MOST_ROWS = 40  # the most that are printed in each list, unless --all is given


def main(options: dict[str, Any]) -> None:
    quotes = take_quotes(options).without(options.get("exclude", ()))
    if emit := options.get("emit"):
        emit(_document(quotes))
    else:
        _print(quotes, None if options.get("all") else _MOST_ROWS)


def _document(quotes: Quotes) -> dict[str, Any]:
    """Return what `--json` prints."""
    prices, dates = quotes.prices, quotes.prices.index
    return {
        "source": prices.attrs["source"],
        "rows": len(dates),
        "first_date": dates[0],
        "last_date": dates[-1],
        "periods_per_year": periods_per_year(dates) if len(dates) > 1 else None,
        "readings": quotes.readings,
        "holes": describe_holes(dates) or None,
        "coverage": coverage(prices).rename_axis("asset"),
        "findings": audit(prices),
    }


def _print(quotes: Quotes, most: int | None) -> None:
    """Print the audit, with at most `most` entries in each list, or all of them if it is None."""
    prices, console = quotes.prices, terminal.console()
    calendar = f", {periods_per_year(prices.index):g} periods a year" if len(prices) > 1 else ""
    console.print(prices.attrs["source"], style="bold", soft_wrap=True)
    console.print(describe_extent(quotes) + calendar)
    for line in quotes.readings[:most]:
        console.print(f"Read {line}", soft_wrap=True)
    if most and len(quotes.readings) > most:
        console.print(f"and {len(quotes.readings) - most} more files; --all shows them")

    if holes := describe_holes(prices.index):
        console.print(holes)

    def heading(title: str, count: int) -> None:
        shown = f"; --all shows more than the first {most}" if most and count > most else ""
        console.print(f"\n{title} ({count}{shown})", style="bold")

    covered = coverage(prices).sort_values("prices", kind="stable")
    partial = covered[covered["prices"] < len(prices)] if most else covered
    if len(partial):
        heading("Coverage of assets that miss rows" if most else "Coverage", len(partial))
        table = terminal.table("asset", *partial.columns, left=("asset",))
        for asset, first, last, *counts in partial[:most].itertuples():
            ends = ("-" if pd.isna(date) else show(date) for date in (first, last))
            table.add_row(str(asset), *ends, *map(str, counts))
        console.print(table)
    else:
        console.print("Coverage is complete: every asset has a price on every row.")

    findings = audit(prices)
    for kind, rows in findings.groupby("finding"):
        heading(str(kind).capitalize(), len(rows))
        console.print(*map(describe, rows[:most].itertuples()), sep="\n", soft_wrap=True)
    if findings.empty and not holes:
        console.print("Nothing looks wrong.")
