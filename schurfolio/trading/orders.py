"""From targets and an account to orders that can be placed. Money is counted in decimals."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest.books import Tariff, charge, rebalance, tariff
from schurfolio.data import Lot
from schurfolio.errors import InputError
from schurfolio.trading.account import Account
from schurfolio.trading.targets import Targets

_NOISE = Decimal("1e-12")  # of the account's value: what binary arithmetic may have cost a target


@dataclass(frozen=True)
class Orders:
    """The orders that take an account to its targets, and the account once they are filled.

    Attributes
    ----------
    table : DataFrame
        A row for each order, sales first: asset, side, quantity, price, value and cost. The last
        three are in the prices' currency. Where traded values are known, `volume_share` is the
        order's value over what has lately been traded in a day.
    before, weights : Series
        By asset, before and after the orders, as fractions of the account's value.
    cash : float
        What is left, in the prices' currency.
    gap : float
        The summed absolute difference between `weights` and the targets.
    outside : list
        Assets that are held, but are not in the prices.
    unpriced : list
        Assets that are held or wanted, but have no price on the day.
    """

    table: pd.DataFrame
    before: pd.Series
    weights: pd.Series
    cash: float
    gap: float
    outside: list[Any]
    unpriced: list[Any]

    @property
    def sides(self) -> pd.Series:
        """The table's, with "sell short" for a sale that leaves a short position."""
        short = self.weights[self.table["asset"]].to_numpy() < 0
        return self.table["side"].mask(short & (self.table["side"] == "sell"), "sell short")


@dataclass
class _Order:
    column: int
    wanted: Decimal  # the exact change of units
    price: Decimal
    tariff: Tariff  # in money
    step: Decimal
    least: Decimal  # the smallest quantity that the venue takes
    most: Decimal  # the largest purchase that the cap on its weight allows
    quantity: Decimal = Decimal(0)  # signed

    def round(self, change: Decimal, noise: Decimal) -> None:
        """Towards zero, so that nothing is oversold or overbought."""
        size = (abs(change) + noise / self.price) // self.step * self.step
        self.quantity = size.copy_sign(change) if size >= self.least else Decimal(0)

    def cost(self, more: Decimal = Decimal(0)) -> Decimal:
        """With `more` units bought. It is rounded far below a cent, to shed binary noise."""
        size = float(abs(self.quantity + more) * self.price)
        return Decimal(f"{charge(self.tariff, self.column, size):.13g}")

    def outlay(self, more: Decimal = Decimal(0)) -> Decimal:
        return self.price * (self.quantity + more) + self.cost(more)


def plan_orders(
    targets: Targets, account: Account, lots: float | Lot | Mapping[Any, Lot] | None = None
) -> Orders:
    """Size the orders that take an account to its targets, at the last prices. None is placed.

    Parameters
    ----------
    targets
        From `target_weights`.
    account
        The present holdings and cash.
    lots
        The sizes that can be traded: one step or `Lot` for all, or a `Lot` by asset. By default,
        whole shares.

    Returns
    -------
    Orders
    """
    market = targets.study.market
    costs = tariff(targets.study.rates(np.array([len(market.dates) - 1]), capital=1.0), 0)
    if market.from_returns:
        raise InputError("These prices were compounded from returns, so they cannot size orders.")
    position, target = account.position(market), targets.weights.to_numpy(float, copy=True)
    market.require_believable(target != 0)
    ideal = position.units.copy()
    frozen = ~position.priced | targets.untouched
    spare, _, _ = rebalance(ideal, position.prices, frozen, target, position.value, costs)

    caps = targets.study.settings.constraints.caps(targets.study.directory)
    noise, orders = _NOISE * _exact(position.value), []
    for column in np.flatnonzero(ideal != position.units).tolist():
        lot = lots.get(market.assets[column]) if isinstance(lots, Mapping) else lots
        rules = lot if isinstance(lot, Lot) else Lot(1 if lot is None else lot)
        held, price = _exact(position.units[column]), _exact(position.prices[column])
        least = max(_exact(rules.least_amount), _exact(rules.least_value) / price)
        most = _exact(caps[column] * position.value) / price - held
        wanted = _exact(ideal[column]) - held
        order = _Order(column, wanted, price, costs, _exact(rules.step), least, most)
        if target[column]:
            order.round(order.wanted, noise)
        elif isinstance(lot, Lot):
            order.round(-held, Decimal(0))
        else:  # a broker closes a whole position, odd lot and all
            order.quantity = -held
        orders.append(order)
    cash = _fit(orders, _exact(account.cash), _exact(spare), noise)

    units = position.units.copy()
    for order in orders:
        units[order.column] += float(order.quantity)
    weights = units * position.prices / (units @ position.prices + float(cash))
    rows = [
        (market.assets[order.column], "buy" if order.quantity > 0 else "sell", abs(order.quantity),
         order.price, abs(order.quantity) * order.price, order.cost())
        for order in sorted(orders, key=lambda order: (order.quantity > 0, -abs(order.outlay())))
        if order.quantity
    ]  # fmt: skip
    table = pd.DataFrame(rows, columns=["asset", "side", "quantity", "price", "value", "cost"])
    table = table.astype(dict.fromkeys(table.columns[2:], float))
    if (daily := targets.study.conditions.daily_trading()) is not None:
        table["volume_share"] = table["value"] / daily[market.columns.get_indexer(table["asset"])]
    return Orders(
        table,
        pd.Series(position.units * position.prices / position.value, market.columns, name="weight"),
        pd.Series(weights, market.columns, name="weight"),
        float(cash),
        float(np.abs(weights - target).sum()),
        position.outside,
        market.assets[~position.priced & ((position.units != 0) | (target != 0))].tolist(),
    )


def _fit(orders: list[_Order], cash: Decimal, reserve: Decimal, noise: Decimal) -> Decimal:
    """Fit the purchases to the money that the rounded sales raise. Returns the cash left."""
    credit = -reserve if reserve < -noise else Decimal(0)  # a levered book means to borrow
    cash, reserve = cash + credit, max(reserve, Decimal(0))
    buys = [order for order in orders if order.wanted > 0]
    left = cash - sum(order.outlay() for order in orders)
    if left < 0 and (spent := sum(order.outlay() for order in buys)):
        share = max(Decimal(0), (spent + left) / spent)
        for order in buys:
            order.round(order.quantity * share, Decimal(0))
        left = cash - sum(order.outlay() for order in orders)
    # Rounding down leaves cash. One more lot helps wherever over half a lot is still wanted.
    for order in sorted(buys, key=lambda order: (order.quantity - order.wanted) * order.price):
        helps = (
            order.wanted - order.quantity > order.step / 2
            and order.least <= order.quantity + order.step <= order.most
        )
        extra = order.outlay(order.step) - order.outlay()
        if helps and extra <= min(left, left - reserve + noise):
            order.quantity += order.step
            left -= extra
    return left - credit


def _exact(number: float) -> Decimal:
    """The decimal that a float was written as."""
    return Decimal(repr(float(number)))
