"""Detecting outsized price jumps, and whether the next few prices reverse them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices, Matrix, Vector

_DOUBTFUL = 1.65  # the least factor; smaller real moves are sometimes undone the next day
_SEVERALFOLD = 3.0  # from this factor on, a price is not believed until others bear it out
_UNUSUAL = 10  # times the asset's median move
_USUAL_ROWS = 20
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


def find_jumps(prices: Matrix, returns: Matrix | None = None) -> list[Jump]:
    """Every jump in a panel. Whether there is one on a row depends on no later row.

    `returns` are those of prices that have no gaps, if they are at hand.
    """
    if returns is None:
        latest = pd.DataFrame(prices).ffill().to_numpy() if np.isnan(prices).any() else prices
        returns = latest[1:] / latest[:-1] - 1
    highest, lowest = np.fmax.reduce(returns, initial=0), np.fmin.reduce(returns, initial=0)
    wild = (1 + highest > _DOUBTFUL) | (1 + lowest < 1 / _DOUBTFUL)
    return [
        jump for column in np.flatnonzero(wild).tolist() for jump in _of(column, prices[:, column])
    ]


def _of(column: int, series: Vector) -> Iterator[Jump]:
    rows: Indices = np.flatnonzero(~np.isnan(series))
    levels = np.log(series[rows])
    moves = np.diff(levels, prepend=levels[0])
    resume = 0
    for at in np.flatnonzero(np.abs(moves) > np.log(_DOUBTFUL)).tolist():
        earlier, size = np.abs(moves[max(at - _USUAL_ROWS, 1) : at]), abs(moves[at])
        usual = np.median(earlier) * np.sqrt(rows[at] - rows[at - 1]) if len(earlier) else 0.0
        if at < resume or size < _UNUSUAL * usual:
            continue
        row = int(rows[at])
        settled, void = row + _PATIENCE, False
        last = at + (_MOST_TOO_HIGH if moves[at] >= np.log(_SEVERALFOLD) else _MOST_WRONG)
        later = at + 1 + np.flatnonzero(rows[at + 1 : last + 1] <= settled)
        resume = at + 1 + len(later)
        for then in later.tolist():
            away = abs(levels[then] - levels[at - 1])
            void = bool(away < _BACK * size)
            if void or away < np.log(_DOUBTFUL) or then == last:
                settled, resume = int(rows[then]), then + 1
                break
        before, price = series[rows[at - 1 : at + 1]].tolist()
        yield Jump(column, row, settled, before, price, void, bool(len(later)))
