"""These allocators ignore correlation."""

from dataclasses import dataclass

import numpy as np

from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator


@dataclass(eq=False)
class Equal(Allocator):
    """The same weight in every asset."""

    def ideal(self, risk: RiskModel) -> Vector:
        return np.full(len(risk.assets), 1 / len(risk.assets))


@dataclass(eq=False)
class InverseVariance(Allocator):
    """Weights in proportion to 1 / variance."""

    def ideal(self, risk: RiskModel) -> Vector:
        precisions = 1 / risk.variances
        return precisions / precisions.sum()


@dataclass(eq=False)
class InverseVolatility(Allocator):
    """Weights in proportion to 1 / volatility."""

    def ideal(self, risk: RiskModel) -> Vector:
        inverses = risk.variances**-0.5
        return inverses / inverses.sum()
