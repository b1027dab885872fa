"""Tasks run in the calling thread, in several threads or processes, or on a dask cluster.

With many assets the work is in BLAS and kernels, which release the GIL, so workers are threads.
With few it is mostly Python, so they are processes where `forks` allows. BLAS itself is held to one
thread, so results do not depend on `jobs`.
"""

import mmap
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from functools import cache, partial
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from schurfolio import forks
from schurfolio.backtest.runner.tasks import Output, Studies, Task
from schurfolio.errors import InputError, SchurfolioError
from schurfolio.version import __version__

Advance = Callable[[int], None]  # called with the number of estimates newly finished
Finished = Generator[tuple[int, Output], None, None]  # each task's index and output, as it ends
_FEW_ASSETS = 80  # below this, threads spend more time waiting for the GIL than they save
_MANY_ASSETS = 600  # from here on, processes gain nothing over threads
_FEW_ESTIMATES = 300  # up to this many, starting processes costs more than it saves
_WORKER_WAIT = 60  # seconds
_FRUITLESS_ROUNDS = 3  # after this many without a result, the tasks must be killing the workers


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()  # finding the libraries takes milliseconds


def single_threaded_blas() -> Any:
    """Limit BLAS to one thread at once. Used in a `with`, this restores the old limit on exit."""
    return _thread_pools().limit(limits=1)


def run_locally(
    studies: Studies, tasks: Sequence[Task], workers: int, advance: Advance
) -> Finished:
    """Run the tasks on this machine, and yield each one's index and output as it finishes."""
    assets = len(next(iter(studies.values())).market.assets)
    estimates = sum(len(task.rows) for task in tasks)
    with single_threaded_blas():
        # Third-party code may have threads of its own, which make forking unsafe.
        safe = forks.allowed and all(task.is_ours(studies) for task in tasks)
        if workers > 1 and safe and assets < _MANY_ASSETS and estimates > _FEW_ESTIMATES:
            yield from _in_processes(studies, tasks, workers, advance)
        elif workers > 1 and assets >= _FEW_ASSETS:
            yield from _in_threads(studies, tasks, workers, advance)
        else:
            yield from enumerate(task.run(studies, partial(advance, 1)) for task in tasks)


def _in_processes(
    studies: Studies, tasks: Sequence[Task], workers: int, advance: Advance
) -> Finished:
    # A counter for each task, in memory that the forked processes share.
    counts, reported = np.frombuffer(mmap.mmap(-1, 8 * len(tasks)), np.int64), 0

    def work(place: int) -> Output:
        def tick() -> None:
            counts[place] += 1

        return tasks[place].run(studies, tick)

    def report() -> None:
        nonlocal reported
        advance(newly_done := int(counts.sum()) - reported)
        reported += newly_done

    return forks.spread(work, len(tasks), workers, report)


def _in_threads(
    studies: Studies, tasks: Sequence[Task], workers: int, advance: Advance
) -> Finished:
    abandoned = threading.Event()

    def tick() -> None:
        if abandoned.is_set():
            raise CancelledError
        advance(1)

    # MKL and OpenMP keep a limit for each thread.
    pool = ThreadPoolExecutor(workers, initializer=single_threaded_blas)
    try:
        places = {pool.submit(task.run, studies, tick): at for at, task in enumerate(tasks)}
        yield from ((places[future], future.result()) for future in as_completed(places))
    finally:
        abandoned.set()  # after an error or Ctrl-C, the others stop at their next date
        pool.shutdown(cancel_futures=True)


def run_on_cluster(
    studies: Studies, tasks: Sequence[Task], scheduler: Any, advance: Advance
) -> Finished:
    """Run the tasks on a dask cluster, and yield each one's index and output as it finishes.

    `scheduler` is an address or a Client. The tasks of a worker that dies are run again.
    """
    try:
        import distributed
    except ImportError:
        raise InputError(
            "A scheduler needs dask. Install schurfolio with its dask extra."
        ) from None
    with ExitStack() as stack:
        client = scheduler
        try:
            if isinstance(scheduler, str):
                client = stack.enter_context(
                    distributed.Client(scheduler, timeout=15, set_as_default=False)
                )
            client.wait_for_workers(1, timeout=_WORKER_WAIT)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No dask scheduler with workers answers at {scheduler}: {error}"
            ) from None
        left, fruitless = dict(enumerate(tasks)), 0
        while True:
            fruitless += 1
            for place, output in stack.enter_context(closing(_submit_once(client, studies, left))):
                fruitless = 0
                advance(len(left.pop(place).rows))
                yield place, output
            if not left:
                return
            lost = f"The cluster lost its workers with {len(left)} of {len(tasks)} tasks to go"
            if fruitless == _FRUITLESS_ROUNDS:
                raise SchurfolioError(f"{lost}, again and again. They may be short of memory.")
            try:
                client.wait_for_workers(1, timeout=_WORKER_WAIT)
            except (OSError, CancelledError):
                raise SchurfolioError(f"{lost}. Start some, and run again.") from None


def _submit_once(client: Any, studies: Studies, tasks: dict[int, Task]) -> Finished:
    """Submit the tasks once, and yield those that finish.

    dask cancels the rest if the last copy of the studies is lost with a worker.
    """
    import distributed

    (shared,) = client.scatter([[*studies.items()]], broadcast=True, hash=False)  # one copy each
    places = {}
    try:
        for place, task in tasks.items():
            places[client.submit(_run_remotely, shared, task, __version__, pure=False)] = place
        for future, output in distributed.as_completed(
            places, loop=client.loop, with_results=True, raise_errors=False
        ):
            if future.status == "finished":
                yield places[future], output
            elif future.status == "error" and not isinstance(output[1], distributed.KilledWorker):
                raise output[1]
    finally:
        client.cancel([*places])


def _run_remotely(studies: list[Any], task: Task, version: str) -> Output:
    if version != __version__:
        raise InputError(f"A worker has schurfolio {__version__}. Install {version} on every one.")
    single_threaded_blas()  # never restored, as the worker's other threads may be running tasks
    return task.run(dict(studies), lambda: None)
