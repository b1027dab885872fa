"""A book is a backtest's account. It trades in any fraction of a share, or in whole lots."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from schurfolio.accounting.bookkeeping import (
    BOOKED,
    DELISTED_AFTER,
    JOURNALLED,
    MISSING_ROWS,
    OUTSTANDING,
    PRICE,
    UNFILLED,
    UNITS,
    Incident,
    Journal,
    Mandate,
    State,
    advance,
)
from schurfolio.accounting.drift import within_drift
from schurfolio.accounting.fitting import NEGLIGIBLE
from schurfolio.accounting.orders import OrderTarget
from schurfolio.accounting.portfolio import Portfolio
from schurfolio.accounting.schedule import CostSchedule, TradeCosts, trade_costs
from schurfolio.accounting.trail import Trail
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector


class OrderRequest(NamedTuple):
    """A request asks for the orders that take a portfolio to a target."""

    trade: int  # the number of the latest trade that has come due
    portfolio: Portfolio
    target: OrderTarget
    costs: TradeCosts
    has_flow: bool
    is_rebalance: bool  # False if it only invests or raises a flow


Broker: TypeAlias = Callable[[OrderRequest], Vector]  # gives signed quantities by asset


class Ledger(NamedTuple):
    """A ledger holds what a strategy's books recorded, from the first scheduled trade on."""

    returns: Vector  # net of costs, one per row after that trade
    starts: Indices  # where in `returns` each scheduled trade starts to earn
    trades: Matrix  # turnover and cost, as shares of the value; NaN where no trade was made
    incidents: list[Incident]
    values: Vector  # laid out like `returns`: after the row's flow, over the opening value
    flows: Vector  # likewise, as they were really paid
    trail: Trail | None  # only if the book was asked to keep one


class Book:
    """A book trades to its `targets` at the close of `trade_rows`, and drifts in between.

    A row of NaN leaves the book alone. `untouched` marks the targets that only say to leave a
    holding as it is.

    The book is valued before it trades, so a trade's cost is part of the first return that it
    earns. The first purchase is then no special case. A flow arrives before that row's trade. On a
    row without one, it is spread over the holdings in proportion, so it changes no weight. With
    `keeps_trail`, its ledger can say what each asset earned.
    """

    def __init__(
        self,
        prices: Matrix,
        trade_rows: Indices,
        targets: Matrix,
        untouched: Mask | None,
        rates: CostSchedule,
        mandate: Mandate = Mandate(),  # noqa: B008 - it is immutable
        keeps_trail: bool = False,
    ) -> None:
        self._prices, self._rates, self._mandate = prices, rates, mandate
        self._trade_rows, self._targets = trade_rows, targets
        self._untouched = np.zeros((1, prices.shape[1]), bool) if untouched is None else untouched
        self._positions = np.zeros((JOURNALLED + 1, prices.shape[1]))
        self._positions[MISSING_ROWS] = DELISTED_AFTER  # until it has had a price
        values, paid, interest, stock_loans, trading = np.zeros((5, len(prices)))
        units = np.empty((len(prices) * keeps_trail, prices.shape[1]))  # few rows are ever touched
        self._journal = Journal(
            values, paid, interest, stock_loans, trading, np.zeros(len(units), bool), units
        )
        self._trades = np.full((len(trade_rows), 2), np.nan)
        self._incidents: list[Incident] = []
        # It opens early enough to know the last price of an asset that misses the first trade.
        self._state = State(
            max(int(trade_rows[0]) - DELISTED_AFTER, 0) - 1, 0, 0, mandate.opening, 0.0
        )

    def advance(self, row: int, decided: int, lag: int = -1) -> None:
        """Move to the close of `row`, trading on the way to the first `decided` targets.

        Given their `lag`, it also marks as untouched each target that only repeats the weight
        which the book had drifted to on the day of the decision.
        """
        self._state, incidents = advance(
            self._prices, self._trade_rows[:decided], self._targets, self._untouched, self._rates,
            self._mandate, self._state, row, lag, self._positions, self._journal, self._trades,
        )  # fmt: skip
        self._incidents += incidents

    def portfolio(self, decided: int) -> Portfolio:
        """Return the holdings at today's prices, as if the first `decided` targets were reached.

        Trades that are still pending, or that wait for a price, count as made without cost. The
        cash includes the flow that will arrive for the next trade.
        """
        units, prices, outstanding = (
            self._positions[field] for field in (UNITS, PRICE, OUTSTANDING)
        )
        portfolio = Portfolio(units + outstanding, self._state.cash - outstanding @ prices, prices)
        for trade in range(self._state.due, decided if portfolio.value > 0 else 0):
            if not np.isnan(self._targets[trade, 0]):
                frozen = self._untouched[min(trade, len(self._untouched) - 1)] | (prices == 0)
                target, drift = self._targets[trade], self._mandate.drift
                if drift:
                    target, _ = within_drift(target, portfolio.weights, frozen, drift, False)
                free = TradeCosts(0 * prices, 0 * prices, 0.0)
                portfolio = portfolio.rebalanced(target, frozen, free)
        coming = self._coming_flow(decided)
        return replace(portfolio, cash=portfolio.cash + coming) if coming else portfolio

    def idle_cash(self, decided: int) -> float:
        """Return the share of the value that flows, delistings and missed trades left in cash."""
        _, done, _, cash, reserve, _ = self._state
        outstanding, prices = self._positions[OUTSTANDING], self._positions[PRICE]
        coming = self._coming_flow(decided)
        idle = 0.0 if done < decided else cash - reserve - outstanding @ prices  # or it is invested
        return abs(idle + coming) / (cash + coming + self._positions[UNITS] @ prices)

    def _coming_flow(self, trade: int) -> float:
        """Return the flow on the row of a `trade`, if that row is still to come."""
        flows, rows = self._mandate.flows, self._trade_rows
        is_coming = len(flows) and trade < len(rows) and self._state.row < rows[trade] < len(flows)
        return float(flows[rows[trade]]) if is_coming else 0.0

    def close(self) -> Ledger:
        """Run to the last row, and return the ledger.

        A trade on the last row would earn nothing, so it is not made.
        """
        last = len(self._prices) - 1
        made = self._trade_rows[self._trade_rows < last]
        self.advance(last, len(made))
        first, journal = self._trade_rows[0], self._journal
        values, paid = journal.values[first:], journal.paid[first + 1 :]
        growth = np.divide(
            values[1:] - paid, values[:-1], out=np.ones(len(paid)), where=values[:-1] > 0
        )
        # A decision on the last row may have advanced the book through such a trade.
        self._trades[len(made) :] = np.nan
        incidents = [
            each for each in self._incidents if each[0] != BOOKED and each[:2] != (UNFILLED, last)
        ]
        opening, trail = self._mandate.opening, self._trail() if len(journal.units) else None
        return Ledger(
            growth - 1, made - made[0], self._trades, incidents, values[1:] / opening,
            paid / opening, trail,
        )  # fmt: skip

    def _trail(self) -> Trail:
        values, _, interest, stock_loans, trading, has_changed, units = self._journal
        has_changed[-1], units[-1] = True, self._positions[UNITS]
        changes = units[has_changed]
        columns = np.flatnonzero(changes.any(axis=0))
        booked = [each[1:] for each in self._incidents if each[0] == BOOKED]
        return Trail(
            columns, has_changed.nonzero()[0], changes.take(columns, axis=1),
            np.array([values, interest, stock_loans, trading]), np.reshape(booked, (-1, 3)),
        )  # fmt: skip


