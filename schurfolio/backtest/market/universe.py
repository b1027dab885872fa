"""The universe says which assets a decision may hold, and why the others are left out."""

import copy
from collections.abc import Collection, Hashable
from typing import Self

import numpy as np
from numpy.typing import NDArray

from schurfolio.accounting.bookkeeping import DELISTED_AFTER
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.selection import Liquidity, Membership
from schurfolio.config.settings import Settings
from schurfolio.data import coin_names
from schurfolio.data.quality import quiet
from schurfolio.data.quality.findings import STALE_RUN
from schurfolio.errors import unknown
from schurfolio.numerics.arrays import Indices, Mask, Matrix
from schurfolio.numerics.compiled import kernel

(
    ELIGIBLE, ABSENT, UNPRICED, SHORT_HISTORY, GAPS, STALE, CASH_LIKE, PINNED, DERIVED, OUTSIDER,
    ILLIQUID, BARRED, BENCHMARK,
) = range(13)  # fmt: skip
# An ABSENT asset has no price in the whole window, so it is not reported as excluded.
EXCLUSIONS = {
    UNPRICED: "no price",
    SHORT_HISTORY: "short history",
    GAPS: "gaps",
    STALE: "stale",
    CASH_LIKE: "cash-like",
    PINNED: "pinned",
    DERIVED: "wrapped or leveraged",
    OUTSIDER: "not a member",
    ILLIQUID: "outside the top",
    BARRED: "on request",
}
# Percent of the window at which an asset is left out, and at which it comes back. The distance
# between the two keeps an asset near the line from being bought and sold by turns.
_MISSING_OUT, _MISSING_BACK = 10, 5
_ZEROS_OUT, _ZEROS_BACK = 50, 35


