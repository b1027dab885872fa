"""Work that holds the GIL is spread here over forked copies of this process.

Forking is safe only where no other thread may hold a lock. So it is off, unless the program that
owns the process turns it on.
"""

import gc
import os
import signal
import threading
from collections.abc import Callable, Generator
from typing import Any, TypeVar

_Answer = TypeVar("_Answer")
allowed = False
_work: Callable[[int], Any]  # set only in a forked copy, to the function that it runs


def available_cores() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spread(
    work: Callable[[int], _Answer],
    count: int,
    workers: int,
    waiting: Callable[[], None] | None = None,
) -> Generator[tuple[int, _Answer], None, None]:
    """Call `work` on each number below `count`, and yield the number and its answer as each ends.

    `waiting` is called a few times a second meanwhile, so that the caller can show progress.
    """
    if not allowed or min(workers, count) < 2:
        yield from enumerate(map(work, range(count)))
        return
    import multiprocessing
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, ProcessPoolExecutor, wait

    context, earlier = multiprocessing.get_context("fork"), multiprocessing.active_children()
    pool = ProcessPoolExecutor(min(workers, count), context, _begin, (work,))
    places: dict[Any, int] = {}
    try:
        places |= {pool.submit(_do, place): place for place in range(count)}
        while places:
            for future in wait(places, 0.2, FIRST_COMPLETED).done:
                yield places.pop(future), future.result()
            if waiting:
                waiting()
    except BrokenExecutor:
        raise MemoryError from None  # a worker that vanishes was killed for want of memory
    finally:
        for child in {*multiprocessing.active_children()} - {*earlier} if places else ():
            child.kill()  # after an error or Ctrl-C, nobody waits for the rest
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[int], Any]) -> None:
    global _work
    _work = work
    gc.freeze()  # a search for cycles among the inherited objects would copy all of their pages
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent sees to that
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()


def _end_with(parent: int) -> None:
    """End this process once its `parent` has gone, so that a killed command leaves no worker."""
    while os.getppid() == parent:
        threading.Event().wait(0.2)
    os._exit(1)


def _do(place: int) -> Any:
    return _work(place)
