"""A job's memory is estimated before it starts, so that one which cannot fit is refused."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import psutil

from schurfolio.backtest.study import Study
from schurfolio.errors import InputError
from schurfolio.estimators import Estimator
from schurfolio.strategies import Allocator

_MATRICES = 8  # the fewest asset-by-asset matrices that a worker holds at once
_ROWS = 630  # in factor form those matrices have rows instead: 1,260, in single precision
_SERIES = 8  # return series held at once for each strategy while its statistics are computed
_MOST_STRATEGIES = 2000  # limited because every pair of strategies is tested
_SMALL_JOB_BYTES = 200e6  # bytes; a smaller job runs without a check of the free memory


def workers_within_memory(
    study: Study,
    estimators: Collection[Estimator],
    allocators: Collection[Allocator],
    variants: int,
    workers: int,
) -> int:
    """Return how many of the `workers` fit in memory, or refuse a job that is too large.

    Each of the `estimators` is combined with each of the `allocators`, in so many `variants`.
    """
    strategies = len(estimators) * len(allocators) * variants
    rows, assets = study.market.quoted.shape
    at_once = min(assets, study.settings.top or assets)
    dense = sum(not estimator.is_factored(at_once) for estimator in estimators)
    needs_matrix = dense or study.settings.scores or any(each.needs_matrix for each in allocators)
    per_worker = 8 * _MATRICES * at_once * (at_once if needs_matrix else min(rows, at_once, _ROWS))
    by_strategy = 2 * len(study.rows) * assets + _SERIES * rows
    results = 8 * (strategies * by_strategy + dense * at_once**2)
    if results + workers * per_worker < _SMALL_JOB_BYTES and strategies <= _MOST_STRATEGIES:
        return workers
    free = free_memory()
    if results + per_worker > free:
        raise InputError(
            f"This job of {strategies:,} strategies needs about "
            f"{(results + per_worker) / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB is free. Use fewer assets (`top`), strategies or rebalances."
        )
    if strategies > _MOST_STRATEGIES:
        raise InputError(f"{strategies:,} strategies are past the limit of {_MOST_STRATEGIES:,}.")
    return min(workers, int((free - results) // per_worker))


def free_memory() -> float:
    """Return the free bytes: the least that the machine, the container and the process allow."""
    process, room = psutil.Process(), [psutil.virtual_memory().available]
    with suppress(OSError, ValueError):
        room.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - process.memory_info().vms)
    return max(min(room), 0)
