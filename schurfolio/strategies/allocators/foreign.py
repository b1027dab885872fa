"""Allocators from outside: any object with `allocate(covariance, constraints)`."""

from dataclasses import dataclass
from typing import Any

from schurfolio.arrays import Vector
from schurfolio.errors import InputError
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.optimisation.constraints import Constraints
from schurfolio.strategies.risk import RiskModel


@dataclass(eq=False)
class ForeignAllocator(Allocator):
    """Asks the object for unconstrained weights, which then pass through the projection."""

    wrapped: Any

    def ideal(self, risk: RiskModel) -> Vector:
        return self.wrapped.allocate(risk.covariance.copy(), Constraints(long_only=False))


def as_allocator(item: Any) -> Allocator:
    if isinstance(item, Allocator):
        return item
    if isinstance(item, type) or not hasattr(item, "allocate"):
        raise InputError(
            f"{item!r} is not an allocator. Give a spec, or an instance with an allocate() method."
        )
    return ForeignAllocator(item)
