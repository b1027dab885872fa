"""What a portfolio may hold."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schurfolio.arrays import Vector
from schurfolio.errors import InfeasibleError, InputError, require_number

_SLACK = 1e-12  # lets ten caps of 0.1 add up to 1


class Region(NamedTuple):
    """The feasible weights of some assets: between these bounds, summing to 1."""

    lower: Vector
    upper: Vector

    def holds(self, weights: Vector) -> bool:
        return bool((weights >= self.lower).all() and (weights <= self.upper).all())


@dataclass(frozen=True)
class Constraints:
    """Limits on target weights, which always sum to 1.

    `max_weight` caps long positions only. A negative `min_weight` caps short ones.
    """

    long_only: bool = True
    max_weight: float | None = None
    min_weight: float | None = None

    def __post_init__(self) -> None:
        if self.max_weight is not None:
            require_number("max_weight", self.max_weight, 0)
        if self.min_weight is not None:
            require_number("min_weight", self.min_weight)
            if self.long_only and self.min_weight < 0:
                raise InputError("A negative min_weight needs long_only=False (--long-short).")

    def check(self, most_assets: int) -> None:
        """Refuse what no choice among this many assets could meet."""
        if self.max_weight is not None and most_assets * self.max_weight < 1 - _SLACK:
            raise InfeasibleError(
                f"max_weight cannot be met: {most_assets} x {self.max_weight:g} < 1. "
                "Raise it or add assets."
            )

    def region(self, count: int) -> Region:
        """The bounds on `count` assets, refused if no portfolio meets them."""
        self.check(count)
        lower = self.min_weight
        if lower is None:
            lower = 0.0 if self.long_only else -np.inf
        if count * lower > 1 + _SLACK:
            raise InfeasibleError(
                f"min_weight cannot be met: {count} x {lower:g} > 1. Lower it or drop assets."
            )
        upper = np.inf if self.max_weight is None else self.max_weight
        return Region(np.full(count, float(lower)), np.full(count, float(upper)))
