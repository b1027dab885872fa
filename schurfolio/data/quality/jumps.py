"""Outsized price jumps are detected here, and classified by the next few prices.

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

# A move by this factor is large for any asset. Smaller real moves are sometimes undone in a day.
_LARGE_FACTOR = 1.65
_SEVERALFOLD = 3.0  # from this factor on, a price is not believed until others bear it out
_UNUSUAL_MULTIPLE = 10  # times the asset's usual move, be that its median or its mean
_USUAL_ROWS = 20
# A multiple of the mean move, which a stock passes once in fifty years, and a fund next to never.
_SURPRISING_MULTIPLE = 20
_MIN_SURPRISING_MOVE = 0.03  # in logs; a smaller error changes no order by much
_MIN_SPLIT_MOVE = 0.36  # in logs, just short of three for two
_DECAY_ROWS = 42  # the time constant of the exponentially weighted mean move
_MEDIAN_OVER_MEAN = 0.8  # the median size of a move, as a share of the mean size
_MAX_SET_ASIDE = 3  # prices in a row that can be set aside; a real crash must not be hidden long
_MAX_SET_ASIDE_AFTER_RISE = 9  # more after a severalfold rise, since that is seldom real
_MAX_WAIT_ROWS = 10  # a jump is settled by then, even if too few prices have followed
# A price has come straight back if it is this near the old one, as a share of the jump in logs.
_REVERSAL_TOLERANCE = 0.1
_UNITS = np.array([100, 1000, 1 / 100, 1 / 1000])
_UNIT_TOLERANCE = 0.1
Multiples = NDArray[np.float32]


class Jump(NamedTuple):
    """A jump is one asset's outsized move. What it was cannot be known until the row `settled`."""

    column: int
    row: int
    settled: int  # past the last row, if it is still in doubt there
    before: float  # the last price before it
    price: float
    void: bool  # the price came straight back, on the row `settled`
    followed: bool  # some later price followed it
    surprise: float  # 1 or more, if it is far beyond its asset's usual move and the market's
    stands_out: bool  # it is unusual even beside what the other assets did on its row
    ratio: float = 0.0  # the price ratio of the split that it looks like, or 0
    may_be_split: bool = False  # the next prices could prove it a split
    is_split: bool = False  # the next prices did prove it one

    @property
    def factor(self) -> float:
        return self.price / self.before

    @property
    def severalfold(self) -> bool:
        """Whether the price rose or fell by a factor of three or more."""
        return max(self.factor, 1 / self.factor) >= _SEVERALFOLD

    @property
    def unit(self) -> float:
        """The factor of a lasting change of unit, such as 100 from pounds to pence, or else 0."""
        near = np.abs(np.log(self.factor / _UNITS)) < _UNIT_TOLERANCE
        return float(_UNITS[near][0]) if near.any() and not self.void else 0.0

    @property
    def is_glaring(self) -> bool:
        """Whether the audit should report it, as more than a crash or a stock's rare bad news."""
        is_wide = abs(np.log(self.factor)) > _MIN_SPLIT_MOVE
        return self.severalfold or (self.stands_out and is_wide) or self.surprise >= 2

    @property
    def borne_out(self) -> int:
        """The row from which its price can be traded at, even if its cause is not yet settled."""
        is_awaited = self.may_be_split and not self.severalfold
        return min(self.settled, self.row + _MAX_SET_ASIDE) if is_awaited else self.settled

    @property
    def is_distrusted(self) -> bool:
        """Whether an estimate takes its prices for missing until it is settled."""
        return self.severalfold or self.may_be_split

    def undoes(self, earlier: "Jump") -> bool:
        """Return whether this jump reverses an `earlier` one.

        A change of unit can be reversed at any time. Any other jump counts only if it is a fall
        that is reversed within ten rows.
        """
        if self.unit and earlier.unit:
            return bool(np.isclose(self.unit * earlier.unit, 1))
        first_move = np.log(earlier.factor)
        back = abs(np.log(self.factor * earlier.factor)) < -_REVERSAL_TOLERANCE * first_move
        return bool(back and self.row - earlier.row <= _MAX_WAIT_ROWS)

    def as_known_on(self, row: int) -> "Jump":
        """Return the jump as it looked on `row`, without what only later rows would show."""
        unsettled = self._replace(void=False, followed=True, is_split=False)
        return self if self.settled <= row else unsettled


def find_jumps(
    prices: Matrix, large_only: bool = False, traded: Callable[[], Matrix | None] = lambda: None
) -> list[Jump]:
    """Find every jump in a panel. Whether there is one on a row depends on no later row.

    Parameters
    ----------
    prices
        Rows by assets, with NaN where there is no price.
    large_only
        Leave out jumps that are outsized only for their asset, as a real hour's move often is.
    traded
        A function that returns the traded values, laid out like the prices, or None. They help to
        tell a split from news.
    """
    multiples, flagged = _measure_moves(frozen(prices))
    jumps: list[Jump] = []
    for column in np.flatnonzero(flagged).tolist():
        jumps += _AssetPrices(column, prices, None if large_only else multiples, traded).jumps()
    return jumps


