"""One date's covariance, with the work on it that allocators share."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from schurfolio import linalg
from schurfolio.arrays import Matrix, Names, Vector
from schurfolio.clustering import Dendrogram, cluster
from schurfolio.compiled import kernel
from schurfolio.errors import InputError, NoAnswerError, listing

# Asymmetry and negative eigenvalues up to this size, on the correlation scale, are rounding.
_ROUNDING = 1e-6
_RISKLESS = 1e-20  # of the largest variance


class RiskModel:
    """A positive semidefinite covariance of named assets. Allocators must not write to it.

    `optimism` is the share of a portfolio's forecast gain over equal weights that will not hold.
    """

    def __init__(self, covariance: Matrix, assets: Names, optimism: float = 0.0) -> None:
        self.optimism = optimism
        self.covariance = covariance
        self.assets = assets
        self._dendrograms: dict[str, Dendrogram] = {}

    @classmethod
    def checked(cls, given: Any, assets: Names | None = None, optimism: float = 0.0) -> Self:
        """The model of a matrix that comes from outside, refused unless it is a covariance."""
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
        return cls((matrix + matrix.T) / 2, assets, optimism)

    @cached_property
    def variances(self) -> Vector:
        """The diagonal. No risk-based rule can size a riskless asset, so one is refused."""
        variances = self.covariance.diagonal().copy()
        riskless = variances <= _RISKLESS * variances.max()
        if riskless.any():
            raise NoAnswerError(f"No variance in {listing(self.assets[riskless])}.")
        return variances

    @cached_property
    def factor(self) -> Matrix | None:
        """The Cholesky factor, in the upper triangle; None if the covariance is singular."""
        factor = self.covariance.copy()
        return factor if linalg.factorise(factor) else None

    @cached_property
    def twins(self) -> tuple[Any, Any] | None:
        """Two perfectly correlated assets, if there are any."""
        first, second = _perfect_pair(self.covariance, self.variances)
        return None if first < 0 else (self.assets[first], self.assets[second])

    def variance(self, weights: Vector) -> float:
        """The forecast for a portfolio, per period."""
        variance = max(float(weights @ self.covariance @ weights), 0.0)
        if not self.optimism:
            return variance
        return variance + self.optimism * max(self._equal * weights.sum() ** 2 - variance, 0.0)

    def volatility(self, weights: Vector) -> float:
        return self.variance(weights) ** 0.5

    @cached_property
    def _equal(self) -> float:
        return float(self.covariance.mean())

    def dendrogram(self, linkage: str) -> Dendrogram:
        if linkage not in self._dendrograms:
            _ = self.variances  # correlations need them positive
            self._dendrograms[linkage] = cluster(self.covariance, linkage)
        return self._dendrograms[linkage]

    def singular(self) -> NoAnswerError:
        """The error for a rule that needs an inverse which does not exist."""
        cause = "some assets are combinations of others, as when there are more assets than rows"
        if self.twins:
            cause = "{} and {} move identically".format(*self.twins)
        return NoAnswerError(f"The covariance is singular: {cause}. Use a shrunk estimator.")


@kernel
def _perfect_pair(covariance: Matrix, variances: Vector) -> tuple[int, int]:
    for i in range(len(variances)):
        limit = (1 - linalg.REDUNDANT) * variances[i]
        found = 0
        for j in range(i):  # counting first keeps the usual, fruitless scan vectorised
            found += covariance[i, j] ** 2 >= limit * variances[j]
        for j in range(i if found else 0):
            if covariance[i, j] ** 2 >= limit * variances[j]:
                return j, i
    return -1, -1
