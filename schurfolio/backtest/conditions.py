"""What the costs look up in a market: dated tables, volatilities and traded values."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices, Matrix, Vector
from schurfolio.backtest.dated import Dated, by_row
from schurfolio.backtest.market import Market
from schurfolio.data.calendar import show
from schurfolio.errors import InputError, listing
from schurfolio.strategies.optimisation.scope import Directory

_DAYS = 365
_RECENT = 63  # rows, over which volatility and traded value are measured


def traded_values(market: Market, what: str) -> Matrix:
    """By row and asset, in money. The setting `what` is refused if an asset has none."""
    known = pd.DataFrame() if market.traded is None else market.traded
    traded = known.reindex(index=market.dates, columns=market.columns).to_numpy(float)
    lacking = np.isnan(traded).all(axis=0) & ~np.isnan(market.prices).all(axis=0)
    if lacking.any():
        raise InputError(
            f"`{what}` needs traded values, and {listing(market.assets[lacking])} has none. "
            "Pass `volumes` or `volume_column`; in Python, pass load_quotes(...) as the prices."
        )
    return traded


class Conditions:
    """The market's conditions for trading, each as it was known on a row."""

    def __init__(self, market: Market, directory: Directory) -> None:
        self._market, self._directory = market, directory
        self._tables: dict[int, tuple[Any, Dated]] = {}

    def by_asset(self, what: str, given: Any, others: float, rows: Indices) -> Matrix:
        """One row from a mapping, or one for each of `rows` from a dated table."""
        if getattr(given, "ndim", 1) == 1:
            return self._directory.vector(what, given, others)[None]
        if self._tables.get(id(given), [None])[0] is not given:  # a worker's copy has other ids
            self._tables[id(given)] = given, Dated(f"`{what}`", given, self._market, carried=True)
        return np.nan_to_num(self._tables[id(given)][1].on(rows), nan=others)

    def by_row(self, what: str, given: Any, first_row: int) -> Vector:
        """A yearly rate as it is earned on each row: that which was known on the row before."""
        if isinstance(given, int | float):
            return np.full(len(self._market.dates), float(given))
        rates = by_row(f"`{what}`", given, self._market)
        if np.isnan(rates[first_row]):
            raise InputError(f"`{what}` has no rate for {show(self._market.dates[first_row])}.")
        if (largest := np.nanmax(np.abs(rates))) > 1:
            raise InputError(f"`{what}` reaches {largest:g}. Write fractions: 0.05 is 5%.")
        return np.nan_to_num(np.roll(rates, 1))

    def daily_trading(self) -> Vector | None:
        """The mean value traded in a day of late, by asset; None if there are no traded values."""
        market = self._market
        if market.traded is None:
            return None
        recent = market.traded.reindex(index=market.dates[-_RECENT:], columns=market.columns)
        days = max(len(recent) * min(1, _DAYS / (self._directory.periods_per_year or 1)), 1)
        return (recent.mean().where(recent.mean() > 0) * len(recent) / days).to_numpy(float)

    @cached_property
    def traded(self) -> Matrix:
        """The mean value traded in a row lately. An asset without any is the least traded one."""
        recent = pd.DataFrame(traded_values(self._market, "impact")).rolling(_RECENT, 1).mean()
        known = recent.where(recent > 0).ffill()
        return np.where(known.isna(), known.min(axis=1).to_numpy()[:, None], known)

    @cached_property
    def impact(self) -> Matrix:
        """Recent volatility over the root of traded value, by row and asset."""
        recent = pd.DataFrame(self._market.seen_returns).rolling(_RECENT, 2).std().ffill()
        volatility = np.where(recent.isna(), recent.median(axis=1).to_numpy()[:, None], recent)
        return np.nan_to_num(volatility / np.sqrt(self.traded))
