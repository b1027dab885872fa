"""The walk-forward comparison."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from schurfolio import data
from schurfolio.arrays import Indices
from schurfolio.backtest.books import keep_books
from schurfolio.backtest.decisions import Decisions, decide
from schurfolio.backtest.market import Market
from schurfolio.backtest.record import Record, Strategy
from schurfolio.backtest.result import Result
from schurfolio.backtest.schedule import decision_rows
from schurfolio.backtest.settings import Settings
from schurfolio.backtest.universe import Universe
from schurfolio.backtest.workers import Progress, available_cores, run_tasks
from schurfolio.errors import InputError, require_integer
from schurfolio.estimators import ESTIMATORS, Estimator, StreamingEstimator
from schurfolio.strategies import ALLOCATORS, Allocator, Constraints

DEFAULT_ESTIMATORS = ("ledoit-wolf", "schur-lw", "nls", "online")
DEFAULT_ALLOCATORS = ("hrp", "schur:gamma=0.5", "min-variance")
_FEW_ASSETS = 80  # below this, threads spend more time waiting for the GIL than they save


def walk_forward(
    prices: pd.DataFrame | data.Quotes,
    estimators: Any = DEFAULT_ESTIMATORS,
    allocators: Any = DEFAULT_ALLOCATORS,
    *,
    window: int = 252,
    rebalance: str | int = "monthly",
    lag: int = 1,
    cost_bps: float = 5,
    constraints: Constraints | None = None,
    keep: Iterable[Hashable] = (),
    top: int | None = None,
    members: pd.DataFrame | str | PathLike[str] | None = None,
    delisting_return: float = 0.0,
    periods_per_year: float | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Result:
    """Backtest every estimator with every allocator, out of sample.

    Parameters
    ----------
    prices
        Dates by assets, NaN where there is no price.
    estimators, allocators
        Specs or objects: one, a list, or a mapping from labels.
    window
        Returns behind each decision.
    rebalance
        "daily", "weekly", "monthly", "quarterly", "yearly", or a number of rows.
    lag
        Rows from a decision to the close at which it trades.
    cost_bps
        Cost of a trade, in basis points of the value traded.
    constraints
        Long-only by default.
    keep
        Assets to hold even while they look stale or cash-like.
    top
        Hold only this many assets, the most traded over each window. Needs `Quotes` as `prices`.
    members
        A table or file with the columns asset, from and to. Only members are held.
    delisting_return
        What a held asset returns when it is closed for want of a price.
    periods_per_year
        For annualising; read off the dates by default.
    jobs
        Cores to use; all by default. It never changes the result.
    progress
        Called with the number of estimates done, and their total.
    """
    if isinstance(members, str | PathLike):
        members = data.load_members(members)
    settings = Settings(
        window, rebalance, lag, cost_bps, Constraints() if constraints is None else constraints,
        (keep,) if isinstance(keep, str) else tuple(keep), top, members,
        delisting_return, periods_per_year,
    )  # fmt: skip
    if jobs is not None:
        require_integer("jobs", jobs, 1)
    estimators, allocators = ESTIMATORS.resolve(estimators), ALLOCATORS.resolve(allocators)
    market = Market(prices)
    rows = _schedule(market, settings)
    if periods_per_year is None:
        settings = replace(settings, periods_per_year=data.periods_per_year(market.dates))
    settings.constraints.check(min(len(market.assets), top or len(market.assets)))
    universe = Universe(market, settings)

    workers = 1 if len(market.assets) < _FEW_ASSETS else jobs or available_cores()
    decided = _decide_all(
        market, universe, settings, estimators, allocators, rows, workers, progress
    )
    trade_rows = rows[rows + lag < len(market.dates) - 1] + lag  # a later trade would earn nothing
    records = {
        strategy: Record(
            decisions,
            keep_books(
                market.prices, trade_rows, decisions.targets, cost_bps / 1e4, delisting_return
            ),
        )
        for strategy, decisions in decided.items()
    }
    return Result(market, universe, settings, rows, records)


def _schedule(market: Market, settings: Settings) -> Indices:
    rows = decision_rows(market.dates, settings.window, settings.rebalance)
    if not len(rows) or rows[0] + settings.lag + 1 >= len(market.dates):
        raise InputError(
            f"{len(market.dates)} rows of prices leave nothing to test on after a window of "
            f"{settings.window}, the wait for the first rebalance ({settings.rebalance}) and a lag "
            f"of {settings.lag}. Use more history or a shorter window."
        )
    return rows


def _decide_all(
    market: Market,
    universe: Universe,
    settings: Settings,
    estimators: Mapping[str, Estimator],
    allocators: Mapping[str, Allocator],
    rows: Indices,
    workers: int,
    progress: Progress | None,
) -> dict[Strategy, Decisions]:
    """A stream is one task, started first. A windowed estimator's dates are split into several."""
    streams = [label for label, it in estimators.items() if isinstance(it, StreamingEstimator)]
    spans = np.array_split(rows, 1 if workers == 1 else min(4 * workers, len(rows)))
    work = [(label, rows) for label in streams]
    work += [(label, span) for label in estimators if label not in streams for span in spans]
    tasks = [
        partial(decide, market, universe, settings, estimators[label], [*allocators.values()], span)
        for label, span in work
    ]
    outputs = run_tasks(tasks, workers, len(estimators) * len(rows), progress)

    parts: dict[Strategy, list[Decisions]] = {(e, a): [] for e in estimators for a in allocators}
    for (label, _), output in zip(work, outputs, strict=True):
        for allocator, decisions in zip(allocators, output, strict=True):
            parts[label, allocator].append(decisions)
    return {
        strategy: Decisions(
            np.concatenate([part.targets for part in pieces]),
            {row: reason for part in pieces for row, reason in part.failures.items()},
        )
        for strategy, pieces in parts.items()
    }
