"""A decision values its book at the quoted prices, until one of them proves wrong.

A limit must be measured on what is really held, so a jump counts from its own row on. If it later
proves to be an error, the book is valued again without it. The trades that were decided meanwhile
are cancelled, because they were sized at a price that never traded, as no real order would be.
"""

import numpy as np

from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.prints import read_prints
from schurfolio.data.quality.jumps import Jump
from schurfolio.numerics.arrays import Indices, Matrix, frozen


class Valuation:
    """Tracks a market's prices as they become known, one row after another.

    Attributes
    ----------
    prices
        A read-only view of the prices, valid up to the last row that was passed to `reach`.
    """

    def __init__(self, market: Market) -> None:
        self._market, self._row = market, -1
        self._jumps = [
            jump
            for jump in market.jumps
            if not np.array_equal(
                market.prices[:, jump.column], market.quoted[:, jump.column], True
            )
        ]
        self._prices = market.quoted.copy() if self._jumps else market.quoted
        self.prices = frozen(self._prices)

    def reach(self, row: int) -> list[int]:
        """Advance to a `row`, and return the columns whose earlier prices have been revised."""
        last, self._row, revised = self._row, row, []
        affected = {j.column for j in self._jumps if last < j.row <= row or last < j.settled <= row}
        for column in sorted(affected):
            jumps = [
                jump.as_known_on(row)._replace(column=0)
                for jump in self._jumps
                if jump.column == column and jump.row <= row
            ]
            known = read_prints(self._market.quoted[:, [column]], jumps).booked[:, 0]
            if not np.array_equal(known[: last + 1], self._prices[: last + 1, column], True):
                revised.append(column)
            self._prices[:, column] = known
        return revised


def without_mispriced(targets: Matrix, rows: Indices, wrong: list[tuple[Jump, int]]) -> Matrix:
    """Return the `targets`, with NaN on the decision `rows` where a held asset's price was wrong.

    `wrong` pairs each false jump with the row on which it was found out.
    """
    mispriced = np.zeros(len(rows), bool)
    for jump, known in wrong:
        earlier = targets[rows < jump.row, jump.column]
        if (earlier[~np.isnan(earlier)][-1:] != 0).any():
            mispriced |= (jump.row <= rows) & (rows < known)
    return np.where(mispriced[:, None], np.nan, targets) if mispriced.any() else targets