class Universe:
    """Screens the assets on each row, from the prices up to that row, and caches the result."""

    def __init__(
        self, market: Market, settings: Settings, periods_per_year: float, benchmark: Indices
    ) -> None:
        """Prepare the screens. `benchmark` columns are never held, nor reported as excluded."""
        self._benchmark = benchmark
        self._window = int(settings.window)
        self._kept, self._barred = _named(market, settings.keep), _named(market, settings.exclude)
        priced = market.quoted > 0
        returns = seen_returns = market.seen_returns
        if market.resting is not None:  # a weekend off is neither a gap nor a stale price
            priced, returns = priced | market.resting, returns.copy()
            returns[market.resting] = np.nan
            returns.flags.writeable = False  # the kernel is compiled for read-only returns
        least = int(settings.min_history or self._window)
        self._price_status = _screen_prices(priced, returns, self._window, least, self._kept)
        del priced, returns  # a wide run's memory peaks in the next screen
        self.quiet = quiet.find_quiet(
            market.seen, seen_returns, market.dates, market.assets, periods_per_year
        )
        self._tokens = coin_names.tokens(market.assets) if self.quiet.among_coins.any() else []
        self._members = None if settings.members is None else Membership(market, settings.members)
        self._liquidity = None if settings.top is None else Liquidity(market, settings.top)
        # On most rows of most panels every asset passes, so `eligible` can skip the screening.
        narrowed = (
            self._members or self._liquidity or self._tokens or self._barred.any() or len(benchmark)
        )
        flagged = self.quiet.verdicts[:, ~self._kept].any(axis=1).repeat(self.quiet.week)
        self._all_clear = ~(
            self._price_status.any(axis=1) | flagged[: len(market.dates)] | bool(narrowed)
        )
        self._everything = np.arange(len(market.assets))
        self._screened: dict[int, NDArray[np.int8]] = {}
        self._chosen: tuple[Indices, int] | None = None
        self.screened = self  # the universe that the screens give, of which this may be a part

    def only(self, columns: Indices, first_row: int) -> Self:
        """Return a universe of just these `columns`, which are eligible from `first_row` on."""
        chosen = copy.copy(self)
        chosen._chosen, chosen._screened = (columns, first_row), {}
        chosen._all_clear = np.zeros_like(self._all_clear)
        return chosen

    def status(self, row: int) -> NDArray[np.int8]:
        """Return each asset's status on a `row`: ELIGIBLE, or the code of why it is left out."""
        if row not in self._screened:
            self._screened[row] = self._screen(row)
        return self._screened[row]

    def admit(self, assets: Mask) -> None:
        """Make `assets` eligible on the last row, whatever the screens say of them."""
        self.status(len(self._price_status) - 1)[assets] = ELIGIBLE

    def admitting(self, assets: Mask) -> Self:
        """Return a copy in which `assets` are admitted, and leave this universe as it is."""
        wider, last = copy.copy(self), len(self._price_status) - 1
        wider._screened = self._screened | {last: self.status(last).copy()}
        wider.admit(assets)
        return wider

    def eligible(self, row: int) -> Indices:
        """Return the columns of the assets that may be held on a `row`."""
        if self._all_clear[row]:
            return self._everything
        return (self.status(row) == ELIGIBLE).nonzero()[0]

    def listed(self, rows: Indices | int) -> Mask:
        """Return whether each asset has had a recent price, on each of the `rows`."""
        return (self._price_status[rows] != ABSENT) & (self._price_status[rows] != UNPRICED)

    def _screen(self, row: int) -> NDArray[np.int8]:
        status, verdicts = self._price_status[row].copy(), self.quiet.on(row)
        status[self._barred] = BARRED
        if self._chosen:
            status[status != BARRED] = ABSENT
            status[self._chosen[0]] = ELIGIBLE if row >= self._chosen[1] else ABSENT
            return status
        status[self._benchmark] = BENCHMARK
        if self._members:
            status[(status != ABSENT) & (status != BENCHMARK) & ~self._members.on(row)] = OUTSIDER
        if verdicts.any():
            calm = (status == ELIGIBLE) & (verdicts > 0) & ~self._kept
            status[calm] = np.where(verdicts[calm] == quiet.PINNED, PINNED, CASH_LIKE)
        # A wrapped or leveraged token would duplicate its own coin, or seem to hedge it for free.
        for token, coin in self._tokens if self.quiet.among_coins[row // self.quiet.week] else ():
            if status[token] == status[coin] == ELIGIBLE and not self._kept[token]:
                status[token] = DERIVED
        if self._liquidity:
            first = row - self._window + 1
            status[self._liquidity.outside(first, row, status == ELIGIBLE)] = ILLIQUID
        return status


def _named(market: Market, names: Collection[Hashable]) -> Mask:
    """Return the mask of the assets with these `names`, and refuse a name that is not there."""
    columns = {asset: column for column, asset in enumerate(market.assets.tolist())}
    named = np.zeros(len(columns), bool)
    for name in names:
        if name not in columns:
            raise unknown("asset to keep or exclude", name, market.assets)
        named[columns[name]] = True
    return named


@kernel
def _screen_prices(
    priced: Mask, returns: Matrix, window: int, least: int, kept: Mask
) -> NDArray[np.int8]:
    """Return each asset's status on every row, from its own prices over the trailing window.

    An asset needs `least` returns. One that is younger than the window is judged over its own life.
    """
    rows, count = priced.shape
    status = np.empty((rows, count), np.int8)
    age, prices = np.zeros(count, np.int32), np.zeros(count, np.int32)
    unpriced_run, zeros, run = age.copy(), age.copy(), age.copy()
    gappy, flat = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for t in range(rows):
        gone, full = max(t - window, 0), t >= window
        for i in range(count):
            zero, moved = returns[t, i] == 0, abs(returns[t, i]) > 0
            age[i] += (age[i] > 0) | priced[t, i]
            unpriced_run[i] = 0 if priced[t, i] else unpriced_run[i] + 1
            run[i] = 0 if moved else run[i] + zero
            prices[i] += np.int32(priced[t, i]) - (full & priced[gone, i])
            zeros[i] += np.int32(zero) - (full & (returns[gone, i] == 0))
        for i in range(count):
            old_enough, span = age[i] > least, min(max(age[i] - 1, least), window)
            missing = 100 * (min(age[i], window) - prices[i])
            gappy[i] = old_enough & (missing > span * (_MISSING_BACK if gappy[i] else _MISSING_OUT))
            flat[i] = 100 * zeros[i] >= span * (_ZEROS_BACK if flat[i] else _ZEROS_OUT)
            verdict = STALE if (flat[i] | (run[i] >= STALE_RUN)) & ~kept[i] else ELIGIBLE
            verdict = GAPS if gappy[i] else verdict
            verdict = verdict if old_enough else SHORT_HISTORY
            verdict = UNPRICED if unpriced_run[i] >= DELISTED_AFTER else verdict
            status[t, i] = verdict if prices[i] else ABSENT
    return status
