"""Orders are planned here from target weights and an account."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting import Account
from schurfolio.accounting.drift import within_drift
from schurfolio.accounting.orders import LotSizes, OrderPlanner, OrderTarget
from schurfolio.accounting.portfolio import Portfolio
from schurfolio.accounting.schedule import TradeCosts, charge, trade_costs
from schurfolio.backtest.lots import LotRules, Lots
from schurfolio.backtest.ordering import DUST, OrderRules
from schurfolio.errors import InputError, require_number
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.snapshot import Holdings
from schurfolio.strategies.solvers.region import TOLERANCE
from schurfolio.trading import checks
from schurfolio.trading.holdings import Position, position_of
from schurfolio.trading.targets import Targets

_FILL_COSTS = 0.002  # the share of an account's value that filling its orders may gain or lose


@dataclass(frozen=True)
class Orders:
    """Holds the orders that take an account to its targets, and the account once they are filled.

    Attributes
    ----------
    table : DataFrame
        A row for each order, sales first: asset, side, quantity, price, value and cost. The last
        three are in the prices' currency. Where traded values are known, `volume_share` is the
        order's value over what has lately been traded in a day.
    before, weights : Series
        The weights before and after the orders, as fractions of the value that is to be invested.
    cash : float
        The cash that is left after the orders, in the prices' currency.
    gap : float
        The summed absolute difference between `weights` and the targets.
    outside : list
        Assets that are held, but are not in the prices.
    unpriced : list
        Assets that are held or wanted, but have no price on the day.
    delisted : list
        Assets that are held, but whose prices have ended. They count for nothing.
    notes : tuple of str
        What was left alone, and why any holding is sold that its owner may have meant to keep.
    is_complete : bool
        False if a price in doubt held some orders back, so that more will be due once it settles.
    """

    table: pd.DataFrame
    before: pd.Series
    weights: pd.Series
    cash: float
    gap: float
    outside: list[Any]
    unpriced: list[Any]
    delisted: list[Any]
    notes: tuple[str, ...]
    is_complete: bool

    @property
    def sides(self) -> pd.Series:
        """Each order's side, with "sell short" for a sale that leaves a short position."""
        short = self.weights[self.table["asset"]].to_numpy() < 0
        return self.table["side"].mask(short & (self.table["side"] == "sell"), "sell short")


def plan_orders(
    targets: Targets, account: Account, lots: Lots = None, min_order: float | None = None
) -> Orders:
    """Size the orders that take an account to its targets, at the last prices.

    No order is placed.

    Parameters
    ----------
    targets
        The result of `target_weights`. Its `hold` and `leave_cash` apply to the orders too.
    account
        The present holdings and cash.
    lots
        The sizes that can be traded: one step or `Lot` for all, or a `Lot` by asset. By default,
        the targets' `lot_size`, or else whole shares and fractions of coins.
    min_order
        The smallest value of an order that does not close a position; by default the targets'.

    Returns
    -------
    Orders
        The orders, and the account's weights and cash once they are filled.

    Raises
    ------
    InputError
        If the orders would rest on a price that is probably wrong, or would leave the account far
        from its targets, or if the targets depend on holdings that are not this account's.
    """
    require_number("`min_order`", min_order or 0, 0)
    study, market = targets.study, targets.study.market
    if market.from_returns:
        raise InputError("These prices were compounded from returns, so they cannot size orders.")
    position = position_of(account, study, targets.instructions)
    doubt = checks.doubt_about_prices(targets, position)
    to_close = (position.portfolio.units + position.unconfirmed) * (
        position.ruled_out & position.priced
    )
    if doubt and not to_close.any():
        raise InputError(f"No orders, since {doubt}")
    row = len(market.dates) - 1
    costs = trade_costs(study.cost_schedule(np.array([row]), capital=1.0), 0)
    prices = np.where(position.portfolio.prices > 0, position.portfolio.prices, 1)
    sizes = LotRules(study, lots, min_order).on(row, prices)
    rules = OrderRules.of(targets.region, targets.model.columns, len(prices), targets.problem)
    start = OrderPlanner(replace(position.portfolio, prices=prices), costs, sizes, rules.caps)

    weights, remarks = targets.weights.to_numpy(float), []
    if doubt or position.portfolio.value <= 0:  # the value is 0 if every holding is in doubt
        quantities = start.closing(position.portfolio.units * (to_close != 0))
        remarks += [f"Only what you ruled out is closed, since {doubt}"] if doubt else []
    else:
        quantities, remarks = _rebalancing(start, rules, targets, position)
    before, after = start.portfolio.weights, start.after(quantities).portfolio.weights
    quantities = quantities + start.closing(position.unconfirmed) * position.priced
    table, spent = _table(quantities, prices, costs, sizes, market.columns)
    if (daily := study.conditions.daily_trading(row)) is not None:
        table["volume_share"] = table["value"] / daily[market.columns.get_indexer(table["asset"])]
    involved = (
        (position.portfolio.units != 0) | (position.unconfirmed != 0) | (np.abs(weights) > DUST)
    )
    unpriced = market.assets[involved & ~position.priced].tolist()
    return Orders(
        table,
        pd.Series(before, market.columns, name="weight"),
        pd.Series(after, market.columns, name="weight"),
        float(_exact(account.cash) - spent),
        float(np.abs(after - weights).sum()),
        position.outside,
        unpriced,
        position.delisted,
        (*remarks, *checks.notes(targets, position, quantities, unpriced)),
        is_complete=not doubt and not position.unconfirmed.any(),
    )


