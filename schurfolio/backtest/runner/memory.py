"""A job's memory is estimated before it starts, so that one which cannot fit is refused."""

from contextlib import suppress
from pathlib import Path

import psutil

from schurfolio.backtest.study import Study
from schurfolio.errors import InputError

_MATRICES = 8  # the fewest asset-by-asset matrices that a worker holds at once
_SERIES = 8  # return series held at once for each strategy while its statistics are computed
_MOST_STRATEGIES = 2000  # limited because every pair of strategies is tested
_SMALL_JOB_BYTES = 200e6  # bytes; a smaller job runs without a check of the free memory


def workers_within_memory(study: Study, estimators: int, policies: int, workers: int) -> int:
    """Return how many of the `workers` fit in memory, or refuse a job that is too large.

    Each of the `estimators` is combined with each of the `policies`.
    """
    strategies = estimators * policies
    rows, assets = study.market.prices.shape
    at_once = min(assets, study.settings.top or assets)
    per_worker = 8 * _MATRICES * at_once**2
    results = (
        8 * estimators * (policies * (2 * len(study.rows) * assets + _SERIES * rows) + at_once**2)
    )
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
