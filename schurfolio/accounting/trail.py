"""A trail is the record of a book from which its holdings, and each asset's gain, are rebuilt."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.numerics.arrays import Indices, Matrix, Vector


class Earnings(NamedTuple):
    """Earnings split each of a book's last returns. Gains are shares of the last row's value.

    The matrices have a column for each of the trail's `columns`.
    """

    weights: Matrix  # after the close before each return, and then after the last close
    gains: Matrix
    costs: Vector  # of trading and of stock loans, as negative numbers
    interest: Vector


class Trail(NamedTuple):
    """A trail holds a book's units whenever they changed, and its money on every row."""

    columns: Indices  # the assets that it ever held
    rows: Indices  # on which any units changed
    units: Matrix  # those rows by those columns, after the row's trades
    money: Matrix  # four rows: the journal's values, interest, stock loans and trading
    booked: Matrix  # the row, column (or -1) and amount of each gain that no price shows

    def earnings(self, prices: Matrix, count: int) -> Earnings:
        """Split the last `count` returns, given the `prices` that the book was kept at."""
        first = len(prices) - 1 - count
        latest = self.rows.searchsorted(np.arange(len(prices)), "right")
        units = np.vstack([np.zeros(len(self.columns)), self.units])[latest]
        quoted = prices[:, self.columns]
        # A negative price is one that only a short is marked at; see `Market.book_prices`.
        is_marked = (quoted > 0) | ((quoted < 0) & (np.roll(units, 1, axis=0) < 0))
        marks = pd.DataFrame(np.where(is_marked, np.abs(quoted), np.nan)).ffill().fillna(0)
        units, marks = units[first:], marks.to_numpy()[first:]
        values, interest, stock_loans, trading = self.money[:, first:]
        gains, costs = units[:-1] * np.diff(marks, axis=0), -stock_loans[1:] - trading[:-1]
        for row, column, amount in self.booked[self.booked[:, 0] > first].tolist():
            if column < 0:
                costs[int(row) - first - 1] += amount
            else:
                gains[int(row) - first - 1, self.columns.searchsorted(column)] += amount
        per_value, per_net = (
            np.divide(1, each, out=np.zeros(count + 1), where=values > 0)
            for each in (values, values - trading)
        )
        gains *= per_value[:-1, None]
        return Earnings(
            units * marks * per_net[:, None], gains, costs * per_value[:-1],
            interest[1:] * per_value[:-1],
        )  # fmt: skip
