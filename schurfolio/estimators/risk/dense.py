"""The risk model that holds its covariance as a full matrix."""

from typing import Any, Self

import numpy as np
import pandas as pd

from schurfolio.errors import InputError
from schurfolio.estimators.risk.calibration import UNBIASED, Bias
from schurfolio.estimators.risk.model import RISKLESS, RiskModel
from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Names, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.numerics.compiled import kernel, lean_kernel
from schurfolio.numerics.quadratic_form import QuadraticForm

# Asymmetry and negative eigenvalues up to this size, on the correlation scale, are rounding.
_ROUNDING = 1e-6


class DenseRisk(RiskModel):
    """A risk model over a positive semidefinite `covariance` of shape (assets, assets)."""

    def __init__(self, covariance: Matrix, assets: Names, bias: Bias = UNBIASED) -> None:
        self._matrix = covariance
        super().__init__(assets, bias)

    @classmethod
    def checked(cls, given: Any, assets: Names | None = None, bias: Bias = UNBIASED) -> Self:
        """Build the model of a matrix from outside, and refuse one that is no covariance."""
        if isinstance(given, pd.DataFrame) and assets is None:
            if not given.columns.is_unique or set(given.index) != set(given.columns):
                raise InputError("A covariance needs the same assets, once each, on both axes.")
            given, assets = given.loc[given.columns], given.columns.to_numpy()
        try:
            matrix = np.array(given, dtype=float, order="C", ndmin=2)
        except (TypeError, ValueError) as error:
            raise InputError(f"Not a covariance matrix: {error}.") from error
        assets = np.arange(len(matrix)) if assets is None else assets
        if not matrix.size or matrix.shape != (len(assets), len(assets)):
            raise InputError(
                f"Not a covariance matrix of {len(assets)} assets: its shape is {matrix.shape}."
            )
        if not np.isfinite(matrix).all():
            raise InputError("Not a covariance matrix: it has missing or infinite entries.")
        deviations = np.sqrt(np.abs(matrix.diagonal()))
        deviations[deviations == 0] = deviations.max() or 1.0
        correlation = matrix / np.outer(deviations, deviations)
        if np.abs(correlation - correlation.T).max() > _ROUNDING:
            raise InputError("Not a covariance matrix: it is not symmetric.")
        if not linalg.factorise(correlation + _ROUNDING * np.eye(len(matrix))):
            raise InputError("Not a covariance matrix: some portfolio has a negative variance.")
        return cls((matrix + matrix.T) / 2, assets, bias)

    @property
    def covariance(self) -> Matrix:
        return self._matrix

    @property
    def form(self) -> QuadraticForm:
        return QuadraticForm(self._matrix)

    @property
    def diagonal(self) -> Vector:
        return self._matrix.diagonal()

    @property
    def is_invertible(self) -> bool:
        return self.is_definite or self._cholesky is not None

    def times(self, weights: Vector | Matrix) -> Vector | Matrix:
        return self._matrix @ weights

    def quadratic_form(self, weights: Vector) -> float:
        return _quadratic_form(self._matrix, weights)

    def solve(self, right: Vector, extra_variances: Vector | None = None) -> Vector | None:
        factor = self._cholesky if extra_variances is None else self._factorised(extra_variances)
        return None if factor is None else linalg.solve(factor, right)

    def block(self, assets: Indices | Mask) -> RiskModel:
        return DenseRisk(self._matrix[np.ix_(assets, assets)], self.assets[assets])

    def standardised(self) -> RiskModel:
        deviations = np.sqrt(self.variances)
        return DenseRisk(self._matrix / np.outer(deviations, deviations), self.assets)

    def plus_variance(self, variance: float) -> RiskModel:
        return DenseRisk(self._matrix + variance * np.eye(len(self.assets)), self.assets)

    @cached_property
    def twins(self) -> tuple[Any, Any] | None:
        first, second = _perfect_pair(self._matrix)
        if first >= 0:
            _ = self.variances  # this raises if the cause is an asset without any variance
        return None if first < 0 else (self.assets[first], self.assets[second])

    @cached_property
    def _cholesky(self) -> Matrix | None:
        return self._factorised(None)

    def _factorised(self, extra_variances: Vector | None) -> Matrix | None:
        """Return the Cholesky factor in an upper triangle, or None if the matrix is singular."""
        factor = self._matrix.copy()
        if extra_variances is not None:
            factor.reshape(-1)[:: len(factor) + 1] += extra_variances
        return factor if linalg.factorise(factor) else None


@lean_kernel
def _quadratic_form(covariance: Matrix, weights: Vector) -> float:
    """Return w'Cw, reading only the upper triangle's rows of the assets that are held."""
    total = 0.0
    for i in range(len(weights)):
        if weights[i] != 0:
            later = linalg.dot(covariance[i, i + 1 :], weights[i + 1 :])
            total += weights[i] * (covariance[i, i] * weights[i] + 2 * later)
    return total


@kernel
def _perfect_pair(covariance: Matrix) -> tuple[int, int]:
    """Find two perfectly correlated assets, or else return (-1, -1).

    An asset without any variance is returned as a pair with itself.
    """
    variances, largest = np.empty(len(covariance)), 0.0
    for i in range(len(variances)):
        variances[i] = covariance[i, i]
        largest = variances[i] if variances[i] > largest else largest
    for i in range(len(variances)):
        if variances[i] <= RISKLESS * largest:
            return i, i
        limit = (1 - linalg.REDUNDANT) * variances[i]
        found = 0
        for j in range(i):  # counting first keeps the usual, fruitless scan vectorised
            found += covariance[i, j] ** 2 >= limit * variances[j]
        for j in range(i if found else 0):
            if covariance[i, j] ** 2 >= limit * variances[j]:
                return j, i
    return -1, -1
