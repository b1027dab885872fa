"""This module fits orders to the cash and the caps: it cuts them back, and then tops them up.

The limits on sums of positions are read from running totals, so the test of one more lot takes
time in proportion to the number of groups, however many assets there are.
"""

from typing import NamedTuple

import numpy as np

from schurfolio.accounting.rounding import Asset, Assets, closing_order, rounded_order
from schurfolio.accounting.schedule import TradeCosts, charge
from schurfolio.numerics.arrays import TINY, Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel, lean_step, step

# These three are shares of the account's value.
NEGLIGIBLE = 1e-6  # no smaller order is made, except to close a position
_OVER_CAP = 1e-10  # how far rounding may pass a cap
_OVER_CASH = 1e-15  # how far it may overspend: far less, as cash must not even seem overdrawn
_MOST_CUTS = 60
_USED_UP = 1e-12  # a share of a position that is only rounding
# The totals are in money, and in this order: the cash, the gross position, each group's position,
# and the value after costs. All but the last have a limit, which goes by the same index.
_CASH, _GROSS, _GROUPS, _VALUE = 0, 1, 2, -1


class Limits(NamedTuple):
    """Limits bound the sums of an account's positions. Each asset's own caps are in its record."""

    totals: Vector  # before any order
    net: float  # the sum of the target weights
    gross: float
    groups: Matrix  # groups x assets
    of_groups: Vector
    frozen_weight: float  # the target weight of the frozen assets
    frozen_value: float  # the money that they hold
    frozen_in_groups: Vector  # the same, by group


@kernel
def cut_to_fit(
    assets: Assets, limits: Limits, costs: TradeCosts, wanted: Vector, ideal: Vector
) -> Vector:
    """Return the orders for the `wanted` units, rounded inwards and cut to meet the limits.

    If a limit needs sales that were not wanted, they are those that end nearest the `ideal` units.
    """
    reduced, orders = wanted.copy(), np.empty(len(assets))
    boost = 1.0
    for _ in range(_MOST_CUTS):
        for i in range(len(assets)):
            orders[i] = rounded_order(assets[i], reduced[i], True)
        totals = _totals(assets, limits, costs, orders)
        cuts, changed = _cuts(assets, limits, orders, totals, ideal, boost), False
        for i in range(len(assets)):
            if cuts[i] > 0:
                position = assets[i].units + orders[i]
                left = np.sign(position) * max(abs(position) - cuts[i] / assets[i].price, 0.0)
                changed |= left != reduced[i]
                reduced[i] = left
        if not changed:  # every limit is met, or a venue's rules leave no smaller position
            break
        # The first cut is exact but for its own cost. Later ones grow, so the loop ends soon.
        boost *= 1.5
    return orders


@kernel
def top_up(
    assets: Assets, limits: Limits, costs: TradeCosts, orders: Vector, growth: Matrix,
    ranked: Indices,
) -> None:  # fmt: skip
    """Grow the `orders` in place, in their `ranked` order, as far as the limits allow.

    The `growth` comes from `next_lots`. A limit that is already passed may not be passed further.
    """
    totals = _totals(assets, limits, costs, orders)
    trial, allowed, first_value = totals.copy(), totals.copy(), totals[_VALUE]
    for limit in range(len(totals) - 1):
        allowed[limit] = _excess(limits, totals, limit)
    # An order's cost lowers the value, which can push any other asset over its own cap. So the
    # value has a floor for the assets that are still to be served, and one for those that were.
    floor_of_later = np.empty(len(assets))
    floor_of_earlier = floor = -np.inf
    for rank in range(len(assets) - 1, -1, -1):
        floor_of_later[rank], i = floor, ranked[rank]
        floor = max(floor, min(_least_value(assets[i], orders[i], 0.0), first_value))

    for rank in range(len(assets)):
        i = ranked[rank]
        asset, following, largest, due = assets[i], growth[0, i], growth[1, i], growth[2, i]
        own_allowed = _own_excess(asset, orders[i], first_value)
        # The margin admits an order that costs the same as the one it replaces, but for rounding.
        floor = max(floor_of_earlier, floor_of_later[rank]) - _OVER_CASH * first_value
        # Try the largest order, then the next lot alone, and then bisect between the two.
        order, too_large = largest, np.nan
        while due > 0:
            for total in range(len(totals)):
                trial[total] = totals[total]
            _amend(trial, limits, costs, asset, i, orders[i], order)
            value = trial[_VALUE]
            fits = value >= floor and _own_excess(asset, order, value) <= own_allowed
            for limit in range(len(totals) - 1):
                fits = fits and _excess(limits, trial, limit) <= allowed[limit]
            if fits:
                orders[i], totals, trial = order, trial, totals
            else:
                too_large = order
            if order == (largest if fits else following):  # all of it fits, or not even one lot
                break
            if order == largest:
                order = following
                continue
            order = rounded_order(asset, asset.units + (orders[i] + too_large) / 2, True)
            if abs(too_large - orders[i]) <= 1.5 * asset.step or order in (orders[i], too_large):
                break
        needed = min(_least_value(asset, orders[i], own_allowed), totals[_VALUE])
        floor_of_earlier = max(floor_of_earlier, needed)