def _rebalancing(
    start: OrderPlanner, rules: OrderRules, targets: Targets, position: Position
) -> tuple[Vector, list[str]]:
    """Return the signed quantities that take an account to its targets, and any notes on them."""
    weights = targets.weights.to_numpy(float, copy=True)
    frozen, drift = position.locked | ~position.priced, _drift(targets, position)
    has_flow = targets.instructions.leave_cash > 0
    wanted = OrderTarget(weights, np.zeros_like(frozen), frozen)
    quantities = rules.settled_orders(start, wanted, drift, has_flow)
    if quantities.any() and not _suits_account(targets, position.portfolio, start.sizes):
        raise InputError(
            "These targets depend on holdings, or on a value, other than this account's, so "
            "its orders could break a limit. Pass it to `target_weights` as `account=`."
        )
    aim, is_held_back = weights, False
    if drift:
        aim, is_held_back = within_drift(weights, start.portfolio.weights, frozen, drift, has_flow)
    remarks = [checks.on_drift(drift, quantities)] if is_held_back else []
    remarks += checks.on_forced_sales(start, quantities, aim, targets.weights.index)
    remarks += checks.check_distance_from_targets(start.after(quantities), aim, targets, position)
    return quantities, remarks


def _suits_account(targets: Targets, account: Portfolio, sizes: LotSizes) -> bool:
    """Tell whether the limits that the `targets` were decided under hold for this `account` too.

    They do for the account that they were decided from, even with some of its orders filled.
    """
    if not targets.study.regions.reads_book:
        return True
    weights, held = targets.weights.to_numpy(float), account.weights
    if targets.problem and abs(account.value / targets.snapshot.value - 1) < _FILL_COSTS:
        before = np.zeros(len(held)) if targets.before is None else targets.before.to_numpy()
        slack = sizes.step * account.prices / account.value + _FILL_COSTS * np.abs(held)
        on_the_way = np.clip(held, np.minimum(before, weights), np.maximum(before, weights))
        if (np.abs(held - on_the_way) <= slack + TOLERANCE).all():
            return True
    if held.any():
        return False
    # A first purchase is exempt from limits on turnover, but other limits may depend on its size.
    limits = targets.study.settings.constraints
    if not (limits.custom or limits.volume_limits):
        return True
    columns = targets.model.columns
    now = replace(targets.snapshot, holdings=Holdings(None, account.value))
    return targets.study.regions.on(columns, now).admits(weights[columns])


def _drift(targets: Targets, position: Position) -> float:
    """Return the drift that holds back the orders. It is 0 if the owner has asked for a sale."""
    settings = targets.study.settings
    if (position.ruled_out & (position.portfolio.units != 0)).any():
        return 0.0
    return np.inf if settings.rebalance == "never" else float(settings.drift or 0)


def _table(
    quantities: Vector, prices: Vector, costs: TradeCosts, sizes: LotSizes, assets: pd.Index
) -> tuple[pd.DataFrame, Decimal]:
    """Return the table of orders and the net cash that they spend.

    Money is counted in decimals, as a broker counts it.
    """
    rows, spent = [], Decimal(0)
    for column in np.flatnonzero(quantities).tolist():
        size, step, price = map(
            _exact, (abs(quantities[column]), sizes.step[column], prices[column])
        )
        if abs(round(size / step) * step / size - 1) < 1e-14:  # whole lots, up to float rounding
            size = round(size / step) * step
        cost = Decimal(f"{charge(costs, column, float(size * price)):.13g}")
        side = "buy" if quantities[column] > 0 else "sell"
        rows.append((assets[column], side, size, price, size * price, cost))
        spent += cost + size * price * (1 if side == "buy" else -1)
    rows.sort(key=lambda row: (row[1] == "buy", -row[4]))
    table = pd.DataFrame(rows, columns=["asset", "side", "quantity", "price", "value", "cost"])
    return table.astype(dict.fromkeys(table.columns[2:], float)), spent


def _exact(number: float) -> Decimal:
    """Return the shortest decimal that reads back as this float."""
    return Decimal(repr(float(number)))
