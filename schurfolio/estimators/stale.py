"""This module spreads a catch-up move over the bars in which the price was stale."""

import numpy as np

from schurfolio.numerics.arrays import TINY, Matrix
from schurfolio.numerics.compiled import kernel

_OUTAGE = 4  # this many zero returns at the end are taken to be missing, not quiet


@kernel
def spread_moves(returns: Matrix) -> None:
    """Replace, in place, each run of zero returns together with the move that ends it.

    A price that stands still through an outage, a night or an hour without a trade, and then
    catches up, would seem quiet, uncorrelated and prone to jumps. So each of the n bars gets the
    asset's beta times that bar's market return, plus the residual move divided by sqrt(n). The
    residual alternates in sign. That preserves its sum of squares, and its products with assets
    that were stale over the same bars. A final run of `_OUTAGE` or more zeros becomes NaN.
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
    level_at_last_move = np.zeros(count)  # the market's level when each asset last moved
    for t in range(rows):
        for i in range(count):
            value, level = returns[t, i], market[t + 1]
            moves, market_move = abs(value) > 0, level - level_at_last_move[i]
            products[i] += value * market_move if moves else 0.0
            squares[i] += market_move * market_move if moves else 0.0
            level_at_last_move[i] = level_at_last_move[i] if value == 0 else level

    stale_bars = np.zeros(count, np.intp)
    for t in range(rows):
        for i in range(count):
            if returns[t, i] == 0:
                stale_bars[i] += 1
            elif stale_bars[i]:
                first, beta = t - stale_bars[i], products[i] / max(squares[i], TINY)
                residual = returns[t, i] - beta * (market[t + 1] - market[first])
                residual /= np.sqrt(stale_bars[i] + 1.0)
                for s in range(first, t + 1):
                    returns[s, i] = beta * (market[s + 1] - market[s]) + (
                        residual if s % 2 else -residual
                    )
                stale_bars[i] = 0
    for i in range(count):
        for t in range(rows - stale_bars[i] if stale_bars[i] >= _OUTAGE else rows, rows):
            returns[t, i] = np.nan
