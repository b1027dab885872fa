"""A day's covariance from finer bars, assembled from the parts of `adaptive`."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix, Names
from schurfolio.errors import InputError
from schurfolio.estimators.composite.adaptive import Adaptive
from schurfolio.estimators.composite.base import Composite, Wrapper
from schurfolio.estimators.composite.blend import Blend
from schurfolio.estimators.composite.calibrated import Calibrated
from schurfolio.estimators.composite.volatility import VolatilityScaled
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.sample import as_returns
from schurfolio.estimators.spectral.power_law import PowerLawShrinkage
from schurfolio.estimators.stale import spread_moves

_MEMORY = 500  # days of bars
_SHARES = (2, 3, 1)  # of the slow view, the fast one and the daily one
_CAP = 4  # deviations: one hour's jump says little about the next month


@dataclass(eq=False)
class Intraday(Composite):
    """A day's covariance from finer bars, such as hours. In a backtest it needs trade_on.

    It is a calibrated blend of a slow and a fast `VolatilityScaled` view of up to 500 days of
    bars, and of `Adaptive` on the days themselves. `window` counts days.
    """

    @property
    def reads_bars(self) -> bool:
        return True

    def _given(self) -> Any:
        return {"daily": Adaptive()}

    def bar_span(self) -> int:
        """The number of days whose bars it reads."""
        return min(self.window or _MEMORY, _MEMORY)

    def fit(self, X: Any, y: None = None) -> Self:
        """Estimate the covariance of a day's returns, and return the estimator.

        Parameters
        ----------
        X : DataFrame of shape (bars, assets)
            The returns of whole days of bars, as fractions, by their times, oldest first.
        y
            Ignored.
        """
        days, bars, assets = _by_day(X)
        recent = bars.index >= days.index[-self.bar_span() :][0]
        returns, _ = as_returns(days.tail(self.span(len(days))), least_rows=2)
        return self.fit_bars(returns, np.array(bars[recent], order="C"), assets)

    def score(self, X: Any, y: None = None) -> float:
        """The mean Gaussian log likelihood of the days that held-out bars make up."""
        return super().score(_by_day(X)[0])

    def fit_bars(self, returns: Matrix, bars: Matrix, assets: Names) -> Self:
        """`fit` on checked arrays.

        Parameters
        ----------
        returns : ndarray of shape (days, assets)
            Cut to the window.
        bars : ndarray of shape (bars, assets)
            The log returns within the last `bar_span()` of those days. They are overwritten.
        assets : ndarray of shape (assets,)
            Their names.
        """
        per_day = max(len(bars) / min(len(returns), self.bar_span()), 1)
        spread_moves(bars)
        bars = fill_gaps(bars, assets)

        def view(onset: float, **volatility: float) -> _OnBars:
            cleaner = PowerLawShrinkage(window=None, onset=onset * per_day)
            scaled = VolatilityScaled(inner=cleaner, bars=per_day, cap=_CAP, **volatility)
            return _OnBars(inner=scaled, returns=bars)

        views = {
            "slow": view(onset=80, fast=40, slow=200),
            "fast": view(onset=2, fast=10, slow=100, spread=1.4),
        }
        blend = Blend(parts=views | self._parts, shares=_SHARES)
        # On days, so that the level allows for returns that persist or revert between bars.
        fitted = Calibrated(inner=blend).fit_window(returns, assets)
        vars(self).update({name: value for name, value in vars(fitted).items() if name[-1] == "_"})
        return self

    def estimate(self, returns: Matrix) -> Matrix:
        raise InputError("intraday needs finer bars as well as days: call fit or fit_bars.")


@dataclass(eq=False)
class _OnBars(Wrapper):
    """Among estimators of days, one that reads the `returns` of bars instead."""

    returns: Matrix = field(kw_only=True, repr=False)

    def estimate(self, returns: Matrix) -> Matrix:
        return self.inner.bars * self._delegate("inner", self.returns)


def _by_day(given: Any) -> tuple[pd.DataFrame, pd.DataFrame, Names]:
    """Each day's returns, the bars' log returns by their day, and the assets."""
    returns, assets = as_returns(given, least_rows=2)
    times = getattr(given, "index", None)
    if not isinstance(times, pd.DatetimeIndex) or times.normalize().is_unique:
        raise InputError(
            "intraday needs bars finer than a day: a DataFrame of their returns, with their times "
            "as its index. For daily returns, use adaptive."
        )
    if not times.is_monotonic_increasing or (returns <= -1).any():
        raise InputError("intraday needs returns as fractions above -1, with the oldest first.")
    bars = pd.DataFrame(np.log1p(returns), times.normalize())
    return np.expm1(bars.groupby(level=0).sum(min_count=1)), bars, assets
