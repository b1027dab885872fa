"""The risk model that keeps its covariance as factors plus a diagonal."""

from typing import Any

import numpy as np

from schurfolio.estimators.factors import Covariance, FactorCovariance, is_well_factored, rescaled
from schurfolio.estimators.risk.calibration import UNBIASED, Bias
from schurfolio.estimators.risk.dense import DenseRisk
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Names, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.numerics.quadratic_form import QuadraticForm


def risk_model(covariance: Covariance, assets: Names, bias: Bias = UNBIASED) -> RiskModel:
    """Return the risk model of a `covariance` that can be trusted, in the form that suits it."""
    if isinstance(covariance, FactorCovariance) and is_well_factored(covariance):
        return FactorRisk(covariance, assets, bias)
    return DenseRisk(np.asarray(covariance), assets, bias)


class FactorRisk(RiskModel):
    """A risk model over `factors`, in which every asset has some specific variance.

    No operation but `covariance` makes a matrix of assets by assets.
    """

    def __init__(self, factors: FactorCovariance, assets: Names, bias: Bias = UNBIASED) -> None:
        self._factors, self._form = factors, factors.form
        super().__init__(assets, bias)

    @cached_property
    def covariance(self) -> Matrix:
        return np.asarray(self._factors)

    @property
    def form(self) -> QuadraticForm:
        return self._form

    @cached_property
    def diagonal(self) -> Vector:
        return self._factors.diagonal()

    @property
    def is_invertible(self) -> bool:
        return True

    @property
    def twins(self) -> tuple[Any, Any] | None:
        return None

    def times(self, weights: Vector | Matrix) -> Vector | Matrix:
        return self._form.times(weights)

    def quadratic_form(self, weights: Vector) -> float:
        loadings, specific = self._form
        exposures = weights @ loadings
        return float(exposures @ exposures + specific @ weights**2)

    def solve(self, right: Vector, extra_variances: Vector | None = None) -> Vector | None:
        return self._plus(0.0 if extra_variances is None else extra_variances).solve(right)

    def block(self, assets: Indices | Mask) -> RiskModel:
        return FactorRisk(self._factors.block(assets), self.assets[assets])

    def standardised(self) -> RiskModel:
        return risk_model(rescaled(self._factors, self.variances**-0.5), self.assets)

    def plus_variance(self, variance: float) -> RiskModel:
        return FactorRisk(self._plus(variance), self.assets)

    def _plus(self, variances: Vector | float) -> FactorCovariance:
        loadings, specific = self._form
        return FactorCovariance(loadings, specific + variances)
