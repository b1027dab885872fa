"""Setting the level of a covariance, without moving any portfolio."""

from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.estimators.composite.base import Wrapper
from schurfolio.estimators.gaussian import min_variance_direction
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.power_law import fading_weights

_ONSET = 20
_OPTIMISM = 0.5
_MOST_RESCALING = 10  # in case the equal-weight portfolio happens to be a perfect hedge


@dataclass(eq=False)
class Calibrated(Wrapper):
    """Rescales an estimate so that its equal-weight and minimum-variance forecasts hold.

    The result is `scale_` C, which leads every allocator to the same weights as C. `optimism_` is
    the share of the risk that an optimiser believes it has hedged, and has not. Only forecasts of
    a portfolio's variance add that back.
    """

    def estimate(self, returns: Matrix) -> Matrix:
        covariance = self._delegate("inner", returns)
        direction = min_variance_direction(covariance)
        equal, p = covariance.mean(), len(direction)
        promised = 1 - 1 / direction.sum() / equal  # the share of equal-weight variance hedged away

        weights = fading_weights(len(returns), _ONSET)
        portfolios = np.column_stack([np.full(p, 1 / p), direction / direction.sum()])
        recent_equal, recent_least = centre(returns @ portfolios).T ** 2 * weights
        # These rows chose the hedge, the more so the more they weigh, so they flatter it.
        flattery: Vector = (1 + _OPTIMISM * np.sqrt((p - 1) * weights)) ** 2
        delivered = 1 - recent_least @ flattery / max(recent_equal.sum(), 1e-300)

        # Where little was promised there is little to correct, and the ratio is mostly noise.
        trust = np.clip(delivered / max(promised, 1e-9), 1 - promised / 2, 1)
        level = np.clip(recent_equal.sum() / equal, 1 / _MOST_RESCALING, _MOST_RESCALING)
        self.scale_, self.optimism_ = float(level), float(1 - trust)
        return self.scale_ * covariance
