"""This module keeps a backtest's books: drift, trades, costs, and assets that lose their price."""

from typing import NamedTuple

import numpy as np

from schurfolio.accounting.portfolio import Portfolio, left_alone, rebalance
from schurfolio.accounting.schedule import (
    CostSchedule,
    TradeCosts,
    borrow_rates_on,
    charge,
    trade_costs,
)
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

DELISTED_AFTER = 10  # an asset counts as delisted after this many rows without a price
_LONGEST_HALT = 252  # rows, after which a price under the same name is another asset's
_NEW_ASSET_RATIO = 3.0  # a long that comes back this many times higher is taken for another asset
_WIPED_OUT = 1e-12  # a book is ruined if it falls to this share of the previous row's value
_NEVER = 1 << 60  # the rows until the next trade, when there is none
HALTED, DELISTED, UNFILLED, RUINED, RESUMED = range(5)
# The array of positions has a column for each asset, and these rows:
#   _UNITS, _PRICE       the units held, and the last price
#   _MISSING_ROWS        the number of rows since that price
#   _OUTSTANDING         the units that the last trade has still to buy or sell
#   _AWAITED             whether that trade is waiting for this asset to have a price
#   _CLOSED, _CLOSED_AT  the units and the price at which it was closed as delisted
_UNITS, _PRICE, _MISSING_ROWS, _OUTSTANDING, _AWAITED, _CLOSED, _CLOSED_AT = range(7)
Incident = tuple[int, int, int, float]  # kind, row, column (or -1), weight involved


class Ledger(NamedTuple):
    """A ledger holds what a strategy's books recorded, from the first scheduled trade on."""

    returns: Vector  # net of costs, one per row after that trade
    starts: Indices  # where in `returns` each scheduled trade starts to earn
    trades: Matrix  # turnover and cost, as shares of the value; NaN where no trade was made
    incidents: list[Incident]


class _State(NamedTuple):
    row: int  # the last row that has been valued
    due: int  # the number of trades that have come due
    last: int  # the last of them that had a target
    cash: float
    reserve: float  # the cash that the last trade would leave if it were filled in full


class Book:
    """A book trades to its `targets` at the close of `trade_rows`, and drifts in between.

    A row of NaN leaves the book alone. `untouched` marks the targets that only say to leave a
    holding as it is.

    The book is valued before it trades, so a trade's cost is part of the first return that it
    earns. The first purchase is then no special case.
    """

    def __init__(
        self,
        prices: Matrix,
        trade_rows: Indices,
        targets: Matrix,
        untouched: Mask | None,
        rates: CostSchedule,
    ) -> None:
        self._prices, self._rates = prices, rates
        self._trade_rows, self._targets = trade_rows, targets
        self._untouched = np.zeros((1, prices.shape[1]), bool) if untouched is None else untouched
        self._positions = np.zeros((_CLOSED_AT + 1, prices.shape[1]))
        self._positions[_MISSING_ROWS] = DELISTED_AFTER  # until it has had a price
        self._values = np.zeros(len(prices))
        self._trades = np.full((len(trade_rows), 2), np.nan)
        self._incidents: list[Incident] = []
        # It opens early enough to know the last price of an asset that misses the first trade.
        self._state = _State(max(int(trade_rows[0]) - DELISTED_AFTER, 0) - 1, 0, 0, 1.0, 0.0)

    def advance(self, row: int, decided: int, lag: int = -1) -> None:
        """Move to the close of `row`, trading on the way to the first `decided` targets.

        Given their `lag`, it also marks as untouched each target that only repeats the weight
        which the book had drifted to on the day of the decision.
        """
        self._state, incidents = advance(
            self._prices, self._trade_rows[:decided], self._targets, self._untouched, self._rates,
            self._state, row, lag, self._positions, self._values, self._trades,
        )  # fmt: skip
        self._incidents += incidents

    def portfolio(self, decided: int) -> Portfolio:
        """Return the holdings at today's prices, as if the first `decided` targets were reached.

        Trades that are still pending, or that wait for a price, count as made without cost.
        """
        units, prices, outstanding = (
            self._positions[field] for field in (_UNITS, _PRICE, _OUTSTANDING)
        )
        portfolio = Portfolio(units + outstanding, self._state.cash - outstanding @ prices, prices)
        for trade in range(self._state.due, decided if portfolio.value > 0 else 0):
            if not np.isnan(self._targets[trade, 0]):
                frozen = self._untouched[min(trade, len(self._untouched) - 1)] | (prices == 0)
                free = TradeCosts(0 * prices, 0 * prices, 0.0)
                portfolio = portfolio.rebalanced(self._targets[trade], frozen, free)
        return portfolio

    def idle_cash(self, decided: int) -> float:
        """Return the share of the value that delistings and cancelled purchases left in cash."""
        _, done, _, cash, reserve = self._state
        if done < decided:  # a pending trade will invest the cash
            return 0.0
        outstanding, prices = self._positions[_OUTSTANDING], self._positions[_PRICE]
        return abs(cash - reserve - outstanding @ prices) / (
            cash + self._positions[_UNITS] @ prices
        )

    def close(self) -> Ledger:
        """Run to the last row, and return the ledger.

        A trade on the last row would earn nothing, so it is not made.
        """
        last = len(self._prices) - 1
        made = self._trade_rows[self._trade_rows < last]
        self.advance(last, len(made))
        values = self._values[self._trade_rows[0] :]
        growth = np.divide(
            values[1:], values[:-1], out=np.ones(len(values) - 1), where=values[:-1] > 0
        )
        # A decision on the last row may have advanced the book through such a trade.
        self._trades[len(made) :] = np.nan
        incidents = [each for each in self._incidents if each[:2] != (UNFILLED, last)]
        return Ledger(growth - 1, made - made[0], self._trades, incidents)


