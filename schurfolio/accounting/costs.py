"""Each cost is a small object that gives its charges on the decision dates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from schurfolio.config.costs import MOST_BPS, Costs
from schurfolio.errors import InputError, listing
from schurfolio.numerics.arrays import Indices, Matrix, Vector


class MarketDay(NamedTuple):
    """A market day holds what your own `Cost` is told about the market on a decision date.

    Attributes
    ----------
    date : Timestamp
        The decision date.
    prices : Series
        Each asset's price, or NaN if it has none.
    volatility : Series
        The standard deviation of each asset's last 63 returns, per row.
    traded_values : Series or None
        Each asset's mean traded value over the last 63 rows, in money. None without volumes.
    """

    date: pd.Timestamp
    prices: pd.Series
    volatility: pd.Series
    traded_values: pd.Series | None


class CostInputs(Protocol):
    """This protocol lists what costs look up in a market. Matrices are decisions x assets."""

    def day(self, row: int) -> MarketDay: ...
    def impact(self, rows: Indices) -> Matrix: ...
    def basis_points(self, given: Any, others: float, rows: Indices) -> Matrix: ...
    def borrow_rates(self, given: Any, others: float, unit: str | None) -> Matrix: ...
    def known_rates(self, what: str, given: Any, unit: str | None, first_row: int) -> Vector: ...


class Charges(NamedTuple):
    """These are the charges of one cost.

    A trade of value x costs x (proportional + impact sqrt(x)) + fee.
    """

    proportional: Matrix | float = 0.0  # by decision and asset, or one row for all decisions
    impact: Matrix | float = 0.0  # laid out like `proportional`
    fee: float = 0.0
    borrow_rates: Matrix | float = 0.0  # yearly, on shorts; by row of the market, or one for all


class Cost:
    """A cost is charged on every trade. To write one, override `proportional`, `impact` or both.

    It is paid in backtests, allowed for in orders, and weighed by `mean-variance`. A trade of value
    x, in money, costs x * (proportional + impact * sqrt(x)).
    """

    def proportional(self, market: MarketDay) -> Any:
        """Return the cost as a fraction of the value traded: 0.001 is 10 basis points.

        Parameters
        ----------
        market
            What is known on the decision date.

        Returns
        -------
        float, or Series by asset
            An asset that is absent, or NaN, pays nothing.
        """
        return 0.0

    def impact(self, market: MarketDay) -> Any:
        """Return the coefficient of sqrt(x) in the cost. A backtest with one needs `capital`.

        Parameters
        ----------
        market
            What is known on the decision date.

        Returns
        -------
        float, or Series by asset
            An asset that is absent, or NaN, pays nothing.
        """
        return 0.0

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        """Return the charges for every decision, by calling `proportional` and `impact` on each.

        The built-in costs override it, to compute all the dates at once.

        Parameters
        ----------
        market
            The source of the prices, volatilities and traded values.
        rows
            The market's rows on which decisions are taken.
        """
        kind = type(self)
        if kind.proportional is Cost.proportional and kind.impact is Cost.impact:
            raise InputError(f"{kind.__name__} must override `proportional`, `impact` or both.")
        days = [market.day(row) for row in rows.tolist()]

        def by_day(method: Callable[[MarketDay], Any]) -> Matrix:
            name = f"{kind.__name__}.{method.__name__}"
            table = np.array([_by_asset(method(day), day.prices.index, name) for day in days])
            if not 0 <= table.min() <= table.max() <= MOST_BPS / 1e4:
                raise InputError(
                    f"{name} must give numbers from 0 to {MOST_BPS / 1e4:g}. "
                    "Costs are fractions: 0.001 is 10 basis points."
                )
            return table

        return Charges(by_day(self.proportional), by_day(self.impact))


def _by_asset(rates: Any, assets: pd.Index, name: str) -> pd.Series:
    """Lay out the `rates` of a user's method by asset, and refuse any that miss them all."""
    if rates is None:
        raise InputError(f"{name} returned None. Return a number, or a Series by asset.")
    if hasattr(rates, "keys") and len(rates) and not assets.isin([*rates.keys()]).any():
        raise InputError(
            f"{name} gave costs for {listing(rates.keys(), 3)}, but the assets are "
            f"{listing(assets, 3)}. Label them like `market.prices`."
        )
    return pd.Series(rates, assets, float).fillna(0)


@dataclass(frozen=True)
class Commission(Cost):
    """This cost charges basis points of the value traded, at each asset's own or a common rate."""

    cost_bps: float
    by_asset: Any

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        bps = market.basis_points(self.by_asset, self.cost_bps, rows)
        if not 0 <= bps.min() <= bps.max() <= MOST_BPS:
            raise InputError(f"`costs` must be between 0 and {MOST_BPS} basis points.")
        return Charges(proportional=bps / 1e4)


@dataclass(frozen=True)
class MarketImpact(Cost):
    """This cost follows the square-root law of market impact.

    As a fraction of the trade, it is coefficient x volatility x sqrt(trade / traded value).
    """

    coefficient: float

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        return Charges(impact=self.coefficient and self.coefficient * market.impact(rows))


@dataclass(frozen=True)
class OrderFee(Cost):
    """This cost charges a fixed sum of money for each order."""

    fee: float

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        return Charges(fee=self.fee)


@dataclass(frozen=True)
class StockLoan(Cost):
    """This cost charges a yearly rate on short positions: each asset's own, or a common one."""

    borrow_rate: float
    by_asset: Any
    unit: str | None

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        return Charges(borrow_rates=market.borrow_rates(self.by_asset, self.borrow_rate, self.unit))


def cost_list(keywords: Costs) -> list[Cost]:
    """Build the costs that the `keywords` ask for, followed by the user's own."""
    for custom in keywords.custom_costs:
        if not isinstance(custom, Cost):
            raise InputError(f"{custom!r} is no instance of `schurfolio.accounting.Cost`.")
    return [
        Commission(keywords.cost_bps, keywords.costs),
        MarketImpact(keywords.impact),
        OrderFee(keywords.fee),
        StockLoan(keywords.borrow_rate, keywords.borrow_rates, keywords.rate_unit),
        *keywords.custom_costs,
    ]
