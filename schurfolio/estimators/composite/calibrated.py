"""This module calibrates a covariance's variance forecasts, and keeps its correlations."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import require_number
from schurfolio.estimators.composite.base import Wrapper
from schurfolio.estimators.factors import Covariance
from schurfolio.estimators.gaussian import min_variance_direction
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.power_law import fading_weights
from schurfolio.numerics.arrays import TINY, Matrix, Vector

# A row's in-sample return is raised by this share for each unit of sqrt((assets - 1) x its weight).
_IN_SAMPLE_BIAS = 0.5
_MOST_RESCALING = 10  # limits the scale, in case equal weights happen to be a perfect hedge
_MONTH, _MONTHS = 21, 12  # the periods summed in each trend, and the most trends kept
_ACTIVE_SCALE, _TREND_WEIGHT = 0.85, 0.007  # fitted to the realised risk of optimised books
_LEAST_REDUCTION = 1e-9  # avoids dividing by 0 where equal weights have the minimum variance


@dataclass(eq=False)
class Calibrated(Wrapper):
    """Rescales an estimate to recent variance, and measures its in-sample bias.

    Scaling a covariance does not change risk-based weights, such as minimum variance. The bias is
    kept as `optimism_`, and only forecasts of a portfolio's variance are corrected for it.

    Parameters
    ----------
    onset
        The offset, in rows, of the weights (age + onset)^-1.25 that measure recent variance.
    bars
        The number of rows in a period.

    Attributes
    ----------
    scale_ : float
        The factor that multiplies `inner`'s covariance: the recent variance of equal weights
        divided by `inner`'s forecast of it, clipped to between 0.1 and 10.
    """

    onset: float = 20
    bars: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("onset", self.onset, 1)
        require_number("bars", self.bars, 1)

    def estimate(self, returns: Matrix) -> Covariance:
        covariance = self._delegate("inner", returns)
        direction = min_variance_direction(covariance)
        equal_variance, p = covariance.mean(), len(direction)
        # A reduction is the share of equal weights' variance that minimum variance removes.
        forecast_reduction = 1 - 1 / direction.sum() / equal_variance

        weights = fading_weights(len(returns), self.onset)
        portfolios = np.column_stack([np.full(p, 1 / p), direction / direction.sum()])
        earned = (returns @ portfolios.astype(returns.dtype)).astype(float)
        recent_equal, recent_minimum = centre(earned).T ** 2 * weights
        # The portfolio was fitted to these rows, so they understate its variance, heavy ones most.
        bias: Vector = (1 + _IN_SAMPLE_BIAS * np.sqrt((p - 1) * weights)) ** 2
        realised_reduction = 1 - recent_minimum @ bias / max(recent_equal.sum(), TINY)

        # A small forecast reduction leaves little to correct, and the ratio is mostly noise.
        ratio = realised_reduction / max(forecast_reduction, _LEAST_REDUCTION)
        self.optimism_ = float(1 - np.clip(ratio, 1 - forecast_reduction / 2, 1))
        level = recent_equal.sum() / equal_variance
        self.scale_ = float(np.clip(level, 1 / _MOST_RESCALING, _MOST_RESCALING))
        self.active_scale_, self.trends_ = _ACTIVE_SCALE, trends(returns, round(_MONTH * self.bars))
        return self.scale_ * covariance


def trends(returns: Matrix, month: int) -> Matrix:
    """Return the summed returns of each recent month, scaled to add to a variance forecast.

    A signal made from past returns points along these directions. Shrinkage understates the
    variance there, and an optimiser would mistake that for safety.
    """
    months = min(len(returns) // month, _MONTHS)
    latest = returns[len(returns) - months * month :].reshape(months, month, returns.shape[1])
    return latest.sum(axis=1) * np.sqrt(_TREND_WEIGHT / month)
