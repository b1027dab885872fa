"""Detecting outsized price jumps, and what the next few prices show them to have been.

A move is a jump if it is large for any asset. It is one too if it is far beyond both the asset's
own usual move and what the other assets did that day, as 30% is for a bond fund in a calm market.
The books, the audit and the orders all go by this one detector.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schurfolio.data.quality import splits
from schurfolio.numerics.arrays import Indices, Matrix, Vector, frozen
from schurfolio.numerics.compiled import kernel

_LARGE = 1.65  # the least factor; smaller real moves are sometimes undone the next day
_SEVERALFOLD = 3.0  # from this factor on, a price is not believed until others bear it out
_UNUSUAL = 10  # times the asset's median move
_USUAL_ROWS = 20
# Times the mean move. A stock's news passes this once in fifty years, and a fund's next to never.
_SURPRISING = 20
_LEAST_SURPRISE = 0.03  # in logs; a smaller error changes no order by much
_LEAST_SPLIT = 0.36  # in logs, just short of three for two
_MEMORY = 42  # rows, over which the mean move fades
_MEDIAN_MOVE = 0.8  # over the mean one
_MOST_WRONG = 3  # prices in a row that can be set aside; a real crash must not be hidden long
_MOST_TOO_HIGH = 9  # the same after a severalfold rise, which is seldom real
_PATIENCE = 10  # rows to wait for them
_BACK = 0.1  # of the jump's size in logs: how near to the old price is "straight back"
_UNITS = np.array([100, 1000, 1 / 100, 1 / 1000])
_UNIT_SLACK = 0.1
Multiples = NDArray[np.float32]


class Jump(NamedTuple):
    """One asset's jump. Until the row `settled`, nobody could know what it was."""

    column: int
    row: int
    settled: int  # past the last row, if it is still in doubt there
    before: float  # the last price before it
    price: float
    void: bool  # the price came straight back, on the row `settled`
    followed: bool  # by any price at all
    surprise: float  # 1 or more, if it is far beyond its asset's usual move and the market's
    stands_out: bool  # even beside what the other assets did on its row
    ratio: float = 0.0  # of the split that it looks like, if any
    may_be_split: bool = False  # what follows could prove that
    is_split: bool = False  # and it did

    @property
    def factor(self) -> float:
        return self.price / self.before

    @property
    def severalfold(self) -> bool:
        return max(self.factor, 1 / self.factor) >= _SEVERALFOLD

    @property
    def unit(self) -> float:
        """The factor of a lasting change of unit, such as from pounds to pence; else 0."""
        near = np.abs(np.log(self.factor / _UNITS)) < _UNIT_SLACK
        return float(_UNITS[near][0]) if near.any() and not self.void else 0.0

    @property
    def is_glaring(self) -> bool:
        """Whether it is worth an audit's mention: more than a crash, or a stock's rare bad news."""
        is_wide = abs(np.log(self.factor)) > _LEAST_SPLIT
        return self.severalfold or (self.stands_out and is_wide) or self.surprise >= 2

    @property
    def borne_out(self) -> int:
        """The row from which its price can be traded at, even if its cause is not yet settled."""
        is_awaited = self.may_be_split and not self.severalfold
        return min(self.settled, self.row + _MOST_WRONG) if is_awaited else self.settled

    @property
    def is_distrusted(self) -> bool:
        """Whether an estimate takes its prices for missing until it is settled."""
        return self.severalfold or self.may_be_split

    def undoes(self, earlier: "Jump") -> bool:
        """Whether it takes the price back: at any time by a unit, or soon by any factor."""
        if self.unit and earlier.unit:
            return bool(np.isclose(self.unit * earlier.unit, 1))
        back = abs(np.log(self.factor * earlier.factor)) < -_BACK * np.log(earlier.factor)
        return bool(back and self.row - earlier.row <= _PATIENCE)

    def as_known_on(self, row: int) -> "Jump":
        """Without what only a later row would show."""
        unsettled = self._replace(void=False, followed=True, is_split=False)
        return self if self.settled <= row else unsettled


def find_jumps(
    prices: Matrix, large_only: bool = False, traded: Callable[[], Matrix | None] = lambda: None
) -> list[Jump]:
    """Every jump in a panel. Whether there is one on a row depends on no later row.

    Parameters
    ----------
    prices
        Rows by assets, NaN where there is none.
    large_only
        Leave out those that are outsized only for their asset, as a real hour's move often is.
    traded
        Gives any traded values, laid out like the prices. They help to tell a split from news.
    """
    multiples, flagged = _measure_moves(frozen(prices))
    jumps: list[Jump] = []
    for column in np.flatnonzero(flagged).tolist():
        jumps += _Series(column, prices, None if large_only else multiples, traded).jumps()
    return jumps


@kernel
def _measure_moves(prices: Matrix) -> tuple[Multiples, Vector]:
    """Each move over its asset's mean move so far; and by asset, how many may be jumps."""
    rows, count = prices.shape
    multiples = np.empty((rows, count), np.float32)
    last, waited = np.full(count, np.nan), np.ones(count)
    total, weight, flagged = np.zeros(count), np.zeros(count), np.zeros(count)
    for t in range(rows):
        for i in range(count):
            price = prices[t, i]
            factor = price / last[i]
            size = abs(factor - 1) / np.sqrt(waited[i] * factor)  # much as its logarithm would be
            usual = total[i] / weight[i] if weight[i] > _USUAL_ROWS * 0.75 else np.nan
            multiples[t, i] = size / usual
            flagged[i] += (
                (factor > _LARGE)
                | (factor < 1 / _LARGE)
                | ((size > _SURPRISING * usual) & (size > _LEAST_SURPRISE))
                | ((size > _UNUSUAL * usual) & (size > _LEAST_SPLIT))
            )
            # A flat price says nothing of the usual move, and a jump must not hide the next.
            counted = _UNUSUAL * usual if size > _UNUSUAL * usual else size
            total[i] += counted - total[i] / _MEMORY if size > 0 else 0.0
            weight[i] += 1 - weight[i] / _MEMORY if size > 0 else 0.0
            last[i] = price if price > 0 else last[i]
            waited[i] = 1.0 if price > 0 else waited[i] + 1
    return multiples, flagged


