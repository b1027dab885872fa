"""These tables list a run's unusual events, and the data problems in what it held."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.accounting import bookkeeping
from schurfolio.accounting.books import Ledger
from schurfolio.analysis.record import GIVEN, Strategy
from schurfolio.backtest.decided import Decisions
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.prints import set_aside
from schurfolio.backtest.market.universe import EXCLUSIONS
from schurfolio.backtest.recording.notes import delay_words
from schurfolio.backtest.study import Study
from schurfolio.data.quality.findings import findings

_INCIDENTS = {
    bookkeeping.HALTED: ("halted", "held without a price; keeps its last value"),
    bookkeeping.DELISTED: (
        "delisted",
        f"closed after {bookkeeping.DELISTED_AFTER} rows without a price",
    ),
    bookkeeping.RESUMED: ("resumed", "priced again after it was closed; the difference is booked"),
    bookkeeping.UNFILLED: ("unfilled", "no price on the day of the trade; made at its next price"),
    bookkeeping.RUINED: ("ruined", "the portfolio's value reached zero"),
    bookkeeping.EXHAUSTED: ("ran out", "a withdrawal could not be met; all that was left is paid"),
}


class StrategyRecord(NamedTuple):
    """Holds one strategy's study, its decisions and the ledger of its book."""

    study: Study
    decisions: Decisions
    ledger: Ledger


def event_table(
    market: Market, records: Mapping[Strategy, StrategyRecord], levels: Sequence[str]
) -> pd.DataFrame:
    """Tabulate by date the events that all strategies share, and each one's own incidents.

    The shared events are excluded assets, prices that were set aside and rows that were left out.
    """
    no_strategy = [None] * len(levels)
    screens = {
        record.study.universe: record.study.rows
        for name, record in records.items()
        if name[0] != GIVEN and not record.decisions.is_mix
    }
    excluded: dict[tuple[int, int, str], None] = {}
    for universe, rows in screens.items():
        status = np.array([universe.status(row) for row in rows.tolist()])
        for code, reason in EXCLUSIONS.items():
            places = np.argwhere(status == code).tolist()
            excluded |= {(rows[date], column, reason): None for date, column in places}
    entries: list[tuple[object, ...]] = [
        (row, "excluded", market.assets[column], *no_strategy, np.nan, reason)
        for row, column, reason in excluded
    ]
    for jump, why in set_aside(market.jumps):
        detail = f"a jump from {jump.before:.6g} to {jump.price:.6g} that {why}"
        entries.append(
            (jump.row, "set aside", market.assets[jump.column], *no_strategy, np.nan, detail)
        )
    for strategy, (study, decisions, ledger) in records.items():
        for row, place, limit in decisions.delays:
            targets = decisions.targets[study.rows.searchsorted(row)]
            asset, weight = (
                (None, np.nan) if place is None else (market.assets[place], targets[place])
            )
            detail = f"`max_trade_volume` delays {delay_words(limit)}"
            entries.append((row, "spread", asset, *strategy, weight, detail))
        for row, reason in decisions.failures.items():
            entries.append((row, "unavailable", None, *strategy, np.nan, reason))
        for kind, row, column, weight in ledger.incidents:
            if market.resting is not None and column >= 0 and market.resting[row, column]:
                continue  # the asset is only closed for the weekend
            event, detail = _INCIDENTS[kind]
            asset = market.assets[column] if column >= 0 else None
            entries.append((row, event, asset, *strategy, weight, detail))
    columns = ["date", "event", "asset", *levels, "weight", "detail"]
    table = pd.DataFrame(entries, columns=columns, dtype=object).astype({"weight": float})
    table["date"] = market.dates[table["date"].to_numpy(int)]
    if len(market.partial_dates):
        partial = {"event": "partial row", "detail": "many assets lack a price; left out"}
        rest = pd.DataFrame({"date": market.partial_dates} | partial)
        table = pd.concat([table, rest.astype(dict.fromkeys(partial, object))])
    return table.sort_values("date", kind="stable", ignore_index=True)


def held_findings(
    market: Market, records: Mapping[Strategy, StrategyRecord], levels: Sequence[str]
) -> pd.DataFrame:
    """Return the data audit's findings, each with the largest absolute target held during it.

    The `levels` columns name the strategy that held that target.
    """
    found = findings(market.panel, market.jumps)
    spans = [market.dates.get_indexer(found[end]) for end in ("first", "last")]
    involved, places = np.unique(market.columns.get_indexer(found["asset"]), return_inverse=True)
    held = np.zeros((len(records), len(found)))
    for largest, (study, decisions, _) in zip(held, records.values(), strict=True):
        first, last = (study.rows + study.settings.lag).searchsorted(spans)
        # Row k + 1 is what decision k led to; a date without an answer leaves the book as it was.
        targets = pd.DataFrame(decisions.targets[:, involved]).ffill().fillna(0).abs().to_numpy()
        sizes = np.vstack([np.zeros(len(involved)), targets])
        largest[:] = [
            sizes[a : b + 1, at].max() for a, b, at in zip(first, last, places, strict=True)
        ]
    holders = np.array([*records], object)[held.argmax(axis=0)]
    holders[held.max(axis=0) == 0] = None
    return found.assign(held=held.max(axis=0), **dict(zip(levels, holders.T, strict=True)))