@kernel
def total_excess(assets: Assets, limits: Limits, costs: TradeCosts, orders: Vector) -> float:
    """Return the money by which the `orders` would pass the limits, summed over all of them."""
    totals, excess = _totals(assets, limits, costs, orders), 0.0
    for limit in range(len(totals) - 1):
        excess += _excess(limits, totals, limit)
    for i in range(len(assets)):
        excess += _own_excess(assets[i], orders[i], totals[_VALUE])
    return excess


@step
def _cuts(
    assets: Assets, limits: Limits, orders: Vector, totals: Vector, ideal: Vector, boost: float
) -> Vector:
    """Return the money to cut from each position for every limit to be met, times a `boost`.

    A limit on a sum first takes back what the `orders` add to its positions. So nothing is sold
    beyond its target in order to pay for a purchase.
    """
    count = len(assets)
    cuts, added, sellable = np.empty(count), np.empty(count), np.empty(count)
    surplus = np.empty(count)  # over the ideal, in money, once nothing is added
    for i in range(count):
        cuts[i] = boost * _own_excess(assets[i], orders[i], totals[_VALUE])
    for limit in range(len(totals) - 1):
        excess, all_added = _excess(limits, totals, limit), 0.0
        if excess == 0:
            continue
        for i in range(count):
            position = assets[i].units + orders[i]
            is_member = limit < _GROUPS or limits.groups[limit - _GROUPS, i] > 0
            added[i] = sellable[i] = 0.0
            if is_member and not assets[i].frozen and (position > 0 or limit == _GROSS):
                added[i], sellable[i] = _added_and_sellable(assets[i], position)
            all_added += added[i]
            surplus[i] = (abs(position) - abs(ideal[i])) * assets[i].price - added[i]
        share = min(boost * excess / (all_added + TINY), 1.0)
        sales = _sales(assets, orders, sellable, surplus, boost * (excess - all_added))
        for i in range(count):
            cuts[i] = max(cuts[i], share * added[i] + sales[i])
    return cuts


@step
def _added_and_sellable(asset: Asset, position: float) -> tuple[float, float]:
    """Return the money that an order adds to a `position`, and how much of the rest can go."""
    side = np.sign(position)
    kept = min(max(side * asset.units, 0.0), abs(position))
    unsellable = max(side * (asset.units + closing_order(asset, asset.units)), 0.0)
    return (abs(position) - kept) * asset.price, max(kept - unsellable, 0.0) * asset.price


