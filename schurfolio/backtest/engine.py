"""The walk-forward comparison."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from schurfolio.analysis.result import Result
from schurfolio.analysis.statistics import find_strategy
from schurfolio.backtest.outcome import Outcome
from schurfolio.backtest.runner.checkpoints import Checkpoints
from schurfolio.backtest.runner.memory import fitting_workers
from schurfolio.backtest.runner.tasks import Output, Task, gather, plan
from schurfolio.backtest.runner.workers import available_cores, run_locally, run_on_cluster
from schurfolio.backtest.study import Study
from schurfolio.data import Quotes
from schurfolio.errors import InputError, require_integer
from schurfolio.estimators import ESTIMATORS
from schurfolio.strategies import ALLOCATORS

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
    scheduler: Any = None,
    checkpoints: str | PathLike[str] | None = None,
    progress: Callable[[int, int], None] | None = None,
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
    scheduler
        A dask scheduler's address, or a Client, to run on instead.
    checkpoints
        A folder for finished tasks, from which the same call goes on after an interruption.
    progress
        Called with the number of estimates done, and their total.
    settings
        window=252, rebalance="monthly", lag=1, cost_bps=5, constraints, and the rest of `Settings`.
    """
    if jobs is not None:
        require_integer("jobs", jobs, 1)
    estimators, allocators = ESTIMATORS.resolve(estimators), ALLOCATORS.resolve(allocators)
    strategies = [(estimator, allocator) for estimator in estimators for allocator in allocators]
    if baseline is not None:
        find_strategy(baseline, strategies)
    study = Study(prices, **settings)
    dates, given = study.market.dates, study.settings
    if not len(study.rows) or study.rows[0] + given.lag + 1 >= len(dates):
        raise InputError(
            f"{len(dates)} rows of prices leave nothing to test on after a window of "
            f"{given.window}, the wait for the first rebalance ({given.rebalance}) and a lag "
            f"of {given.lag}. Use more history or a shorter window."
        )
    workers = 1 if len(study.market.assets) < _FEW_ASSETS else jobs or available_cores()
    workers = fitting_workers(study, len(estimators), len(allocators), workers)
    split = workers > 1 or scheduler is not None or checkpoints is not None
    tasks = plan(study, estimators, [*allocators.values()], split)
    store = None if checkpoints is None else Checkpoints(Path(checkpoints), study)
    outputs = _run(study, tasks, workers, scheduler, store, progress)
    record = Outcome(study, estimators, *gather(tasks, outputs, strategies))
    return Result(record, study.settings, baseline)


def _run(
    study: Study, tasks: list[Task], workers: int, scheduler: Any, store: Checkpoints | None,
    progress: Callable[[int, int], None] | None,
) -> list[Output]:  # fmt: skip
    outputs = {
        place: output for place, task in enumerate(tasks) if store and (output := store.load(task))
    }
    left = [place for place in range(len(tasks)) if place not in outputs]
    done, total = (
        sum(len(tasks[place].rows) for place in places) for places in (outputs, range(len(tasks)))
    )
    if done:
        logging.getLogger(__name__).warning("Resuming: %d of %d estimates are done.", done, total)
    lock = threading.Lock()

    def advance(estimates: int) -> None:
        nonlocal done
        if progress:
            with lock:
                done += estimates
                progress(done, total)

    pending = [tasks[place] for place in left]
    finished = (
        run_locally(study, pending, workers, advance)
        if scheduler is None
        else run_on_cluster(study, pending, scheduler, advance)
    )
    with closing(finished):
        for at, output in finished:
            outputs[left[at]] = output
            if store:
                store.save(pending[at], output)
    return [outputs[place] for place in range(len(tasks))]
