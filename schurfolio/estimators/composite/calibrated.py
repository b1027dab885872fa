"""Calibrating a covariance's forecasts of variance, without changing any portfolio."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import require_number
from schurfolio.estimators.composite.base import Wrapper
from schurfolio.estimators.gaussian import min_variance_direction
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.power_law import fading_weights
from schurfolio.numerics.arrays import TINY, Matrix, Vector

_IN_SAMPLE_BIAS = 0.5  # of a row's return, per square root of (assets - 1) x its weight
_MOST_RESCALING = 10  # in case the equal-weight portfolio happens to be a perfect hedge
_MONTH, _MONTHS = 21, 12  # periods in each trend, and trends
_ACTIVE_SCALE, _TREND_WEIGHT = 0.85, 0.007  # fitted to the realised risk of optimised books
_LEAST_REDUCTION = 1e-9  # below it, minimum variance is equal weights


@dataclass(eq=False)
class Calibrated(Wrapper):
    """Rescales an estimate to recent variance, and measures its in-sample bias.

    A multiple of a covariance leads every allocator to the same weights. The bias is kept as
    `optimism_`, and only forecasts of a portfolio's variance are corrected for it.

    Parameters
    ----------
    onset
        In rows, of the fading weights that measure recent variance.
    bars
        The number of rows in a period.

    Attributes
    ----------
    scale_ : float
        The multiple: the recent variance of equal weights over `inner`'s forecast of it.
    """

    onset: float = 20
    bars: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("onset", self.onset, 1)
        require_number("bars", self.bars, 1)

    def estimate(self, returns: Matrix) -> Matrix:
        covariance = self._delegate("inner", returns)
        direction = min_variance_direction(covariance)
        equal, p = covariance.mean(), len(direction)
        # A reduction is the share of equal weights' variance that minimum variance removes.
        forecast_reduction = 1 - 1 / direction.sum() / equal

        weights = fading_weights(len(returns), self.onset)
        portfolios = np.column_stack([np.full(p, 1 / p), direction / direction.sum()])
        recent_equal, recent_least = centre(returns @ portfolios).T ** 2 * weights
        # The portfolio was fitted to these rows, so they understate its variance, heavy ones most.
        bias: Vector = (1 + _IN_SAMPLE_BIAS * np.sqrt((p - 1) * weights)) ** 2
        realised_reduction = 1 - recent_least @ bias / max(recent_equal.sum(), TINY)

        # A small forecast reduction leaves little to correct, and the ratio is mostly noise.
        ratio = realised_reduction / max(forecast_reduction, _LEAST_REDUCTION)
        self.optimism_ = float(1 - np.clip(ratio, 1 - forecast_reduction / 2, 1))
        level = recent_equal.sum() / equal
        self.scale_ = float(np.clip(level, 1 / _MOST_RESCALING, _MOST_RESCALING))
        self.active_scale_, self.trends_ = _ACTIVE_SCALE, trends(returns, round(_MONTH * self.bars))
        return self.scale_ * covariance


def trends(returns: Matrix, month: int) -> Matrix:
    """The last months' summed returns, scaled as further rows of evidence on the covariance.

    A signal made from past returns points along these, which is where cleaning has flattened the
    true factors. An optimiser takes that for safety.
    """
    months = min(len(returns) // month, _MONTHS)
    latest = returns[len(returns) - months * month :].reshape(months, month, returns.shape[1])
    return latest.sum(axis=1) * np.sqrt(_TREND_WEIGHT / month)
