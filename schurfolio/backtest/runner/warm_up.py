"""The first run after an install compiles its kernels here, on two cores.

numba compiles on one thread. So a second process compiles the solver and the books into the cache,
while this one compiles the estimators and the allocators' own parts.
"""

import copy
import logging
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from subprocess import DEVNULL

import numpy as np

from schurfolio.accounting import bookkeeping
from schurfolio.backtest.feeds import open_feed
from schurfolio.backtest.runner import second_compiler
from schurfolio.backtest.study import Study
from schurfolio.errors import NoAnswerError
from schurfolio.estimators import Estimator
from schurfolio.estimators.registry import is_ours
from schurfolio.estimators.risk.dense import DenseRisk
from schurfolio.forks import available_cores
from schurfolio.numerics.arrays import Indices
from schurfolio.numerics.compiled import awaits_caching
from schurfolio.strategies import (
    HERC,
    HRP,
    Allocator,
    Constraints,
    Equal,
    Fixed,
    InverseVariance,
    InverseVolatility,
    RiskParity,
    Schur,
)
from schurfolio.strategies.solvers import active_set
from schurfolio.strategies.solvers.region import plain_region

_log = logging.getLogger(__name__)
WarmUp = Callable[[Study, Indices, Iterable[Estimator]], None]
_DIRECT = Equal, Fixed, InverseVariance, InverseVolatility, HRP, HERC, RiskParity  # need no solver
_UNCONSTRAINED = Constraints()
_KERNELS = {"solver": active_set.minimise, "books": bookkeeping.advance}
_tried: set[str] = set()
_PATIENCE = 120  # seconds


@contextmanager
def compiling_ahead(
    allocators: Collection[Allocator], constraints: Constraints, keeps_books: bool, jobs: int | None
) -> Iterator[WarmUp]:
    """Start the second process if it is needed, and give a function that compiles the rest.

    Call that before the first decision. It returns once both processes have finished.
    """
    solves = constraints != _UNCONSTRAINED or not all(isinstance(a, _DIRECT) for a in allocators)
    wanted = {"solver": solves, "books": keeps_books}
    parts = [name for name in wanted if wanted[name] and awaits_caching(_KERNELS[name])]
    other = None
    if parts and (jobs or available_cores()) > 1 and not {*parts} <= _tried:
        _tried.update(parts)
        with suppress(OSError):  # whatever it does not compile is then compiled here
            command = [sys.executable, "-P", "-m", second_compiler.__name__, *parts]
            other = subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL)
    try:
        yield partial(_compile_own, other, allocators)
    finally:
        if other:
            other.kill()
            other.wait()


def _compile_own(
    other: subprocess.Popen[bytes] | None,
    allocators: Iterable[Allocator],
    study: Study,
    rows: Indices,
    estimators: Iterable[Estimator],
) -> None:
    if other is None:
        return
    columns = study.universe.eligible(row := int(rows[0]))
    _log.warning("Compiling 1 of 3: estimators.")
    for estimator in estimators:
        if is_ours(estimator) and len(columns):
            with suppress(NoAnswerError):
                open_feed(estimator, study, study.market, study.universe.eligible).covariance(
                    row, columns
                )
    _log.warning("Compiling 2 of 3: allocators.")
    risk = DenseRisk(np.diag(np.arange(1.0, 2 + len(columns))), np.arange(1 + len(columns)))
    for allocator in allocators:
        if type(allocator) in (HRP, Schur) and not allocator.learns:
            copy.copy(allocator).ideal(risk)
    _log.warning("Compiling 3 of 3: the rest.")
    equal = risk.tracked.replica
    plain_region(len(equal), long_only=True).admits(equal)
    _ = risk.twins, risk.active_variance(equal)
    with suppress(subprocess.TimeoutExpired):
        other.wait(_PATIENCE)
