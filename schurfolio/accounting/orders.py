"""This module turns target weights into orders in whole lots, within the cash and the caps.

Trades under the smallest order are dropped, and every other position is rounded towards zero. If
the cash or a cap is then not met, purchases are cut, and only after them is more sold. The cash
that is left buys the lots that are most nearly wanted. Quantities are in shares or coins.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from schurfolio.accounting.fitting import NEGLIGIBLE, Limits, cut_to_fit, top_up, total_excess
from schurfolio.accounting.portfolio import Portfolio
from schurfolio.accounting.rounding import ASSET, Assets, closing_order, next_lots
from schurfolio.accounting.schedule import TradeCosts
from schurfolio.numerics.arrays import Mask, Matrix, Vector, frozen
from schurfolio.numerics.caching import cached_property

_NOISE = 1e-12  # the floating-point error that a target may carry, as a share of the value


class LotSizes(NamedTuple):
    """Lot sizes say which quantities of each asset can be ordered."""

    step: Vector  # every quantity is a multiple of this
    least: Vector  # the smallest quantity that the venue takes
    odd_lots: Mask  # whether a position can be closed whole, whatever its size
    least_value: float  # the smallest order that the owner wants, except to close
    most: Vector | float = np.inf  # the largest quantity that the market can take


class Caps(NamedTuple):
    """Caps are the limits that rounding must not pass, as fractions of the value after costs."""

    long: Vector  # by asset
    short: Vector  # by asset, as positive numbers
    groups: Matrix  # groups x assets: 1 where the asset is in the group
    of_groups: Vector  # the cap of each group
    gross: float


class OrderTarget(NamedTuple):
    """An order target holds the weights to trade to, and the assets to leave alone."""

    weights: Vector
    untouched: Mask  # traded only if the cash or a cap leaves no other way
    frozen: Mask  # never traded


@dataclass(frozen=True)
class OrderPlanner:
    """A planner finds the orders that a portfolio can place, given its costs, lots and caps."""

    portfolio: Portfolio
    costs: TradeCosts
    sizes: LotSizes
    caps: Caps

    def after(self, orders: Vector) -> "OrderPlanner":
        """Return the planner of the portfolio once the `orders` are filled."""
        filled = self.portfolio.after(orders, self.costs)
        return OrderPlanner(filled, self.costs, self.sizes, self.caps)

    def orders(self, target: OrderTarget) -> Vector:
        """Return the signed quantities to trade towards the `target`.

        They are all 0 unless they close a position, bring the portfolio nearer to the target by
        more than they cost, or reduce the excess over the caps and the cash that can be spent.
        """
        not_traded = target.frozen | target.untouched
        wanted = self.portfolio.rebalanced(target.weights, not_traded, self.costs).units
        assets, limits, costs = self._terms(target)
        orders, nothing = self._nearest(assets, limits, costs, wanted), np.zeros(len(wanted))
        if not np.count_nonzero(orders):
            return nothing
        if np.count_nonzero(orders[target.weights == 0]) or self._pays(orders, target):
            return orders
        # Cash that the target holds is a weight like any other, and so forces no trade.
        binding = assets, limits._replace(net=max(limits.net, 1.0), frozen_weight=0.0), costs
        is_forced = total_excess(*binding, orders) < total_excess(*binding, nothing)
        return orders if is_forced else nothing

    def reaching(self, wanted: Vector, target: OrderTarget) -> Vector:
        """Return the orders that come nearest to the `wanted` units, within the cash and caps."""
        return self._nearest(*self._terms(target), wanted)

    def distance(self, target: OrderTarget) -> float:
        """Return the sum of the absolute gaps to the `target`, in money, over assets and cash."""
        gaps = self.portfolio.units * self.portfolio.prices - target.weights * self.portfolio.value
        return float(np.abs(gaps).sum() + abs(gaps.sum()))

    def least_orders(self) -> Vector:
        """Return the value of each asset's smallest order that does not close a position."""
        return self._least_lots * self.sizes.step * self.portfolio.prices

    def closing(self, units: Vector) -> Vector:
        """Return the orders that close positions of these `units`, as far as the venue allows."""
        assets, orders = self._assets(), np.zeros(len(units))
        for i in np.flatnonzero(units):
            orders[i] = closing_order(assets[i], units[i])
        return orders

    def _pays(self, orders: Vector, target: OrderTarget) -> bool:
        """Tell whether the `orders` close more of the distance to the `target` than they cost."""
        filled, value = self.after(orders), self.portfolio.value
        cost = value - filled.portfolio.value
        return self.distance(target) - filled.distance(target) > cost + NEGLIGIBLE * value

    def _nearest(self, assets: Assets, limits: Limits, costs: TradeCosts, wanted: Vector) -> Vector:
        """Return the valid orders that come nearest to the `wanted` units, within the `limits`."""
        units, side = self.portfolio.units, np.sign(wanted)
        surplus = side * (units - wanted)
        least = self._least_quantity - assets["slack"] * assets["step"]
        is_too_small = (surplus > 0) & (surplus < least)
        ideal, wanted = wanted, np.where(assets["frozen"] | is_too_small, units, wanted)
        if self.portfolio.cash < 0 and is_too_small.any():
            # Otherwise a large lot, sold far past its target, would stand in for the dropped sales.
            nearest = units - side * self.sizes.step * np.round(surplus / self.sizes.step)
            wanted = np.where((side * (units - wanted) > 0) & (side * nearest > 0), nearest, wanted)
        orders = cut_to_fit(assets, limits, costs, wanted, ideal)
        for inwards in (True, False):  # first restore needless cuts, and only then round up
            growth = next_lots(assets, wanted, orders, inwards)
            if np.count_nonzero(due := growth[-1]):
                # Shorts come first, since they raise cash. On each side, needless sales are undone
                # before anything is bought, and otherwise the most wanted lot leads.
                can_wait = (side * orders >= 0) | (not inwards)
                top_up(assets, limits, costs, orders, growth, np.lexsort((-due, can_wait, side)))
        return orders

    @cached_property
    def _least_quantity(self) -> Vector:
        """The quantity under which the venue or the owner takes no order, in lots or not."""
        money = max(self.sizes.least_value, self.costs.fee, NEGLIGIBLE * self.portfolio.value)
        return np.maximum(self.sizes.least, money / self.portfolio.prices)

    @cached_property
    def _least_lots(self) -> Vector:
        """The number of lots in each asset's smallest order."""
        return np.maximum(np.ceil(self._least_quantity / self.sizes.step - 1e-9), 1.0)

    def _assets(self) -> Assets:
        """Return a record of each asset's position, lots and caps, with none to be left alone."""
        portfolio, sizes = self.portfolio, self.sizes
        noise = _NOISE * portfolio.value / portfolio.prices / sizes.step
        assets = np.zeros(len(portfolio.units), ASSET)
        assets["units"], assets["price"] = portfolio.units, portfolio.prices
        assets["step"], assets["least"], assets["most"] = sizes.step, sizes.least, sizes.most
        assets["least_lots"], assets["odd_lots"] = self._least_lots, sizes.odd_lots
        assets["slack"] = np.minimum(np.maximum(noise, 1e-9), 1e-3)
        assets["long_cap"], assets["short_cap"] = self.caps.long, self.caps.short
        return assets

    def _terms(self, target: OrderTarget) -> tuple[Assets, Limits, TradeCosts]:
        """Return the terms of a trade towards the `target`, in the types that the kernels take."""
        portfolio, caps, assets = self.portfolio, self.caps, self._assets()
        assets["untouched"], assets["frozen"] = target.untouched, target.frozen
        held, groups = portfolio.units * portfolio.prices, frozen(caps.groups)
        limits = Limits(
            totals=np.array([portfolio.cash, np.abs(held).sum(), *groups @ held, portfolio.value]),
            net=float(target.weights.sum()),
            gross=float(caps.gross),
            groups=groups,
            of_groups=frozen(caps.of_groups),
            frozen_weight=float(target.weights @ target.frozen),
            frozen_value=float(held @ target.frozen),
            frozen_in_groups=groups @ (held * target.frozen),
        )
        proportional, impact, fee = self.costs
        return assets, limits, TradeCosts(frozen(proportional), frozen(impact), float(fee))
