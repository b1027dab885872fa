"""The long-run covariance suits closes that are stale or struck at different times."""

from dataclasses import dataclass

from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.sample import centre
from schurfolio.numerics.arrays import Matrix
from schurfolio.numerics.tapering import long_run_covariance, taper


@dataclass(eq=False)
class Tapered(WindowEstimator):
    """The long-run covariance, for stale or asynchronous closes. Not shrunk.

    Such closes move correlation into the lagged covariances, which this adds back with tapered
    weights, as Newey and West (1987) do.

    Parameters
    ----------
    lags
        The longest lag, in rows.
    kernel
        The taper: "bartlett" or "parzen".
    """

    lags: int = 4
    kernel: str = "bartlett"

    def __post_init__(self) -> None:
        super().__post_init__()
        taper(self.lags, self.kernel)

    def estimate(self, returns: Matrix) -> Matrix:
        n = len(returns)
        return long_run_covariance(centre(returns), self.lags, self.kernel) * (n / (n - 1))
