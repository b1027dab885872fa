"""These estimators give the sample covariance, raw or shrunk towards a scaled identity."""

from dataclasses import dataclass
from typing import Self

from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.linear.sliding import SlidingSample
from schurfolio.estimators.sample import centre
from schurfolio.numerics.arrays import Matrix
from schurfolio.numerics.compiled import lean_kernel
from schurfolio.numerics.linalg import gram


@dataclass(eq=False)
class Sample(WindowEstimator):
    """The sample covariance; singular unless there are more rows than assets."""

    def estimate(self, returns: Matrix) -> Matrix:
        x = centre(returns)
        return gram(x, 1 / (len(x) - 1))


@lean_kernel
def shrink_linearly(covariance: Matrix, trace: float, squares: float, noise: float) -> float:
    """Shrink S in place towards its mean variance times I, and return the intensity.

    `trace` is tr S and `squares` is ||S||^2. `noise` is the part of the squared distance from S to
    the target that is sampling error.
    """
    p, mean = len(covariance), trace / len(covariance)
    distance = squares - p * mean**2
    shrinkage = min(max(noise, 0.0) / distance, 1.0) if distance > 0 else 1.0
    for i in range(p):
        for j in range(p):
            covariance[i, j] *= 1 - shrinkage
        covariance[i, i] += shrinkage * mean
    return shrinkage


class _LinearShrinkage(WindowEstimator):
    """The estimate is (1 - shrinkage_) S + shrinkage_ mu I, for S = X'X / n and mu = tr S / p."""

    is_definite = True

    def _noise(self, rows: int, trace: float, squares: float, fourth: float) -> float:
        """Return the sampling error in ||S - mu I||^2, given `SlidingSample.moments`."""
        raise NotImplementedError

    def estimate(self, returns: Matrix) -> Matrix:
        self._sample = SlidingSample(returns.shape[1])
        return self._shrunk(returns, None)

    def slide(self, returns: Matrix, left: Matrix) -> Self:
        self.covariance_ = self._shrunk(returns, left)
        return self

    def _shrunk(self, returns: Matrix, left: Matrix | None) -> Matrix:
        covariance, trace, squares, fourth = self._sample.moments(returns, left)
        noise = self._noise(len(returns), trace, squares, fourth)
        self.shrinkage_ = shrink_linearly(covariance, trace, squares, noise)
        return covariance


@dataclass(eq=False)
class LedoitWolf(_LinearShrinkage):
    """Linear shrinkage with the intensity of Ledoit and Wolf (2004).

    The paper is "A well-conditioned estimator for large-dimensional covariance matrices".

    Attributes
    ----------
    shrinkage_ : float
        The shrinkage intensity, from 0 to 1: the weight of the mean variance times the identity.
    """

    def _noise(self, rows: int, trace: float, squares: float, fourth: float) -> float:
        # sum_t ||x_t x_t' - S||^2 / n^2, without forming any x_t x_t'
        return (fourth / rows - squares) / rows


@dataclass(eq=False)
class OAS(_LinearShrinkage):
    """Linear shrinkage with the Gaussian intensity of Chen et al. (2010).

    This is the oracle approximating shrinkage of "Shrinkage algorithms for MMSE covariance
    estimation".

    Attributes
    ----------
    shrinkage_ : float
        As for `LedoitWolf`.
    """

    def _noise(self, rows: int, trace: float, squares: float, fourth: float) -> float:
        return (squares + trace**2) / (rows + 1)  # as in scikit-learn, without the 2/p terms
