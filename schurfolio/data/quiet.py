"""Assets whose calm is not the kind that a risk model should reward.

Among coins, that is money: pegs, currencies and gold. Elsewhere it is a peg, or a stock that is
pinned by a takeover bid. A fund that is quiet by nature is neither. Verdicts are reached once a
week, from the rows up to then, and it takes far more to lift one than to reach it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from schurfolio.arrays import Indices, Mask, Matrix, Names, Vector
from schurfolio.data import coin_names
from schurfolio.data.calendar import bar_days

CASH_LIKE, PINNED = 1, 2
_MONTH, _QUARTER, _HALF_YEAR, _YEAR = 4, 13, 26, 52  # weeks
_ENOUGH = 20  # returns, to speak of a usual move
_TO_VOLATILITY = np.sqrt(np.pi / 2)  # of a mean absolute return
_COIN_VOLATILITY = 0.45  # a year; the median stock's seldom gets there

# Moves are mean absolute returns. These are shares of the median asset's.
_MONEY_AMONG_COINS, _QUIET, _LIVELY = 0.15, 0.25, 0.5
_RISKLESS = 0.002  # volatility a year
_ANCHORED = 0.12  # of how far a random walk would have gone
_ANCHOR_ROWS = 60

# A stock is pinned if its last month's move falls to these shares of its own and of its peers'.
_AFTER_A_BID, _WITHOUT_ONE = (0.4, 0.3), (0.2, 0.2)
_BID, _BID_IN_MOVES = 0.1, 8
_ORDINARY = 0.4  # of its peers' move, before; a bond fund's is less
_ROUGHEST = 1.5
_RECOVERED = 0.6


@dataclass(frozen=True)
class Quiet:
    """`verdicts` holds 0, CASH_LIKE or PINNED by asset, for every `week` rows from the first."""

    verdicts: NDArray[np.int8]
    week: int
    among_coins: Mask  # likewise by week

    def on(self, row: int) -> NDArray[np.int8]:
        return self.verdicts[row // self.week]


def find_quiet(
    prices: Matrix, returns: Matrix, dates: pd.DatetimeIndex, assets: Names, periods: float
) -> Quiet:
    """`returns[t]` leads up to row t, and `periods` is the number of rows in a year."""
    weeks = _Weeks(returns, int(np.clip(round(periods / _YEAR), 5, 168)))
    move = weeks.move(_YEAR, _ENOUGH)
    peers, yearly = _row_medians(move)[:, None], _TO_VOLATILITY * np.sqrt(periods)

    bases, paired = zip(*map(coin_names.split_pair, assets.tolist()), strict=True)
    money = np.array([*map(coin_names.is_money, bases)])
    among_coins = np.logical_or.accumulate(
        (_moves_on_saturdays(returns, dates) or np.mean(np.array(paired) & ~money) > 0.5)
        | (("BTC" in bases) & (peers[:, 0] * yearly > _COIN_VOLATILITY))
    )
    coins = among_coins[:, None]
    if among_coins.any() and not money.all():  # or several pegs would set the standard
        peers = np.where(coins, _row_medians(move[:, ~money])[:, None], peers)

    quiet = (move > 0) & (move < _QUIET * peers)
    pegged = quiet & _pegged(prices, move, np.flatnonzero(quiet.any(axis=0)), weeks, periods)
    cash_like = _latched(
        pegged | (coins & quiet & (move < _MONEY_AMONG_COINS * peers)), move > _LIVELY * peers
    )
    if not money.all():
        cash_like |= coins & money
    verdicts = np.where(cash_like, CASH_LIKE, PINNED * _pinned(weeks, ~among_coins))
    return Quiet(verdicts.astype(np.int8), weeks.length, among_coins)


class _Weeks:
    """Returns by week, row of the week and asset. Week k ends on row k x `length`."""

    def __init__(self, returns: Matrix, length: int) -> None:
        self.length, self.returns = length, returns
        count = (len(returns) - 1) // length
        sizes = np.abs(returns[1 : 1 + count * length]).reshape(count, length, returns.shape[1])
        self._known, self._sizes = np.zeros((2, count + 1, returns.shape[1]))
        np.cumsum((sizes >= 0).sum(axis=1, dtype=np.uint8), axis=0, out=self._known[1:])
        np.cumsum(np.fmax(sizes, 0, out=sizes).sum(axis=1), axis=0, out=self._sizes[1:])

    def move(self, weeks: int, least: float) -> Matrix:
        """The mean absolute return of the last `weeks`; NaN with fewer than `least` returns."""
        known, sizes = self._known.copy(), self._sizes.copy()
        known[weeks:] -= self._known[:-weeks]
        sizes[weeks:] -= self._sizes[:-weeks]
        known[known < least] = np.nan
        return sizes / known

    def rows(self, week: int, weeks: int) -> slice:
        """The rows of the `weeks` that end with `week`."""
        return slice(max(week - weeks, 0) * self.length + 1, week * self.length + 1)


def _row_medians(values: Matrix) -> Vector:
    """Of the positive values: what never moves is stale, and no standard for the rest."""
    ordered = np.sort(np.where(values > 0, values, np.nan), axis=1)
    rows, counts = np.arange(len(values)), np.count_nonzero(values > 0, axis=1)
    return (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2


def _moves_on_saturdays(returns: Matrix, dates: pd.DatetimeIndex) -> bool:
    early = dates < dates[0] + pd.Timedelta(days=28)
    if early.sum() < 2 or bar_days(dates[early]) > 1.5:
        return False
    return bool((np.abs(returns[early & (dates.day_of_week == 5)]) > 0).any())


def _pegged(prices: Matrix, move: Matrix, columns: Indices, weeks: _Weeks, periods: float) -> Mask:
    """Where a price has no risk at all, or keeps coming back, as a bond fund's does not."""
    pegged, year = np.zeros(move.shape, bool), _YEAR * weeks.length
    if len(columns):
        levels = pd.DataFrame(np.log(prices[:, columns])).rolling(year, _ANCHOR_ROWS)
        spread = (levels.std() / np.sqrt(levels.count())).to_numpy()[:: weeks.length]
        risk = pd.DataFrame(weeks.returns[:, columns]).rolling(year, _ENOUGH).std().to_numpy()
        riskless = risk[:: weeks.length] * np.sqrt(periods) < _RISKLESS
        pegged[:, columns] = riskless | (spread < _ANCHORED * move[:, columns])
    return pegged


