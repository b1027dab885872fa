"""scikit-learn's covariance convention, and the estimators that read a window of rows."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from schurfolio.config.specs import Configurable
from schurfolio.errors import require_integer
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.gaussian import likelihood
from schurfolio.estimators.sample import as_returns
from schurfolio.numerics.arrays import Matrix, Names


class Estimator(Configurable):
    """The base of all covariance estimators, in scikit-learn's convention.

    Attributes
    ----------
    covariance_ : ndarray of shape (assets, assets)
        The covariance of one period's returns. It is not annualised.
    feature_names_in_ : ndarray of shape (assets,)
        The assets: a DataFrame's columns, else their positions.
    optimism_ : float
        In-sample bias: the share of a forecast reduction in variance, from that of equal weights,
        that is not expected out of sample. It is 0 unless the estimator is calibrated.
    active_scale_ : float
    trends_ : ndarray of shape (trends, assets)
        The forecast for neutral or active weights w is active_scale_ w'Cw + |trends_ w|^2.
    """

    covariance_: Matrix
    feature_names_in_: Names
    is_definite: ClassVar[bool] = False  # by construction, so that none need check
    active_scale_: float = 1.0
    trends_: Matrix = np.zeros((0, 0))
    optimism_: float = 0.0

    @property
    def reads_bars(self) -> bool:
        """Whether it needs bars that are finer than the rows."""
        return False

    @property
    def is_plain(self) -> bool:
        """False if it runs other libraries' code, whose output and errors must be checked."""
        return True

    def fit(self, X: Any, y: None = None) -> Self:
        """Estimate `covariance_`, and return the estimator.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, assets)
            Returns as fractions, oldest first. NaN marks a missing one.
        y
            Ignored.
        """
        raise NotImplementedError

    def score(self, X: Any, y: None = None) -> float:
        """The mean Gaussian log likelihood of held-out returns, which searches maximise.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, assets)
            Returns of the fitted assets, in the same order. They are taken to have mean zero.
        y
            Ignored.
        """
        returns, assets = as_returns(X, least_rows=1)
        return likelihood(self.covariance_, fill_gaps(returns, assets))

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator  # only scikit-learn asks, so it is installed

        tags = BaseEstimator().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False)
class WindowEstimator(Estimator):
    """An estimator that is a function of the latest rows. Subclasses define `estimate`.

    Parameters
    ----------
    window
        The number of rows to read. None reads all that are given, or a backtest's `window`.
    """

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            require_integer("window", self.window, 2)

    def span(self, default: int) -> int:
        """The number of rows that it reads: `window`, or `default` if that is not set."""
        return self.window or default

    def estimate(self, returns: Matrix) -> Matrix:
        """Compute the covariance of one window.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            Without gaps, oldest first, and not to be altered.

        Returns
        -------
        ndarray of shape (assets, assets)
            Positive semidefinite, per period.
        """
        raise NotImplementedError

    def fit(self, X: Any, y: None = None) -> Self:
        returns, assets = as_returns(X, least_rows=2)
        return self.fit_window(returns[-self.span(len(returns)) :], assets)

    def fit_window(self, returns: Matrix, assets: Names) -> Self:
        """`fit` on checked `returns` (rows, assets), cut to the window, of the named `assets`."""
        return self.fit_complete(fill_gaps(returns, assets), assets)

    def slide(self, returns: Matrix, left: Matrix) -> Self:
        """`fit_complete`, where the last window has moved on and its first rows have `left` it."""
        return self.fit_complete(returns, self.feature_names_in_)

    def fit_complete(self, returns: Matrix, assets: Names) -> Self:
        """`fit_window` on `returns` that are known to have no gaps."""
        self.feature_names_in_ = assets
        self.covariance_ = self.estimate(returns)
        return self
