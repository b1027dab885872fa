"""These estimators impose a simple structure on the covariance."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import require_integer
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.factors import Covariance, FactorCovariance, rescaled
from schurfolio.estimators.sample import standardise, towards_identity
from schurfolio.estimators.spectral.spectrum import principal_axes
from schurfolio.numerics.arrays import Matrix

_LEAST_IDIOSYNCRATIC = 0.01  # the factors must leave this share of each variance unexplained


@dataclass(eq=False)
class Factor(WindowEstimator):
    """A factor model: the leading principal components of the correlations.

    Parameters
    ----------
    k
        The number of factors. None takes the eigenvalues above the Marchenko-Pastur edge.

    Attributes
    ----------
    factors_ : int
        The number of factors that were kept.
    """

    k: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None:
            require_integer("k", self.k, 1)

    def is_factored(self, assets: int) -> bool:
        return True

    def estimate(self, returns: Matrix) -> Covariance:
        (n, p), sample = returns.shape, standardise(returns)
        edge, size = (1 + np.sqrt(p / (n - 1))) ** 2, min(n, p)  # Marchenko-Pastur
        subset: dict[str, tuple[float, float]] = {"subset_by_value": (edge, np.inf)}
        if self.k is not None:
            subset = {"subset_by_index": (max(size - self.k, 0), size - 1)}
        values, basis = principal_axes(sample.z / np.sqrt(n), **subset)
        self.factors_, loadings = len(values), basis * np.sqrt(values)
        common = np.sum(loadings**2, axis=1, keepdims=True)
        loadings /= np.sqrt(np.maximum(common / (1 - _LEAST_IDIOSYNCRATIC), 1))
        correlation = FactorCovariance(loadings, 1 - np.vecdot(loadings, loadings))
        return rescaled(correlation, sample.deviations * np.sqrt(n / (n - 1)))


@dataclass(eq=False)
class ConstantCorrelation(WindowEstimator):
    """The sample variances, and the mean correlation for every pair.

    It follows Elton and Gruber (1973), "Estimating the dependence structure of share prices".

    Attributes
    ----------
    correlation_ : float
        The mean correlation over all pairs of assets.
    """

    def estimate(self, returns: Matrix) -> Matrix:
        sample, p = standardise(returns), returns.shape[1]
        self.correlation_ = float(sample.correlation.sum() - p) / max(p * (p - 1), 1)
        return sample.rescale(towards_identity(np.ones((p, p)), self.correlation_))


@dataclass(eq=False)
class Diagonal(WindowEstimator):
    """The sample variances, and no correlation."""

    def is_factored(self, assets: int) -> bool:
        return True

    def estimate(self, returns: Matrix) -> Covariance:
        return FactorCovariance(np.zeros((returns.shape[1], 0)), returns.var(axis=0, ddof=1))


@dataclass(eq=False)
class Identity(WindowEstimator):
    """The mean sample variance for every asset, and no correlation."""

    def estimate(self, returns: Matrix) -> Matrix:
        return np.eye(returns.shape[1]) * returns.var(axis=0, ddof=1).mean()
