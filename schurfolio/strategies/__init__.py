"""Covariance and constraints in, weights out."""

from schurfolio.specs import Registry
from schurfolio.strategies.base import Allocator
from schurfolio.strategies.constraints import Constraints
from schurfolio.strategies.foreign import as_allocator
from schurfolio.strategies.min_variance import MinVariance
from schurfolio.strategies.naive import Equal, InverseVariance
from schurfolio.strategies.risk import RiskModel
from schurfolio.strategies.schur import HRP, Schur

__all__ = [
    "ALLOCATORS",
    "HRP",
    "Allocator",
    "Constraints",
    "Equal",
    "InverseVariance",
    "MinVariance",
    "RiskModel",
    "Schur",
    "allocator",
]

ALLOCATORS: Registry[Allocator] = Registry(
    "allocator",
    {
        "equal": Equal,
        "inverse-variance": InverseVariance,
        "hrp": HRP,
        "schur": Schur,
        "min-variance": MinVariance,
    },
    as_allocator,
)


def allocator(spec: str) -> Allocator:
    """The allocator that a spec such as `schur:gamma=0.5` names."""
    return ALLOCATORS.build(spec)
