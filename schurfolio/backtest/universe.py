"""Which assets a decision may hold, and why the others are left out."""

import numpy as np

from schurfolio.arrays import Indices, Mask, Matrix, Vector
from schurfolio.backtest.market import Market
from schurfolio.backtest.selection import Liquidity, Membership
from schurfolio.backtest.settings import Settings
from schurfolio.compiled import kernel
from schurfolio.data.checks import CASH_LIKE_SHARE, STALE_RUN
from schurfolio.errors import unknown

ELIGIBLE, ABSENT, UNPRICED, SHORT_HISTORY, GAPS, STALE, CASH_LIKE, OUTSIDER, ILLIQUID, BARRED = (
    range(10)
)
# An ABSENT asset, with no price in the whole window, is not in the market, so not excluded from it.
EXCLUSIONS = {
    UNPRICED: "no price",
    SHORT_HISTORY: "short history",
    GAPS: "gaps",
    STALE: "stale",
    CASH_LIKE: "cash-like",
    OUTSIDER: "not a member",
    ILLIQUID: "outside the top",
    BARRED: "on request",
}


class Universe:
    """Each row is screened once, from the rows up to it, whoever asks."""

    def __init__(self, market: Market, settings: Settings) -> None:
        for name in (*settings.keep, *settings.exclude):
            if name not in market.columns:
                raise unknown("asset to keep or exclude", name, market.assets)
        self._market = market
        self._window = int(settings.window)
        self._kept = market.columns.isin(settings.keep)
        self._barred = np.flatnonzero(market.columns.isin(settings.exclude))
        self._first_priced = np.isnan(market.prices).argmin(axis=0)
        self._members = None if settings.members is None else Membership(market, settings.members)
        self._liquidity = None if settings.top is None else Liquidity(market, settings.top)
        self._screened: dict[int, Indices] = {}

    def status(self, row: int) -> Indices:
        """ELIGIBLE, or the reason why not, for every asset."""
        if row not in self._screened:
            self._screened[row] = self._screen(row)
        return self._screened[row]

    def eligible(self, row: int) -> Indices:
        return (self.status(row) == ELIGIBLE).nonzero()[0]

    def _screen(self, row: int) -> Indices:
        start, market = row - self._window, self._market
        status, volatility = _screen_each(
            market.prices[start + 1 : row + 1],
            market.returns[start + 1 : row + 1],
            self._first_priced <= start,
            self._kept,
        )
        status[self._barred] = BARRED
        if self._members:
            status[(status != ABSENT) & ~self._members.on(row)] = OUTSIDER
        eligible = status == ELIGIBLE
        ranked = np.sort(volatility[eligible])
        if len(ranked):
            limit = (
                CASH_LIKE_SHARE * (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2
            )
            if ranked[0] < limit:
                status[eligible & (volatility < limit) & ~self._kept] = CASH_LIKE
        if self._liquidity:
            status[self._liquidity.outside(start + 1, row, status == ELIGIBLE)] = ILLIQUID
        return status


@kernel
def _screen_each(
    prices: Matrix, returns: Matrix, seasoned: Mask, kept: Mask
) -> tuple[Indices, Vector]:
    """The tests that look at one asset's window alone, and its volatility there."""
    window, count = returns.shape
    priced, seen, zeros, run = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    total, squares = np.zeros(count), np.zeros(count)
    for t in range(window):
        for i in range(count):
            priced[i] += 1.0 if prices[t, i] > 0 else 0.0
            known = not np.isnan(returns[t, i])
            value = returns[t, i] if known else 0.0
            zero = 1.0 if returns[t, i] == 0 else 0.0
            seen[i] += 1.0 if known else 0.0
            zeros[i] += zero
            run[i] = run[i] + zero if value == 0 else 0.0
            total[i] += value
            squares[i] += value * value

    status, volatility = np.empty(count, np.intp), np.empty(count)
    for i in range(count):
        volatility[i] = np.sqrt(max(squares[i] - total[i] ** 2 / seen[i], 0.0) / (seen[i] - 1))
        if priced[i] == 0:
            status[i] = ABSENT
        elif np.isnan(prices[window - 1, i]):
            status[i] = UNPRICED
        elif not seasoned[i]:
            status[i] = SHORT_HISTORY
        elif 10 * priced[i] < 9 * window:
            status[i] = GAPS
        elif (run[i] >= STALE_RUN or 2 * zeros[i] >= window) and not kept[i]:
            status[i] = STALE
        else:
            status[i] = ELIGIBLE
    return status, volatility
