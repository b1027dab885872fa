"""This module lists the built-in constraints, and builds those that a `Constraints` asks for."""

from dataclasses import fields
from typing import Any

from schurfolio.config.constraints import Constraints as Constraints
from schurfolio.errors import InputError
from schurfolio.strategies.constraints.active import ActiveWeights, Exposures, MaxTrackingError
from schurfolio.strategies.constraints.base import Constraint
from schurfolio.strategies.constraints.budget import Budget, Leverage, VolatilityTarget
from schurfolio.strategies.constraints.groups import ActiveGroups, Groups
from schurfolio.strategies.constraints.liquidity import PositionVolume, TradeVolume
from schurfolio.strategies.constraints.turnover import NoTradeBand, Turnover
from schurfolio.strategies.constraints.weights import LongOnly, Positions, WeightBounds

# Each is a dataclass whose fields are filled from the attributes of `Constraints` with those names.
BUILT_IN: tuple[Any, ...] = (
    Budget,
    VolatilityTarget,
    LongOnly,
    WeightBounds,
    Positions,
    Groups,
    Leverage,
    MaxTrackingError,
    ActiveWeights,
    ActiveGroups,
    Exposures,
    Turnover,
    NoTradeBand,
    PositionVolume,
    TradeVolume,
)


def constraint_list(keywords: Constraints) -> list[Constraint]:
    """Build the constraints that the `keywords` ask for, followed by the user's own."""
    for custom in keywords.custom:
        if not isinstance(custom, Constraint):
            raise InputError(f"{custom!r} is no instance of `schurfolio.strategies.Constraint`.")
    built = (kind(*(getattr(keywords, field.name) for field in fields(kind))) for kind in BUILT_IN)
    return [*(constraint for constraint in built if constraint.is_set), *keywords.custom]
