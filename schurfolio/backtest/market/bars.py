"""Intraday bars lie behind a market's daily closes, and the intraday estimator reads them."""

import copy
import hashlib
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from schurfolio.backtest.market.prints import read_prints
from schurfolio.data.quality.jumps import find_jumps
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector

_BLOCK = 32  # assets at a time, so that no step copies the whole panel


class Bars:
    """Serves the returns of intraday bars, of an hour or longer, by the market's rows.

    Shorter bars are joined into hours, which bounds the work and leaves out the bounce between bid
    and ask. A missing price repeats the one before it, so the next return spans the gap.
    """

    def __init__(self, bars: pd.DataFrame, dates: pd.DatetimeIndex, as_given: bool) -> None:
        """Align the `bars` with the market's `dates`. With `as_given`, every price is trusted."""
        days = bars.index.normalize()
        count = days.searchsorted(dates[-1], "right")
        self._stamps, days = bars.index[:count].as_unit("s").asi8, days[:count]
        self._prices, self._as_given = bars.to_numpy()[:count], as_given
        ends_hour = (np.diff(self._stamps // 3600) != 0) | (days[1:] != days[:-1])
        self._kept = np.flatnonzero(np.append(ends_hour, True))
        self._closes = days[self._kept].searchsorted(dates, "right") - 1  # among the kept bars

    def history(self, row: int, length: int, columns: Indices) -> tuple[Matrix, Indices]:
        """Return the bar returns of up to `length` days that end on `row`, as known at its close.

        Also return the number of bars up to the end of each of those days.
        """
        closes = self._closes[max(row - length, 0) : row + 1]
        first, last = closes[[0, -1]]
        whole, jumpy = self._returns
        returns = whole[first:last].take(columns, axis=1)
        kept = self._kept[first : last + 1]
        # Whether a print was wrong shows only later, so each date judges from its own past.
        for place in np.flatnonzero(jumpy[columns]):
            trusted = _trusted_prices(self._prices[kept[0] : kept[-1] + 1, columns[place]])
            returns[:, place] = _spanning_returns(trusted[:, None], kept - kept[0])[:, 0]
        return returns, closes[1:] - first

    def beside(self, prices: pd.Series) -> Self:
        """Return a copy with one more column, which has the `prices` at these bars' times."""
        own = pd.Series(prices.to_numpy(), prices.index.as_unit("s").asi8)
        wider = copy.copy(self)
        vars(wider).pop("_returns", None)
        wider._prices = np.column_stack([self._prices, own.reindex(self._stamps)])
        return wider

    def prepare(self) -> None:
        """Compute the returns now, so that the workers do not each compute them."""
        _ = self._returns

    def fingerprint(self) -> bytes:
        """Return a hash of the times and prices."""
        digest = hashlib.sha256(self._stamps.tobytes())
        for prices in self._prices.T:
            digest.update(np.fmax(prices, 0))  # hash NaN as 0, since its bit pattern varies
        return digest.digest()

    @cached_property
    def _returns(self) -> tuple[Matrix, Mask]:
        """The returns of the prices as quoted, and a mask of the assets with a large jump."""
        count = self._prices.shape[1]
        returns, jumpy = np.empty((len(self._kept) - 1, count)), np.zeros(count, bool)
        for left in range(0, count, _BLOCK):
            prices = self._prices[:, left : left + _BLOCK]
            returns[:, left : left + _BLOCK] = _spanning_returns(prices, self._kept)
            for jump in () if self._as_given else find_jumps(prices, large_only=True):
                jumpy[left + jump.column] = True
        return returns, jumpy


def _trusted_prices(quoted: Vector) -> Vector:
    """Return one asset's prices, without those that came straight back or are still in doubt."""
    column = quoted[:, None].copy()
    jumps = find_jumps(column, large_only=True)
    trusted = read_prints(column, jumps).settled[:, 0]
    for jump in jumps:
        if jump.settled >= len(trusted):
            trusted[jump.row :] = np.nan
    return trusted


def _spanning_returns(prices: Matrix, rows: Indices) -> Matrix:
    """Return the returns between the given `rows`, with each missing price carried forward."""
    if np.isnan(prices).any():
        prices = pd.DataFrame(prices).ffill().to_numpy()
    if len(rows) < len(prices):
        prices = prices[rows]
    return prices[1:] / prices[:-1] - 1
