"""What strategies can be ranked by."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from schurfolio.numerics.arrays import TINY, Matrix, Vector


class Criterion(NamedTuple):
    """Either the variance of some returns, or their mean over their standard deviation."""

    column: str  # of the summary, that shows it
    words: str
    best: str  # what the winner had, with a place for its figure
    reference: str | None  # what the returns are taken in excess of
    is_ratio: bool

    def loss(self, mean: Matrix, variance: Matrix) -> Matrix:
        """Lower is better."""
        return -mean / np.sqrt(variance + TINY) if self.is_ratio else variance

    def yearly(self, returns: Vector, periods: float) -> float:
        """The figure, of returns that are already in excess of the reference."""
        deviation = returns.std(ddof=1)
        return periods**0.5 * (returns.mean() / (deviation + TINY) if self.is_ratio else deviation)

    @property
    def form(self) -> Callable[[float], str]:
        return ("{:.2f}" if self.is_ratio else "{:.2%}").format


CRITERIA = {
    "variance": Criterion(
        "volatility", "volatility", "the least risk, at {} volatility a year", None, False
    ),
    "tracking_error": Criterion(
        "tracking_error", "tracking error", "the least tracking error, at {} a year", "benchmark",
        False,
    ),
    "sharpe": Criterion("sharpe", "Sharpe ratio", "the highest Sharpe ratio, at {}", "cash", True),
    "information_ratio": Criterion(
        "information_ratio", "information ratio", "the highest information ratio, at {}",
        "benchmark", True,
    ),
}  # fmt: skip
VARIANCE = CRITERIA["variance"]
