"""This package holds the allocators, and the registry that finds them by name."""

from schurfolio.config.specs import Registry
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.allocators.clustered import HERC, NCO
from schurfolio.strategies.allocators.expected_return import MaxReturn, MaxSharpe, MeanVariance
from schurfolio.strategies.allocators.fixed import Fixed
from schurfolio.strategies.allocators.foreign import as_allocator
from schurfolio.strategies.allocators.max_diversification import MaxDiversification
from schurfolio.strategies.allocators.min_cvar import MinCVaR
from schurfolio.strategies.allocators.min_variance import MinTrackingError, MinVariance
from schurfolio.strategies.allocators.naive import Equal, InverseVariance, InverseVolatility
from schurfolio.strategies.allocators.risk_parity import RiskParity
from schurfolio.strategies.allocators.rules import Rule
from schurfolio.strategies.allocators.schur import HRP, Schur

__all__ = [
    "ALLOCATORS",
    "HERC",
    "HRP",
    "NCO",
    "Allocator",
    "Equal",
    "Fixed",
    "InverseVariance",
    "InverseVolatility",
    "MaxDiversification",
    "MaxReturn",
    "MaxSharpe",
    "MeanVariance",
    "MinCVaR",
    "MinTrackingError",
    "MinVariance",
    "RiskParity",
    "Rule",
    "Schur",
    "allocator",
]

ALLOCATORS: Registry[Allocator] = Registry(
    "allocator",
    {
        "equal": Equal,
        "fixed": Fixed,
        "inverse-variance": InverseVariance,
        "hrp": HRP,
        "schur": Schur,
        "min-variance": MinVariance,
        "risk-parity": RiskParity,
        "max-diversification": MaxDiversification,
        "herc": HERC,
        "nco": NCO,
        "inverse-volatility": InverseVolatility,
        "min-cvar": MinCVaR,
        "min-tracking-error": MinTrackingError,
        "mean-variance": MeanVariance,
        "max-return": MaxReturn,
        "max-sharpe": MaxSharpe,
    },
    as_allocator,
)


def allocator(spec: str) -> Allocator:
    """Build the allocator that a spec such as `schur:gamma=0.5` names.

    Parameters
    ----------
    spec
        A name, with any settings after a colon. `schurfolio list` shows them all.
    """
    return ALLOCATORS.build(spec)
