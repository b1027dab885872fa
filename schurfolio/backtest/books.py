"""Holdings and cash: drift between trades, costs, and assets that lose their price."""

from typing import NamedTuple

import numpy as np

from schurfolio.arrays import Indices, Mask, Matrix, Vector
from schurfolio.compiled import kernel

DELISTED_AFTER = 10  # rows without a price
HALTED, DELISTED, UNFILLED, RUINED = range(4)
Incident = tuple[int, int, int, float]  # kind, row, column (or -1), weight involved


class Terms(NamedTuple):
    costs: Vector  # by asset, per unit of value traded
    borrow_rate: float  # per row
    cash_rate: float
    delisting_return: float


class Ledger(NamedTuple):
    """What a strategy's books recorded, from the first scheduled trade on."""

    returns: Vector  # net of costs, one per row after that trade
    starts: Indices  # where in `returns` each scheduled trade starts to earn
    trades: Matrix  # turnover and cost, as shares of the value; NaN where no trade was made
    incidents: list[Incident]


class Book:
    """Trades to `targets` at the close of `trade_rows`. A row of NaN leaves the book alone.

    The book is valued before it trades, so a trade's cost is part of the first return that it
    earns. The first purchase is then no special case.
    """

    def __init__(
        self,
        prices: Matrix,
        trade_rows: Indices,
        targets: Matrix,
        untouched: Mask | None,
        terms: Terms,
    ) -> None:
        """`untouched` marks the targets that only say to leave a holding as it is."""
        self._prices, self._trade_rows, self._targets, self._terms = (
            prices,
            trade_rows,
            targets,
            terms,
        )
        self._untouched = np.zeros((1, prices.shape[1]), bool) if untouched is None else untouched
        self._positions = np.zeros((3, prices.shape[1]))  # units, last price, rows without a price
        self._values = np.zeros(len(prices))
        self._trades = np.full((len(trade_rows), 2), np.nan)
        self._incidents: list[Incident] = []
        self._state = (int(trade_rows[0]) - 1, 0, 1.0)  # row reached, trades done, cash

    def advance(self, row: int, decided: int) -> None:
        """Move to the close of `row`, trading on the way to the first `decided` targets."""
        self._state, incidents = _advance(
            self._prices, self._trade_rows[:decided], self._targets, self._untouched, self._terms,
            self._state, row, self._positions, self._values, self._trades,
        )  # fmt: skip
        self._incidents += incidents

    def weights(self) -> Vector | None:
        """The drifted weights; None before the first purchase."""
        holdings = self._positions[0] * self._positions[1]
        value = self._state[2] + holdings.sum()
        return holdings / value if holdings.any() and value > 0 else None

    def close(self) -> Ledger:
        """Run to the end. A trade on the last row would earn nothing, so it is not made."""
        last = len(self._prices) - 1
        made = self._trade_rows[self._trade_rows < last]
        self.advance(last, len(made))
        values = self._values[self._trade_rows[0] :]
        growth = np.divide(
            values[1:], values[:-1], out=np.ones(len(values) - 1), where=values[:-1] > 0
        )
        return Ledger(growth - 1, made - made[0], self._trades, self._incidents)


@kernel
def _advance(
    prices: Matrix, trade_rows: Indices, targets: Matrix, untouched: Mask, terms: Terms,
    state: tuple[int, int, float], stop: int, positions: Matrix, values: Vector, trades: Matrix,
) -> tuple[tuple[int, int, float], list[Incident]]:  # fmt: skip
    row, trade, cash = state
    units, last_price, unpriced_for = positions[0], positions[1], positions[2]
    incidents = [(0, 0, 0, 0.0)][:0]
    while True:
        if trade < len(trade_rows) and row == trade_rows[trade]:
            target, frozen = targets[trade], untouched[min(trade, len(untouched) - 1)].copy()
            if not np.isnan(target[0]):
                for i in range(len(units)):
                    if unpriced_for[i] and (target[i] or units[i]) and not frozen[i]:
                        change = target[i] - units[i] * last_price[i] / values[row]
                        incidents.append((UNFILLED, row, i, change))
                    frozen[i] |= unpriced_for[i] > 0
                cash, trades[trade, 0], trades[trade, 1] = rebalance(
                    units, last_price, frozen, target, values[row], terms.costs
                )
            trade += 1
        if row >= stop:
            return (row, trade, cash), incidents
        row += 1
        cash, values[row] = _mark(prices[row], row, positions, cash, terms, trade > 0, incidents)
        if values[row] <= 1e-12 * values[row - 1]:
            incidents.append((RUINED, row, -1, np.nan))
            values[row] = 0.0
            return (len(prices), trade, -np.inf), incidents


@kernel
def _mark(
    prices: Vector, row: int, positions: Matrix, cash: float, terms: Terms, accrue: bool,
    incidents: list[Incident],
) -> tuple[float, float]:  # fmt: skip
    """Take in a row's prices and interest. Gives the cash and the value."""
    units, last_price, unpriced_for = positions[0], positions[1], positions[2]
    invested = borrowed = halted = 0.0
    for i in range(len(units)):
        borrowed -= min(units[i], 0.0) * last_price[i]
        priced = prices[i] > 0
        last_price[i] = prices[i] if priced else last_price[i]
        unpriced_for[i] = 0.0 if priced else unpriced_for[i] + 1
        invested += units[i] * last_price[i]
        halted += unpriced_for[i] * abs(units[i])
    if accrue:
        cash += cash * terms.cash_rate - borrowed * terms.borrow_rate
    value = cash + invested
    for i in range(len(units) if halted else 0):
        holding = units[i] * last_price[i]
        if holding and unpriced_for[i] == 1:
            incidents.append((HALTED, row, i, holding / value))
        elif holding and unpriced_for[i] == DELISTED_AFTER:
            incidents.append((DELISTED, row, i, holding / value))
            cash += holding * (1 + terms.delisting_return)
            invested -= holding
            units[i] = 0.0
    return cash, cash + invested


@kernel
def rebalance(
    units: Vector, prices: Vector, frozen: Mask, target: Vector, value: float, costs: Vector
) -> tuple[float, float, float]:
    """Move the units that are not frozen to their targets. Gives the cash, turnover and cost.

    An order that cannot be filled stays in cash. A holding that cannot be sold ties up its value,
    and the long targets shrink in proportion to fit.
    """
    tied = planned = longs = 0.0
    for i in range(len(units)):
        tied += units[i] * prices[i] if frozen[i] else 0.0
        planned += target[i] if frozen[i] else 0.0
        longs += 0.0 if frozen[i] else max(target[i], 0.0)

    # Costs come out of what is invested, which in turn sets what is traded: find the fixed point.
    holdings = np.empty(len(units))
    fees = turnover = 0.0
    for attempt in range(200):
        net = max(value - fees, 0.0)
        shortfall = max(tied - planned * net, 0.0)
        for_longs = max(net - shortfall / longs, 0.0) if longs else 0.0
        traded = due = 0.0
        for i in range(len(units)):
            before = units[i] * prices[i]
            holdings[i] = before if frozen[i] else target[i] * (for_longs if target[i] > 0 else net)
            traded += abs(holdings[i] - before)
            due += abs(holdings[i] - before) * costs[i]
        turnover = traded / value if attempt == 0 else turnover
        if abs(due - fees) <= 1e-16 * value:
            break
        fees = due

    cash = value - fees
    for i in range(len(units)):
        units[i] = units[i] if frozen[i] else holdings[i] / prices[i]
        cash -= holdings[i]
    return cash, turnover, fees / value
