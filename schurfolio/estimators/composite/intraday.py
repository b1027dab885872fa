"""A day's covariance from finer bars, assembled from the parts of `adaptive`."""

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

_MEMORY = 300  # days; more would cost time, and gains no more than noise
_CAP = 4  # deviations: one hour's jump says little about the next month
_CALIBRATION_ONSET = 4  # days
_PRIOR_DAYS = 20  # that vote for a variance ratio of 1, since a few days measure it badly
_MOST_RATIO = 4


@dataclass(eq=False)
class Intraday(WindowEstimator):
    """A day's covariance from finer bars, such as hours. In a backtest it needs trade_on.

    It is a calibrated blend of a slow and a fast `VolatilityScaled` view of the bars, each around
    `PowerLawShrinkage`. `window` counts days.

    Attributes
    ----------
    variance_ratio_ : float
        The variance of equal weights over a day, divided by the sum of that over its bars.
    """

    window: int | None = _MEMORY

    @property
    def reads_bars(self) -> bool:
        return True

    def fit(self, X: Any, y: None = None) -> Self:
        """Estimate the covariance of a day's returns, and return the estimator.

        Parameters
        ----------
        X : DataFrame of shape (bars, assets)
            The returns of whole days of bars, as fractions, by their times, oldest first.
        y
            Ignored.
        """
        bars, ends, assets = _by_day(X)
        days = self.span(len(ends))
        first = ends[-days - 1] if days < len(ends) else 0
        return self.fit_bars(bars[first:], ends[-days:] - first, assets)

    def score(self, X: Any, y: None = None) -> float:
        """The mean Gaussian log likelihood of the days that held-out bars make up."""
        bars, ends, _ = _by_day(X)
        days = np.repeat(ends, np.diff(ends, prepend=0))
        return super().score(pd.DataFrame(1 + bars).groupby(days).prod(min_count=1) - 1)

    def fit_bars(self, bars: Matrix, ends: Indices, assets: Names) -> Self:
        """`fit` on checked arrays that are cut to the window.

        Parameters
        ----------
        bars : ndarray of shape (bars, assets)
            Returns, which are overwritten.
        ends : ndarray of shape (days,)
            The number of bars up to the end of each day.
        assets : ndarray of shape (assets,)
            Their names.
        """
        daily = _daily_market(bars, ends)
        spread_moves(bars)
        bars = fill_gaps(bars, assets)
        per_day = max(len(bars) / max(len(daily), 1), 1)
        fitted = _per_bar(per_day).fit_complete(bars, assets)
        vars(self).update({name: value for name, value in vars(fitted).items() if name[-1] == "_"})
        self.variance_ratio_ = _variance_ratio(daily, bars)
        self.covariance_ = fitted.covariance_ * per_day * self.variance_ratio_
        self.trends_ = fitted.trends_ * np.sqrt(per_day)
        return self

    def estimate(self, returns: Matrix) -> Matrix:
        raise InputError("intraday needs to know each bar's day: call fit or fit_bars.")


def _per_bar(per_day: float) -> Calibrated:
    """The estimator of one bar's covariance. Onsets and half-lives are written in days."""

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
    """The mean return of the assets summed over each day on which any has one."""
    count = bars.shape[1]
    means = bars @ np.full(count, 1 / count)
    if (ragged := np.isnan(means)).any():
        means[ragged] = pd.DataFrame(bars[ragged]).mean(axis=1)
    starts = np.append(0, ends[:-1])
    known = np.logical_or.reduceat(~np.isnan(means), starts)
    return np.add.reduceat(np.nan_to_num(means), starts)[known]


def _variance_ratio(days: Vector, bars: Matrix) -> float:
    """Above 1 if the market's moves carry on from bar to bar, and below 1 if they revert."""
    market = bars @ np.full(bars.shape[1], 1 / bars.shape[1])
    ratio = days @ days / max(market @ market, TINY)
    ratio = 1 + (ratio - 1) * len(days) / (len(days) + _PRIOR_DAYS)
    return float(np.clip(ratio, 1 / _MOST_RATIO, _MOST_RATIO))


def _by_day(given: Any) -> tuple[Matrix, Indices, Names]:
    """The arguments of `fit_bars`, from a table of returns."""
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
