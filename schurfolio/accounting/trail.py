"""A trail is the record of a book from which its holdings, and each asset's gain, are rebuilt."""

from typing import NamedTuple

import numpy as np

from schurfolio.accounting.bookkeeping import is_priced
from schurfolio.numerics.arrays import Indices, Matrix, Vector, frozen
from schurfolio.numerics.compiled import kernel


class Earnings(NamedTuple):
    """Earnings split some of a book's returns. Gains are shares of the last row's value.

    The matrices are by row and asset.
    """

    weights: Matrix  # after the close before each return, and then after the last one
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

    def earnings(self, prices: Matrix, first: int, last: int) -> Earnings:
        """Split the returns after the row `first` up to `last`, at the books' own `prices`."""
        values, interest, stock_loans, trading = self.money[:, first : last + 1]
        per_value, per_net = (
            np.divide(1, each, out=np.zeros(len(each)), where=values > 0)
            for each in (values, values - trading)
        )
        weights, gains = np.zeros((2, len(values), prices.shape[1]))
        _mark(
            frozen(prices),
            self.columns,
            self.rows,
            self.units,
            first,
            per_net,
            per_value,
            weights,
            gains,
        )
        gains, costs = gains[1:], (-stock_loans[1:] - trading[:-1]) * per_value[:-1]
        for row, column, amount in self.booked.tolist():
            if 0 <= (at := int(row) - first - 1) < len(gains):
                if column < 0:
                    costs[at] += amount * per_value[at]
                else:
                    gains[at, int(column)] += amount * per_value[at]
        return Earnings(weights, gains, costs, interest[1:] * per_value[:-1])


def asset_returns(prices: Matrix, first: int, last: int) -> Matrix:
    """Return what holding each asset earned on the rows after `first` up to `last`, or else 0."""
    count, money = prices.shape[1], np.zeros((4, len(prices)))
    money[0] = 1
    one_each = Trail(
        np.arange(count), np.zeros(1, np.intp), np.ones((1, count)), money, money[:0, :3]
    )
    marks, gains, _, _ = one_each.earnings(prices, first, last)
    return np.divide(gains, marks[:-1], out=marks[:-1], where=marks[:-1] > 0)


@kernel
def _mark(
    prices: Matrix, columns: Indices, rows: Indices, units: Matrix, first: int, per_net: Vector,
    per_value: Vector, weights: Matrix, gains: Matrix,
) -> None:  # fmt: skip
    """Fill in the `weights` after each row from `first` on, and the `gains` on each after it."""
    held, marks, change = np.zeros(len(columns)), np.zeros(len(columns)), 0
    for row in range(first + len(weights)):
        at, before = row - first, held
        if change < len(rows) and rows[change] == row:
            held, change = units[change], change + 1
        for j, i in enumerate(columns):
            mark = abs(prices[row, i]) if is_priced(prices[row, i], before[j]) else marks[j]
            if at >= 0:
                weights[at, i] = held[j] * mark * per_net[at]
                gains[at, i] = before[j] * (mark - marks[j]) * per_value[at - 1]
            marks[j] = mark
