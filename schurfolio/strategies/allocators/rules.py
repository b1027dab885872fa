"""A user's function of a snapshot as an allocator, and any skfolio optimiser as such a function."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.feasibility import as_weights
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import Region


@dataclass(eq=False)
class Rule(Allocator):
    """Asks a function what it would hold. The constraints then apply as to any allocator.

    Parameters
    ----------
    function
        Takes a `Snapshot`, and gives weights by asset, or in the order of its `assets`. They sum
        to 1, or to anything that the budget allows.
    """

    function: Callable[[Snapshot], Any]

    def __post_init__(self) -> None:
        self._last: tuple[Snapshot, Vector] | None = None

    @property
    def reads_book(self) -> bool:
        return True

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        if not self._last or self._last[0] is not now:  # ask once, however many regions are tried
            self._last = now, as_weights(self.function(now.sealed()), now.assets, region.budget)
        return project(self._last[1], now.risk, region)


def fit_optimiser(optimiser: Any, now: Snapshot) -> Vector | pd.Series:
    """Fit a fresh copy of a skfolio `optimiser`, or of a pipeline that ends in one.

    The copy keeps anything from carrying over between dates. It is told the holdings instead.
    """
    fresh = last = copy.deepcopy(optimiser)
    if is_pipeline := hasattr(fresh, "steps"):
        last = fresh.set_output(transform="pandas").steps[-1][1]  # so that assets keep their names
    if getattr(last, "previous_weights", 0) is None:
        last.previous_weights = now.held.to_dict() if is_pipeline else now.held.to_numpy()
        if now.book is None and hasattr(last, "max_turnover"):
            last.max_turnover = None  # like ours, it does not apply to the first purchase
    returns = now.filled_returns
    if not is_pipeline:
        return fresh.fit(returns).weights_
    fresh.fit(returns)
    return pd.Series(last.weights_, getattr(last, "feature_names_in_", now.assets))