@kernel
def advance(
    prices: Matrix, trade_rows: Indices, targets: Matrix, untouched: Mask, rates: CostSchedule,
    state: _State, stop: int, lag: int, positions: Matrix, values: Vector, trades: Matrix,
) -> tuple[_State, list[Incident]]:  # fmt: skip
    """Value and trade the book on each row up to `stop`. Return the new state and the incidents.

    It updates `positions`, `values`, `trades` and, given a `lag`, `untouched` in place.
    """
    row, trade, last, cash, reserve = state
    incidents = [(0, 0, 0, 0.0)][:0]  # an empty list whose type numba can infer
    while True:
        coming = trade_rows[trade] - row if trade < len(trade_rows) else _NEVER
        if coming == lag:
            for i in range(prices.shape[1]):
                units = positions[_UNITS, i] + positions[_OUTSTANDING, i]
                held = units * positions[_PRICE, i] / values[row]
                untouched[trade, i] = left_alone(targets[trade, i], held)
        if coming == 0:
            if not np.isnan(targets[trade, 0]):
                last, left = trade, untouched[min(trade, len(untouched) - 1)]
                costs = trade_costs(rates, trade)
                cash, reserve, trades[trade, 0], trades[trade, 1] = _trade(
                    positions, left, targets[trade], values[row], costs, row, incidents
                )
            trade += 1
            continue
        if row >= stop:
            return _State(row, trade, last, cash, reserve), incidents
        if positions[_AWAITED].any():
            cash, traded, fees = _fill(positions, cash, reserve, trade_costs(rates, last))
            trades[last, 0] += traded / values[row]
            trades[last, 1] += fees / values[row]
        row += 1
        cash, values[row], interest = _mark_to_market(
            prices[row], row, positions, cash, rates, trade > 0, incidents
        )
        reserve += interest
        if values[row] <= _WIPED_OUT * values[row - 1]:
            incidents.append((RUINED, row, -1, np.nan))
            values[row] = 0.0
            return _State(len(prices), trade, last, -np.inf, 0.0), incidents


@step
def _mark_to_market(
    prices: Vector, row: int, positions: Matrix, cash: float, rates: CostSchedule, accrue: bool,
    incidents: list[Incident],
) -> tuple[float, float, float]:  # fmt: skip
    """Value the book at a row's prices, accrue interest, and handle halts and delistings.

    Return the cash, the value, and the interest that both include.
    """
    units, last_price, missing = positions[_UNITS], positions[_PRICE], positions[_MISSING_ROWS]
    closed, closed_at = positions[_CLOSED], positions[_CLOSED_AT]
    invested = stock_loans = needs_review = 0.0
    borrow_rates = borrow_rates_on(rates, row - 1)
    for i in range(len(units)):
        stock_loans -= min(units[i], 0.0) * last_price[i] * borrow_rates[i]
        priced = (prices[i] > 0) | ((prices[i] < 0) & (units[i] < 0))  # see `Market.book_prices`
        last_price[i] = abs(prices[i]) if priced else last_price[i]
        missing[i] = 0.0 if priced else missing[i] + 1
        invested += units[i] * last_price[i]
        needs_review += missing[i] * abs(units[i]) + abs(closed[i])
    rate = rates.cash_rates[row - 1] if cash >= 0 else rates.financing_rates[row - 1]
    interest = cash * rate - stock_loans if accrue else 0.0
    cash += interest
    value = cash + invested
    for i in range(len(units) if needs_review else 0):
        holding = units[i] * last_price[i]
        if holding and missing[i] == 1:
            incidents.append((HALTED, row, i, holding / value))
        elif holding and missing[i] == DELISTED_AFTER:
            incidents.append((DELISTED, row, i, holding / value))
            closed[i], closed_at[i] = units[i], last_price[i]
            cash += holding * (1 + rates.delisting_return)
            invested -= holding
            units[i] = 0.0
        elif closed[i] and (missing[i] == 0 or missing[i] > _LONGEST_HALT):
            # It was only halted, so it could not have been sold before this price.
            if missing[i] == 0 and (closed[i] < 0 or prices[i] < _NEW_ASSET_RATIO * closed_at[i]):
                incidents.append((RESUMED, row, i, closed[i] * closed_at[i] / value))
                cash += closed[i] * (prices[i] - closed_at[i] * (1 + rates.delisting_return))
            closed[i] = 0.0
    return cash, cash + invested, interest


