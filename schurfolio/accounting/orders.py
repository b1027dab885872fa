"""From target weights to orders in whole lots, within the cash and the caps.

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

NEGLIGIBLE = 1e-6  # of the account's value: no smaller order is made, except to close
_OVER_CAP = 1e-10  # of the value, by which a cap may be passed in rounding
_OVER_CASH = 1e-15  # and the cash, which must not even seem to be overdrawn
_NOISE = 1e-12  # of the value: what binary arithmetic may have cost a target
_MOST_CUTS = 60


class LotSizes(NamedTuple):
    """The orders that can be placed, by asset."""

    step: Vector  # every quantity is a multiple of this
    least: Vector  # the smallest quantity that the venue takes
    odd_lots: Mask  # whether a position can be closed whole, whatever its size
    least_value: float  # the smallest order that the owner wants, except to close


class Caps(NamedTuple):
    """The limits that rounding must not pass, as fractions of the value after costs."""

    long: Vector  # by asset
    short: Vector  # likewise, and positive
    groups: Matrix  # 1 where a group, by row, has an asset
    of_groups: Vector
    gross: float


class OrderTarget(NamedTuple):
    """Where an account is to go."""

    weights: Vector
    untouched: Mask  # traded only if the cash or a cap leaves no other way
    frozen: Mask  # never traded


@dataclass(frozen=True)
class OrderPlanner:
    """Plans the orders that a portfolio can place, given its costs, its lots and its caps."""

    portfolio: Portfolio
    costs: TradeCosts
    sizes: LotSizes
    caps: Caps

    def after(self, orders: Vector) -> "OrderPlanner":
        """Return the planner of the portfolio once the `orders` are filled."""
        return replace(self, portfolio=self.portfolio.after(orders, self.costs))

    def orders(self, aim: OrderTarget) -> Vector:
        """The signed quantities to trade; all 0 unless trading is needed or is worth its cost."""
        still = aim.frozen | aim.untouched
        wanted = self.portfolio.rebalanced(aim.weights, still, self.costs).units
        orders = self.reaching(wanted, aim)
        filled, nothing = self.after(orders), np.zeros(len(orders))
        closes = (orders != 0) & (aim.weights == 0)
        if closes.any() or self._excess(orders, aim).sum() < self._excess(nothing, aim).sum():
            return orders
        gain = self.distance(aim) - filled.distance(aim)
        return (
            orders
            if gain
            > self.portfolio.cost(orders, self.costs).sum() + NEGLIGIBLE * self.portfolio.value
            else nothing
        )

    def reaching(self, wanted: Vector, aim: OrderTarget) -> Vector:
        """The orders that come nearest to the `wanted` units, within the cash and the caps."""
        wanted = np.where(aim.frozen, self.portfolio.units, wanted)
        reduced = wanted
        for cuts in range(_MOST_CUTS):
            orders = self._rounded(reduced, inwards=True)
            shares = self._shares_to_cut(orders, aim)
            if not shares.any():
                break
            # The first cut is exact, but for its own cost. Growing ones bound the passes.
            cut = (self.portfolio.units + orders) * np.maximum(1 - shares * 1.5**cuts, 0)
            earlier, reduced = reduced, np.where(shares > 0, cut, reduced)
            if np.array_equal(earlier, reduced):  # a venue's rules leave no smaller position
                break
        for inwards in (True, False):  # what the cuts took needlessly goes back first
            orders = self._topped_up(orders, wanted, self._rounded(wanted, inwards), aim)
        return orders

    def distance(self, aim: OrderTarget) -> float:
        """The money, cash included, that is not where the `aim` has it, counted on both sides."""
        gaps = self.portfolio.units * self.portfolio.prices - aim.weights * self.portfolio.value
        return float(np.abs(gaps).sum() + abs(gaps.sum()))

    def least_orders(self) -> Vector:
        """By asset, the value of the smallest order that does not close a position."""
        return self._least_lots * self.sizes.step * self.portfolio.prices

    def closing(self, units: Vector) -> Vector:
        """The orders that close these positions: whole, or as far as a venue's rules allow."""
        step, least, odd_lots, _ = self.sizes
        whole = np.minimum(np.floor(np.abs(units) / step + self._slack) * step, np.abs(units))
        return -np.sign(units) * np.where(odd_lots, np.abs(units), whole * (whole >= least))

    @cached_property
    def _slack(self) -> Vector:
        """In lots: the error that must not cost an order its last one."""
        return np.clip(
            _NOISE * self.portfolio.value / self.portfolio.prices / self.sizes.step, 1e-9, 1e-3
        )

    @cached_property
    def _least_lots(self) -> Vector:
        money = max(self.sizes.least_value, self.costs.fee, NEGLIGIBLE * self.portfolio.value)
        least = np.maximum(self.sizes.least, money / self.portfolio.prices) / self.sizes.step
        return np.maximum(np.ceil(least - 1e-9), 1)

    def _rounded(self, wanted: Vector, inwards: bool) -> Vector:
        """The nearest orders that leave each position no larger than `wanted`; or no smaller."""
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
        return np.where(wanted == units, 0, np.where(closes, self.closing(units), orders))

    def _excess(self, orders: Vector, aim: OrderTarget) -> Vector:
        """The money by which the orders pass each limit: net, gross, each group's, each asset's."""
        caps, held = self.caps, (self.portfolio.units + orders) * self.portfolio.prices
        value = self.portfolio.value - self.portfolio.cost(orders, self.costs).sum()
        # What is meant for an asset that cannot be bought today stays in cash.
        unbought = (aim.weights - held / value)[aim.frozen].sum()
        net = aim.weights.sum() - (unbought if unbought > NEGLIGIBLE else 0)
        net = 1 + _OVER_CASH if abs(net - 1) < 2 * NEGLIGIBLE else net + NEGLIGIBLE
        own_caps = np.where(aim.frozen, np.inf, np.where(held > 0, caps.long, caps.short))
        groups = np.maximum(caps.of_groups, caps.groups @ (held * aim.frozen) / value)
        most = np.concatenate([[caps.gross], groups, own_caps]) + _OVER_CAP
        sizes = np.concatenate([[np.abs(held).sum()], caps.groups @ held, np.abs(held)])
        return np.maximum(np.append(held.sum() - net * value, sizes - most * value), 0)

    def _shares_to_cut(self, orders: Vector, aim: OrderTarget) -> Vector:
        """By asset, the share of its position that must go for every limit to be met."""
        excess, held = (
            self._excess(orders, aim),
            (self.portfolio.units + orders) * self.portfolio.prices,
        )
        movable = ~aim.frozen & (held != 0)
        sizes, sums = np.abs(held) * movable, len(excess) - len(held)
        shares = movable * excess[sums:] / (sizes + TINY)
        members = np.vstack([held > 0, held != 0, self.caps.groups * (held > 0)])
        for row in np.flatnonzero(excess[:sums]).tolist():
            givers = members[row] * sizes
            if (preferred := givers * ~aim.untouched).sum() > excess[row]:
                givers = preferred
            shares = np.maximum(shares, (givers > 0) * excess[row] / (givers.sum() or np.inf))
        return shares

    def _topped_up(
        self, orders: Vector, wanted: Vector, larger: Vector, aim: OrderTarget
    ) -> Vector:
        """The orders moved towards `larger` ones where there is room, the most nearly due first."""
        allowed, orders = self._excess(orders, aim), orders.copy()
        reached, side, step = self.portfolio.units + orders, np.sign(wanted), self.sizes.step
        following = self._rounded(reached + side * step / 2, inwards=False)
        growing = side * (larger - orders) > 0
        due = side * (wanted - reached) / np.where(growing, side * (following - orders), np.inf)
        # Spare cash is no reason to open a position, or to short more, that is mostly unwanted.
        worthy = due > np.where((side < 0) | (reached == 0), 0.5, 0)

        def fits(asset: int, quantity: float) -> bool:
            trial = orders.copy()
            trial[asset] = quantity
            return bool((self._excess(trial, aim) <= allowed).all())

        ranked = np.lexsort((-due, side))  # shorts come first, since they raise cash
        for asset in ranked[worthy[ranked]].tolist():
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
