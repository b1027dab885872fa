"""This module turns target weights into orders in whole lots, within the cash and the caps.

Every position is first rounded towards zero, which spends too little and passes no cap. The cash
that this leaves then buys the lots that are most nearly wanted. Quantities are in shares or coins.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from schurfolio.accounting.portfolio import Portfolio
from schurfolio.accounting.schedule import TradeCosts
from schurfolio.numerics.arrays import TINY, Mask, Matrix, Vector

# These four are shares of the account's value.
NEGLIGIBLE = 1e-6  # no smaller order is made, except to close a position
_OVER_CAP = 1e-10  # how far rounding may pass a cap
_OVER_CASH = 1e-15  # how far it may overspend: far less, as cash must not even seem overdrawn
_NOISE = 1e-12  # the floating-point error that a target may carry
_MOST_CUTS = 60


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
        return replace(self, portfolio=self.portfolio.after(orders, self.costs))

    def orders(self, target: OrderTarget) -> Vector:
        """Return the signed quantities to trade towards the `target`.

        They are all 0 unless they close a position, reduce the excess over the limits, or bring the
        portfolio nearer to the target by more than they cost.
        """
        not_traded = target.frozen | target.untouched
        wanted = self.portfolio.rebalanced(target.weights, not_traded, self.costs).units
        orders = self.reaching(wanted, target)
        filled, nothing = self.after(orders), np.zeros(len(orders))
        closes = (orders != 0) & (target.weights == 0)
        if closes.any() or self._excess(orders, target).sum() < self._excess(nothing, target).sum():
            return orders
        gain = self.distance(target) - filled.distance(target)
        return (
            orders
            if gain
            > self.portfolio.cost(orders, self.costs).sum() + NEGLIGIBLE * self.portfolio.value
            else nothing
        )

    def reaching(self, wanted: Vector, target: OrderTarget) -> Vector:
        """Return the orders that come nearest to the `wanted` units, within the cash and caps."""
        wanted = np.where(target.frozen, self.portfolio.units, wanted)
        reduced = wanted
        for cuts in range(_MOST_CUTS):
            orders = self._rounded(reduced, inwards=True)
            shares = self._shares_to_cut(orders, target)
            if not shares.any():
                break
            # The first cut is exact but for its own cost. Later ones grow, so the loop ends soon.
            cut = (self.portfolio.units + orders) * np.maximum(1 - shares * 1.5**cuts, 0)
            earlier, reduced = reduced, np.where(shares > 0, cut, reduced)
            if np.array_equal(earlier, reduced):  # a venue's rules leave no smaller position
                break
        for inwards in (True, False):  # first restore needless cuts, and only then round up
            orders = self._topped_up(orders, wanted, self._rounded(wanted, inwards), target)
        return orders

    def distance(self, target: OrderTarget) -> float:
        """Return the sum of the absolute gaps to the `target`, in money, over assets and cash."""
        gaps = self.portfolio.units * self.portfolio.prices - target.weights * self.portfolio.value
        return float(np.abs(gaps).sum() + abs(gaps.sum()))

    def least_orders(self) -> Vector:
        """Return the value of each asset's smallest order that does not close a position."""
        return self._least_lots * self.sizes.step * self.portfolio.prices

    def closing(self, units: Vector) -> Vector:
        """Return the orders that close positions of these `units`, as far as the venue allows."""
        step, least, odd_lots, *_ = self.sizes
        whole = np.minimum(np.floor(np.abs(units) / step + self._slack) * step, np.abs(units))
        closed = np.where(odd_lots, np.abs(units), whole * (whole >= least))
        return self._capped(-np.sign(units) * closed)

    def _capped(self, orders: Vector) -> Vector:
        """Return the `orders`, with any that is too large cut to the most lots that it may be."""
        lots = np.floor(self.sizes.most / self.sizes.step)
        largest = np.where(lots >= self._least_lots, lots * self.sizes.step, 0)
        return np.where(np.abs(orders) > self.sizes.most, np.copysign(largest, orders), orders)

    @cached_property
    def _slack(self) -> Vector:
        """The tolerance, in lots, that keeps floating-point error from rounding a lot away."""
        return np.clip(
            _NOISE * self.portfolio.value / self.portfolio.prices / self.sizes.step, 1e-9, 1e-3
        )

    @cached_property
    def _least_lots(self) -> Vector:
        """The number of lots in each asset's smallest order."""
        money = max(self.sizes.least_value, self.costs.fee, NEGLIGIBLE * self.portfolio.value)
        least = np.maximum(self.sizes.least, money / self.portfolio.prices) / self.sizes.step
        return np.maximum(np.ceil(least - 1e-9), 1)

    def _rounded(self, wanted: Vector, inwards: bool) -> Vector:
        """Return the valid orders that come nearest to the `wanted` units from one side.

        Each position ends no larger than wanted if `inwards`, and otherwise no smaller.
        """
        units, step, least, slack = (
            self.portfolio.units,
            self.sizes.step,
            self._least_lots,
            self._slack,
        )
        side = np.sign(wanted) * (1 if inwards else -1)
        lots = np.floor(side * (wanted - units) / step + slack)
        lots = np.where(lots >= least, lots, np.where(lots >= 0, 0, np.minimum(lots, -least)))
        orders = side * lots * step
        closes = np.sign(wanted) * (units + orders) < slack * step
        return np.where(
            wanted == units, 0, np.where(closes, self.closing(units), self._capped(orders))
        )

    def _excess(self, orders: Vector, target: OrderTarget) -> Vector:
        """Return the money by which the `orders` would pass each limit, or 0 where they meet it.

        The limits are in the order net, gross, each group's and each asset's.
        """
        caps, held = self.caps, (self.portfolio.units + orders) * self.portfolio.prices
        value = self.portfolio.value - self.portfolio.cost(orders, self.costs).sum()
        # What is meant for an asset that cannot be bought today stays in cash.
        unbought = (target.weights - held / value)[target.frozen].sum()
        net = target.weights.sum() - (unbought if unbought > NEGLIGIBLE else 0)
        net = 1 + _OVER_CASH if abs(net - 1) < 2 * NEGLIGIBLE else net + NEGLIGIBLE
        own_caps = np.where(target.frozen, np.inf, np.where(held > 0, caps.long, caps.short))
        groups = np.maximum(caps.of_groups, caps.groups @ (held * target.frozen) / value)
        most = np.concatenate([[caps.gross], groups, own_caps]) + _OVER_CAP
        sizes = np.concatenate([[np.abs(held).sum()], caps.groups @ held, np.abs(held)])
        return np.maximum(np.append(held.sum() - net * value, sizes - most * value), 0)

    def _shares_to_cut(self, orders: Vector, target: OrderTarget) -> Vector:
        """Return the fraction of each position that must be cut for every limit to be met."""
        excess, held = (
            self._excess(orders, target),
            (self.portfolio.units + orders) * self.portfolio.prices,
        )
        movable = ~target.frozen & (held != 0)
        sizes, sums = np.abs(held) * movable, len(excess) - len(held)
        shares = movable * excess[sums:] / (sizes + TINY)
        members = np.vstack([held > 0, held != 0, self.caps.groups * (held > 0)])
        for row in np.flatnonzero(excess[:sums]).tolist():
            reducible = members[row] * sizes
            if (preferred := reducible * ~target.untouched).sum() > excess[row]:
                reducible = preferred
            shares = np.maximum(shares, (reducible > 0) * excess[row] / (reducible.sum() or np.inf))
        return shares

    def _topped_up(
        self, orders: Vector, wanted: Vector, larger: Vector, target: OrderTarget
    ) -> Vector:
        """Return the `orders`, moved towards the `larger` ones as far as the limits allow.

        Shorts are served first, and within each side the positions whose next lot is most wanted.
        """
        allowed, orders = self._excess(orders, target), orders.copy()
        reached, side, step = self.portfolio.units + orders, np.sign(wanted), self.sizes.step
        following = self._rounded(reached + side * step / 2, inwards=False)
        growing = side * (larger - orders) > 0
        due = side * (wanted - reached) / np.where(growing, side * (following - orders), np.inf)
        # Spare cash is no reason to open a position, or to short more, that is mostly unwanted.
        worth_buying = due > np.where((side < 0) | (reached == 0), 0.5, 0)

        def fits(asset: int, quantity: float) -> bool:
            trial = orders.copy()
            trial[asset] = quantity
            return bool((self._excess(trial, target) <= allowed).all())

        ranked = np.lexsort((-due, side))  # shorts come first, since they raise cash
        for asset in ranked[worth_buying[ranked]].tolist():
            if fits(asset, larger[asset]):
                orders[asset] = larger[asset]
            elif following[asset] != larger[asset] and fits(asset, following[asset]):
                low, high = following[asset], larger[asset]
                while abs(high - low) > 1.5 * step[asset]:
                    middle = self._rounded(self.portfolio.units + (low + high) / 2, inwards=True)[
                        asset
                    ]
                    if middle in (low, high):
                        break
                    low, high = (middle, high) if fits(asset, middle) else (low, middle)
                orders[asset] = low
        return orders
