"""This module finds the most diversified portfolio (Choueifaty and Coignard, 2008)."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import NoAnswerError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.allocators.min_variance import least_variance

_CANCELLED = 1e-9  # a net weight below this share of the gross does not count as net long


@dataclass(eq=False)
class MaxDiversification(Allocator):
    """The highest ratio of the assets' weighted volatility to the portfolio's."""

    def ideal(self, risk: RiskModel) -> Vector:
        return _most_diversified(risk, long_only=False)

    def long_only_ideal(self, risk: RiskModel) -> Vector:
        return _most_diversified(risk, long_only=True)


def _most_diversified(risk: RiskModel, long_only: bool) -> Vector:
    """Minimise variance on the correlations, divide the weights by volatility, and normalise."""
    weights = least_variance(risk.standardised(), long_only) / np.sqrt(risk.variances)
    if weights.sum() <= _CANCELLED * np.abs(weights).sum():
        raise NoAnswerError("The most diversified portfolio is net short.")
    return weights / weights.sum()
