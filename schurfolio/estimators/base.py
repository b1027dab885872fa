"""scikit-learn's covariance convention, and the estimators that read a window of rows."""

from dataclasses import dataclass
from typing import Any, Self

from schurfolio.arrays import Matrix, Names
from schurfolio.errors import require_integer
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.gaussian import likelihood
from schurfolio.estimators.sample import as_returns
from schurfolio.specs import Configurable


class Estimator(Configurable):
    """`fit(returns)` leaves `covariance_`, per period. NaN marks a missing return."""

    covariance_: Matrix
    feature_names_in_: Names  # the assets: a DataFrame's columns, else their positions
    optimism_: float = 0.0  # the share of a forecast gain over equal weights that will not hold

    @property
    def is_plain(self) -> bool:
        """False if it runs other libraries' code, whose output and errors must be checked."""
        return True

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn from returns of shape (rows, assets), oldest first. `y` is ignored."""
        raise NotImplementedError

    def score(self, X: Any, y: None = None) -> float:
        """The mean Gaussian log likelihood of other returns, as scikit-learn's searches use it."""
        returns, assets = as_returns(X, least_rows=1)
        return likelihood(self.covariance_, fill_gaps(returns, assets))

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator  # only scikit-learn asks, so it is installed

        tags = BaseEstimator().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False)
class WindowEstimator(Estimator):
    """An estimator that is a function of the last `window` rows: by default, of all given."""

    window: int | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            require_integer("window", self.window, 2)

    def span(self, default: int) -> int:
        """The number of rows to read, where a backtest or the data at hand suggest `default`."""
        return self.window or default

    def estimate(self, returns: Matrix) -> Matrix:
        """The covariance of complete, read-only returns. It must be positive semidefinite."""
        raise NotImplementedError

    def fit(self, X: Any, y: None = None) -> Self:
        returns, assets = as_returns(X, least_rows=2)
        return self.fit_window(returns[-self.span(len(returns)) :], assets)

    def fit_window(self, returns: Matrix, assets: Names) -> Self:
        """`fit` on rows that are already checked and cut to the window."""
        self.feature_names_in_ = assets
        self.covariance_ = self.estimate(fill_gaps(returns, assets))
        return self
