"""The walk-forward comparison."""

import logging
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from schurfolio.analysis.result import Result
from schurfolio.analysis.statistics import find_strategy
from schurfolio.backtest.feeds import estimators_for
from schurfolio.backtest.outcome import Outcome
from schurfolio.backtest.runner.checkpoints import Checkpoints
from schurfolio.backtest.runner.memory import fitting_workers
from schurfolio.backtest.runner.tasks import Output, Task, gather, plan
from schurfolio.backtest.runner.workers import available_cores, run_locally, run_on_cluster
from schurfolio.backtest.study import Study
from schurfolio.declared import called_with
from schurfolio.errors import InputError
from schurfolio.settings.calls import Comparison
from schurfolio.strategies import ALLOCATORS

_FEW_ASSETS = 80  # below this, threads spend more time waiting for the GIL than they save


@called_with(Comparison)
def walk_forward(call: Comparison) -> Result:
    """Backtest every estimator with every allocator, out of sample.

    Estimators and allocators are each one, a list, or a mapping from labels. Rates are yearly
    fractions.

    Returns
    -------
    Result
        The ranked summary, each strategy's returns and weights, and the verdict.
    """
    study = Study(call.prices, call)
    estimators = estimators_for(call.estimators, study.market)
    allocators = ALLOCATORS.resolve(call.allocators)
    baseline, scheduler, checkpoints = call.baseline, call.scheduler, call.checkpoints
    strategies = [(estimator, allocator) for estimator in estimators for allocator in allocators]
    if baseline is not None:
        find_strategy(baseline, strategies)
    dates, given = study.market.dates, study.settings
    if not len(study.rows) or study.rows[0] + given.lag + 1 >= len(dates):
        raise InputError(
            f"{len(dates)} rows of prices leave nothing to test on after a window of "
            f"{given.window}, the wait for the first rebalance ({given.rebalance}) and a lag "
            f"of {given.lag}. Use more history or a shorter window."
        )
    workers = 1 if len(study.market.assets) < _FEW_ASSETS else call.jobs or available_cores()
    workers = fitting_workers(study, len(estimators), len(allocators), workers)
    split = workers > 1 or scheduler is not None or checkpoints is not None
    tasks = plan(study, estimators, [*allocators.values()], split)
    store = None if checkpoints is None else Checkpoints(Path(checkpoints), study)
    outputs = _run(study, tasks, workers, scheduler, store, call.progress)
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
