"""This kernel takes a backtest's book from row to row: prices, interest, flows, trades, halts."""

from typing import NamedTuple

import numpy as np

from schurfolio.accounting.drift import within_drift
from schurfolio.accounting.portfolio import left_alone, rebalance
from schurfolio.accounting.schedule import (
    CostSchedule,
    TradeCosts,
    charge,
    trade_costs,
)
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel, lean_step, step

DELISTED_AFTER = 10  # an asset counts as delisted after this many rows without a price
_LONGEST_HALT = 252  # rows, after which a price under the same name is another asset's
_NEW_ASSET_RATIO = 3.0  # a long that comes back this many times higher is taken for another asset
_WIPED_OUT = 1e-12  # a book is ruined if it falls to this share of the previous row's value
_NEVER = 1 << 60  # the rows until the next trade, when there is none
HALTED, DELISTED, UNFILLED, RUINED, RESUMED, EXHAUSTED = range(6)
BOOKED = 6  # no event, but a gain that no change of price shows; its "weight" is in money
# The array of positions has a column for each asset, and these rows:
#   UNITS, PRICE       the units held, and the last price
#   MISSING_ROWS       the number of rows since that price
#   OUTSTANDING        the units that the last trade has still to buy or sell
#   AWAITED            whether that trade is waiting for this asset to have a price
#   CLOSED, CLOSED_AT  the units and the price at which it was closed as delisted
#   JOURNALLED         the units as they were last written in the journal
UNITS, PRICE, MISSING_ROWS, OUTSTANDING, AWAITED, CLOSED, CLOSED_AT, JOURNALLED = range(8)
Incident = tuple[int, int, int, float]  # kind, row, column (or -1), weight involved


class Mandate(NamedTuple):
    """A mandate holds what the owner does to a book. Money is in the units of its cost schedule."""

    opening: float = 1.0
    flows: Vector = np.zeros(0)  # paid in at the close of each row of the market; empty if none
    drift: float = 0.0  # how far a weight must be from its target for a trade to be made


class Journal(NamedTuple):
    """A journal is written by row of the market. Only a full one has the last two arrays."""

    values: Vector  # after the row's flow, and before its trades
    paid: Vector  # the flows, as far as they could be met
    interest: Vector  # earned on cash
    stock_loans: Vector  # paid on shorts
    trading: Vector  # the cost of the row's trades, if the journal is full
    has_changed: Mask  # whether any units differ from the row before
    units: Matrix  # after the row's trades, but written only on the rows that have changed


class State(NamedTuple):
    """The state is what a book carries from row to row, beside its positions."""

    row: int  # the last row that has been valued
    due: int  # the number of trades that have come due
    last: int  # the last of them that had a target
    cash: float
    reserve: float  # the cash that the last trade would leave if it were filled in full
    new_money: float = 0.0  # the flow of this row, until it has been invested


