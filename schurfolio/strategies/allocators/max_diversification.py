"""The most diversified portfolio (Choueifaty and Coignard, 2008)."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import NoAnswerError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.allocators.min_variance import least_variance

_CANCELLED = 1e-9  # a sum this small beside its terms is no long position


@dataclass(eq=False)
class MaxDiversification(Allocator):
    """The highest ratio of the assets' weighted volatility to the portfolio's."""

    def ideal(self, risk: RiskModel) -> Vector:
        return _most_diversified(risk, long_only=False)

    def long_only_ideal(self, risk: RiskModel) -> Vector:
        return _most_diversified(risk, long_only=True)


def _most_diversified(risk: RiskModel, long_only: bool) -> Vector:
    """Minimum variance on the correlations, with each weight then divided by its volatility."""
    weights = least_variance(risk.standardised(), long_only) / np.sqrt(risk.variances)
    if weights.sum() <= _CANCELLED * np.abs(weights).sum():
        raise NoAnswerError("The most diversified portfolio is net short.")
    return weights / weights.sum()
