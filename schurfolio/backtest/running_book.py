"""A strategy that depends on its holdings has its book kept up to date while it decides."""

import numpy as np

from schurfolio.accounting.books import Book, Ledger
from schurfolio.backtest.market.prints import disproved_jumps
from schurfolio.backtest.market.valuation import without_mispriced
from schurfolio.backtest.study import Study
from schurfolio.numerics.arrays import Indices, Mask, Matrix


class RunningBook:
    """Trades to the targets as they are decided, at the prices that are known on each date.

    The same book gives the strategy's returns in the end. It is rebuilt from the start only if the
    price of an asset that it held turns out to have been wrong.

    Parameters
    ----------
    study, rows
        The study, and the rows of its decisions.
    targets, untouched
        The arrays that the decisions are written into. See `Decisions`.
    prices
        The prices as they are known so far, which are revised in place.
    capital
        The book's first value, in money, if it has one.
    """

    def __init__(
        self, study: Study, rows: Indices, targets: Matrix, untouched: Mask | None, prices: Matrix,
        capital: float | None,
    ) -> None:  # fmt: skip
        self._study, self._rows, self._prices, self._capital = study, rows, prices, capital
        self._targets, self._untouched = targets, untouched
        self._open(0)

    def reach(self, date: int, revised: list[int]) -> Book:
        """Return the book on a decision `date`, given the assets whose prices were `revised`."""
        if date:
            self._traded[date - 1] = self._targets[date - 1]
        if revised and np.nan_to_num(self._targets[:date, revised]).any():
            self._open(date)
        self._book.advance(int(self._rows[date]), decided=date)
        return self._book

    def close(self) -> Ledger | None:
        """Run the book to the end and return its ledger, or None if later prices invalidated it."""
        market, targets = self._study.market, self._targets
        self._traded[-1] = targets[-1]
        if market.jumps:
            held = np.nan_to_num(targets).any(axis=0)
            prices = self._prices[:, held], market.book_prices[:, held]
            trades = self._traded, traded_targets(self._study, self._rows, targets, self._untouched)
            if not all(np.array_equal(*pair, equal_nan=True) for pair in (prices, trades)):
                return None
        return self._book.close()

    def _open(self, date: int) -> None:
        """Start the book afresh, without the trades that are known by `date` to be mispriced."""
        study, rows = self._study, self._rows
        self._traded = traded_targets(study, rows, self._targets, self._untouched, rows[date])
        self._book = study.open_book(
            self._prices, rows, self._traded, self._untouched, self._capital
        )


def traded_targets(
    study: Study, rows: Indices, targets: Matrix, untouched: Mask | None, known_by: float = np.inf
) -> Matrix:
    """Return the targets, without the decisions that were sized at a wrong price.

    Only prices that had proved wrong by the row `known_by` count. Targets without an `untouched`
    mask are not measured from the book, so they are returned as they are.
    """
    if untouched is None:
        return targets
    wrong = [(jump, row) for jump, row in disproved_jumps(study.market.jumps) if row <= known_by]
    return without_mispriced(targets, rows, wrong)