def _latched(on: Mask, off: Mask) -> Mask:
    """True from each week that is `on` until the next that is `off`."""
    latched, columns = np.zeros_like(on), on.any(axis=0)
    weeks = np.arange(1, len(on) + 1)[:, None]
    last_on, last_off = (np.maximum.accumulate(weeks * flags[:, columns]) for flags in (on, off))
    latched[:, columns] = last_on > last_off
    return latched


def _pinned(weeks: _Weeks, stocks: Mask) -> Mask:
    recent = weeks.move(_MONTH, 0.75 * _MONTH * weeks.length)
    peers = _row_medians(recent)
    pinned = np.zeros(recent.shape, bool)
    candidates = stocks[:, None] & (recent < _AFTER_A_BID[1] * peers[:, None])
    if not candidates.any():
        return pinned
    # A mean is cheap and takes in the bid's jump, so this passes all that the exact test would.
    ceiling = _ROUGHEST * _AFTER_A_BID[0] * weeks.move(_YEAR, _ENOUGH)
    candidates[_MONTH:] &= recent[_MONTH:] < ceiling[:-_MONTH]
    candidates[: _MONTH + _MONTH] = False
    quarter = weeks.move(_QUARTER, _ENOUGH)
    for week, column in np.argwhere(candidates).tolist():
        if pinned[week, column]:
            continue
        past = slice(max(week - _MONTH - _YEAR, _MONTH), week - _MONTH + 1)
        known = ~np.isnan(recent[past, column] + peers[past])
        returns = weeks.returns[:, column]
        moving = np.mean(np.abs(returns[weeks.rows(week, _MONTH)]) > 0) > 0.25
        if not known.any() or not moving:
            continue
        own, usual = np.median(recent[past, column][known]), np.median(peers[past][known])
        lately, least = weeks.rows(week, _HALF_YEAR), max(_BID, _BID_IN_MOVES * own)
        rises = weeks.returns[lately][returns[lately] > least]
        bid = any(row[column] - np.nanmedian(row) > least for row in rises)
        of_own, of_peers = _AFTER_A_BID if bid else _WITHOUT_ONE
        # The market's own mood is allowed for: when it calms down, this stock's calm is no news.
        mood = min(peers[week] / usual, _ROUGHEST if bid else 1)
        limit = min(of_own * own * mood, of_peers * peers[week])
        if own >= _ORDINARY * usual and recent[week, column] < limit:
            free = quarter[week:, column] > _RECOVERED * np.fmin(own, peers[week:])
            free[: _QUARTER - _MONTH] = False  # until then, the quarter holds the bid itself
            pinned[week : week + free.argmax() if free.any() else None, column] = True
    return pinned
