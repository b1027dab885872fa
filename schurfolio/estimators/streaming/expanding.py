"""This estimator applies nonlinear shrinkage to an expanding sample."""

from dataclasses import dataclass

from schurfolio.estimators.spectral.nls import analytical_map
from schurfolio.estimators.spectral.spectrum import clean_spectrum, nonzero_eigenpairs
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.estimators.streaming.moments import Moments
from schurfolio.numerics.arrays import Matrix


@dataclass(eq=False)
class ExpandingNonlinearShrinkage(StreamingEstimator):
    """Nonlinear shrinkage of every row so far, as a stream."""

    def _new_moments(self, count: int) -> Moments:
        return Moments(count, rate=0.0, exact=True)

    def _estimate(self) -> Matrix:
        n = max(self._moments.rows - 1, 1)
        sample = self._moments.covariance * ((n + 1) / n)
        return clean_spectrum(*nonzero_eigenpairs(sample), sample.diagonal(), n, analytical_map)
