"""Holdings and cash: drift between trades, costs, and assets that lose their price."""

from typing import NamedTuple

import numpy as np

from schurfolio.accounting.portfolio import Portfolio, left_alone, rebalance
from schurfolio.accounting.schedule import CostSchedule, TradeCosts, charge, trade_costs
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

DELISTED_AFTER = 10  # rows without a price
_LONGEST_HALT = 252  # rows, after which a price under the same name is another asset's
_NEW_ASSET = 3.0  # and no gain is booked from one that comes back this many times higher
_WIPED_OUT = 1e-12  # of the last row's value
_NEVER = 1 << 60  # rows
HALTED, DELISTED, UNFILLED, RUINED, RESUMED = range(5)
# By asset: units held, last price, rows without a price, units still to be traded, whether its own
# missing price is what they wait for, and the units and price at which it was closed as delisted.
_UNITS, _PRICE, _SILENCE, _OWED, _AWAITED, _CLOSED, _CLOSED_AT = range(7)
Incident = tuple[int, int, int, float]  # kind, row, column (or -1), weight involved


class Ledger(NamedTuple):
    """What a strategy's books recorded, from the first scheduled trade on."""

    returns: Vector  # net of costs, one per row after that trade
    starts: Indices  # where in `returns` each scheduled trade starts to earn
    trades: Matrix  # turnover and cost, as shares of the value; NaN where no trade was made
    incidents: list[Incident]


class _State(NamedTuple):
    row: int  # reached
    due: int  # the number of trades that have come due
    last: int  # the last of them that had a target
    cash: float
    reserve: float  # the cash that it was meant to leave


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
        rates: CostSchedule,
    ) -> None:
        """`untouched` marks the targets that only say to leave a holding as it is."""
        self._prices, self._rates = prices, rates
        self._trade_rows, self._targets = trade_rows, targets
        self._untouched = np.zeros((1, prices.shape[1]), bool) if untouched is None else untouched
        self._positions = np.zeros((_CLOSED_AT + 1, prices.shape[1]))
        self._positions[_SILENCE] = DELISTED_AFTER  # until it has had a price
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
        units, prices, owed = (self._positions[field] for field in (_UNITS, _PRICE, _OWED))
        portfolio = Portfolio(units + owed, self._state.cash - owed @ prices, prices)
        for trade in range(self._state.due, decided if portfolio.value > 0 else 0):
            if not np.isnan(self._targets[trade, 0]):
                frozen = self._untouched[min(trade, len(self._untouched) - 1)] | (prices == 0)
                free = TradeCosts(0 * prices, 0 * prices, 0.0)
                portfolio = portfolio.rebalanced(self._targets[trade], frozen, free)
        return portfolio

    def idle_cash(self, decided: int) -> float:
        """The share of the value that delistings and cancelled purchases have left in cash."""
        _, done, _, cash, reserve = self._state
        if done < decided:  # a pending trade will see to it
            return 0.0
        owed, prices = self._positions[_OWED], self._positions[_PRICE]
        return abs(cash - reserve - owed @ prices) / (cash + self._positions[_UNITS] @ prices)

    def close(self) -> Ledger:
        """Run to the end. A trade on the last row would earn nothing, so it is not made."""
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
    row, trade, last, cash, reserve = state
    incidents = [(0, 0, 0, 0.0)][:0]
    while True:
        coming = trade_rows[trade] - row if trade < len(trade_rows) else _NEVER
        if coming == lag:
            for i in range(prices.shape[1]):
                units = positions[_UNITS, i] + positions[_OWED, i]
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
        cash, values[row], interest = _mark(
            prices[row], row, positions, cash, rates, trade > 0, incidents
        )
        reserve += interest
        if values[row] <= _WIPED_OUT * values[row - 1]:
            incidents.append((RUINED, row, -1, np.nan))
            values[row] = 0.0
            return _State(len(prices), trade, last, -np.inf, 0.0), incidents


