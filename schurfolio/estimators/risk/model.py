"""One date's covariance, with the work on it that allocators share."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from schurfolio.errors import InputError, NoAnswerError, listing
from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import TINY, Matrix, Names, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.numerics.clustering import Dendrogram, cluster
from schurfolio.numerics.compiled import kernel, step

# Asymmetry and negative eigenvalues up to this size, on the correlation scale, are rounding.
_ROUNDING = 1e-6
_NEUTRAL = 0.1  # a book's net over its gross, from where it is not neutral at all
_TIE_BREAK = 1e-6  # of the mean variance
_RISKLESS = 1e-20  # of the largest variance


class Bias(NamedTuple):
    """How the variance of a portfolio that was optimised on C differs from w'Cw.

    An invested book loses the share `optimism` of its gain over `equal`, the variance of equal
    weights. A neutral book, or a difference from a benchmark, has `active` w'Cw + |trends w|^2.
    """

    optimism: float = 0.0
    equal: float = 0.0
    active: float = 1.0
    trends: Matrix = np.zeros((0, 0))


UNBIASED = Bias()


@step
def calibrated(variance: float, weights: Vector, bias: Bias, is_active: bool) -> float:
    """The forecast for `weights` whose w'Cw is `variance`. They may be differences of weights."""
    net, gross = weights.sum(), np.abs(weights).sum() + TINY
    neutrality = 1.0 if is_active else max(1 - abs(net) / (_NEUTRAL * gross), 0.0)
    hedged = bias.active * variance
    for k in range(len(bias.trends) if neutrality else 0):
        hedged += linalg.dot(bias.trends[k], weights) ** 2
    invested = variance + bias.optimism * max(bias.equal * net**2 - variance, 0.0)
    return neutrality * hedged + (1 - neutrality) * invested


class Tracked(NamedTuple):
    """A benchmark as the assets can mimic it."""

    replica: Vector  # the weights that come nearest
    residual: float = 0.0  # the variance that even they leave
    weights: Vector | None = None  # its own in these assets, unless it has only prices


class RiskModel:
    """One date's covariance of named assets. Allocators must not write to it.

    Attributes
    ----------
    covariance : ndarray of shape (assets, assets)
        Positive semidefinite, and per period.
    assets : ndarray of shape (assets,)
        Their names.
    benchmark
        None if the run has none.
    """

    def __init__(self, covariance: Matrix, assets: Names, bias: Bias = UNBIASED) -> None:
        self.covariance, self.assets = covariance, assets
        self.bias = bias._replace(equal=self.equal) if bias.optimism else bias
        self.is_definite = False  # known to be, which spares a factorisation
        self.benchmark: Tracked | None = None
        self._dendrograms: dict[str, Dendrogram] = {}

    @classmethod
    def checked(cls, given: Any, assets: Names | None = None, bias: Bias = UNBIASED) -> Self:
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
        return cls((matrix + matrix.T) / 2, assets, bias)

    @cached_property
    def variances(self) -> Vector:
        """The diagonal. No risk-based rule can size a riskless asset, so one is refused."""
        variances = self.covariance.diagonal().copy()
        if variances.min() <= (least := _RISKLESS * variances.max()):
            raise NoAnswerError(f"No variance in {listing(self.assets[variances <= least])}.")
        return variances

    @cached_property
    def factor(self) -> Matrix | None:
        """The Cholesky factor, in the upper triangle; None if the covariance is singular."""
        factor = self.covariance.copy()
        return factor if linalg.factorise(factor) else None

    @cached_property
    def twins(self) -> tuple[Any, Any] | None:
        """Two perfectly correlated assets, if there are any."""
        first, second = _perfect_pair(self.covariance)
        if first >= 0:
            _ = self.variances  # the cause may be an asset without any
        return None if first < 0 else (self.assets[first], self.assets[second])

    def variance(self, weights: Vector) -> float:
        """The forecast for a portfolio, per period."""
        variance = max(_quadratic_form(self.covariance, weights), 0.0)
        if not (self.bias.optimism or len(self.bias.trends)):
            return variance
        return calibrated(variance, weights, self.bias, False)

    def volatility(self, weights: Vector) -> float:
        return self.variance(weights) ** 0.5

    @cached_property
    def tracked(self) -> Tracked:
        """The benchmark, or else equal weights."""
        return self.benchmark or Tracked(_equal_weights(len(self.assets)))

    def active_variance(self, weights: Vector) -> float:
        """The forecast for a portfolio against `tracked`, per period."""
        active = weights - self.tracked.replica
        variance = max(_quadratic_form(self.covariance, active), 0.0)
        return calibrated(variance, active, self.bias, True) + self.tracked.residual

    @cached_property
    def betas(self) -> Vector:
        """Each asset's, to `tracked`."""
        replica, residual, _ = self.tracked
        covariances = self.covariance @ replica
        return covariances / (replica @ covariances + residual + TINY)

    @cached_property
    def equal(self) -> float:
        """The variance of equal weights."""
        return _quadratic_form(self.covariance, _equal_weights(len(self.assets)))

    @property
    def mean_variance(self) -> float:
        return float(self.covariance.trace()) / len(self.assets)

    @cached_property
    def metric(self) -> Matrix:
        """The covariance; if it is singular, with a little of the identity to break ties."""
        return self.covariance if self.is_definite or self.factor is not None else self.ridged

    @property
    def ridged(self) -> Matrix:
        return self.covariance + _TIE_BREAK * self.variances.mean() * np.eye(len(self.assets))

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


def _equal_weights(count: int) -> Vector:
    (weights := np.empty(count)).fill(1 / count)
    return weights


@kernel
def _quadratic_form(covariance: Matrix, weights: Vector) -> float:
    """It reads half of the matrix at most, and no row of an asset that is not held."""
    total = 0.0
    for i in range(len(weights)):
        if weights[i] != 0:
            later = linalg.dot(covariance[i, i + 1 :], weights[i + 1 :])
            total += weights[i] * (covariance[i, i] * weights[i] + 2 * later)
    return total


@kernel
def _perfect_pair(covariance: Matrix) -> tuple[int, int]:
    """Or a riskless asset, twice."""
    variances, largest = np.empty(len(covariance)), 0.0
    for i in range(len(variances)):
        variances[i] = covariance[i, i]
        largest = variances[i] if variances[i] > largest else largest
    for i in range(len(variances)):
        if variances[i] <= _RISKLESS * largest:
            return i, i
        limit = (1 - linalg.REDUNDANT) * variances[i]
        found = 0
        for j in range(i):  # counting first keeps the usual, fruitless scan vectorised
            found += covariance[i, j] ** 2 >= limit * variances[j]
        for j in range(i if found else 0):
            if covariance[i, j] ** 2 >= limit * variances[j]:
                return j, i
    return -1, -1
