"""A strategy's book is kept once it has decided, or as it goes if it depends on its holdings."""

from dataclasses import replace

import numpy as np

from schurfolio.accounting.bookkeeping import Mandate
from schurfolio.accounting.books import Book, Ledger, OrderRequest, WholeShareBook
from schurfolio.accounting.orders import OrderPlanner
from schurfolio.backtest.decided import Decisions
from schurfolio.backtest.lots import LotRules
from schurfolio.backtest.market.prints import disproved_jumps
from schurfolio.backtest.market.valuation import without_mispriced
from schurfolio.backtest.ordering import OrderRules
from schurfolio.backtest.study import Study
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector

NEEDS_CAPITAL = "`whole_shares` depends on the size of the book, so pass `capital`."


class RunningBook:
    """Trades to the targets as they are decided, at the prices that are known on each date.

    The same book gives the strategy's returns in the end. It is rebuilt from the start only if the
    price of an asset that it held turns out to have been wrong.

    Parameters
    ----------
    study, rows
        The study, and the rows of its decisions.
    decisions
        What the decisions are written into.
    prices
        The prices as they are known so far, which are revised in place.
    capital
        The book's first value, in money, if it has one.
    """

    def __init__(
        self,
        study: Study,
        rows: Indices,
        decisions: Decisions,
        prices: Matrix,
        capital: float | None,
    ) -> None:
        self._study, self._rows, self._prices, self._capital = study, rows, prices, capital
        self._decisions, self._targets = decisions, decisions.targets
        self._untouched = decisions.untouched
        self.money_per_unit = 1.0 if study.settings.whole_shares else capital
        self._open(0)

    def reach(self, date: int, revised: list[int]) -> Book:
        """Return the book on a decision `date`, given the assets whose prices were `revised`."""
        if date:
            self._traded[date - 1] = self._targets[date - 1]
        if revised and np.nan_to_num(self._targets[:date, revised]).any():
            self._open(date)
        self._book.advance(int(self._rows[date]), decided=date)
        return self._book

    def close(self) -> Ledger | None:
        """Run the book to the end and return its ledger, or None if later prices invalidated it."""
        market, targets = self._study.market, self._targets
        self._traded[-1] = targets[-1]
        if market.jumps:
            jumped = np.unique([jump.column for jump in market.jumps])  # no others are revised
            held = jumped[np.nan_to_num(targets[:, jumped]).any(axis=0)]
            prices = self._prices[:, held], market.book_prices[:, held]
            trades = self._traded, traded_targets(self._study, self._rows, targets, self._untouched)
            if not all(np.array_equal(*pair, equal_nan=True) for pair in (prices, trades)):
                return None
        return self._book.close()

    def _open(self, date: int) -> None:
        """Start the book afresh, without the trades that are known by `date` to be mispriced."""
        study, rows = self._study, self._rows
        self._traded = traded_targets(study, rows, self._targets, self._untouched, rows[date])
        traded = replace(self._decisions, targets=self._traded)
        self._book = open_book(study, self._prices, rows, traded, self._capital)


def open_book(
    study: Study, prices: Matrix, rows: Indices, decisions: Decisions,
    capital: float | None = None, keeps_trail: bool = False,
) -> Book:  # fmt: skip
    """Return a book that trades to the `decisions`, `lag` rows after their `rows`.

    It opens with the given `capital`, or else with the study's.
    """
    settings, capital = study.settings, capital or study.funding.capital
    flows, drift = study.funding.flows, float(settings.drift or 0)
    trades = rows + settings.lag, decisions.targets, decisions.untouched
    if not settings.whole_shares:
        mandate = Mandate(1.0, flows / (capital or 1), drift)
        return Book(prices, *trades, study.cost_schedule(rows, capital), mandate, keeps_trail)
    if capital is None:
        raise InputError(NEEDS_CAPITAL)
    lots, unlimited = LotRules(study), OrderRules.unlimited(prices.shape[1])

    def broker(request: OrderRequest) -> Vector:
        trade, portfolio, target, costs, has_flow, is_rebalance = request
        rules = (decisions.order_rules and decisions.order_rules[trade]) or unlimited
        rules = rules if is_rebalance else replace(rules, problem=None)
        sizes = lots.on(int(rows[trade]), portfolio.prices)
        account = OrderPlanner(portfolio, costs, sizes, rules.caps)
        return rules.settled_orders(account, target, drift * is_rebalance, has_flow)

    mandate = Mandate(float(capital), flows, drift)
    return WholeShareBook(prices, *trades, study.cost_schedule(rows, 1.0), mandate, broker)


def keep_books(
    study: Study, decisions: Decisions, is_given: bool, keeps_trail: bool = False
) -> Ledger:
    """Return the ledger of finished `decisions`, which may have been given and not decided here."""
    if not is_given:
        traded = traded_targets(study, study.rows, decisions.targets, decisions.untouched)
        decisions = replace(decisions, targets=traded)
    prices = study.market.book_prices
    return open_book(study, prices, study.rows, decisions, keeps_trail=keeps_trail).close()


def require_whole_shares(study: Study) -> None:
    """Refuse `whole_shares` in a backtest that cannot count shares."""
    if study.settings.whole_shares and study.funding.capital is None:
        raise InputError(NEEDS_CAPITAL)
    if study.settings.whole_shares and study.market.from_returns:
        raise InputError("These prices were compounded from returns, so they have no shares.")


def traded_targets(
    study: Study, rows: Indices, targets: Matrix, untouched: Mask | None, known_by: float = np.inf
) -> Matrix:
    """Return the targets, without the decisions that were sized at a wrong price.

    Only prices that had proved wrong by the row `known_by` count. Targets without an `untouched`
    mask are not measured from the book, so they are returned as they are.
    """
    if untouched is None:
        return targets
    wrong = [(jump, row) for jump, row in disproved_jumps(study.market.jumps) if row <= known_by]
    return without_mispriced(targets, rows, wrong)