@kernel
def _measure_moves(prices: Matrix) -> tuple[Multiples, Vector]:
    """Return each move as a multiple of its asset's recent mean move, and counts of candidates.

    The counts say, by asset, how many of its moves may be jumps.
    """
    rows, count = prices.shape
    multiples = np.empty((rows, count), np.float32)
    last, waited = np.full(count, np.nan), np.ones(count)
    total, weight, flagged = np.zeros(count), np.zeros(count), np.zeros(count)
    for t in range(rows):
        for i in range(count):
            price = prices[t, i]
            factor = price / last[i]
            size = abs(factor - 1) / np.sqrt(waited[i] * factor)  # about the log move per row
            usual = total[i] / weight[i] if weight[i] > _USUAL_ROWS * 0.75 else np.nan
            multiples[t, i] = size / usual
            flagged[i] += (
                (factor > _LARGE_FACTOR)
                | (factor < 1 / _LARGE_FACTOR)
                | ((size > _SURPRISING_MULTIPLE * usual) & (size > _MIN_SURPRISING_MOVE))
                | ((size > _UNUSUAL_MULTIPLE * usual) & (size > _MIN_SPLIT_MOVE))
            )
            # A flat price says nothing of the usual move, and a jump must not hide the next.
            counted = _UNUSUAL_MULTIPLE * usual if size > _UNUSUAL_MULTIPLE * usual else size
            total[i] += counted - total[i] / _DECAY_ROWS if size > 0 else 0.0
            weight[i] += 1 - weight[i] / _DECAY_ROWS if size > 0 else 0.0
            last[i] = price if price > 0 else last[i]
            waited[i] = 1.0 if price > 0 else waited[i] + 1
    return multiples, flagged


def _median(values: NDArray[np.floating]) -> float:
    """Return the median of a few `values`, in a tenth of the time that NumPy's function takes."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


class _AssetPrices:
    """This holds one asset's prices without their gaps, and finds the jumps in them.

    A `place` is a position among those prices, and a `row` is a position in the panel.
    """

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
        self._moves = np.zeros(len(self._levels))
        self._moves[1:] = self._levels[1:] - self._levels[:-1]

    def jumps(self) -> Iterator[Jump]:
        sizes, resume, last = np.abs(self._moves), 0, None
        candidates = sizes > np.log(_LARGE_FACTOR)
        if self._multiples is not None:
            own = self._multiples[:, self._column][self._rows]
            candidates |= (own > _UNUSUAL_MULTIPLE) & (sizes > _MIN_SURPRISING_MOVE)
        for place in np.flatnonzero(candidates).tolist():
            if place >= resume and (found := self._jump_at(place, last)):
                jump, resume = found[0], max(resume, found[1])
                last = jump if sizes[place] > _MIN_SPLIT_MOVE and not jump.void else last
                yield jump

    def _jump_at(self, place: int, last: Jump | None) -> tuple[Jump, int] | None:
        """Return the jump at `place` and the place where the next may begin, or None if no jump.

        `last` is the asset's latest jump that lasted.
        """
        rows, move = self._rows, self._moves[place]
        row, size = int(rows[place]), abs(move)
        multiple = np.nan if self._multiples is None else float(self._multiples[row, self._column])
        if size < _MIN_SPLIT_MOVE and not multiple > _SURPRISING_MULTIPLE:
            return None
        earlier = np.abs(self._moves[max(place - _USUAL_ROWS, 1) : place])
        median = _median(earlier) * np.sqrt(row - rows[place - 1]) if len(earlier) else 0.0
        turbulence = self._market_multiple(row)
        large = size > np.log(_LARGE_FACTOR) and size >= _UNUSUAL_MULTIPLE * median
        surprise = (multiple if multiple > 0 else 0.0) / turbulence / _SURPRISING_MULTIPLE
        stands_out = bool(surprise >= 1 or size >= _UNUSUAL_MULTIPLE * median * turbulence)
        evidence = splits.Evidence(move, size / multiple, self._relative_volume(row))
        ratio = evidence.ratio if stands_out and self._multiples is not None else 0.0
        provable = bool(ratio) and evidence.is_provable
        # Two jumps that cancel are both splits, or neither is.
        if paired := bool(last and evidence.reverses(last.factor)):
            provable = bool(last and last.is_split)
            ratio = 1 / last.ratio if last and provable else ratio
        if not (large or surprise >= 1 or ratio):
            return None

        # The more surprising a price, the more of them it takes to bear it out.
        wait = _MAX_SET_ASIDE if large else int(min(max(surprise, 1), _MAX_SET_ASIDE))
        wait = splits.AFTERMATH if provable else wait
        wait = _MAX_SET_ASIDE_AFTER_RISE if move >= np.log(_SEVERALFOLD) else wait
        near = np.log(_LARGE_FACTOR) if large and not provable else size / 2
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
        """Return the row that settles a jump, whether it is void, and the first place after that.

        It is settled once `wait` prices have followed, or one is `near` to the old level.
        """
        rows, levels = self._rows, self._levels
        deadline = int(rows[place]) + _MAX_WAIT_ROWS
        later = place + 1 + np.flatnonzero(rows[place + 1 : place + wait + 1] <= deadline)
        for then in later.tolist():
            away = abs(levels[then] - levels[place - 1])
            void = bool(away < _REVERSAL_TOLERANCE * abs(self._moves[place]))
            if void or away < near or then == place + wait:
                return int(rows[then]), void, then + 1
        return deadline, False, place + 1 + len(later)

    def _market_multiple(self, row: int) -> float:
        """Return how many times their usual moves the other assets made on a row, at least 1."""
        if self._multiples is None:
            return 1.0
        is_other = ~np.isnan(self._multiples[row])
        is_other[self._column] = False
        others = self._multiples[row][is_other]
        return max(_median(others) / _MEDIAN_OVER_MEAN, 1) if len(others) else 1.0

    def _relative_volume(self, row: int) -> float:
        """Return the value traded on a row over its recent median, or NaN if that is not known."""
        if (traded := self._traded()) is None:
            return np.nan
        recent = traded[max(row - _USUAL_ROWS, 0) : row, self._column]
        recent = recent[recent > 0]
        varies = len(recent) and traded[row, self._column] not in (0, recent[-1])
        return float(traded[row, self._column] / _median(recent)) if varies else np.nan