@step
def _sales(
    assets: Assets, orders: Vector, sellable: Vector, surplus: Vector, need: float
) -> Vector:
    """Return further sales, in money, that add up to a `need`.

    An order cannot be under its smallest size, so a share for every asset would sell far too much.
    Instead, one piece after another is sold where it adds least to the squared gaps to the targets,
    for the part of the need that it meets. Each asset's gap begins as its `surplus`. Cash that is
    raised beyond the need is a gap of twice its size, since it was sold for nothing. Untouched
    assets are spared if the others suffice.
    """
    sales, of_touched = np.zeros(len(assets)), 0.0
    for i in range(len(assets)):
        of_touched += 0.0 if assets[i].untouched else sellable[i]
    spares_untouched, piece = of_touched > need, need / len(assets)
    while need > 0:
        chosen, chosen_size, least_harm = -1, 0.0, np.inf
        for i in range(len(assets)):
            asset, lot = assets[i], assets[i].step * assets[i].price
            lots = np.ceil(min(max(piece, asset.least_lots * lot), need) / lot)
            if not (sales[i] or asset.units * orders[i] < 0):  # it would be a new order
                lots = max(lots, asset.least_lots)
            size = min(lots * lot, sellable[i] - sales[i])
            if size > _USED_UP * sellable[i] and not (asset.untouched and spares_untouched):
                needless = 2 * max(size - need, 0.0)
                squares = size * (size - 2 * (surplus[i] - sales[i])) + needless**2
                if squares / min(size, need) < least_harm:
                    chosen, chosen_size, least_harm = i, size, squares / min(size, need)
        if chosen < 0:
            break
        sales[chosen] += chosen_size
        need -= chosen_size
    return sales


@step
def _totals(assets: Assets, limits: Limits, costs: TradeCosts, orders: Vector) -> Vector:
    """Return the totals once the `orders` are filled and paid for."""
    totals = limits.totals.copy()
    for i in range(len(assets)):
        _amend(totals, limits, costs, assets[i], i, 0.0, orders[i])
    return totals


@lean_step
def _amend(
    totals: Vector, limits: Limits, costs: TradeCosts, asset: Asset, i: int, old: float, new: float
) -> None:
    """Update the `totals` in place, for the order in asset `i` going from `old` to `new`."""
    bought = (new - old) * asset.price
    cost = charge(costs, i, abs(new) * asset.price) - charge(costs, i, abs(old) * asset.price)
    if cost != 0:  # or else reordered arithmetic could move the value by a rounding error
        totals[_VALUE] -= cost
    totals[_CASH] -= bought + cost
    totals[_GROSS] += (abs(asset.units + new) - abs(asset.units + old)) * asset.price
    for group in range(len(limits.of_groups)):
        totals[_GROUPS + group] += limits.groups[group, i] * bought


@lean_step
def _excess(limits: Limits, totals: Vector, limit: int) -> float:
    """Return the money by which the `totals` pass one limit, or 0 if they meet it."""
    value = totals[_VALUE]
    if limit == _CASH:
        # What is meant for an asset that cannot be bought today stays in cash.
        unbought = limits.frozen_weight - limits.frozen_value / value
        reserve = 1 - limits.net + (unbought if unbought > NEGLIGIBLE else 0.0)
        reserve = -_OVER_CASH if abs(reserve) < 2 * NEGLIGIBLE else reserve - NEGLIGIBLE
        excess: float = reserve * value - totals[_CASH]
    else:
        cap, group = limits.gross, limit - _GROUPS
        if limit != _GROSS:  # frozen positions may hold a group above its cap
            cap = max(limits.of_groups[group], limits.frozen_in_groups[group] / value)
        excess = totals[limit] - (cap + _OVER_CAP) * value
    return max(excess, 0.0)


@step
def _own_excess(asset: Asset, order: float, value: float) -> float:
    """Return the money by which the `order` leaves an asset over its own cap, or else 0."""
    size, cap = _size_and_cap(asset, order)
    return 0.0 if asset.frozen else max(size - cap * value, 0.0)


@step
def _least_value(asset: Asset, order: float, allowed: float) -> float:
    """Return the account's value below which an asset passes its cap by more than `allowed`."""
    size, cap = _size_and_cap(asset, order)
    return -np.inf if asset.frozen else (size - allowed) / cap


@step
def _size_and_cap(asset: Asset, order: float) -> tuple[float, float]:
    """Return the absolute value of a position after the `order`, and the cap on its side."""
    held = (asset.units + order) * asset.price
    return abs(held), (asset.long_cap if held > 0 else asset.short_cap) + _OVER_CAP
