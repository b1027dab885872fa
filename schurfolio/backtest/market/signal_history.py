"""A signal's history gives its half-life and its skill, as they could be known on each row."""

from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.backtest.market.conditions import TradingConditions
from schurfolio.backtest.market.prices import Market
from schurfolio.numerics.arrays import Mask, Matrix, Vector
from schurfolio.strategies.signals import decay, skill


class SignalHistory:
    """Holds one signal's values on every row, and measures them when asked.

    Parameters
    ----------
    values : ndarray of shape (rows, assets)
        The signal as it was known on each row, with NaN where there is none.
    counted : ndarray of shape (rows, assets)
        Which assets count on each row.
    market, conditions
        The returns that followed, and the volatilities that they are measured in.
    """

    def __init__(
        self, values: Matrix, counted: Mask, market: Market, conditions: TradingConditions
    ) -> None:
        self.values, self._counted = values, counted
        self._market, self._conditions = market, conditions
        self._ics: dict[tuple[int, int], Vector] = {}

    @cached_property
    def half_lives(self) -> Matrix:
        """The half-lives of its spread and of its level by row, or NaN while it has no past."""
        # A part that never varies from 0, as a z-score's level, goes with the other.
        found = decay.half_lives(self.values, self._counted)
        return pd.DataFrame(found).bfill(axis=1).ffill(axis=1).to_numpy()

    def ics(self, horizon: int, lag: int) -> Vector:
        """Return by row its IC with the return over `horizon` rows that begins after `lag`."""
        if (horizon, lag) not in self._ics:
            earlier = np.roll(self._conditions.volatility, 1, axis=0)  # the first row has no return
            surprises = self._market.seen_returns / np.where(earlier > 0, earlier, np.nan)
            past = np.where(self._counted, self.values, np.nan)
            self._ics[horizon, lag] = skill.learned_ics(past, surprises, horizon, lag)
        return self._ics[horizon, lag]
