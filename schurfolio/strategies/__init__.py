"""Covariance and constraints in, weights out."""

from schurfolio.specs import Registry
from schurfolio.strategies.base import Allocator
from schurfolio.strategies.clustered import HERC, NCO
from schurfolio.strategies.constraints import Constraints
from schurfolio.strategies.foreign import as_allocator
from schurfolio.strategies.max_diversification import MaxDiversification
from schurfolio.strategies.min_variance import MinVariance
from schurfolio.strategies.naive import Equal, InverseVariance
from schurfolio.strategies.risk import RiskModel
from schurfolio.strategies.risk_parity import RiskParity
from schurfolio.strategies.schur import HRP, Schur

__all__ = [
    "ALLOCATORS",
    "HERC",
    "HRP",
    "NCO",
    "Allocator",
    "Constraints",
    "Equal",
    "InverseVariance",
    "MaxDiversification",
    "MinVariance",
    "RiskModel",
    "RiskParity",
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
        "risk-parity": RiskParity,
        "max-diversification": MaxDiversification,
        "herc": HERC,
        "nco": NCO,
    },
    as_allocator,
)


def allocator(spec: str) -> Allocator:
    """The allocator that a spec such as `schur:gamma=0.5` names."""
    return ALLOCATORS.build(spec)