@kernel
def advance(
    prices: Matrix, trade_rows: Indices, targets: Matrix, untouched: Mask, rates: CostSchedule,
    mandate: Mandate, state: State, stop: int, lag: int, positions: Matrix, journal: Journal,
    trades: Matrix,
) -> tuple[State, list[Incident]]:  # fmt: skip
    """Value and trade the book on each row up to `stop`. Return the new state and the incidents.

    It updates `positions`, `journal`, `trades` and, given a `lag`, `untouched` in place.
    """
    row, trade, last, cash, reserve, new_money = state
    values, paid, interest, stock_loans = journal[:4]
    borrow_rates, cash_rates = rates.borrow_rates, rates.cash_rates
    financing_rates = rates.financing_rates
    flows, keeps_trail = mandate.flows, len(journal.units) > 0
    incidents = [(0, 0, 0, 0.0)][:0]  # an empty list whose type numba can infer
    while True:
        coming = trade_rows[trade] - row if trade < len(trade_rows) else _NEVER
        if coming == lag:
            for i in range(prices.shape[1]):
                units = positions[UNITS, i] + positions[OUTSTANDING, i]
                held = units * positions[PRICE, i] / values[row]
                untouched[trade, i] = left_alone(targets[trade, i], held)
        is_due = coming == 0 and not np.isnan(targets[trade, 0]) and values[row] > 0
        if coming == 0 and not is_due:
            trade += 1
            continue
        if is_due or (new_money and row < stop and not np.isnan(trades[last, 0])):
            if is_due:
                last, trade = trade, trade + 1
                trades[last, 0] = trades[last, 1] = 0.0
            target, left = _intended_trade(
                positions, targets[last], untouched[min(last, len(untouched) - 1)], values[row],
                new_money, mandate.drift, is_due,
            )  # fmt: skip
            cash, reserve, turnover, cost = _trade(
                positions, left, target, values[row], trade_costs(rates, last), row, incidents
            )
            trades[last, 0] += turnover
            trades[last, 1] += cost
            new_money = 0.0
            continue
        if row >= stop:
            return State(row, trade, last, cash, reserve, new_money), incidents
        if _is_waiting(positions):
            cash, traded, fees = _fill(positions, cash, reserve, trade_costs(rates, last))
            trades[last, 0] += traded / values[row]
            trades[last, 1] += fees / values[row]
        if keeps_trail and trade > 0:
            _write_positions(journal, row, positions, cash)
        row += 1
        # Only numbers and bare arrays go to the step of every row, as tuples of arrays are slow.
        earned = cash * (cash_rates[row - 1] if cash >= 0 else financing_rates[row - 1])
        invested, loans, needs_review = _mark_to_market(
            prices, row, positions, borrow_rates, min(row, len(borrow_rates)) - 1
        )
        proceeds = 0.0
        if needs_review:
            proceeds, closed = _review_halts(
                prices[row], row, positions, rates.delisting_return,
                cash + earned - loans + invested, incidents,
            )  # fmt: skip
            invested -= closed
        if trade > 0:
            interest[row], stock_loans[row] = earned, loans
            cash, reserve = cash + earned - loans + proceeds, reserve + earned - loans
        values[row] = cash + invested
        if values[row - 1] > 0 and values[row] <= _WIPED_OUT * values[row - 1]:
            incidents.append((RUINED, row, -1, np.nan))
            incidents.append((BOOKED, row, -1, -values[row]))
            values[row] = 0.0
            return State(len(prices), trade, last, -np.inf, 0.0, 0.0), incidents
        new_money = paid[row] = flows[row] if len(flows) else 0.0
        if new_money < 0:
            proceeds = max(values[row] - _cost_of_closing(positions, trade_costs(rates, last)), 0.0)
            if -new_money >= proceeds:
                incidents.append((EXHAUSTED, row, -1, np.nan))
                for i in range(prices.shape[1]):
                    positions[UNITS, i] = positions[OUTSTANDING, i] = positions[CLOSED, i] = 0.0
                incidents.append((BOOKED, row, -1, proceeds - values[row]))
                paid[row] = -proceeds
                cash = reserve = new_money = values[row] = 0.0
        cash += new_money
        values[row] += new_money


@lean_step
def _is_waiting(positions: Matrix) -> bool:
    """Tell whether the last trade is still waiting for some asset to have a price."""
    waiting = 0.0
    for i in range(positions.shape[1]):
        waiting += positions[AWAITED, i]
    return waiting > 0


@lean_step
def _write_positions(journal: Journal, row: int, positions: Matrix, cash: float) -> None:
    """Write what is held as the book leaves a `row`, and what it cost to trade there."""
    value, has_changed = cash, False
    for i in range(positions.shape[1]):
        value += positions[UNITS, i] * positions[PRICE, i]
        has_changed |= positions[UNITS, i] != positions[JOURNALLED, i]
    for i in range(positions.shape[1] if has_changed else 0):
        journal.units[row, i] = positions[JOURNALLED, i] = positions[UNITS, i]
    journal.has_changed[row] = has_changed
    journal.trading[row] = journal.values[row] - value if has_changed else 0.0


@step
def _intended_trade(
    positions: Matrix, target: Vector, untouched: Mask, value: float, new_money: float,
    drift: float, is_due: bool,
) -> tuple[Vector, Mask]:  # fmt: skip
    """Return the weights to trade to, and the assets to leave alone.

    If no rebalance to the `target` is due, the trade only invests or raises the `new_money`.
    """
    if is_due and not drift:
        return target, untouched
    held, left = np.empty(len(target)), np.zeros(len(target), np.bool_)
    for i in range(len(target)):
        units = positions[UNITS, i] + positions[OUTSTANDING, i]
        held[i] = units * positions[PRICE, i] / (value if is_due else value - new_money)
        left[i] = is_due and (untouched[i] or positions[MISSING_ROWS, i] > 0)
    if not is_due:
        return held if value > new_money else target, left  # an emptied account starts afresh
    weights, is_held_back = within_drift(target, held, left, drift, new_money != 0)
    for i in range(len(target)):
        left[i] = weights[i] == held[i] if is_held_back else untouched[i]
    return weights, left


