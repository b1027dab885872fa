"""The engine plans a walk-forward backtest, runs its tasks and gathers the result."""

import logging
import threading
from collections.abc import Mapping
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Any

from schurfolio import notebook
from schurfolio.analysis.record import Strategy, find_strategy
from schurfolio.analysis.result import Result
from schurfolio.analysis.tables import period_masks
from schurfolio.backtest.decided import Decisions
from schurfolio.backtest.decisions import is_crash
from schurfolio.backtest.feeds import estimators_for
from schurfolio.backtest.model.checks import models_among, require_usable
from schurfolio.backtest.recording.outcome import Outcome
from schurfolio.backtest.runner.checkpoints import Checkpoints
from schurfolio.backtest.runner.memory import workers_within_memory
from schurfolio.backtest.runner.tasks import Output, Plan, Studies, Task
from schurfolio.backtest.runner.warm_up import WarmUp, compiling_ahead
from schurfolio.backtest.runner.workers import run_locally, run_on_cluster
from schurfolio.backtest.running_book import require_whole_shares
from schurfolio.backtest.study import Study
from schurfolio.backtest.sweep import Sweep
from schurfolio.config.arguments import WalkForwardArguments
from schurfolio.config.declared import called_with
from schurfolio.config.loading import Progress
from schurfolio.errors import InfeasibleError, InputError, NoAnswerError
from schurfolio.forks import available_cores
from schurfolio.strategies import ALLOCATORS, Allocator


@called_with(WalkForwardArguments)
def walk_forward(call: WalkForwardArguments) -> Result:
    """Backtest every estimator with every allocator, out of sample.

    `estimators` and `allocators` each take a single one, a list, or a mapping from labels. Rates,
    returns and risks are yearly fractions.

    Returns
    -------
    Result
        The ranked summary, each strategy's returns and weights, and the verdict.
    """
    allocators = ALLOCATORS.resolve(call.allocators)
    with compiling_ahead(allocators.values(), call.constraints, True, call.jobs) as warm_up:
        return _walk_forward(call, allocators, warm_up)


def _walk_forward(
    call: WalkForwardArguments, allocators: Mapping[str, Allocator], warm_up: WarmUp
) -> Result:
    sweep = Sweep(call.prices, call, call.vary)
    estimators = estimators_for(call.estimators, sweep.first.market)
    workers = call.jobs or available_cores()
    workers = workers_within_memory(
        sweep.first, estimators.values(), allocators.values(), len(sweep.variants), workers
    )
    if call.baseline is not None:
        every = product(estimators, allocators, sweep.variants)
        find_strategy(call.baseline, [(*pair, *variant) for *pair, variant in every])
    sweep.begin_together()
    plan = Plan(sweep, estimators, allocators)
    for study in plan.studies.values():
        _require_runnable(study)
    for study in {study.universe: study for study in plan.studies.values()}.values():
        for model in models_among(estimators):
            require_usable(model, study, study.rows)
    warm_up(sweep.first, sweep.first.rows, estimators.values())
    tasks = plan.tasks(workers > 1 or call.scheduler is not None or call.checkpoints is not None)
    store = None if call.checkpoints is None else Checkpoints(Path(call.checkpoints), plan.studies)
    with notebook.progress("Estimating", call.progress) as progress:
        outputs = _run(plan.studies, tasks, workers, call.scheduler, store, progress)
    decided, estimates = plan.gather(tasks, outputs)
    _require_some_answer(sweep.first, decided)
    return Result(
        Outcome(sweep, estimators, decided, estimates), sweep.first.settings, call.baseline
    )


def _require_runnable(study: Study) -> None:
    """Refuse a study that has no returns to test on, or whose settings would fail later."""
    dates, settings = study.market.dates, study.settings
    if not len(study.rows) or study.rows[0] + settings.lag + 1 >= len(dates):
        raise InputError(
            f"{len(dates)} rows of prices leave nothing to test on after a window of "
            f"{settings.window}, the wait for the first rebalance ({settings.rebalance}) and a lag "
            f"of {settings.lag}. Use more history or a shorter window."
        )
    # Faults in these settings would otherwise show only in a worker, or after the work.
    study.universe.status(int(study.rows[0]))
    study.cost_schedule(study.rows)
    require_whole_shares(study)
    for name, span in settings.periods.items():
        period_masks(name, span, dates[study.rows[0] + settings.lag + 1 :])


def _require_some_answer(study: Study, decided: Mapping[Strategy, Decisions]) -> None:
    """Raise an error if every decision failed under limits that depend on the date.

    Limits that are computed from each date's snapshot cannot be checked before the run.
    """
    failed = all(
        len(decisions.failures) == len(decisions.targets) for decisions in decided.values()
    )
    if failed and study.regions.reads_snapshot:
        first = next(iter(decided.values())).failures
        error = NoAnswerError if is_crash(first[max(first)]) else InfeasibleError
        raise error(f"No date has an answer. {first[max(first)]}")


def _run(
    studies: Studies, tasks: list[Task], workers: int, scheduler: Any, store: Checkpoints | None,
    progress: Progress,
) -> list[Output]:  # fmt: skip
    """Return each task's output, from its checkpoint if it has one, or else by running it."""
    outputs = {
        place: output for place, task in enumerate(tasks) if store and (output := store.load(task))
    }
    remaining = [place for place in range(len(tasks)) if place not in outputs]
    done = sum(len(tasks[place].rows) for place in outputs)
    total = sum(len(task.rows) for task in tasks)
    if done:
        logging.getLogger(__name__).warning("Resuming: %d of %d estimates are done.", done, total)
    lock = threading.Lock()

    def advance(estimates: int) -> None:
        nonlocal done
        if progress:
            with lock:
                done += estimates
                progress(done, total)

    pending = [tasks[place] for place in remaining]
    finished = (
        run_locally(studies, pending, workers, advance)
        if scheduler is None
        else run_on_cluster(studies, pending, scheduler, advance)
    )
    with closing(finished):
        for at, output in finished:
            outputs[remaining[at]] = output
            if store:
                store.save(pending[at], output)
    return [outputs[place] for place in range(len(tasks))]
