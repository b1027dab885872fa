"""This module defines the criteria that strategies can be ranked by."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from schurfolio.numerics.arrays import TINY, Matrix, Vector


class Criterion(NamedTuple):
    """A criterion ranks returns by their variance, or by their mean over their deviation."""

    column: str  # the summary's column that shows it
    words: str  # its name in a sentence
    winner_phrase: str  # what the winner had, with a place for its figure
    reference: str | None  # what the returns are taken in excess of
    is_ratio: bool

    def loss(self, mean: Matrix, variance: Matrix) -> Matrix:
        """Return the variance, or minus the ratio, so that lower is always better."""
        return -mean / np.sqrt(variance + TINY) if self.is_ratio else variance

    def annualised(self, returns: Vector, periods: float) -> float:
        """Return the annualised volatility or ratio of returns that are already excess returns."""
        deviation = returns.std(ddof=1)
        return periods**0.5 * (returns.mean() / (deviation + TINY) if self.is_ratio else deviation)

    @property
    def form(self) -> Callable[[float], str]:
        """This function formats the criterion's figure: a ratio as it is, a risk in percent."""
        return ("{:z.2f}" if self.is_ratio else "{:.2%}").format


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
