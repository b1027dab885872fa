"""Spreading decisions over cores.

Workers are threads: the heavy work is in BLAS and kernels, which release the GIL, and threads
cost nothing to start. BLAS itself is held to one thread, so results do not depend on `jobs`.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Progress = Callable[[int, int], None]
_Output = TypeVar("_Output")
Task = Callable[[Callable[[], None]], _Output]


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes milliseconds


def run_tasks(
    tasks: Sequence[Task[_Output]], workers: int, steps: int, progress: Progress | None
) -> list[_Output]:
    """Run tasks that each call a function after every one of their steps."""
    done, abandoned, lock = 0, False, threading.Lock()

    def tick() -> None:
        nonlocal done
        if abandoned:
            raise CancelledError
        if progress:
            with lock:
                done += 1
                progress(done, steps)

    with _thread_pools().limit(limits=1):
        if workers == 1:
            return [task(tick) for task in tasks]
        with ThreadPoolExecutor(workers) as pool:
            try:
                return list(pool.map(lambda task: task(tick), tasks))
            finally:
                abandoned = True  # after an error or Ctrl-C, the others stop at their next step
