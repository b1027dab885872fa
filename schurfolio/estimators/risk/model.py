"""The interface through which allocators, signals and reports read one date's covariance."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from schurfolio.errors import NoAnswerError, listing
from schurfolio.estimators.risk.calibration import UNBIASED, Bias, calibrated
from schurfolio.numerics.arrays import TINY, Indices, Mask, Matrix, Names, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.numerics.clustering import Dendrogram, cluster
from schurfolio.numerics.quadratic_form import QuadraticForm

RISKLESS = 1e-20  # a variance that counts as none, as a share of the largest
_RIDGE = 1e-6  # of the mean variance


class Tracked(NamedTuple):
    """A benchmark, as closely as the eligible assets can track it."""

    replica: Vector  # the weights that come nearest
    residual: float = 0.0  # the variance that even they leave
    weights: Vector | None = None  # its own weights in these assets, unless it has only prices
    market_weights: Vector | None = None  # the same in all the market's assets, eligible or not


class RiskModel(ABC):
    """One date's covariance C of named assets, per period. Allocators must not write to it.

    A subclass stores C in some form, and gives the abstract operations on it. Forecasts, betas and
    dendrograms are built on those, and are shared by all the allocators of a date.

    Attributes
    ----------
    assets : ndarray of shape (assets,)
        The assets' names.
    bias
        What turns w'Cw into a forecast.
    is_definite
        Whether C is known to be positive definite, which spares a factorisation.
    benchmark
        The run's benchmark, or None if it has none.
    """

    def __init__(self, assets: Names, bias: Bias = UNBIASED) -> None:
        self.assets = assets
        self.bias = bias._replace(equal=self.equal_weight_variance) if bias.optimism else bias
        self.is_definite = False
        self.benchmark: Tracked | None = None
        self._dendrograms: dict[str, Dendrogram] = {}

    @property
    @abstractmethod
    def covariance(self) -> Matrix:
        """C as a full matrix, for users and for the allocators that cluster assets."""

    @property
    @abstractmethod
    def form(self) -> QuadraticForm:
        """C as the compiled solvers take it."""

    @property
    @abstractmethod
    def diagonal(self) -> Vector:
        """Each asset's variance, which may be zero."""

    @property
    @abstractmethod
    def is_invertible(self) -> bool:
        """Whether C is positive definite, to within rounding."""

    @property
    @abstractmethod
    def twins(self) -> tuple[Any, Any] | None:
        """The names of two perfectly correlated assets, or None if there are none."""

    @abstractmethod
    def times(self, weights: Vector | Matrix) -> Vector | Matrix:
        """Return C w: each asset's covariance with a portfolio, or with each column of several."""

    @abstractmethod
    def quadratic_form(self, weights: Vector) -> float:
        """Return w'Cw."""

    @abstractmethod
    def solve(self, right: Vector, extra_variances: Vector | None = None) -> Vector | None:
        """Solve (C + diag(extra_variances)) x = right. Return None if that matrix is singular."""

    @abstractmethod
    def block(self, assets: Indices | Mask) -> "RiskModel":
        """Return the model of some of the assets, without a bias or a benchmark."""

    @abstractmethod
    def standardised(self) -> "RiskModel":
        """Return the model of the correlations, without a bias or a benchmark."""

    @abstractmethod
    def plus_variance(self, variance: float) -> "RiskModel":
        """Return the model of C + variance I, without a bias or a benchmark."""

    @cached_property
    def variances(self) -> Vector:
        """Each asset's variance. A riskless asset is refused, since no rule here can size it."""
        variances = self.diagonal.copy()
        if variances.min() <= (least := RISKLESS * variances.max()):
            raise NoAnswerError(f"No variance in {listing(self.assets[variances <= least])}.")
        return variances

    @property
    def mean_variance(self) -> float:
        """The mean of the assets' variances, which is the unit of penalties and tolerances."""
        return float(self.diagonal.sum()) / len(self.assets)

    @cached_property
    def equal_weight_variance(self) -> float:
        return self.quadratic_form(_equal_weights(len(self.assets)))

    def variance(self, weights: Vector) -> float:
        """Forecast a portfolio's variance per period."""
        variance = max(self.quadratic_form(weights), 0.0)
        if not (self.bias.optimism or len(self.bias.trends)):
            return variance
        return calibrated(variance, weights, self.bias, False)

    def volatility(self, weights: Vector) -> float:
        """Forecast a portfolio's volatility per period."""
        return self.variance(weights) ** 0.5

    @cached_property
    def tracked(self) -> Tracked:
        """The benchmark, or equal weights if the run has none."""
        return self.benchmark or Tracked(_equal_weights(len(self.assets)))

    def active_variance(self, weights: Vector) -> float:
        """Forecast the variance per period of a portfolio's return less that of `tracked`."""
        active = weights - self.tracked.replica
        variance = max(self.quadratic_form(active), 0.0)
        return calibrated(variance, active, self.bias, True) + self.tracked.residual

    @cached_property
    def betas(self) -> Vector:
        """Each asset's beta to `tracked`."""
        replica, residual, *_ = self.tracked
        covariances = self.times(replica)
        return covariances / (replica @ covariances + residual + TINY)

    @property
    def definite(self) -> "RiskModel":
        """This model if it is invertible, and otherwise `ridged`."""
        return self if self.is_invertible else self.ridged

    @cached_property
    def ridged(self) -> "RiskModel":
        """This model with a little added to each variance, which breaks ties between portfolios."""
        ridged = self.plus_variance(_RIDGE * self.variances.mean())
        ridged.bias, ridged.benchmark = self.bias, self.benchmark
        return ridged

    def dendrogram(self, linkage: str) -> Dendrogram:
        """Cluster the assets by their correlations, once for each `linkage`."""
        if linkage not in self._dendrograms:
            _ = self.variances  # this raises unless all are positive, as correlations need
            self._dendrograms[linkage] = cluster(self.covariance, linkage)
        return self._dendrograms[linkage]

    def singular(self) -> NoAnswerError:
        """Build the error for a rule that needs an inverse which does not exist."""
        cause = "some assets are combinations of others, as when there are more assets than rows"
        if self.twins:
            cause = "{} and {} move identically".format(*self.twins)
        return NoAnswerError(f"The covariance is singular: {cause}. Use a shrunk estimator.")


def _equal_weights(count: int) -> Vector:
    (weights := np.empty(count)).fill(1 / count)
    return weights
