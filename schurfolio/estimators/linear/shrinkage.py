"""The sample covariance, and its linear shrinkage towards a multiple of the identity."""

from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import Matrix
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.sample import centre
from schurfolio.linalg import gram


@dataclass(eq=False)
class Sample(WindowEstimator):
    """The sample covariance; singular unless there are more rows than assets."""

    def estimate(self, returns: Matrix) -> Matrix:
        x = centre(returns)
        return gram(x, 1 / (len(x) - 1))


def shrink_linearly(covariance: Matrix, squares: float, noise: float) -> float:
    """Shrink S, in place, towards its mean variance times I. Returns the shrinkage intensity.

    `squares` is ||S||^2, and `noise` the sampling error in its squared distance from the target.
    """
    p, mean = len(covariance), float(covariance.trace()) / len(covariance)
    distance = squares - p * mean**2
    shrinkage = min(max(noise, 0.0) / distance, 1.0) if distance > 0 else 1.0
    covariance *= 1 - shrinkage
    covariance.reshape(-1)[:: p + 1] += shrinkage * mean
    return shrinkage


class _LinearShrinkage(WindowEstimator):
    """(1 - shrinkage_) S + shrinkage_ mu I, where S = X'X / n and mu is its mean variance."""

    def _noise(self, x: Matrix, trace: float, squares: float) -> float:
        """The part of ||S - mu I||^2 that is sampling error, given tr S and ||S||^2."""
        raise NotImplementedError

    def estimate(self, returns: Matrix) -> Matrix:
        x = centre(returns)
        covariance = gram(x, 1 / len(x))
        squares = float(np.vdot(covariance, covariance))
        noise = self._noise(x, float(covariance.trace()), squares)
        self.shrinkage_ = shrink_linearly(covariance, squares, noise)
        return covariance


@dataclass(eq=False)
class LedoitWolf(_LinearShrinkage):
    """Linear shrinkage with the intensity of Ledoit and Wolf (2004).

    From "A well-conditioned estimator for large-dimensional covariance matrices".

    Attributes
    ----------
    shrinkage_ : float
        The shrinkage intensity, from 0 to 1: the weight of the mean variance times the identity.
    """

    def _noise(self, x: Matrix, trace: float, squares: float) -> float:
        # sum_t ||x_t x_t' - S||^2 / n^2, without forming any x_t x_t'
        lengths = np.vecdot(x, x)
        return (lengths @ lengths / len(x) - squares) / len(x)


@dataclass(eq=False)
class OAS(_LinearShrinkage):
    """Linear shrinkage with the Gaussian intensity of Chen et al. (2010).

    Oracle approximating shrinkage, from "Shrinkage algorithms for MMSE covariance estimation".

    Attributes
    ----------
    shrinkage_ : float
        As for `LedoitWolf`.
    """

    def _noise(self, x: Matrix, trace: float, squares: float) -> float:
        return (squares + trace**2) / (len(x) + 1)  # as in scikit-learn, without the 2/p terms
