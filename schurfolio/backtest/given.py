"""Keeping books for weights that were decided elsewhere."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from schurfolio.analysis.record import GIVEN
from schurfolio.analysis.result import Result
from schurfolio.arrays import Indices, Mask, Matrix
from schurfolio.backtest.books import left_alone
from schurfolio.backtest.dated import on_clock
from schurfolio.backtest.decisions import Decisions
from schurfolio.backtest.market import Market
from schurfolio.backtest.outcome import Outcome
from schurfolio.backtest.study import Study
from schurfolio.backtest.sweep import BOOKS, Sweep
from schurfolio.data import load_table
from schurfolio.data.calendar import show
from schurfolio.data.panel import as_dates
from schurfolio.data.readers.text import about, stem
from schurfolio.declared import called_with
from schurfolio.errors import InputError, unknown
from schurfolio.names import match
from schurfolio.settings.calls import Simulation
from schurfolio.settings.study import Settings

Weights: TypeAlias = pd.DataFrame | str | PathLike[str]
_MOST_LEVERAGE = 20  # past which weights are likelier in percent
_log = logging.getLogger(__name__)


@called_with(Simulation)
def simulate(call: Simulation) -> Result:
    """Keep books for your own weights, with a backtest's result, statistics and report.

    `targets` is a table or a file, a list of them, or a mapping from labels. What weights leave of
    1 is cash, and an empty row is no decision. A date without prices counts as the next with them.

    Returns
    -------
    Result
        With the strategies ("given", label).
    """
    if deciding := [name for name in call.vary if name not in BOOKS]:
        raise InputError(f"Given weights are taken as they are, so {deciding[0]} cannot vary.")
    sweep = Sweep(call.prices, Settings(**call.values(Settings), window=2), call.vary)
    study = sweep.first
    tables = {}
    for label, given in by_label(call.targets).items():
        table = given if isinstance(given, pd.DataFrame) else load_table(given)
        with about(label):
            tables[label] = _on_market(table, study.market)

    # A strategy that waited in cash would seem the safest, so all begin together.
    first = max(table.index[0] for table in tables.values())
    first = max(first, study.benchmark.known_from if study.benchmark else 0)
    if any(table.index[0] < first for table in tables.values()):
        _log.warning("All weights are taken from %s on.", show(study.market.dates[first]))
    later = (table.index[table.index > first] for table in tables.values())
    study.rows = rows = np.unique(np.concatenate([[first], *later]))
    decided = {}
    for label, table in tables.items():
        weights = np.array(table.reindex(rows), float, order="C")
        weights[0] = table.loc[:first].iloc[-1]
        for variant in sweep.variants:
            its = sweep.study(variant)
            if first + its.settings.lag + 1 >= len(study.market.dates):
                raise InputError(
                    f"No prices follow the trade of {show(study.market.dates[first])}."
                )
            forecasts = np.full((len(rows), len(its.figures)), np.nan)
            untouched = _untouched(its, rows, weights)
            decided[GIVEN, label, *variant] = Decisions(weights, forecasts, {}, untouched)
    return Result(Outcome(sweep, {}, decided, {}), study.settings, call.baseline)


def by_label(targets: Any) -> dict[str, Weights]:
    """A file goes by its name, and a lone table by "weights"."""
    if isinstance(targets, Mapping):
        pairs = [(str(label), given) for label, given in targets.items()]
    else:
        each = targets if isinstance(targets, list) else [targets]
        pairs = [(stem(Path(g)) if isinstance(g, str | PathLike) else "weights", g) for g in each]
    if not pairs or not all(isinstance(given, pd.DataFrame | str | PathLike) for _, given in pairs):
        raise InputError("`targets` takes tables or files of weights, by decision date and asset.")
    if len(dict(pairs)) < len(pairs):
        raise InputError("Two of the `targets` have one name. Give each its own.")
    return dict(pairs)


def _on_market(table: pd.DataFrame, market: Market) -> pd.DataFrame:
    """By the market's rows and columns."""
    try:
        values = table.to_numpy(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Weights must be numbers, with the dates in the index: {error}."
        ) from None
    decided = ~(empty := np.isnan(values)).all(axis=1)
    values = np.where(empty, 0, values)[decided] if empty.any() else values
    dates, known = on_clock(as_dates(table.index[decided]), market), market.dates.tz_localize(None)
    if not values.size or not dates.is_unique:
        raise InputError("It needs one row of weights for each decision date.")
    if (leverage := np.abs(values).sum(axis=1).max()) > _MOST_LEVERAGE:
        raise InputError(
            f"A row's weights sum to {leverage:g}. Write them as fractions: 0.1 is 10%."
        )

    order, used = dates.argsort(), values.any(axis=0)
    dates, names = dates[order], table.columns[used]
    columns = match(names, market.assets, "weights")
    if strangers := [asset for asset in names if asset not in columns]:
        raise unknown("asset", strangers[0], market.assets)
    if len({*columns.values()}) < len(names):
        raise InputError("It names one asset twice.")
    rows = known.searchsorted(dates)
    if not (timely := rows < len(known)).any():
        raise InputError(f"It begins after the last price, of {show(known[-1])}.")
    if moved := np.sum(known[rows[timely]] != dates[timely]):
        _log.warning("%d dates of weights have no prices, and count as the next that has.", moved)
    latest = timely & (np.diff(rows, append=-1) != 0)  # of those that fall on one row
    sources = np.full(len(market.assets), -1)
    sources[[columns[name] for name in names]] = np.flatnonzero(used)
    weights = np.ascontiguousarray(values[order[latest]]).take(sources, axis=1)
    weights[:, sources < 0] = 0
    return pd.DataFrame(weights, rows[latest], copy=False)


def _untouched(study: Study, rows: Indices, weights: Matrix) -> Mask:
    """Where a weight is exactly what the book has drifted to, it says to trade nothing."""
    untouched = np.zeros(weights.shape, bool)
    book = study.open_book(study.market.seen, rows, weights, untouched)
    lag = study.settings.lag
    if (np.diff(rows) >= lag).all():
        book.advance(len(study.market.dates) - 1, len(rows), lag)
        return untouched
    for date, row in enumerate(rows.tolist()):  # earlier trades are still pending
        book.advance(row, date)
        if (held := book.weights(date)) is not None:
            untouched[date] = left_alone(weights[date], held)
    # A weight that is merely repeated equals the pending one too, and asks to be traded back to.
    follows_drift = untouched[1:] & ~left_alone(weights[1:], weights[:-1])
    return untouched & follows_drift.any()