@step
def _trade(
    positions: Matrix, untouched: Mask, target: Vector, value: float, costs: TradeCosts, row: int,
    incidents: list[Incident],
) -> tuple[float, float, float, float]:  # fmt: skip
    """Trade the assets that have a price, and record the orders that remain outstanding.

    Return the cash, the cash if every order had been filled, the turnover and the cost.
    """
    units, prices, missing = positions[_UNITS], positions[_PRICE], positions[_MISSING_ROWS]
    outstanding, awaited, frozen = positions[_OUTSTANDING], positions[_AWAITED], untouched.copy()
    wanted, waiting = units.copy(), False
    for i in range(len(units)):
        wanted[i] += outstanding[i] * untouched[i]  # an untouched asset keeps its open order
        change = wanted[i] - units[i] if untouched[i] else target[i] * value / prices[i] - units[i]
        awaited[i] = 0 < missing[i] < DELISTED_AFTER and change != 0
        if missing[i] and (target[i] or units[i]) and not untouched[i]:
            incidents.append((UNFILLED, row, i, target[i] - units[i] * prices[i] / value))
        frozen[i] |= missing[i] >= DELISTED_AFTER
        waiting |= awaited[i] > 0
    reserve = rebalance(wanted, prices, frozen, target, value, costs)[0] if waiting else 0.0
    for i in range(len(units)):
        frozen[i] |= missing[i] > 0
    cash, turnover, cost = rebalance(units, prices, frozen, target, value, costs)
    for i in range(len(units)):
        outstanding[i] = wanted[i] - units[i] if waiting else 0.0
    return cash, reserve if waiting else cash, turnover, cost


@step
def _fill(
    positions: Matrix, cash: float, reserve: float, costs: TradeCosts
) -> tuple[float, float, float]:
    """Continue the last trade, if an asset that it waits for has a price again or is delisted.

    Purchases spend no more than the trade had meant to. Return the cash, the value traded and the
    fees.
    """
    units, prices, missing = positions[_UNITS], positions[_PRICE], positions[_MISSING_ROWS]
    outstanding, awaited = positions[_OUTSTANDING], positions[_AWAITED]
    arrived = waiting = False
    for i in range(len(units)):
        over = missing[i] == 0 or missing[i] >= DELISTED_AFTER
        arrived |= over and awaited[i] > 0
        awaited[i] *= not over
        waiting |= awaited[i] > 0
        outstanding[i] *= missing[i] < DELISTED_AFTER
    if not arrived:
        return cash, 0.0, 0.0

    spare, needed = cash - reserve, 0.0
    for i in range(len(units)):
        outlay = prices[i] * outstanding[i] + charge(costs, i, abs(outstanding[i]) * prices[i])
        if outstanding[i] > 0 and missing[i] == 0:
            needed += outlay
        elif outstanding[i] > 0 or missing[i] == 0:
            spare -= outlay
    share = min(max(spare / needed, 0.0), 1.0) if needed else 0.0
    traded = fees = 0.0
    for i in range(len(units)):
        change = 0.0 if missing[i] else outstanding[i] * (share if outstanding[i] > 0 else 1.0)
        size = abs(change) * prices[i]
        units[i] += change
        outstanding[i] = outstanding[i] - change if waiting else 0.0
        cash -= change * prices[i] + charge(costs, i, size)
        traded, fees = traded + size, fees + charge(costs, i, size)
    return cash, traded, fees
