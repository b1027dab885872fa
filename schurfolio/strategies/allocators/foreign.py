"""This module adapts other libraries' objects, and plain functions, as allocators."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from schurfolio.config.constraints import Constraints
from schurfolio.errors import InputError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.allocators.rules import Rule, fit_optimiser


@dataclass(eq=False)
class ForeignAllocator(Allocator):
    """This adapter takes its ideal weights from an object's `allocate(covariance, constraints)`.

    The object is asked for unconstrained weights, and the run's constraints are applied afterwards.
    """

    wrapped: Any

    def ideal(self, risk: RiskModel) -> Vector:
        # It is given no names, so any labels on its answer are not those of the assets.
        return np.asarray(
            self.wrapped.allocate(risk.covariance.copy(), Constraints(long_only=False))
        )


def as_allocator(item: Any) -> Allocator:
    """Wrap a function, a skfolio optimiser or an object with `allocate` as an `Allocator`."""
    if isinstance(item, Allocator):
        return item
    if not isinstance(item, type):
        if hasattr(item, "allocate"):
            return ForeignAllocator(item)
        if hasattr(item, "fit") and hasattr(item, "predict"):  # as skfolio's optimisers do
            return Rule(partial(fit_optimiser, item))
        if callable(item):
            return Rule(item)
    raise InputError(
        f"{item!r} is not an allocator. Give a spec, a function of a Snapshot, a skfolio "
        "optimiser, or an instance with an allocate() method."
    )
