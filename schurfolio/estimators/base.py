"""These base classes follow scikit-learn's convention for covariance estimators."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from schurfolio.config.specs import Configurable
from schurfolio.errors import require_integer
from schurfolio.estimators.factors import Covariance, FactorCovariance
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.gaussian import likelihood
from schurfolio.estimators.sample import as_returns
from schurfolio.numerics.arrays import Matrix, Names, Vector
from schurfolio.numerics.caching import cached_property


class Estimator(Configurable):
    """All covariance estimators extend this class, which follows scikit-learn's convention.

    Attributes
    ----------
    covariance_ : ndarray of shape (assets, assets)
        The covariance of one period's returns. It is not annualised. In factor form, it is built
        only when it is read.
    loadings_ : ndarray of shape (assets, factors)
        Only in factor form: the exposures to uncorrelated factors of unit variance.
    specific_variance_ : ndarray of shape (assets,)
        Only in factor form: `covariance_` is loadings_ loadings_' plus this on its diagonal.
    feature_names_in_ : ndarray of shape (assets,)
        The assets' names: a DataFrame's columns, or else their positions.
    optimism_ : float
        In-sample bias: the share of a forecast reduction in variance, from that of equal weights,
        that is not expected out of sample. It is 0 unless the estimator is calibrated.
    active_scale_ : float
        The multiple of w'Cw in the variance forecast for market-neutral or active weights w, which
        is active_scale_ w'Cw + |trends_ w|^2. It is 1 unless the estimator is calibrated.
    trends_ : ndarray of shape (trends, assets)
        The scaled monthly returns in that forecast. It is empty unless the estimator is calibrated.
    """

    loadings_: Matrix
    specific_variance_: Vector
    feature_names_in_: Names
    # True if the estimate is positive definite by construction, so that callers can skip the check.
    is_definite: ClassVar[bool] = False
    active_scale_: float = 1.0
    trends_: Matrix = np.zeros((0, 0))
    optimism_: float = 0.0

    @cached_property
    def covariance_(self) -> Matrix:
        return np.asarray(FactorCovariance(self.loadings_, self.specific_variance_))

    @property
    def estimate_(self) -> Covariance:
        """The last estimate in its own form: as factors if it has them, or else as a matrix."""
        if "loadings_" in vars(self):
            return FactorCovariance(self.loadings_, self.specific_variance_)
        return self.covariance_

    def keep_estimate(self, estimate: Covariance) -> None:
        """Store an `estimate` in place of the last one, in its own form."""
        for name in ("covariance_", "loadings_", "specific_variance_"):
            vars(self).pop(name, None)
        if isinstance(estimate, FactorCovariance):
            self.loadings_, self.specific_variance_ = estimate.loadings, estimate.specific
        else:
            self.covariance_ = estimate

    def is_factored(self, assets: int) -> bool:
        """Tell whether an estimate of so many `assets` is in factor form, and so is small."""
        return False

    @property
    def reads_bars(self) -> bool:
        """Return whether the estimator needs intraday bars, not one return a period."""
        return False

    @property
    def is_plain(self) -> bool:
        """Return False if a part is third-party code, whose output needs checking."""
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
        """Return the mean Gaussian log likelihood of held-out returns. Higher is better.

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
        from sklearn.base import BaseEstimator  # only scikit-learn calls this method

        tags = BaseEstimator().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False)
class WindowEstimator(Estimator):
    """A window estimator depends on the latest rows alone. Subclasses define `estimate`.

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
        """Return the number of rows that the estimator reads.

        Parameters
        ----------
        default
            The number to use if `window` is not set.
        """
        return self.window or default

    def estimate(self, returns: Matrix) -> Covariance:
        """Compute the covariance of one window.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            Returns without gaps, oldest first. They must not be altered.

        Returns
        -------
        ndarray of shape (assets, assets)
            The covariance of one period's returns. It must be positive semidefinite.
        """
        raise NotImplementedError

    def fit(self, X: Any, y: None = None) -> Self:
        returns, assets = as_returns(X, least_rows=2)
        return self.fit_window(returns[-self.span(len(returns)) :], assets)

    def fit_window(self, returns: Matrix, assets: Names) -> Self:
        """Fill the gaps in one window of returns, fit it, and return the estimator.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            Returns that are already validated and cut to the window. NaN marks a missing one.
        assets : ndarray of shape (assets,)
            The assets' names.
        """
        return self.fit_complete(fill_gaps(returns, assets), assets)

    def slide(self, returns: Matrix, left: Matrix) -> Self:
        """Refit after the window has moved forward, and return the estimator.

        By default this fits from scratch. A subclass may update its last estimate instead.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            The new window, without gaps. It has the length and the assets of the last one.
        left : ndarray of shape (dropped rows, assets)
            The oldest rows of the last window, which are no longer in the new one.
        """
        return self.fit_complete(returns, self.feature_names_in_)

    def fit_complete(self, returns: Matrix, assets: Names) -> Self:
        """Fit one window of returns that has no gaps, and return the estimator.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            Returns that are already validated and cut to the window.
        assets : ndarray of shape (assets,)
            The assets' names.
        """
        self.feature_names_in_ = assets
        self.keep_estimate(self.estimate(returns))
        return self
