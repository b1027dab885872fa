"""Holdings and cash: drift between trades, costs, and assets that lose their price."""

from typing import NamedTuple

import numpy as np

from schurfolio.arrays import Indices, Matrix, Vector
from schurfolio.compiled import kernel

DELISTED_AFTER = 10  # rows without a price
HALTED, DELISTED, UNFILLED, RUINED = range(4)


class Ledger(NamedTuple):
    """What a strategy's books recorded, from the first scheduled trade on."""

    returns: Vector  # net of costs, one per row after that trade
    turnover: Vector  # one per scheduled trade, NaN where none was made
    incidents: list[tuple[int, int, int, float]]  # kind, row, column (or -1), weight involved


def keep_books(
    prices: Matrix, trade_rows: Indices, targets: Matrix, cost: float, delisting_return: float
) -> Ledger:
    """Trade to `targets` at the close of `trade_rows`. A row of NaN leaves the book alone.

    The book is valued before it trades, so a trade's cost is part of the first return that it
    earns. The first purchase is then no special case.
    """
    return Ledger(*_keep_books(prices, trade_rows, targets, float(cost), float(delisting_return)))


@kernel
def _keep_books(
    prices: Matrix, trade_rows: Indices, targets: Matrix, cost: float, delisting_return: float
) -> tuple[Vector, Vector, list[tuple[int, int, int, float]]]:
    rows, count = prices.shape
    first = trade_rows[0]
    units, last_price, unpriced_for = np.zeros(count), np.zeros(count), np.zeros(count)
    returns, turnover = np.zeros(rows - first - 1), np.full(len(trade_rows), np.nan)
    incidents = [(0, 0, 0, 0.0)][:0]
    cash, previous, trade = 1.0, 1.0, 0
    for row in range(first, rows):
        value, halted = cash, 0.0
        for i in range(count):
            priced = prices[row, i] > 0
            last_price[i] = prices[row, i] if priced else last_price[i]
            unpriced_for[i] = 0.0 if priced else unpriced_for[i] + 1
            value += units[i] * last_price[i]
            halted += unpriced_for[i] * abs(units[i])
        marked = value
        for i in range(count if halted else 0):
            holding = units[i] * last_price[i]
            if holding and unpriced_for[i] == 1:
                incidents.append((HALTED, row, i, holding / marked))
            elif holding and unpriced_for[i] == DELISTED_AFTER:
                incidents.append((DELISTED, row, i, holding / marked))
                cash += holding * (1 + delisting_return)
                value += holding * delisting_return
                units[i] = 0.0

        if row > first:
            returns[row - first - 1] = value / previous - 1
        if value <= 1e-12 * previous:
            incidents.append((RUINED, row, -1, np.nan))
            returns[row - first - 1] = -1.0
            break
        previous = value

        if trade < len(trade_rows) and row == trade_rows[trade]:
            target = targets[trade]
            if not np.isnan(target[0]):
                for i in range(count):
                    if unpriced_for[i] and (target[i] or units[i]):
                        incidents.append(
                            (UNFILLED, row, i, target[i] - units[i] * last_price[i] / value)
                        )
                cash, turnover[trade] = _trade(units, last_price, unpriced_for, target, value, cost)
            trade += 1
    return returns, turnover, incidents


@kernel
def _trade(
    units: Vector, prices: Vector, unpriced_for: Vector, target: Vector, value: float, cost: float
) -> tuple[float, float]:
    """Move the priced assets' units to their targets. Gives the cash left, and the turnover.

    An order that cannot be filled stays in cash. A holding that cannot be sold ties up its value,
    and the other targets shrink in proportion to fit.
    """
    frozen = wanted = 0.0
    for i in range(len(units)):
        if unpriced_for[i]:
            frozen += units[i] * prices[i]
        else:
            wanted += target[i]

    # Costs come out of what is invested, which in turn sets what is traded: find the fixed point.
    fees = turnover = 0.0
    for attempt in range(200):
        invested = value - fees
        if wanted > 0:
            invested = min(invested, (invested - frozen) / wanted)
        invested = max(invested, 0.0)
        traded = 0.0
        for i in range(len(units)):
            traded += 0.0 if unpriced_for[i] else abs(target[i] * invested - units[i] * prices[i])
        if attempt == 0:
            turnover = traded / value
        if abs(cost * traded - fees) <= 1e-16 * value:
            break
        fees = cost * traded

    for i in range(len(units)):
        if not unpriced_for[i]:
            units[i] = target[i] * invested / prices[i]
    return value - fees - frozen - wanted * invested, turnover
