"""The walk-forward comparison."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest.decisions import Decisions, decide
from schurfolio.backtest.diagnostics import Notes
from schurfolio.backtest.live import LiveRecord
from schurfolio.backtest.record import Strategy
from schurfolio.backtest.result import Result
from schurfolio.backtest.statistics import find_strategy
from schurfolio.backtest.study import Study
from schurfolio.backtest.workers import Progress, available_cores, run_tasks
from schurfolio.data import Quotes
from schurfolio.errors import InputError, require_integer
from schurfolio.estimators import ESTIMATORS, Estimator, StreamingEstimator
from schurfolio.strategies import ALLOCATORS, Allocator

DEFAULT_ESTIMATORS = ("ledoit-wolf", "schur-lw", "nls", "online", "adaptive")
DEFAULT_ALLOCATORS = ("hrp", "schur:gamma=0.5", "min-variance")
_FEW_ASSETS = 80  # below this, threads spend more time waiting for the GIL than they save


def walk_forward(
    prices: pd.DataFrame | Quotes,
    estimators: Any = DEFAULT_ESTIMATORS,
    allocators: Any = DEFAULT_ALLOCATORS,
    *,
    baseline: Any = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Backtest every estimator with every allocator, out of sample.

    Parameters
    ----------
    prices
        Dates by assets, NaN where there is no price.
    estimators, allocators
        Specs or objects: one, a list, or a mapping from labels.
    baseline
        The (estimator, allocator) to test the others against. By default Ledoit-Wolf with minimum
        variance if it is ranked, else the first strategy that is.
    jobs
        Cores to use; all by default. It never changes the result.
    progress
        Called with the number of estimates done, and their total.
    settings
        window=252, rebalance="monthly", lag=1, cost_bps=5, constraints, and the rest of `Settings`.
    """
    if jobs is not None:
        require_integer("jobs", jobs, 1)
    estimators, allocators = ESTIMATORS.resolve(estimators), ALLOCATORS.resolve(allocators)
    if baseline is not None:
        find_strategy(baseline, [(e, a) for e in estimators for a in allocators])
    study = Study(prices, **settings)
    dates, given = study.market.dates, study.settings
    if not len(study.rows) or study.rows[0] + given.lag + 1 >= len(dates):
        raise InputError(
            f"{len(dates)} rows of prices leave nothing to test on after a window of "
            f"{given.window}, the wait for the first rebalance ({given.rebalance}) and a lag "
            f"of {given.lag}. Use more history or a shorter window."
        )
    workers = 1 if len(study.market.assets) < _FEW_ASSETS else jobs or available_cores()
    decided, notes = _decide_all(study, estimators, allocators, workers, progress)
    return Result(LiveRecord(study, decided, notes), study.settings, baseline)


def _decide_all(
    study: Study,
    estimators: Mapping[str, Estimator],
    allocators: Mapping[str, Allocator],
    workers: int,
    progress: Progress | None,
) -> tuple[dict[Strategy, Decisions], dict[str, list[Notes]]]:
    """Dates are split among workers, unless each depends on the last. Whole runs start first."""
    rows, learning = study.rows, any(allocator.learns for allocator in allocators.values())
    in_order = learning or study.settings.constraints.needs_book
    whole = [
        label for label, it in estimators.items() if in_order or isinstance(it, StreamingEstimator)
    ]
    spans = np.array_split(rows, 1 if workers == 1 else min(4 * workers, len(rows)))
    work = [(label, rows) for label in whole]
    work += [(label, span) for label in estimators if label not in whole for span in spans]
    tasks = [
        partial(decide, study, estimators[label], [*allocators.values()], span)
        for label, span in work
    ]
    outputs = run_tasks(tasks, workers, len(estimators) * len(rows), progress)

    parts: dict[Strategy, list[Decisions]] = {(e, a): [] for e in estimators for a in allocators}
    notes: dict[str, list[Notes]] = {label: [] for label in estimators}
    for (label, _), (output, its_notes) in zip(work, outputs, strict=True):
        notes[label] += its_notes
        for allocator, decisions in zip(allocators, output, strict=True):
            parts[label, allocator].append(decisions)
    return {strategy: Decisions.joined(pieces) for strategy, pieces in parts.items()}, notes
