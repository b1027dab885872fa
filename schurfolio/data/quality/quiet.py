"""Cash-like and pinned assets are detected, so that a risk model does not reward their calm.

Among coins, these are pegs, currencies and gold. Elsewhere they are pegs, and stocks that are
pinned by a takeover bid. A fund that is quiet by nature is neither. Assets are classified once a
week, from the rows up to then, and the threshold for clearing one is far above that for flagging.

A "move" is a mean absolute return, and the "peers' move" is that of the median asset.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from schurfolio.data import coin_names
from schurfolio.data.quality.calendar import bar_days
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Names, Vector, frozen
from schurfolio.numerics.compiled import kernel, lean_kernel

Prices = Callable[[Indices], Matrix]  # gives the prices of some columns, since few are needed
CASH_LIKE, PINNED = 1, 2
_MONTH, _QUARTER, _HALF_YEAR, _YEAR = 4, 13, 26, 52  # weeks
_KNOWN, _MOVES, _SIZES = range(3)  # running sums: of returns, of those not 0, and of their sizes
_MIN_RETURNS = 20  # with fewer, a usual move means little
_MOVE_TO_VOLATILITY = np.sqrt(np.pi / 2)  # for normally distributed returns
# In a wide list of stocks a few are spelled like major coins, so up to this share proves nothing.
_MIN_MAJOR_SHARE = 0.02
# The median asset's yearly volatility suggests coins above the first, and stocks below the second.
_COIN_VOLATILITY, _STOCK_VOLATILITY = 0.45, 0.3

# As shares of the peers' move: cash-like among coins, quiet enough to be a peg, and cleared again.
_MONEY_AMONG_COINS, _QUIET, _LIVELY = 0.15, 0.25, 0.5
_RISKLESS_VOLATILITY = 0.002  # a year
_PEG_SPREAD = 0.12  # a peg's price spreads over less than this share of a random walk's distance
_MIN_PEG_ROWS = 60


class _PinTest(NamedTuple):
    """This is one test of whether a stock's volatility has collapsed.

    The stock's move over the last `weeks` must be under `of_own` times its own earlier move, and
    under `of_peers` times its peers' move.
    """

    weeks: int
    of_own: float
    of_peers: float
    bid: float  # the least rise in one row, beyond the market's, that must have come before
    since: int  # the number of past weeks in which to look for that rise


_PIN_TESTS = (
    _PinTest(_MONTH, 0.2, 0.2, bid=0, since=0),
    _PinTest(_MONTH, 0.4, 0.3, bid=0.1, since=_HALF_YEAR),
    _PinTest(_QUARTER, 0.45, 0.35, bid=0.06, since=_YEAR + _HALF_YEAR),  # a deal long in doubt
)
_BID_IN_MOVES = 6
_PINNED_VOLATILITY = 0.1  # a year, at most; in a crisis, a share of the peers' is too lax
_MIN_STOCK_MOVE = 0.4  # the share of its peers' move that it had before; a bond fund has less
_MAX_MARKET_FACTOR = 1.5  # the most that a rough market is taken to raise a pinned stock's move
_RECOVERED = 0.75  # a stock is free again once its move passes this share of its normal one


@dataclass(frozen=True)
class Quiet:
    """This holds each asset's verdict for each week: 0, CASH_LIKE or PINNED.

    A week is `week` rows long, and the first starts on the panel's first row.
    """

    verdicts: NDArray[np.int8]
    week: int
    among_coins: Mask  # by week, whether the market is one of coins

    def on(self, row: int) -> NDArray[np.int8]:
        """Return each asset's verdict as it stands on a row."""
        return self.verdicts[row // self.week]


def find_quiet(
    prices: Prices, returns: Matrix, dates: pd.DatetimeIndex, assets: Names, periods: float
) -> Quiet:
    """Classify every asset in every week as cash-like, pinned or neither.

    `returns[t]` is the return that ends on row t, and `periods` is the number of rows in a year.
    """
    weeks = _Weeks(returns, int(np.clip(round(periods / _YEAR), 5, 168)))
    move = weeks.move(_YEAR, _MIN_RETURNS)
    peers, yearly = _row_medians(move)[:, None], _MOVE_TO_VOLATILITY * np.sqrt(periods)

    # A market is one of coins if it trades on Saturdays, or if its names and volatility say so.
    bases, paired = zip(*map(coin_names.split_pair, assets.tolist()), strict=True)
    money = np.array([*map(coin_names.is_money, bases)])
    others = _row_medians(move[:, ~money])[:, None] if 0 < money.mean() < 1 else peers
    majors = sum(base in coin_names.MAJORS for base in bases) / max(np.sum(~money), 2)
    pairs, volatility = np.sum(np.array(paired) & ~money) / max(np.sum(~money), 1), others * yearly
    wild = _latched(volatility > _COIN_VOLATILITY, volatility < _STOCK_VOLATILITY)[:, 0]
    among_coins = _mostly_seven_day(returns, dates, move > 0, weeks.length)
    among_coins |= (max(pairs, majors) > 0.5) | ((majors > _MIN_MAJOR_SHARE) & wild)
    coins = among_coins[:, None]
    peers = np.where(coins, others, peers)  # else many pegs would lower the standard

    quiet = (move > 0) & (move < _QUIET * peers)
    pegged = quiet & _pegged(prices, move, np.flatnonzero(quiet.any(axis=0)), weeks, periods)
    cash_like = _latched(
        pegged | (coins & quiet & (move < _MONEY_AMONG_COINS * peers)), move > _LIVELY * peers
    )
    if not money.all():
        cash_like |= coins & money
    lively = move >= _MIN_STOCK_MOVE * peers
    first_lively = np.where(lively.any(axis=0), lively.argmax(axis=0), len(move))
    stocks = ~coins & (np.arange(len(move))[:, None] >= first_lively)
    verdicts = np.int8(PINNED) * _pinned(weeks, move, stocks, yearly)
    verdicts[cash_like] = CASH_LIKE
    return Quiet(verdicts, weeks.length, among_coins)


class _Weeks:
    """This groups returns into weeks of `length` rows. Week k ends on row k x `length`."""

    def __init__(self, returns: Matrix, length: int) -> None:
        self.length, self.returns = length, returns
        self._sums = np.zeros((3, (len(returns) - 1) // length + 1, returns.shape[1]))
        _add_up(self._sums, frozen(returns), length)
        # Week after week asks about the same few rises, so each is measured once.
        self._leaps: dict[tuple[int, int], float] = {}
        self._medians: dict[int, float] = {}

    def move(self, weeks: int, least: float) -> Matrix:
        """Return, by week and asset, the mean absolute return over the last `weeks`.

        It is NaN where there are fewer than `least` returns.
        """
        return _mean_sizes(self._sums, weeks, float(least))

    def has_bid(self, week: int, column: int, test: _PinTest) -> bool:
        """Return whether an asset lately leapt as if on a takeover bid.

        The leap is one row's return beyond the median asset's. It must pass both `test.bid` and six
        times the asset's move in the month before.
        """
        first = max(week - test.since, 0) * self.length + 1
        own = self.returns[first : week * self.length + 1, column]
        rises = (first + np.flatnonzero(own > test.bid)).tolist()
        return any(self._leap(row, column) > test.bid for row in rises)

    def are_stale(self, weeks: Indices, columns: Indices) -> Mask:
        """Return whether each price moved on under a quarter of the month's rows up to its week."""
        firsts, moves = np.maximum(weeks - _MONTH, 0), self._sums[_MOVES]
        return 4 * (moves[weeks, columns] - moves[firsts, columns]) < self.length * (weeks - firsts)

    def _leap(self, row: int, column: int) -> float:
        """Return an asset's return beyond the median asset's, or 0 if that is usual for it."""
        if (row, column) not in self._leaps:
            if row not in self._medians:
                self._medians[row] = float(np.nanmedian(self.returns[row]))
            before = np.abs(self.returns[max(row - _MONTH * self.length, 0) : row, column])
            usual = np.nansum(before) / max(np.sum(before >= 0), 1)
            leap = self.returns[row, column] - self._medians[row]
            self._leaps[row, column] = leap if leap > _BID_IN_MOVES * usual else 0.0
        return self._leaps[row, column]


@lean_kernel
def _add_up(sums: Matrix, returns: Matrix, length: int) -> None:
    """Fill in the running `sums` of the returns at the end of each week of `length` rows."""
    for week in range(1, sums.shape[1]):
        known, moves, sizes = sums[_KNOWN, week], sums[_MOVES, week], sums[_SIZES, week]
        for i in range(len(known)):
            known[i], moves[i] = sums[_KNOWN, week - 1, i], sums[_MOVES, week - 1, i]
            sizes[i] = sums[_SIZES, week - 1, i]
        for row in range((week - 1) * length + 1, week * length + 1):
            for i in range(len(known)):
                size = abs(returns[row, i])
                known[i] += 1.0 if size >= 0 else 0.0
                moves[i] += 1.0 if size > 0 else 0.0
                sizes[i] += size if size >= 0 else 0.0


@kernel
def _mean_sizes(sums: Matrix, weeks: int, least: float) -> Matrix:
    means = np.empty(sums[_KNOWN].shape)
    for week in range(len(means)):
        first = max(week - weeks, 0)
        for i in range(means.shape[1]):
            known = sums[_KNOWN, week, i] - sums[_KNOWN, first, i]
            mean = (sums[_SIZES, week, i] - sums[_SIZES, first, i]) / known
            means[week, i] = mean if known >= least else np.nan
    return means


def _row_medians(values: Matrix) -> Vector:
    """Return the median of each row's positive values.

    Zeros are left out, since an asset that never moves is stale, and no standard for the rest.
    """
    ordered, positive = values.astype(np.float32), values > 0  # float32 sorts twice as fast
    ordered[~positive] = np.nan
    ordered.sort(axis=1)
    rows, counts = np.arange(len(values)), positive.sum(axis=1, dtype=np.int32)
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2


def _mostly_seven_day(returns: Matrix, dates: pd.DatetimeIndex, live: Mask, week: int) -> Mask:
    """Return, by week, whether most of the `live` assets have been seen to move on a Saturday."""
    saturdays = np.flatnonzero(dates.day_of_week == 5)
    if len(saturdays) < 2 or bar_days(dates[:28]) > 1.5:
        return np.zeros(len(live), bool)
    moved = np.abs(returns[saturdays]) > 0
    first = np.where(moved.any(axis=0), saturdays[moved.argmax(axis=0)], len(dates))
    seen = live & (first <= week * np.arange(len(live))[:, None])
    return 2 * seen.sum(axis=1) > live.sum(axis=1)


def _pegged(prices: Prices, move: Matrix, columns: Indices, weeks: _Weeks, periods: float) -> Mask:
    """Mark, by week, those of the `columns` whose price is riskless or keeps to one level.

    A bond fund is quiet too, but its price drifts away as a random walk does.
    """
    pegged, year = np.zeros(move.shape, bool), _YEAR * weeks.length
    if len(columns):
        levels = pd.DataFrame(np.log(prices(columns))).rolling(year, _MIN_PEG_ROWS)
        spread = (levels.std() / np.sqrt(levels.count())).to_numpy()[:: weeks.length]
        risk = pd.DataFrame(weeks.returns[:, columns]).rolling(year, _MIN_RETURNS).std().to_numpy()
        riskless = risk[:: weeks.length] * np.sqrt(periods) < _RISKLESS_VOLATILITY
        pegged[:, columns] = riskless | (spread < _PEG_SPREAD * move[:, columns])
    return pegged


def _latched(on: Mask, off: Mask) -> Mask:
    """Return a mask that is True from each week that is `on` until the next that is `off`."""
    latched, columns = np.zeros_like(on), on.any(axis=0)
    weeks = np.arange(1, len(on) + 1)[:, None]
    last_on, last_off = (np.maximum.accumulate(weeks * flags[:, columns]) for flags in (on, off))
    latched[:, columns] = last_on > last_off
    return latched


def _pinned(weeks: _Weeks, year: Matrix, stocks: Mask, yearly: float) -> Mask:
    """Mark, by week and asset, the stocks that are pinned: from a collapse until they recover.

    `year` holds the moves over a year, and `stocks` marks the assets that can be pinned.
    Multiplying a move by `yearly` gives a yearly volatility.
    """
    pinned = np.zeros(year.shape, bool)
    if not stocks.any():
        return pinned
    moves = {span: weeks.move(span, 0.75 * span * weeks.length) for span in (_MONTH, _QUARTER)}
    peers = {span: _row_medians(move) for span, move in moves.items()}
    most = _PINNED_VOLATILITY / yearly
    candidates: list[tuple[int, int, _PinTest]] = []
    for test in _PIN_TESTS:
        calm = moves[test.weeks] < np.minimum(test.of_peers * peers[test.weeks], most)[:, None]
        cells = np.array(np.divmod(np.flatnonzero(stocks & calm), year.shape[1]))
        cells = cells[:, ~weeks.are_stale(*cells)]  # a halt looks like a collapse, and is commoner
        candidates += [(week, column, test) for week, column in cells.T.tolist()]
    for week, column, test in sorted(candidates):
        if pinned[week, column]:
            continue
        # The liveliest year so far is cheap to find, and lets through all that the exact test does.
        ceiling = _MAX_MARKET_FACTOR * np.fmax.reduce(year[: week + 1, column])
        is_calm = moves[test.weeks][week, column] < test.of_own * ceiling
        if not is_calm or (test.bid and not weeks.has_bid(week, column, test)):
            continue
        past = slice(max(week - 2 * _YEAR, 0), week - test.weeks + 1)
        before = np.array([moves[_MONTH][past, column], peers[_MONTH][past]])
        before = before[:, ~np.isnan(before[0])]
        if not before.size:
            continue
        own, usual = np.median(before, axis=1)
        # Scale by the market's move: if the whole market calms down, this stock's calm is no news.
        market_factor = min(peers[test.weeks][week] / usual, _MAX_MARKET_FACTOR if test.bid else 1)
        if (
            own >= _MIN_STOCK_MOVE * usual
            and moves[test.weeks][week, column] < test.of_own * own * market_factor
        ):
            normal = own * np.fmin(peers[_QUARTER][week:] / max(own, usual), 1)
            free = moves[_QUARTER][week:, column] > _RECOVERED * normal
            free[: _QUARTER - _MONTH] = False  # until then, the quarter holds the bid itself
            pinned[week : week + free.argmax() if free.any() else None, column] = True
    return pinned
