"""The costs, each a small object that gives its charges on the decision dates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from schurfolio.config.costs import MOST_BPS, Costs
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Indices, Matrix, Vector


class MarketDay(NamedTuple):
    """What a cost of your own is told of the market on a decision date.

    Attributes
    ----------
    date : Timestamp
        The decision date.
    prices : Series
        Each asset's price, or NaN if it has none.
    volatility : Series
        The standard deviation of each asset's last 63 returns, per row.
    traded_values : Series or None
        The mean value traded in a row over the last 63, in money. None if the prices have none.
    """

    date: pd.Timestamp
    prices: pd.Series
    volatility: pd.Series
    traded_values: pd.Series | None


class CostInputs(Protocol):
    """What the costs look up in a market. Matrices go by decision row and asset."""

    def day(self, row: int) -> MarketDay: ...
    def impact(self, rows: Indices) -> Matrix: ...
    def basis_points(self, given: Any, others: float, rows: Indices) -> Matrix: ...
    def earned_rates(self, what: str, given: Any, unit: str | None, first_row: int) -> Vector: ...


class Charges(NamedTuple):
    """What one cost charges. A trade of value x costs x (proportional + impact sqrt(x)) + fee."""

    proportional: Matrix | float = 0.0  # by decision and asset, or one row for all decisions
    impact: Matrix | float = 0.0  # likewise
    fee: float = 0.0
    borrow_rate: float = 0.0  # a year, on the value of short positions


class Cost:
    """A cost of trading, paid in the books and in orders. A subclass gives either method, or both.

    A trade of value x, in money, costs x * (proportional + impact * sqrt(x)).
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
        """Return the coefficient of the square root, in the same form. It needs `capital`.

        Parameters
        ----------
        market
            What is known on the decision date.
        """
        return 0.0

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        """Return the charges on all the decision `rows`. Ours override it, to do all at once."""
        days = [market.day(row) for row in rows.tolist()]

        def by_day(method: Callable[[MarketDay], Any]) -> Matrix:
            rates = (pd.Series(method(day), day.prices.index, float).fillna(0) for day in days)
            table = np.array([*rates])
            if not 0 <= table.min() <= table.max() <= MOST_BPS / 1e4:
                raise InputError(
                    f"{type(self).__name__} must give fractions from 0 to {MOST_BPS / 1e4:g}: "
                    "0.001 is 10 basis points."
                )
            return table

        return Charges(by_day(self.proportional), by_day(self.impact))


@dataclass(frozen=True)
class Commission(Cost):
    """Charges basis points of the value traded: an asset's own, or else those for all."""

    cost_bps: float
    by_asset: Any

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        bps = market.basis_points(self.by_asset, self.cost_bps, rows)
        if not 0 <= bps.min() <= bps.max() <= MOST_BPS:
            raise InputError(f"`costs` must be between 0 and {MOST_BPS} basis points.")
        return Charges(proportional=bps / 1e4)


@dataclass(frozen=True)
class MarketImpact(Cost):
    """Charges by the square-root law: coefficient x volatility x sqrt(trade / traded value)."""

    coefficient: float

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        return Charges(impact=self.coefficient and self.coefficient * market.impact(rows))


@dataclass(frozen=True)
class OrderFee(Cost):
    """Charges a sum of money for each order."""

    fee: float

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        return Charges(fee=self.fee)


@dataclass(frozen=True)
class StockLoan(Cost):
    """Charges a yearly rate on short positions."""

    borrow_rate: float

    def charges(self, market: CostInputs, rows: Indices) -> Charges:
        return Charges(borrow_rate=self.borrow_rate)


def cost_list(keywords: Costs) -> list[Cost]:
    """Build the costs that the `keywords` ask for, followed by the user's own."""
    for custom in keywords.custom_costs:
        if not isinstance(custom, Cost):
            raise InputError(f"{custom!r} is no instance of `schurfolio.accounting.Cost`.")
    return [
        Commission(keywords.cost_bps, keywords.costs),
        MarketImpact(keywords.impact),
        OrderFee(keywords.fee),
        StockLoan(keywords.borrow_rate),
        *keywords.custom_costs,
    ]
