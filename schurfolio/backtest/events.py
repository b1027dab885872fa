"""The table of everything out of the ordinary that happened in a run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from schurfolio.analysis.record import GIVEN, Strategy
from schurfolio.backtest import books
from schurfolio.backtest.decisions import Decisions
from schurfolio.backtest.prints import set_aside
from schurfolio.backtest.study import Study
from schurfolio.backtest.universe import EXCLUSIONS
from schurfolio.data import audit

COLUMNS = ["date", "event", "asset", "estimator", "allocator", "weight", "detail"]
_INCIDENTS = {
    books.HALTED: ("halted", "held without a price; keeps its last value"),
    books.DELISTED: ("delisted", f"closed after {books.DELISTED_AFTER} rows without a price"),
    books.RESUMED: ("resumed", "priced again after it was closed; the difference is booked"),
    books.UNFILLED: ("unfilled", "no price on the day of the trade; made at its next price"),
    books.RUINED: ("ruined", "the portfolio's value reached zero"),
}


def event_table(
    study: Study, decided: Mapping[Strategy, Decisions], ledgers: Mapping[Strategy, books.Ledger]
) -> pd.DataFrame:
    """Exclusions, which hold for every strategy, and each strategy's own incidents, by date."""
    market, rows = study.market, study.rows
    screened = rows if any(estimator != GIVEN for estimator, _ in decided) else rows[:0]
    status = np.array([study.universe.status(row) for row in screened.tolist()])
    entries: list[tuple[object, ...]] = [
        (rows[date], "excluded", market.assets[column], None, None, np.nan, reason)
        for code, reason in EXCLUSIONS.items()
        for date, column in np.argwhere(status == code).tolist()
    ]
    for jump, why in set_aside(market.jumps):
        detail = f"a jump from {jump.before:.6g} to {jump.price:.6g} that {why}"
        asset = market.assets[jump.column]
        entries.append((jump.row, "set aside", asset, None, None, np.nan, detail))
    for strategy, made in decided.items():
        for row, reason in made.failures.items():
            entries.append((row, "unavailable", None, *strategy, np.nan, reason))
        for kind, row, column, weight in ledgers[strategy].incidents:
            if market.resting is not None and column >= 0 and market.resting[row, column]:
                continue  # a weekend is no incident
            event, detail = _INCIDENTS[kind]
            asset = market.assets[column] if column >= 0 else None
            entries.append((row, event, asset, *strategy, weight, detail))
    table = pd.DataFrame(entries, columns=COLUMNS, dtype=object).astype({"weight": float})
    table["date"] = market.dates[table["date"].to_numpy(int)]
    if len(market.partial_dates):
        partial = {"event": "partial row", "detail": "many assets lack a price; left out"}
        rest = pd.DataFrame({"date": market.partial_dates} | partial)
        table = pd.concat([table, rest.astype(dict.fromkeys(partial, object))])
    return table.sort_values("date", kind="stable", ignore_index=True)


def held_findings(study: Study, decided: Mapping[Strategy, Decisions]) -> pd.DataFrame:
    """The audit, with the largest absolute target during each finding, and whose it was."""
    market, trade_rows = study.market, study.rows + study.settings.lag
    findings = audit(market.panel)
    first, last = (
        trade_rows.searchsorted(market.dates.get_indexer(findings[end]))
        for end in ("first", "last")
    )
    columns = market.columns.get_indexer(findings["asset"])
    involved, places = np.unique(columns, return_inverse=True)
    held = np.zeros((len(decided), len(findings)))
    for its, made in zip(held, decided.values(), strict=True):
        # Row k + 1 is what decision k led to; a date without an answer leaves the book as it was.
        targets = pd.DataFrame(made.targets[:, involved]).ffill().fillna(0).abs().to_numpy()
        sizes = np.vstack([np.zeros(len(involved)), targets])
        its[:] = [sizes[a : b + 1, at].max() for a, b, at in zip(first, last, places, strict=True)]
    holders = np.array([*decided], object)[held.argmax(axis=0)]
    holders[held.max(axis=0) == 0] = None
    return findings.assign(held=held.max(axis=0), estimator=holders[:, 0], allocator=holders[:, 1])
