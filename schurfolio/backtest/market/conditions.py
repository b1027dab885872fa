"""The cost models look up dated tables, volatilities and traded values here."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting.costs import MarketDay
from schurfolio.backtest.market.prices import Market
from schurfolio.config.asset_index import AssetIndex
from schurfolio.data.dated.rates import yearly_borrow_rates, yearly_rates
from schurfolio.data.dated.table import Dated
from schurfolio.data.quality.calendar import bar_days, periods_per_year, show
from schurfolio.data.readers.lists import COST_WORDS
from schurfolio.errors import InputError, listing
from schurfolio.numerics.arrays import Indices, Matrix, Vector

_TRADING_DAYS = 252
_RECENT = 63  # rows, over which volatility and traded value are measured


def traded_values(market: Market, what: str) -> Matrix:
    """Return the money traded by row and asset. Refuse the setting `what` if an asset has none."""
    traded = np.full(market.quoted.shape, np.nan) if market.traded is None else market.traded
    lacking = np.isnan(traded).all(axis=0) & ~np.isnan(market.prices).all(axis=0)
    if lacking.any():
        raise InputError(
            f"`{what}` needs traded values, and {listing(market.assets[lacking])} has none. "
            "Pass `volumes` or `volume_column`; in Python, pass load_quotes(...) as the prices."
        )
    return traded


class TradingConditions:
    """Serves costs, rates, volatilities and traded values, as they were known on each row."""

    def __init__(self, market: Market, asset_index: AssetIndex) -> None:
        self._market, self._asset_index = market, asset_index
        self._tables: list[tuple[Any, tuple[str, str | None], Dated]] = []  # each is read once

    def costs(self, given: Any) -> Dated:
        """Return the `given` costs, by asset or by date and asset, as a dated table."""
        market = self._market
        read = partial(Dated, "`costs`", given, market.timeline, market.assets, True, COST_WORDS)
        return self._read_once(given, ("costs", None), read)

    def rates(self, what: str, given: Any, unit: str | None) -> Dated:
        """Return the table of the rate setting `what`, as yearly fractions."""
        read = partial(yearly_rates, f"`{what}`", given, self._market.timeline, unit)
        return self._read_once(given, (what, unit), read)

    def borrow_table(self, given: Any, unit: str | None) -> Dated | None:
        """Return the `given` rates for borrowing each asset as a dated table, or None if empty."""
        if isinstance(given, dict) and not given:
            return None
        read = partial(yearly_borrow_rates, given, self._market.timeline, self._market.assets, unit)
        return self._read_once(given, ("borrow_rates", unit), read)

    def borrow_rates(self, given: Any, others: float, unit: str | None) -> Matrix:
        """Return the yearly rates by row and asset, or as one row if they have no dates.

        Assets without a rate of their own pay `others`.
        """
        if (table := self.borrow_table(given, unit)) is None:
            return np.full((1, len(self._market.assets)), float(others))
        rates = table.values if table.stamps is None else table.on(slice(None))
        return np.nan_to_num(rates, nan=others)

    def basis_points(self, given: Any, others: float, rows: Indices) -> Matrix:
        """Return costs by asset: one row from a mapping, or one for each of `rows` from a table.

        Assets without a cost of their own pay `others`.
        """
        if isinstance(given, dict):
            return self._asset_index.vector("costs", given, others)[None]
        return np.nan_to_num(self.costs(given).on(rows), nan=others)

    def known_rates(self, what: str, given: Any, unit: str | None, first_row: int) -> Vector:
        """Return the yearly rate known on each row, and refuse a table with none by `first_row`."""
        if isinstance(given, int | float):
            return np.full(len(self._market.dates), float(given))
        rates = self.rates(what, given, unit).on(slice(None))[:, 0]
        if np.isnan(rates[first_row]):
            raise InputError(f"`{what}` has no rate for {show(self._market.dates[first_row])}.")
        return np.nan_to_num(rates)

    def _read_once(
        self, given: Any, key: tuple[str, str | None], read: Callable[[], Dated]
    ) -> Dated:
        """Return the table of `given`, and `read` it only the first time that it is asked for."""
        for earlier, earlier_key, table in self._tables:
            if earlier is given and earlier_key == key:
                return table
        self._tables.append((given, key, read()))
        return self._tables[-1][2]

    def daily_trading(self, row: int) -> Vector | None:
        """Return each asset's recent mean value traded in a day, or None without traded values."""
        traded = self.traded_on(row, slice(None))
        return None if traded is None else traded * self.rows_a_day

    @cached_property
    def rows_a_day(self) -> float:
        """The number of rows in a day of trading, which is a fraction for weeks or months."""
        dates = self._market.dates
        if bar_days(dates) > 1.5:
            return periods_per_year(dates) / _TRADING_DAYS
        return float(dates.tz_localize(None).normalize().value_counts().median())

    def traded_on(self, row: int, columns: Indices | slice) -> Vector | None:
        """Return the recent mean value traded per row, or None if the market has no volumes."""
        return None if self._market.traded is None else self._traded[row][columns].copy()

    def day(self, row: int) -> MarketDay:
        """Describe the market on a `row`, for a user-defined cost."""
        market, traded = self._market, self.traded_on(row, slice(None))
        labelled = partial(pd.Series, index=market.columns, copy=True)
        return MarketDay(
            market.dates[row],
            labelled(market.seen(np.arange(len(market.assets)), slice(row, row + 1))[0]),
            labelled(self.volatility[row]),
            None if traded is None else labelled(traded),
        )

    def require_traded(self, what: str, row: int) -> None:
        """Refuse the setting `what` unless traded values are known by a `row`."""
        traded_values(self._market, what)
        if np.isnan(self._traded[row]).all():
            raise InputError(
                f"`{what}` needs traded values, and there are none by "
                f"{show(self._market.dates[row])}. Give earlier ones, or a later `start`."
            )

    def impact(self, rows: Indices) -> Matrix:
        """Return recent volatility over the root of traded value, by row and asset."""
        self.require_traded("impact", int(rows[0]))
        return np.nan_to_num(self.volatility[rows] / np.sqrt(self._traded[rows]))

    @cached_property
    def _traded(self) -> Matrix:
        """The recent mean traded value by row and asset. One without any gets the row's least."""
        recent = pd.DataFrame(self._market.traded).rolling(_RECENT, 1).mean()
        known = recent.where(recent > 0).ffill()
        return np.where(known.isna(), known.min(axis=1).to_numpy()[:, None], known)

    @cached_property
    def volatility(self) -> Matrix:
        """The recent volatility by row and asset. One without any gets the row's median."""
        recent = pd.DataFrame(self._market.seen_returns).rolling(_RECENT, 2).std().ffill()
        return np.where(recent.isna(), recent.median(axis=1).to_numpy()[:, None], recent)
