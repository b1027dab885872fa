"""This module rounds one asset's order to a quantity that its venue takes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

# The kernels read one record for each asset. Whatever arrays the records were filled from, they
# have a single type, so each kernel compiles once.
_FIELDS = [
    ("units", float),  # the position before any order
    ("price", float),
    ("step", float),  # the size of a lot
    ("least", float),  # the smallest quantity that the venue takes
    ("most", float),  # the largest quantity that the market can take
    ("least_lots", float),  # the number of lots in the smallest order that does not close
    ("slack", float),  # the tolerance, in lots, that keeps floating-point error from losing one
    ("long_cap", float),
    ("short_cap", float),
    ("odd_lots", bool),  # whether the position can be closed whole, whatever its size
    ("untouched", bool),
    ("frozen", bool),
]
ASSET = np.dtype((np.record, np.dtype(_FIELDS, align=True)))
Asset: TypeAlias = Any  # one such record
Assets: TypeAlias = NDArray[Any]


@step
def rounded_order(asset: Asset, wanted: float, inwards: bool) -> float:
    """Return the valid order that comes nearest to the `wanted` units from one side.

    The position ends no larger than wanted if `inwards`, and otherwise no smaller.
    """
    if wanted == asset.units:
        return 0.0
    side = np.sign(wanted)
    direction = side if inwards else -side
    lots = np.floor(direction * (wanted - asset.units) / asset.step + asset.slack)
    if -asset.least_lots < lots < asset.least_lots:
        lots = 0.0 if lots >= 0 else -asset.least_lots
    order: float = direction * lots * asset.step
    if side * (asset.units + order) < asset.slack * asset.step:
        return closing_order(asset, asset.units)
    return _capped(asset, order)


@step
def closing_order(asset: Asset, units: float) -> float:
    """Return the order that closes a position of these `units`, as far as the venue allows."""
    size = abs(units)
    if not asset.odd_lots:
        whole = min(np.floor(size / asset.step + asset.slack) * asset.step, size)
        size = whole if whole >= asset.least else 0.0
    return _capped(asset, -np.sign(units) * size)


@step
def _capped(asset: Asset, order: float) -> float:
    """Return the `order`, cut to the most lots that it may be if it is too large."""
    if abs(order) > asset.most:
        lots = np.floor(asset.most / asset.step)
        order = np.sign(order) * lots * asset.step if lots >= asset.least_lots else 0.0
    return order


@kernel
def next_lots(assets: Assets, wanted: Vector, orders: Vector, inwards: bool) -> Matrix:
    """Return three rows that say how each of the `orders` could grow towards the `wanted` units.

    They hold the next larger order, the order that the wanted units round to, and the share of the
    next lot that is wanted. That share is 0 where the lot is not worth buying.
    """
    growth = np.empty((3, len(assets)))
    for i in range(len(assets)):
        asset, side = assets[i], np.sign(wanted[i])
        reached = asset.units + orders[i]
        following = rounded_order(asset, reached + side * asset.step / 2, False)
        largest, due = rounded_order(asset, wanted[i], inwards), 0.0
        if side * (largest - orders[i]) > 0:
            due = side * (wanted[i] - reached) / (side * (following - orders[i]))
        # Spare cash is no reason to open a position, or to short more, that is mostly unwanted.
        worth_buying = due > (0.5 if side < 0 or reached == 0 else 0.0)
        growth[0, i], growth[1, i], growth[2, i] = following, largest, due if worth_buying else 0.0
    return growth