@step
def is_priced(price: float, units: float) -> bool:
    """Tell whether a position is marked at a `price`. A negative one applies to shorts alone."""
    return (price > 0) | ((price < 0) & (units < 0))  # see `Market.book_prices`


@step
def _cost_of_closing(positions: Matrix, costs: TradeCosts) -> float:
    total = 0.0
    for i in range(positions.shape[1]):
        total += charge(costs, i, abs(positions[UNITS, i]) * positions[PRICE, i])
    return total


@lean_step
def _mark_to_market(
    prices: Matrix, row: int, positions: Matrix, borrow_rates: Matrix, rates_row: int
) -> tuple[float, float, bool]:
    """Mark the positions at a `row`'s prices.

    Return their value, what the shorts owe at the `borrow_rates` of the `rates_row`, and whether
    any asset that is held lacks a price or was closed as delisted.
    """
    invested = loans = needs_review = 0.0
    for i in range(prices.shape[1]):
        units, price = positions[UNITS, i], positions[PRICE, i]
        loans -= min(units, 0.0) * price * borrow_rates[rates_row, i]
        priced = is_priced(prices[row, i], units)
        positions[PRICE, i] = price = abs(prices[row, i]) if priced else price
        positions[MISSING_ROWS, i] = missing = 0.0 if priced else positions[MISSING_ROWS, i] + 1
        invested += units * price
        needs_review += missing * abs(units) + abs(positions[CLOSED, i])
    return invested, loans, needs_review > 0


@step
def _review_halts(
    prices: Vector, row: int, positions: Matrix, delisting_return: float, value: float,
    incidents: list[Incident],
) -> tuple[float, float]:  # fmt: skip
    """Record halts, close what is delisted, and settle what has resumed, in a book of this `value`.

    Return the cash that this brings, and the value of the positions that it closed.
    """
    proceeds = removed = 0.0
    for i in range(len(prices)):
        holding, missing = positions[UNITS, i] * positions[PRICE, i], positions[MISSING_ROWS, i]
        closed, closed_at, price = positions[CLOSED, i], positions[CLOSED_AT, i], prices[i]
        if holding and missing == 1:
            incidents.append((HALTED, row, i, holding / value))
        elif holding and missing == DELISTED_AFTER:
            incidents.append((DELISTED, row, i, holding / value))
            incidents.append((BOOKED, row, i, holding * delisting_return))
            positions[CLOSED, i], positions[CLOSED_AT, i] = positions[UNITS, i], positions[PRICE, i]
            proceeds += holding * (1 + delisting_return)
            removed += holding
            positions[UNITS, i] = 0.0
        elif closed and (missing == 0 or missing > _LONGEST_HALT):
            # It was only halted, so it could not have been sold before this price.
            if missing == 0 and (closed < 0 or price < _NEW_ASSET_RATIO * closed_at):
                gain = closed * (price - closed_at * (1 + delisting_return))
                incidents.append((RESUMED, row, i, closed * closed_at / value))
                incidents.append((BOOKED, row, i, gain))
                proceeds += gain
            positions[CLOSED, i] = 0.0
    return proceeds, removed


@step
def _trade(
    positions: Matrix, untouched: Mask, target: Vector, value: float, costs: TradeCosts, row: int,
    incidents: list[Incident],
) -> tuple[float, float, float, float]:  # fmt: skip
    """Trade the assets that have a price, and record the orders that remain outstanding.

    Return the cash, the cash if every order had been filled, the turnover and the cost.
    """
    units, prices, missing = positions[UNITS], positions[PRICE], positions[MISSING_ROWS]
    outstanding, awaited, frozen = positions[OUTSTANDING], positions[AWAITED], untouched.copy()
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
    units, prices, missing = positions[UNITS], positions[PRICE], positions[MISSING_ROWS]
    outstanding, awaited = positions[OUTSTANDING], positions[AWAITED]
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
