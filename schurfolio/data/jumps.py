"""Detecting outsized price jumps, and whether the next few prices reverse them.

A move is a jump if it is large for any asset. It is one too if it is far beyond both the asset's
own usual move and what the other assets did that day, as 30% is for a bond fund in a calm market.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schurfolio.arrays import Indices, Matrix, Vector, frozen
from schurfolio.compiled import kernel

_DOUBTFUL = 1.65  # the least factor; smaller real moves are sometimes undone the next day
_SEVERALFOLD = 3.0  # from this factor on, a price is not believed until others bear it out
_UNUSUAL = 10  # times the asset's median move
_USUAL_ROWS = 20
# Times the mean move. A stock's news passes this once in fifty years, and a fund's next to never.
_SURPRISING = 20
_LEAST_SURPRISE = 0.03  # in logs; a smaller error changes no order by much
_MEMORY = 42  # rows, over which the mean move fades
_MEDIAN_MOVE = 0.8  # over the mean one
_MOST_WRONG = 3  # prices in a row that can be set aside; a real crash must not be hidden long
_MOST_TOO_HIGH = 9  # the same after a severalfold rise, which is seldom real
_PATIENCE = 10  # rows to wait for them
_BACK = 0.1  # of the jump's size in logs: how near to the old price is "straight back"
_UNITS = np.array([100, 1000, 1 / 100, 1 / 1000])
_UNIT_SLACK = 0.1


class Jump(NamedTuple):
    """One asset's jump. Until the row `settled`, nobody could know whether it is `void`."""

    column: int
    row: int
    settled: int  # past the last row, if it is still in doubt there
    before: float  # the last price before it
    price: float
    void: bool  # the price came straight back, on the row `settled`
    followed: bool  # by any price at all
    is_own: bool = True  # it would be a jump even beside what the other assets did on its row

    @property
    def factor(self) -> float:
        return self.price / self.before

    @property
    def severalfold(self) -> bool:
        return max(self.factor, 1 / self.factor) >= _SEVERALFOLD

    @property
    def unit(self) -> float:
        """The factor of a lasting change of unit, such as from pounds to pence; else 0."""
        return 0.0 if self.void else unit_of(self.factor)

    def undoes(self, earlier: "Jump") -> bool:
        """Whether it takes the price back: at any time by a unit, or soon by any factor."""
        if self.unit and earlier.unit:
            return bool(np.isclose(self.unit * earlier.unit, 1))
        back = abs(np.log(self.factor * earlier.factor)) < -_BACK * np.log(earlier.factor)
        return bool(back and self.row - earlier.row <= _PATIENCE)


def unit_of(factor: float) -> float:
    """100, 1,000 or their inverse, if a price's jump is by about that; else 0."""
    near = np.abs(np.log(factor / _UNITS)) < _UNIT_SLACK
    return float(_UNITS[near][0]) if near.any() else 0.0


def find_jumps(prices: Matrix, large_only: bool = False) -> list[Jump]:
    """Every jump in a panel. Whether there is one on a row depends on no later row.

    Parameters
    ----------
    prices
        Rows by assets, NaN where there is none.
    large_only
        Leave out those that are outsized only for their asset, as a real hour's move often is.
    """
    multiples, flagged = _measure_moves(frozen(prices))
    jumps: list[Jump] = []
    for column in np.flatnonzero(flagged).tolist():
        jumps += _of(column, prices, None if large_only else multiples)
    return jumps


@kernel
def _measure_moves(prices: Matrix) -> tuple[NDArray[np.float32], Vector]:
    """Each move over its asset's mean move so far; and by asset, how many may be jumps."""
    rows, count = prices.shape
    multiples = np.empty((rows, count), np.float32)
    last, waited = np.full(count, np.nan), np.ones(count)
    total, weight, flagged = np.zeros(count), np.zeros(count), np.zeros(count)
    for t in range(rows):
        for i in range(count):
            price = prices[t, i]
            move = price / last[i] - 1
            size = abs(move) / np.sqrt(waited[i] * (1 + move))  # much as its logarithm would be
            usual = total[i] / weight[i] if weight[i] > _USUAL_ROWS * 0.75 else np.nan
            multiples[t, i] = size / usual
            large = (1 + move > _DOUBTFUL) | (1 + move < 1 / _DOUBTFUL)
            flagged[i] += large | ((size > _SURPRISING * usual) & (size > _LEAST_SURPRISE))
            # A flat price says nothing of the usual move, and a jump must not hide the next.
            counted = _UNUSUAL * usual if size > _UNUSUAL * usual else size
            total[i] += counted - total[i] / _MEMORY if size > 0 else 0.0
            weight[i] += 1 - weight[i] / _MEMORY if size > 0 else 0.0
            last[i] = price if price > 0 else last[i]
            waited[i] = 1.0 if price > 0 else waited[i] + 1
    return multiples, flagged


def _of(column: int, prices: Matrix, multiples: NDArray[np.float32] | None) -> Iterator[Jump]:
    series = np.ascontiguousarray(prices[:, column])
    rows: Indices = np.flatnonzero(~np.isnan(series))
    levels = np.log(series[rows])
    moves = np.diff(levels, prepend=levels[0])
    candidates = np.abs(moves) > np.log(_DOUBTFUL)
    if multiples is not None:
        candidates |= (multiples[rows, column] > _SURPRISING) & (np.abs(moves) > _LEAST_SURPRISE)
    resume = 0
    for at in np.flatnonzero(candidates).tolist():
        if at < resume:
            continue
        row, size = int(rows[at]), abs(moves[at])
        earlier = np.abs(moves[max(at - _USUAL_ROWS, 1) : at])
        usual = np.median(earlier) * np.sqrt(row - rows[at - 1]) if len(earlier) else 0.0
        large = size > np.log(_DOUBTFUL) and size >= _UNUSUAL * usual
        surprise = 0.0
        if multiples is not None and multiples[row, column] > _SURPRISING:
            turbulence = max(_median_of_others(multiples[row], column) / _MEDIAN_MOVE, 1)
            surprise = multiples[row, column] / turbulence / _SURPRISING
        if not large and surprise < 1:
            continue
        # The more surprising a price, the more of them it takes to bear it out.
        wrong = _MOST_WRONG if large else min(int(surprise), _MOST_WRONG)
        last = at + (_MOST_TOO_HIGH if moves[at] >= np.log(_SEVERALFOLD) else wrong)
        settled, void = row + _PATIENCE, False
        later = at + 1 + np.flatnonzero(rows[at + 1 : last + 1] <= settled)
        after = at + 1 + len(later)
        for then in later.tolist():
            away = abs(levels[then] - levels[at - 1])
            void = bool(away < _BACK * size)
            if void or away < (np.log(_DOUBTFUL) if large else size / 2) or then == last:
                settled, after = int(rows[then]), then + 1
                break
        resume = after if large or void else resume
        before, price = series[rows[at - 1 : at + 1]].tolist()
        own = abs(moves[at] - _median_of_others(np.log(prices[row] / prices[rows[at - 1]]), column))
        is_own = bool(surprise >= 1 or own > np.log(_DOUBTFUL))
        yield Jump(column, row, settled, before, price, void, bool(len(later)), is_own)


def _median_of_others(values: NDArray[np.floating], column: int) -> float:
    others = np.delete(values, column)
    others = others[~np.isnan(others)]
    return float(np.median(others)) if len(others) else 0.0
