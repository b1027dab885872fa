"""This module estimates a day's covariance from finer bars, with the parts of `adaptive`."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from schurfolio.errors import InputError
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.composite.blend import Blend
from schurfolio.estimators.composite.calibrated import Calibrated
from schurfolio.estimators.composite.volatility import VolatilityScaled
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.sample import as_returns
from schurfolio.estimators.spectral.power_law import PowerLawShrinkage
from schurfolio.estimators.stale import spread_moves
from schurfolio.numerics.arrays import TINY, Indices, Matrix, Names, Vector

_DEFAULT_WINDOW = 300  # days; a longer window is slower and no more accurate
_CAP = 4  # standard deviations; one hour's jump says little about the next month
_CALIBRATION_ONSET = 4  # days
_PRIOR_DAYS = 20  # the weight of a prior variance ratio of 1, since a few days measure it badly
_MOST_RATIO = 4


@dataclass(eq=False)
class Intraday(WindowEstimator):
    """A day's covariance from finer bars, such as hours. In a backtest it needs trade_on.

    It is a calibrated blend of a slow and a fast `VolatilityScaled` view of the bars, each around
    `PowerLawShrinkage`. `window` counts days.

    Attributes
    ----------
    variance_ratio_ : float
        The daily variance of equal weights, divided by the sum of their variances over a day's
        bars. It is shrunk towards 1, and clipped to between 1/4 and 4.
    """

    window: int | None = _DEFAULT_WINDOW

    @property
    def reads_bars(self) -> bool:
        return True

    def fit(self, X: Any, y: None = None) -> Self:
        """Estimate the covariance of a day's returns, and return the estimator.

        Parameters
        ----------
        X : DataFrame of shape (bars, assets)
            The returns of whole days of bars, as fractions, indexed by time, oldest first.
        y
            Ignored.
        """
        bars, ends, assets = _split_into_days(X)
        days = self.span(len(ends))
        first = ends[-days - 1] if days < len(ends) else 0
        return self.fit_bars(bars[first:], ends[-days:] - first, assets)

    def score(self, X: Any, y: None = None) -> float:
        """Return the mean Gaussian log likelihood of held-out bars, compounded into days.

        Parameters
        ----------
        X : DataFrame of shape (bars, assets)
            The returns of whole days of bars, as for `fit`.
        y
            Ignored.
        """
        bars, ends, _ = _split_into_days(X)
        days = np.repeat(ends, np.diff(ends, prepend=0))
        return super().score(pd.DataFrame(1 + bars).groupby(days).prod(min_count=1) - 1)

    def fit_bars(self, bars: Matrix, ends: Indices, assets: Names) -> Self:
        """Fit validated bars that are already cut to the window, and return the estimator.

        Parameters
        ----------
        bars : ndarray of shape (bars, assets)
            The bars' returns. This array is overwritten.
        ends : ndarray of shape (days,)
            The number of bars up to the end of each day.
        assets : ndarray of shape (assets,)
            The assets' names.
        """
        daily = _daily_market(bars, ends)
        spread_moves(bars)
        bars = fill_gaps(bars, assets)
        per_day = max(len(bars) / max(len(daily), 1), 1)
        fitted = _bar_estimator(per_day).fit_complete(bars, assets)
        vars(self).update({name: value for name, value in vars(fitted).items() if name[-1] == "_"})
        self.variance_ratio_ = _variance_ratio(daily, bars)
        self.covariance_ = fitted.covariance_ * per_day * self.variance_ratio_
        self.trends_ = fitted.trends_ * np.sqrt(per_day)
        return self

    def estimate(self, returns: Matrix) -> Matrix:
        raise InputError("intraday needs to know each bar's day: call fit or fit_bars.")


def _bar_estimator(per_day: float) -> Calibrated:
    """Build the estimator of one bar's covariance. Onsets and half-lives here are in days."""

    def view(onset: float, **volatility: Any) -> VolatilityScaled:
        cleaner = PowerLawShrinkage(window=None, onset=onset * per_day)
        return VolatilityScaled(inner=cleaner, bars=per_day, cap=_CAP, **volatility)

    views = {
        "slow": view(onset=80, fast=40, slow=200),
        "fast": view(onset=2, fast=10, slow=100, spread=1.4),
    }
    return Calibrated(
        inner=Blend(parts=views, shares=(2, 3)), onset=_CALIBRATION_ONSET * per_day, bars=per_day
    )


def _daily_market(bars: Matrix, ends: Indices) -> Vector:
    """Return the assets' mean return, summed over each day that has any return."""
    count = bars.shape[1]
    means = bars @ np.full(count, 1 / count)
    if (has_gap := np.isnan(means)).any():
        means[has_gap] = pd.DataFrame(bars[has_gap]).mean(axis=1)
    starts = np.append(0, ends[:-1])
    known = np.logical_or.reduceat(~np.isnan(means), starts)
    return np.add.reduceat(np.nan_to_num(means), starts)[known]


def _variance_ratio(days: Vector, bars: Matrix) -> float:
    """Return the market's daily variance over the sum of its bars' variances, shrunk to 1.

    The ratio is above 1 if moves carry on from bar to bar, and below 1 if they revert.
    """
    market = bars @ np.full(bars.shape[1], 1 / bars.shape[1])
    ratio = days @ days / max(market @ market, TINY)
    ratio = 1 + (ratio - 1) * len(days) / (len(days) + _PRIOR_DAYS)
    return float(np.clip(ratio, 1 / _MOST_RATIO, _MOST_RATIO))


def _split_into_days(given: Any) -> tuple[Matrix, Indices, Names]:
    """Validate a table of bar returns, and return the arguments of `fit_bars`."""
    returns, assets = as_returns(given, least_rows=2)
    times = getattr(given, "index", None)
    if not isinstance(times, pd.DatetimeIndex) or times.normalize().is_unique:
        raise InputError(
            "intraday needs bars finer than a day: a DataFrame of their returns, with their times "
            "as its index. For daily returns, use adaptive."
        )
    if not times.is_monotonic_increasing:
        raise InputError("intraday needs the bars in order, with the oldest first.")
    ends = 1 + np.flatnonzero(~times.normalize().duplicated(keep="last"))
    return returns.copy(), ends, assets
