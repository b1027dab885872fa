"""This module adapts a user's function of a snapshot, or a skfolio optimiser, as an allocator."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from schurfolio.errors import NoAnswerError
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.feasibility import as_weights
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import Region


@dataclass(eq=False)
class Rule(Allocator):
    """A rule is an allocator that asks your function for weights, and then applies the constraints.

    Parameters
    ----------
    function
        A function that takes a `Snapshot`, and returns weights by asset or in the order of its
        `assets`. They must sum to 1, or to something that the budget allows.
    """

    function: Callable[[Snapshot], Any]

    def __post_init__(self) -> None:
        self._last: tuple[Snapshot, Vector] | None = None

    @property
    def reads_book(self) -> bool:
        return True

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        if not self._last or self._last[0] is not now:  # ask once, however many regions are tried
            self._last = now, as_weights(self.function(now.sealed()), now.assets, region)
        return project(self._last[1], now.risk, region)


def fit_optimiser(optimiser: Any, now: Snapshot) -> Vector | pd.Series:
    """Fit a copy of a skfolio `optimiser`, or of a pipeline ending in one, and return its weights.

    A fresh copy keeps any state from carrying over between dates. It is given the holdings as its
    `previous_weights`, unless it has its own.
    """
    fresh = last = copy.deepcopy(optimiser)
    is_pipeline = hasattr(fresh, "steps")
    while hasattr(last, "steps"):  # a pipeline may end in another
        last = last.set_output(transform="pandas").steps[-1][1]  # so that assets keep their names
    if getattr(last, "previous_weights", 0) is None:
        last.previous_weights = now.held.to_dict() if is_pipeline else now.held.to_numpy()
        if now.book is None and hasattr(last, "max_turnover"):
            last.max_turnover = None  # as with our own cap, the first purchase is exempt
    returns = now.filled_returns
    try:
        fresh.fit(returns)
    except Exception as error:
        # Names are compared, since skfolio is optional and its releases raise different classes.
        is_unsolved = type(error).__name__ in ("SolverError", "ConvexOptimizationError")
        if not is_unsolved or getattr(last, "max_turnover", None) is None:
            raise
        raise NoAnswerError(
            "skfolio's solver failed, perhaps as its `max_turnover` makes no room for reinvesting "
            "a holding that was delisted or not selected. `Constraints(max_turnover=...)` does."
        ) from error
    if not is_pipeline:
        return fresh.weights_
    return pd.Series(last.weights_, getattr(last, "feature_names_in_", now.assets))
