"""A user's function of a snapshot as an allocator, and any skfolio optimiser."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Vector
from schurfolio.errors import InputError, NoAnswerError, listing
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.risk import RiskModel
from schurfolio.strategies.snapshot import Snapshot

_ROUNDING = 1e-6  # by which a rule's weights, such as another solver's, may miss their sum


@dataclass(eq=False)
class Rule(Allocator):
    """Asks a function what it would hold. The constraints then apply as to any allocator.

    Parameters
    ----------
    function
        Takes a `Snapshot`, and gives weights that sum to 1: by asset, or in the order of `assets`.
    """

    function: Callable[[Snapshot], Any]

    def ideal(self, risk: RiskModel) -> Vector:
        raise InputError("A rule needs a snapshot. Use it in walk_forward or target_weights.")

    def proposal(self, now: Snapshot) -> Allocator:
        """The function's answer, asked for once however often the constraints are tried on it."""
        assets = now.assets.copy(deep=True)
        answer = self.function(now)
        if hasattr(answer, "keys"):
            named = pd.Series(answer, dtype=float).fillna(0)
            strangers = named.index[named != 0].difference(assets, sort=False)
            if len(strangers):
                raise NoAnswerError(f"The rule holds {listing(strangers)}, not in now.assets.")
            answer = named.groupby(level=0).sum().reindex(assets, fill_value=0)
        weights = np.array(answer, dtype=float)
        if weights.shape != assets.shape:
            raise NoAnswerError("A rule must give weights by asset, or one for each of now.assets.")
        if not abs(weights.sum() - 1) < _ROUNDING:
            raise NoAnswerError(f"The rule's weights sum to {weights.sum():g}, and not to 1.")
        return _Proposal(weights / weights.sum())


@dataclass(eq=False)
class _Proposal(Allocator):
    weights: Vector

    def ideal(self, risk: RiskModel) -> Vector:
        return self.weights


def fit_optimiser(optimiser: Any, now: Snapshot) -> Vector:
    """The `weights_` of a fresh copy, so that nothing carries over between dates."""
    return copy.deepcopy(optimiser).fit(now.filled_returns).weights_
