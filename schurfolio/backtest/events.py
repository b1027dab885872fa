"""The table of everything out of the ordinary that happened in a run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from schurfolio.backtest import books
from schurfolio.backtest.decisions import Decisions
from schurfolio.backtest.record import Strategy
from schurfolio.backtest.study import Study
from schurfolio.backtest.universe import EXCLUSIONS
from schurfolio.data import audit

COLUMNS = ["date", "event", "asset", "estimator", "allocator", "weight", "detail"]
_INCIDENTS = {
    books.HALTED: ("halted", "held without a price; keeps its last value"),
    books.DELISTED: ("delisted", f"closed after {books.DELISTED_AFTER} rows without a price"),
    books.UNFILLED: ("unfilled", "no price on the day of the trade"),
    books.RUINED: ("ruined", "the portfolio's value reached zero"),
}


def event_table(
    study: Study, decided: Mapping[Strategy, Decisions], ledgers: Mapping[Strategy, books.Ledger]
) -> pd.DataFrame:
    """Exclusions, which hold for every strategy, and each strategy's own incidents, by date."""
    market, rows = study.market, study.rows
    status = np.array([study.universe.status(row) for row in rows.tolist()])
    entries: list[tuple[object, ...]] = [
        (rows[date], "excluded", market.assets[column], None, None, np.nan, reason)
        for code, reason in EXCLUSIONS.items()
        for date, column in np.argwhere(status == code).tolist()
    ]
    for strategy, made in decided.items():
        for row, reason in made.failures.items():
            entries.append((row, "unavailable", None, *strategy, np.nan, reason))
        for kind, row, column, weight in ledgers[strategy].incidents:
            event, detail = _INCIDENTS[kind]
            asset = market.assets[column] if column >= 0 else None
            entries.append((row, event, asset, *strategy, weight, detail))
    table = pd.DataFrame(entries, columns=COLUMNS, dtype=object).astype({"weight": float})
    table["date"] = market.dates[table["date"].to_numpy(int)]
    return table.sort_values("date", kind="stable", ignore_index=True)


def held_findings(study: Study, decided: Mapping[Strategy, Decisions]) -> pd.DataFrame:
    """The audit, with the largest absolute target of any strategy during each finding."""
    market, trade_rows = study.market, study.rows + study.settings.lag
    # Row k + 1 is what decision k led to; a date without an answer leaves the book as it was.
    largest = np.zeros((len(trade_rows) + 1, len(market.assets)))
    for made in decided.values():
        held = pd.DataFrame(made.targets).ffill().abs()
        largest[1:] = np.fmax(largest[1:], held.to_numpy())
    findings = audit(market.panel)
    first, last = (
        trade_rows.searchsorted(market.dates.get_indexer(findings[end]))
        for end in ("first", "last")
    )
    spans = zip(first, last + 1, market.columns.get_indexer(findings["asset"]), strict=True)
    return findings.assign(held=np.array([largest[a:b, column].max() for a, b, column in spans]))
