"""Refusing, before it starts, a job that cannot fit."""

from contextlib import suppress
from pathlib import Path

import psutil

from schurfolio.backtest.study import Study
from schurfolio.errors import InputError

_MATRICES = 8  # of assets by assets, alive at once in one worker, at the least
_SERIES = 8  # of returns, alive at once for each strategy while its statistics are worked out
_MOST_STRATEGIES = 2000  # every pair of them is tested
_SMALL = 200e6  # bytes, below which it is not worth asking


def fitting_workers(study: Study, estimators: int, policies: int, workers: int) -> int:
    """As many of the workers as there is memory for. Each estimator serves all the `policies`."""
    strategies = estimators * policies
    rows, assets = study.market.prices.shape
    at_once = min(assets, study.settings.top or assets)
    each = 8 * _MATRICES * at_once**2
    results = (
        8 * estimators * (policies * (2 * len(study.rows) * assets + _SERIES * rows) + at_once**2)
    )
    if results + workers * each < _SMALL and strategies <= _MOST_STRATEGIES:
        return workers
    free = free_memory()
    if results + each > free:
        raise InputError(
            f"This job of {strategies:,} strategies needs about {(results + each) / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB is free. Use fewer assets (`top`), strategies or rebalances."
        )
    if strategies > _MOST_STRATEGIES:
        raise InputError(f"{strategies:,} strategies are past the limit of {_MOST_STRATEGIES:,}.")
    return min(workers, int((free - results) // each))


def free_memory() -> float:
    """The least that the machine, the container and the process's own limit allow."""
    process, room = psutil.Process(), [psutil.virtual_memory().available]
    with suppress(OSError, ValueError):
        room.append(int(Path("/sys/fs/cgroup/memory.max").read_text()) - process.memory_info().rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room.append(limit - process.memory_info().vms)
    return max(min(room), 0)
