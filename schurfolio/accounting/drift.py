"""This module holds back a rebalance until some weight has drifted far enough from its target."""

import numpy as np

from schurfolio.numerics.arrays import Mask, Vector
from schurfolio.numerics.compiled import kernel

_ROUNDING = 1e-9  # in a weight
_FULLY_INVESTED = 1e-6  # how near to 1 weights must sum to leave no cash


@kernel
def within_drift(
    target: Vector, held: Vector, frozen: Mask, drift: float, has_flow: bool
) -> tuple[Vector, bool]:
    """Return the weights to trade to, and whether the rebalance to the `target` was held back.

    It is held back unless some weight that is not `frozen` is `drift` from its target, or the cash
    is, if the target holds cash or shorts. Spare cash then still buys what is furthest under its
    target, and a shortfall sells what is furthest over: on the day of a flow, or always if the
    target is long-only and fully invested.
    """
    spare = largest = invested = total = shorts = 0.0
    for i in range(len(target)):
        gap = 0.0 if frozen[i] else target[i] - held[i]
        spare, largest, invested = spare + gap, max(largest, abs(gap)), invested + abs(held[i])
        total, shorts = total + target[i], shorts - min(target[i], 0.0)
    keeps_cash = abs(total - 1) > _FULLY_INVESTED or shorts > 0
    if not invested or max(largest, abs(spare) * keeps_cash) >= drift - _ROUNDING:
        return target, False
    weights = held.copy()
    if abs(spare) > _ROUNDING and (has_flow or not keeps_cash):
        room, all_room = np.zeros(len(target)), 0.0
        for i in range(len(target)):
            room[i] = 0.0 if frozen[i] else max(np.sign(spare) * (target[i] - held[i]), 0.0)
            all_room += room[i]
        for i in range(len(target)):
            weights[i] += spare * room[i] / all_room
    return weights, True
