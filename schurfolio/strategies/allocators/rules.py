"""A user's function of a snapshot as an allocator, and any skfolio optimiser."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.errors import NoAnswerError, listing
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.shapes import Invested

_ROUNDING = 1e-6  # by which a rule's weights, such as another solver's, may miss their sum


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
            self._last = now, self._ask(now, region.budget)
        return project(self._last[1], now.risk, region)

    def _ask(self, now: Snapshot, budget: Invested) -> Vector:
        answer = self.function(now.sealed())
        if hasattr(answer, "keys"):
            named = pd.Series(answer, dtype=float).fillna(0)
            strangers = named.index[named != 0].difference(now.assets, sort=False)
            if len(strangers):
                raise NoAnswerError(f"The rule holds {listing(strangers)}, not in now.assets.")
            answer = named.groupby(level=0).sum().reindex(now.assets, fill_value=0)
        weights = np.array(answer, dtype=float)
        if weights.shape != now.assets.shape:
            raise NoAnswerError("A rule must give weights by asset, or one for each of now.assets.")
        total = weights.sum()
        if abs(total - 1) < _ROUNDING:
            return weights / total
        if not budget.least - _ROUNDING < total < budget.most + _ROUNDING:
            raise NoAnswerError(
                f"The rule's weights sum to {total:g}, and not to {budget.natural:g}. "
                "To allow that, pass `budget`."
            )
        return weights


def fit_optimiser(optimiser: Any, now: Snapshot) -> Vector:
    """The `weights_` of a fresh copy, so that nothing carries over between dates."""
    return copy.deepcopy(optimiser).fit(now.filled_returns).weights_
