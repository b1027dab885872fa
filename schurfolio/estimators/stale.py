"""Spreading a move over the bars in which the price stood still."""

import numpy as np

from schurfolio.numerics.arrays import TINY, Matrix
from schurfolio.numerics.compiled import kernel

_OUTAGE = 4  # last bars without a move, from which they are missing rather than quiet


@kernel
def spread_moves(returns: Matrix) -> None:
    """Replace, in place, each run of zero returns together with the move that ends it.

    A price that stands still through an outage, a night or an hour without a trade, and then
    catches up, would seem quiet, uncorrelated and prone to jumps. So each of the n bars gets the
    asset's beta times that bar's market return, plus the rest of the move over the root of n. That
    rest alternates in sign, which keeps its square, and its products with the assets that stood
    still beside it. A long run that no move has ended yet becomes NaN.
    """
    rows, count = returns.shape
    market = np.zeros(rows + 1)  # the cumulative mean return of the assets that moved
    for t in range(rows):
        total = moved = 0.0
        for i in range(count):
            moves = abs(returns[t, i]) > 0
            total += returns[t, i] if moves else 0.0
            moved += moves
        market[t + 1] = market[t] + total / max(moved, 1.0)

    products, squares = np.zeros(count), np.zeros(count)
    opened = np.zeros(count)  # the market's level when each asset last moved
    for t in range(rows):
        for i in range(count):
            value, level = returns[t, i], market[t + 1]
            moves, common = abs(value) > 0, level - opened[i]
            products[i] += value * common if moves else 0.0
            squares[i] += common * common if moves else 0.0
            opened[i] = opened[i] if value == 0 else level

    still = np.zeros(count, np.intp)
    for t in range(rows):
        for i in range(count):
            if returns[t, i] == 0:
                still[i] += 1
            elif still[i]:
                first, beta = t - still[i], products[i] / max(squares[i], TINY)
                rest = returns[t, i] - beta * (market[t + 1] - market[first])
                rest /= np.sqrt(still[i] + 1.0)
                for s in range(first, t + 1):
                    returns[s, i] = beta * (market[s + 1] - market[s]) + (rest if s % 2 else -rest)
                still[i] = 0
    for i in range(count):
        for t in range(rows - still[i] if still[i] >= _OUTAGE else rows, rows):
            returns[t, i] = np.nan