@step
def _mark(
    prices: Vector, row: int, positions: Matrix, cash: float, rates: CostSchedule, accrue: bool,
    incidents: list[Incident],
) -> tuple[float, float, float]:  # fmt: skip
    """Take in a row's prices. Gives the cash, the value, and the interest that they include."""
    units, last_price, silence = positions[_UNITS], positions[_PRICE], positions[_SILENCE]
    closed, closed_at = positions[_CLOSED], positions[_CLOSED_AT]
    invested = borrowed = unusual = 0.0
    for i in range(len(units)):
        borrowed -= min(units[i], 0.0) * last_price[i]
        priced = (prices[i] > 0) | ((prices[i] < 0) & (units[i] < 0))  # see `Market.book_prices`
        last_price[i] = abs(prices[i]) if priced else last_price[i]
        silence[i] = 0.0 if priced else silence[i] + 1
        invested += units[i] * last_price[i]
        unusual += silence[i] * abs(units[i]) + abs(closed[i])
    rate = rates.cash_rates[row] if cash >= 0 else rates.financing_rates[row]
    interest = cash * rate - borrowed * rates.borrow_rate if accrue else 0.0
    cash += interest
    value = cash + invested
    for i in range(len(units) if unusual else 0):
        holding = units[i] * last_price[i]
        if holding and silence[i] == 1:
            incidents.append((HALTED, row, i, holding / value))
        elif holding and silence[i] == DELISTED_AFTER:
            incidents.append((DELISTED, row, i, holding / value))
            closed[i], closed_at[i] = units[i], last_price[i]
            cash += holding * (1 + rates.delisting_return)
            invested -= holding
            units[i] = 0.0
        elif closed[i] and (silence[i] == 0 or silence[i] > _LONGEST_HALT):
            # It was only halted, so it could not have been sold before this price.
            if silence[i] == 0 and (closed[i] < 0 or prices[i] < _NEW_ASSET * closed_at[i]):
                incidents.append((RESUMED, row, i, closed[i] * closed_at[i] / value))
                cash += closed[i] * (prices[i] - closed_at[i] * (1 + rates.delisting_return))
            closed[i] = 0.0
    return cash, cash + invested, interest


@step
def _trade(
    positions: Matrix, untouched: Mask, target: Vector, value: float, costs: TradeCosts, row: int,
    incidents: list[Incident],
) -> tuple[float, float, float, float]:  # fmt: skip
    """Trade what has a price, and note what is still owed.

    Gives the cash, the cash if all had been filled, the turnover and the cost.
    """
    units, prices, silence = positions[_UNITS], positions[_PRICE], positions[_SILENCE]
    owed, awaited, frozen = positions[_OWED], positions[_AWAITED], untouched.copy()
    wanted, waiting = units.copy(), False
    for i in range(len(units)):
        wanted[i] += owed[i] * untouched[i]  # to leave it be is to leave its open order too
        change = wanted[i] - units[i] if untouched[i] else target[i] * value / prices[i] - units[i]
        awaited[i] = 0 < silence[i] < DELISTED_AFTER and change != 0
        if silence[i] and (target[i] or units[i]) and not untouched[i]:
            incidents.append((UNFILLED, row, i, target[i] - units[i] * prices[i] / value))
        frozen[i] |= silence[i] >= DELISTED_AFTER
        waiting |= awaited[i] > 0
    reserve = rebalance(wanted, prices, frozen, target, value, costs)[0] if waiting else 0.0
    for i in range(len(units)):
        frozen[i] |= silence[i] > 0
    cash, turnover, cost = rebalance(units, prices, frozen, target, value, costs)
    for i in range(len(units)):
        owed[i] = wanted[i] - units[i] if waiting else 0.0
    return cash, reserve if waiting else cash, turnover, cost


@step
def _fill(
    positions: Matrix, cash: float, reserve: float, costs: TradeCosts
) -> tuple[float, float, float]:
    """Go on with the last trade, if an asset that it waits for has a price again or is delisted.

    Purchases spend no more than the trade had meant to. Gives the cash, the value traded and fees.
    """
    units, prices, silence = positions[_UNITS], positions[_PRICE], positions[_SILENCE]
    owed, awaited = positions[_OWED], positions[_AWAITED]
    arrived = waiting = False
    for i in range(len(units)):
        over = silence[i] == 0 or silence[i] >= DELISTED_AFTER
        arrived |= over and awaited[i] > 0
        awaited[i] *= not over
        waiting |= awaited[i] > 0
        owed[i] *= silence[i] < DELISTED_AFTER
    if not arrived:
        return cash, 0.0, 0.0

    spare, needed = cash - reserve, 0.0
    for i in range(len(units)):
        outlay = prices[i] * owed[i] + charge(costs, i, abs(owed[i]) * prices[i])
        if owed[i] > 0 and silence[i] == 0:
            needed += outlay
        elif owed[i] > 0 or silence[i] == 0:
            spare -= outlay
    share = min(max(spare / needed, 0.0), 1.0) if needed else 0.0
    traded = fees = 0.0
    for i in range(len(units)):
        change = 0.0 if silence[i] else owed[i] * (share if owed[i] > 0 else 1.0)
        size = abs(change) * prices[i]
        units[i] += change
        owed[i] = owed[i] - change if waiting else 0.0
        cash -= change * prices[i] + charge(costs, i, size)
        traded, fees = traded + size, fees + charge(costs, i, size)
    return cash, traded, fees