class WholeShareBook(Book):
    """This book is kept in money and shares, and a `broker` plans each of its trades as orders.

    As on a real day, an asset without a price is left alone until the next trade. The book always
    keeps its trail, since its orders are too costly to plan again.
    """

    def __init__(
        self, prices: Matrix, trade_rows: Indices, targets: Matrix, untouched: Mask | None,
        rates: CostSchedule, mandate: Mandate, broker: Broker,
    ) -> None:  # fmt: skip
        super().__init__(prices, trade_rows, targets, untouched, rates, mandate, keeps_trail=True)
        self._broker = broker
        self._flow_rows = np.append(mandate.flows[: len(prices)].nonzero()[0], len(prices))

    def advance(self, row: int, decided: int, lag: int = -1) -> None:
        while True:
            now, due = self._state.row, self._state.due
            next_trade = int(self._trade_rows[due]) if due < decided else len(self._prices) + 1
            if next_trade == now:
                self._state = self._state._replace(due=due + 1)
                if not np.isnan(self._targets[due, 0]) and self._journal.values[now] > 0:
                    self._state, self._trades[due] = self._state._replace(last=due), 0.0
                    self._place_orders(is_rebalance=True)
            elif now >= row:
                return
            elif self._state.new_money and not np.isnan(self._trades[self._state.last, 0]):
                self._place_orders(is_rebalance=False)
            else:
                next_flow = int(self._flow_rows[self._flow_rows.searchsorted(now, "right")])
                super().advance(min(row, next_trade, next_flow), due)

    def _place_orders(self, is_rebalance: bool) -> None:
        """Trade to the latest target, or else only invest or raise the row's flow."""
        row, _, trade, cash, _, new_money = self._state
        units, prices = self._positions[UNITS], self._positions[PRICE]
        before = Portfolio(units.copy(), cash, np.where(prices > 0, prices, 1))
        weights, frozen = self._targets[trade], self._positions[MISSING_ROWS] > 0
        untouched = self._untouched[min(trade, len(self._untouched) - 1)] & is_rebalance
        if not is_rebalance and units.any():
            # A book that is meant to hold no cash also invests what rounding has left over.
            is_full = weights.min() >= 0 and abs(weights.sum() - 1) < NEGLIGIBLE
            weights = units * prices / (units @ prices if is_full else before.value - new_money)
        costs, target = trade_costs(self._rates, trade), OrderTarget(weights, untouched, frozen)
        orders = self._broker(
            OrderRequest(trade, before, target, costs, new_money != 0, is_rebalance)
        )
        after = before.after(orders, costs)
        self._trades[trade, 0] += np.abs(orders) @ before.prices / before.value
        self._trades[trade, 1] += 1 - after.value / before.value
        self._incidents += [
            (UNFILLED, row, asset, weights[asset] - before.weights[asset])
            for asset in (frozen & ~untouched & ((weights != 0) | (units != 0)))
            .nonzero()[0]
            .tolist()
        ]
        units[:], reserve = after.units, (1 - weights.sum()) * after.value
        self._state = self._state._replace(cash=after.cash, reserve=reserve, new_money=0.0)
