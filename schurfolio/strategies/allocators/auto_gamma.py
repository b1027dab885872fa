"""This module chooses gamma from how a grid of gammas has done out of sample."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from schurfolio.errors import NoAnswerError
from schurfolio.numerics.arrays import TINY, Matrix, Vector

GRID = np.array([0, 0.3, 0.5, 0.7, 0.85, 0.95, 1])
_HALFLIFE = 750  # rows
_SHARPNESS = 0.25  # scales the evidence to half of the Gaussian log-likelihood


class GammaRecord:
    """This record holds a paper portfolio at each gamma, and favours those with less variance.

    The choice is a weighted mean, so it drifts as evidence builds instead of jumping.
    """

    def __init__(self) -> None:
        self._squares, self._rows = np.zeros(len(GRID)), 0.0
        self._portfolios: Matrix | None = None

    def observe(self, returns: Matrix) -> None:
        """Score the paper portfolios on their assets' `returns` since the last choice."""
        if self._portfolios is None:
            return
        decay = 0.5 ** (len(returns) / _HALFLIFE)
        squares = np.sum((np.nan_to_num(returns) @ self._portfolios.T) ** 2, axis=0)
        # A gamma that had no answer must not come out ahead for it.
        squares[np.isnan(squares)] = np.nanmax(squares)
        self._squares = decay * self._squares + squares
        self._rows = decay * self._rows + len(returns)
        self._portfolios = None

    def choose(self, weights_at: Callable[[float], Vector]) -> float:
        """Return the gamma to use now, and form new paper portfolios with `weights_at`."""
        first = weights_at(0.0)
        self._portfolios = np.full((len(GRID), len(first)), np.nan)
        self._portfolios[0] = first
        for place, gamma in enumerate(GRID[1:].tolist(), start=1):
            with suppress(NoAnswerError):
                self._portfolios[place] = weights_at(gamma)
        possible = ~np.isnan(self._portfolios[:, 0])
        evidence = -_SHARPNESS * self._rows * np.log(self._squares[possible] + TINY)
        return float(np.average(GRID[possible], weights=np.exp(evidence - evidence.max())))
