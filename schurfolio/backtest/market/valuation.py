"""The prices at which a decision values its book: all that are quoted, until one proves wrong.

A limit must be measured on what is really held, so a jump counts from its own row on. If it later
proves to be an error, the book is valued again without it, and the trades that were decided
meanwhile are struck out: they were sized at a price that never traded, as no real order would be.
"""

import numpy as np

from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.prints import read_prints
from schurfolio.data.quality.jumps import Jump
from schurfolio.numerics.arrays import Indices, Matrix, frozen


class Valuation:
    """A market's prices as they are known on one row after another.

    Attributes
    ----------
    prices
        A read-only view, whose rows up to the latest that was reached are right.
    """

    def __init__(self, market: Market) -> None:
        self._market, self._row = market, -1
        revised = (market.prices != market.quoted) & (market.quoted > 0) if market.jumps else None
        self._jumps = (
            [] if revised is None else [j for j in market.jumps if revised[:, j.column].any()]
        )
        self._prices = market.quoted.copy() if self._jumps else market.quoted
        self.prices = frozen(self._prices)

    def reach(self, row: int) -> list[int]:
        """Move on to a `row`. Gives the columns whose earlier prices are now known to differ."""
        last, self._row, revised = self._row, row, []
        news = {j.column for j in self._jumps if last < j.row <= row or last < j.settled <= row}
        for column in sorted(news):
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


def without_misled(targets: Matrix, rows: Indices, wrong: list[tuple[Jump, int]]) -> Matrix:
    """The `targets` of some decision `rows`, with no decision where a held price was `wrong`.

    Each wrong jump comes with the row on which that became known.
    """
    misled = np.zeros(len(rows), bool)
    for jump, known in wrong:
        earlier = targets[rows < jump.row, jump.column]
        if (earlier[~np.isnan(earlier)][-1:] != 0).any():
            misled |= (jump.row <= rows) & (rows < known)
    return np.where(misled[:, None], np.nan, targets) if misled.any() else targets
