"""These estimators give the exponentially weighted covariance, raw or linearly shrunk."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import InputError, require_number
from schurfolio.estimators.linear.shrinkage import shrink_linearly
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.estimators.streaming.moments import Moments
from schurfolio.numerics.arrays import Matrix

_HALFLIFE = 126


@dataclass(eq=False)
class ExponentiallyWeighted(StreamingEstimator):
    """Exponentially weighted, not shrunk. Give a half-life in rows (default 126) or a rate.

    Parameters
    ----------
    halflife
        The age, in rows, at which a row's weight has halved.
    rate
        The weight of a new row, from 0 to 0.5. Row t has weight 1 / t while that is larger.
    """

    halflife: float | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        if self.halflife is not None and self.rate is not None:
            raise InputError("Give halflife or rate, not both.")
        if self.halflife is not None:
            require_number("halflife", self.halflife, 1)
        if self.rate is not None:
            require_number("rate", self.rate, 0, 0.5)

    def _new_moments(self, count: int) -> Moments:
        decay = 1 - 0.5 ** (1 / (self.halflife or _HALFLIFE))
        return Moments(count, decay if self.rate is None else self.rate)

    def _estimate(self) -> Matrix:
        return self._moments.covariance.copy()


@dataclass(eq=False)
class WeightedLedoitWolf(ExponentiallyWeighted):
    """Exponentially weighted, shrunk linearly by the noise in its weighted fourth moments.

    Attributes
    ----------
    shrinkage_ : float
        As for `LedoitWolf`. It is set when `covariance_` is read.
    """

    def _noise(self, trace: float, squares: float) -> float:
        """Return the sampling error in ||S - mu I||^2, given tr S and ||S||^2."""
        return self._moments.fourth - self._moments.squared_weights * squares

    def _estimate(self) -> Matrix:
        covariance = super()._estimate()
        trace, squares = float(covariance.trace()), float(np.vdot(covariance, covariance))
        self.shrinkage_ = shrink_linearly(covariance, trace, squares, self._noise(trace, squares))
        return covariance


@dataclass(eq=False)
class WeightedOAS(WeightedLedoitWolf):
    """Exponentially weighted, shrunk linearly as OAS would for its effective number of rows."""

    def _noise(self, trace: float, squares: float) -> float:
        return (squares + trace**2) / (1 / self._moments.squared_weights + 1)