class _Series:
    """One asset's prices, without its gaps. A place counts those prices, and a row the panel's."""

    def __init__(
        self,
        column: int,
        prices: Matrix,
        multiples: Multiples | None,
        traded: Callable[[], Matrix | None],
    ) -> None:
        self._column, self._multiples, self._traded = column, multiples, traded
        series = np.ascontiguousarray(prices[:, column])
        self._rows: Indices = np.flatnonzero(~np.isnan(series))
        self._prices = series[self._rows]
        self._levels = np.log(self._prices)
        self._moves = np.diff(self._levels, prepend=self._levels[0])

    def jumps(self) -> Iterator[Jump]:
        sizes, resume, last = np.abs(self._moves), 0, None
        candidates = sizes > np.log(_LARGE)
        if self._multiples is not None:
            own = self._multiples[self._rows, self._column]
            candidates |= (own > _UNUSUAL) & (sizes > _LEAST_SURPRISE)
        for place in np.flatnonzero(candidates).tolist():
            if place >= resume and (found := self._jump_at(place, last)):
                jump, resume = found[0], max(resume, found[1])
                last = jump if sizes[place] > _LEAST_SPLIT and not jump.void else last
                yield jump

    def _jump_at(self, place: int, last: Jump | None) -> tuple[Jump, int] | None:
        """The jump, and the place from which the next one may begin; None if it is no jump.

        `last` is the asset's latest jump that lasted.
        """
        rows, move = self._rows, self._moves[place]
        row, size = int(rows[place]), abs(move)
        multiple = np.nan if self._multiples is None else float(self._multiples[row, self._column])
        if size < _LEAST_SPLIT and not multiple > _SURPRISING:
            return None
        earlier = np.abs(self._moves[max(place - _USUAL_ROWS, 1) : place])
        median = np.median(earlier) * np.sqrt(row - rows[place - 1]) if len(earlier) else 0.0
        turbulence = self._turbulence(row)
        large = size > np.log(_LARGE) and size >= _UNUSUAL * median
        surprise = float(np.nan_to_num(multiple)) / turbulence / _SURPRISING
        stands_out = bool(surprise >= 1 or size >= _UNUSUAL * median * turbulence)
        evidence = splits.Evidence(move, size / multiple, self._activity(row))
        ratio = evidence.ratio if stands_out and self._multiples is not None else 0.0
        provable = bool(ratio) and evidence.is_provable
        # Two jumps that cancel are both splits, or neither is.
        if paired := bool(last and evidence.reverses(last.factor)):
            provable = bool(last and last.is_split)
            ratio = 1 / last.ratio if last and provable else ratio
        if not (large or surprise >= 1 or ratio):
            return None

        # The more surprising a price, the more of them it takes to bear it out.
        wait = _MOST_WRONG if large else int(np.clip(surprise, 1, _MOST_WRONG))
        wait = splits.AFTERMATH if provable else wait
        wait = _MOST_TOO_HIGH if move >= np.log(_SEVERALFOLD) else wait
        near = np.log(_LARGE) if large and not provable else size / 2
        settled, void, end = self._outcome(place, wait, near)
        is_split = (
            provable and not void and (paired or evidence.proves(self._moves[place + 1 : end]))
        )
        ratio = 0.0 if evidence.refutes(self._moves[place + 1 :]) and not is_split else ratio
        before, price = self._prices[place - 1 : place + 1].tolist()
        jump = Jump(
            self._column, row, settled, before, price, void, end > place + 1, surprise, stands_out,
            ratio, provable, is_split,
        )  # fmt: skip
        return jump, end if large or void or provable else 0

    def _outcome(self, place: int, wait: int, near: float) -> tuple[int, bool, int]:
        """The row that settles a jump, whether it is void, and the first place after that.

        It is settled once `wait` prices have followed, or one is `near` to the old level.
        """
        rows, levels = self._rows, self._levels
        deadline = int(rows[place]) + _PATIENCE
        later = place + 1 + np.flatnonzero(rows[place + 1 : place + wait + 1] <= deadline)
        for then in later.tolist():
            away = abs(levels[then] - levels[place - 1])
            void = bool(away < _BACK * abs(self._moves[place]))
            if void or away < near or then == place + wait:
                return int(rows[then]), void, then + 1
        return deadline, False, place + 1 + len(later)

    def _turbulence(self, row: int) -> float:
        """How many times their usual moves the other assets made on a row; 1 at least."""
        if self._multiples is None:
            return 1.0
        others = np.delete(self._multiples[row], self._column)
        others = others[~np.isnan(others)]
        return max(float(np.median(others)) / _MEDIAN_MOVE, 1) if len(others) else 1.0

    def _activity(self, row: int) -> float:
        """The value traded on a row over its recent median; NaN if that is not known."""
        if (traded := self._traded()) is None:
            return np.nan
        recent = traded[max(row - _USUAL_ROWS, 0) : row, self._column]
        recent = recent[recent > 0]
        varies = len(recent) and traded[row, self._column] not in (0, recent[-1])
        return float(traded[row, self._column] / np.median(recent)) if varies else np.nan
