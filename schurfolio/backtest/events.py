"""The table of everything out of the ordinary that happened in a run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices
from schurfolio.backtest import books
from schurfolio.backtest.market import Market
from schurfolio.backtest.record import Record, Strategy
from schurfolio.backtest.universe import EXCLUSIONS, Universe
from schurfolio.data import audit

COLUMNS = ["date", "event", "asset", "estimator", "allocator", "weight", "detail"]
_INCIDENTS = {
    books.HALTED: ("halted", "held without a price; keeps its last value"),
    books.DELISTED: ("delisted", f"closed after {books.DELISTED_AFTER} rows without a price"),
    books.UNFILLED: ("unfilled", "no price on the day of the trade"),
    books.RUINED: ("ruined", "the portfolio's value reached zero"),
}


def event_table(
    market: Market, universe: Universe, rows: Indices, records: Mapping[Strategy, Record]
) -> pd.DataFrame:
    """Exclusions, which hold for every strategy, and each strategy's own incidents, by date."""
    status = np.array([universe.status(row) for row in rows.tolist()])
    entries: list[tuple[object, ...]] = [
        (rows[date], "excluded", market.assets[column], None, None, np.nan, reason)
        for code, reason in EXCLUSIONS.items()
        for date, column in np.argwhere(status == code).tolist()
    ]
    for strategy, record in records.items():
        for row, reason in record.decisions.failures.items():
            entries.append((row, "unavailable", None, *strategy, np.nan, reason))
        for kind, row, column, weight in record.ledger.incidents:
            event, detail = _INCIDENTS[kind]
            asset = market.assets[column] if column >= 0 else None
            entries.append((row, event, asset, *strategy, weight, detail))
    table = pd.DataFrame(entries, columns=COLUMNS, dtype=object).astype({"weight": float})
    table["date"] = market.dates[table["date"].to_numpy(int)]
    return table.sort_values("date", kind="stable", ignore_index=True)


def held_findings(
    market: Market, trade_rows: Indices, records: Mapping[Strategy, Record]
) -> pd.DataFrame:
    """The audit, with the largest absolute target of any strategy during each finding."""
    # Row k + 1 is what decision k led to; a date without an answer leaves the book as it was.
    largest = np.zeros((len(trade_rows) + 1, len(market.assets)))
    for record in records.values():
        held = pd.DataFrame(record.decisions.targets).ffill().abs()
        largest[1:] = np.fmax(largest[1:], held.to_numpy())
    findings = audit(market.panel)
    first, last = (
        trade_rows.searchsorted(market.dates.get_indexer(findings[end]))
        for end in ("first", "last")
    )
    spans = zip(first, last + 1, market.columns.get_indexer(findings["asset"]), strict=True)
    return findings.assign(held=np.array([largest[a:b, column].max() for a, b, column in spans]))
