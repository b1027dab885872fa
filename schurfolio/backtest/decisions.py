"""Every decision, in a backtest or for today, turns a snapshot into target weights here."""

import copy
import re
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from schurfolio.accounting.portfolio import Portfolio, left_alone
from schurfolio.backtest.decided import Decisions, Delay
from schurfolio.backtest.diagnostics import Notes, note_estimate
from schurfolio.backtest.market.valuation import Valuation
from schurfolio.backtest.ordering import DUST, OrderRules
from schurfolio.backtest.outlook import Outlook
from schurfolio.backtest.policy import Policy
from schurfolio.backtest.running_book import RunningBook
from schurfolio.backtest.snapshots import Snapshots
from schurfolio.errors import InputError, NoAnswerError, SchurfolioError, SetupError
from schurfolio.estimators import Estimator
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.strategies import ALLOCATORS, Allocator, Rule
from schurfolio.strategies.allocators.expected_return import SignalAllocator
from schurfolio.strategies.constraints.budget import turnover_into_budget
from schurfolio.strategies.forced_trades import solve_with_least_excess, solve_within_cap
from schurfolio.strategies.illiquid import Answer, unsold_weights
from schurfolio.strategies.problem import Problem, Rewinder
from schurfolio.strategies.snapshot import Holdings, Snapshot


def decide(
    estimator: Estimator, runs: Sequence["PolicyRun"], rows: Indices, tick: Callable[[], None]
) -> list[Notes]:
    """Take every run's decisions on `rows`, and return the diagnostics of each row's estimate.

    The runs share one estimate a row, so their studies must agree in everything that an estimate
    depends on. `tick` is called after each row.
    """
    study = runs[0].study
    snapshots = Snapshots(study, estimator)
    notes: list[Notes] = [{} for _ in rows]
    runs_with_books = [run for run in runs if run.keeps_book]
    valuation = Valuation(study.market) if runs_with_books else None
    for date, row in enumerate(rows.tolist()):
        if valuation:
            revised = valuation.reach(row)
            for run in runs_with_books:
                run.follow_book(date, valuation.prices, revised)
        columns = study.universe.eligible(row)
        try:
            snapshot = snapshots.on(row, columns)
        except Exception as error:
            for run in runs:
                run.fail(date, error, snapshots.is_ours)
        else:
            notes[date] = note_estimate(study, snapshots.estimator, snapshot.risk, row, columns)
            for run in runs:
                run.decide(date, columns, snapshot)
        tick()
    return notes


class PolicyRun:
    """Takes a policy's decisions on some rows, and keeps its book if they depend on the holdings.

    Parameters
    ----------
    policy, rows
        The policy, and the market's rows on which it decides.
    account
        A real account, from which the last decision's trades are measured. Any earlier ones are
        taken on a backtest's book, for the allocator to learn from.

    Attributes
    ----------
    decisions
        What has been decided so far. A *date* is an index into these, and into `rows`.
    held
        The weights that the latest decision started from, or None if nothing was held.
    last : tuple of Snapshot, Problem and Answer
        The inputs of the latest decision, the problem that it posed and the answer.
    """

    def __init__(self, policy: Policy, rows: Indices, account: Portfolio | None = None) -> None:
        self.study, self._rows = policy.study, rows
        study, settings = policy.study, policy.study.settings
        self._allocator = copy.deepcopy(policy.allocator)
        # Limits on trading can take several calls a date. A `Rule` asks its function only once.
        may_have_state = (
            not ALLOCATORS.owns(policy.allocator) and type(policy.allocator) is not Rule
        )
        self._rewinds = may_have_state and (study.regions.reads_book or study.locked is not None)
        self._exposures = study.exposures
        shape = len(rows), len(study.market.assets)
        self.decisions = Decisions(
            np.zeros(shape),
            np.full((len(rows), len(study.forecast_names)), np.nan),
            {},
            np.zeros(shape, bool) if policy.measures_trades else None,
            by_user_code=policy.runs_user_code,
            is_mix=study.is_mix,
            order_rules=[None for _ in rows if settings.whole_shares],
        )
        self._outlook = None
        if isinstance(self._allocator, SignalAllocator):
            self._outlook = Outlook(policy, self._allocator, rows)
            self.decisions.learned = self._outlook.learned
        for name in settings.constraints.volume_limits:
            study.conditions.require_traded(name, int(rows[0]))
            if not (study.funding.capital or account):
                raise InputError(f"`{name}` depends on the size of the book, so pass `capital`.")
        self._observed: tuple[int, Indices] | None = None
        self.last: tuple[Snapshot, Problem, Answer] | None = None
        self.keeps_book = policy.reads_book and (account is None or len(rows) > 1)
        self._book: RunningBook | None = None
        self._idle_cash = 0.0
        self._holdings: Holdings | None = None
        self._account = account
        self._capital = study.funding.capital or (account.value if account else None)

    @property
    def held(self) -> Vector | None:
        return self._holdings.weights if self._holdings else None

    def follow_book(self, date: int, prices: Matrix, revised: list[int]) -> None:
        """Advance the book to a `date`. `revised` lists the assets whose past `prices` changed."""
        decisions, settings = self.decisions, self.study.settings
        if self._book is None:
            self._book = RunningBook(self.study, self._rows, decisions, prices, self._capital)
        book = self._book.reach(date, revised)
        self._holdings = _holdings(book.portfolio(date), self._book.money_per_unit)
        least, most = settings.constraints.invested
        if (
            settings.constraints.max_turnover is not None
            and least == most
            and self.held is not None
        ):
            self._idle_cash = book.idle_cash(date)

    def finish(self) -> Decisions:
        """Return the decisions, with the ledger of the book if one was kept."""
        decisions = self.decisions
        decisions.ledger = self._book.close() if self._book else None
        # A problem holds on to its snapshot, which is too large to keep or to send to a process.
        decisions.order_rules = [
            each and replace(each, problem=None) for each in decisions.order_rules
        ]
        return decisions

    def decide(self, date: int, columns: Indices, shared: Snapshot) -> None:
        """Decide on a `date` among the eligible `columns`, from the snapshot all runs share."""
        if is_real := self._account is not None and date == len(self._rows) - 1:
            self._holdings = _holdings(self._account, 1.0)
        decisions, held, row = self.decisions, self.held, int(self._rows[date])
        if self._allocator.learns:
            self._observe(row, columns)
        snapshot = self._snapshot(date, columns, shared)
        is_warm = date > 0 and int(self._rows[date - 1]) not in decisions.failures
        previous = decisions.targets[date - 1][columns] if is_warm else None
        rewinder = Rewinder(self._allocator)
        allocator = rewinder if self._rewinds else self._allocator
        unsold, locked = self._unsold(row, columns), self.study.locked if is_real else None
        solve = partial(self._solve, allocator, columns, snapshot, previous, unsold, locked)
        limits = self.study.settings.constraints
        try:
            if held is None or limits.max_turnover is None:
                weights = solve(0.0)
            elif not is_real:
                weights = solve_with_least_excess(solve, self._idle_cash)
            else:
                forced = turnover_into_budget(held, limits.invested)
                weights = solve_within_cap(solve, forced, limits.max_turnover)
        except Exception as error:
            self.fail(date, error, not decisions.by_user_code)
            return
        finally:
            self._allocator = rewinder.latest
        assert self.last is not None
        _, problem, answer = self.last
        if self._outlook and np.abs(weights).sum() < DUST:  # a neutral book that bets on nothing
            weights = 0 * weights
        if unsold is not None:
            decisions.targets[date] = unsold
            decisions.delays += [Delay(row, at, None) for at in unsold.nonzero()[0].tolist()]
        if limits.max_trade_volume:
            decisions.delays += [
                Delay(row, None if place is None else int(columns[place]), name)
                for name, place in problem.unmet(weights)
            ]
        if decisions.order_rules:
            assets = len(self.study.market.assets)
            decisions.order_rules[date] = OrderRules.of(answer.region, columns, assets, problem)
        if self._outlook and date < len(self._rows) - 1:
            self._outlook.observe(snapshot, columns, answer)
        decisions.targets[date][columns] = weights
        decisions.forecasts[date] = (
            snapshot.risk.variance(weights),
            *([snapshot.risk.active_variance(weights)] if self.study.benchmark else ()),
            *(snapshot.characteristics[name] @ weights for name in self._exposures),
        )
        if decisions.untouched is not None and held is not None:
            decisions.untouched[date] = left_alone(decisions.targets[date], held)

    def fail(self, date: int, error: Exception, is_ours: bool) -> None:
        """Record that a `date` has no answer.

        If only schurfolio's own code ran (`is_ours`), any `error` other than `NoAnswerError` is
        raised instead. So is a `SetupError`, whoever's code ran.
        """
        if isinstance(error, SetupError) or (is_ours and not isinstance(error, NoAnswerError)):
            raise error  # a bad setting or a bug must not pass for a date without an answer
        reason = str(error) if isinstance(error, SchurfolioError) else _describe_crash(error)
        self.decisions.failures[int(self._rows[date])] = reason
        self.decisions.targets[date] = np.nan

    def _snapshot(self, date: int, columns: Indices, shared: Snapshot) -> Snapshot:
        """Add this strategy's own holdings and inputs to the `shared` snapshot."""
        row, holdings = int(self._rows[date]), self._holdings
        inputs = self.study.inputs.on(row, columns)
        if self.study.is_mix and self.study.mix:
            inputs = inputs._replace(mix=self.study.mix.weights[columns])
        if self._outlook:
            inputs = self._outlook.complete(inputs, date, columns, holdings and holdings.value)
        if self.study.settings.constraints.volume_limits:
            inputs = inputs._replace(rows_a_day=self.study.conditions.rows_a_day)
        if holdings and holdings.weights is not None:
            holdings = Holdings(holdings.weights[columns], holdings.value)
        return Snapshot(shared.risk, shared.read_window, holdings, inputs, shared.read_traded)

    def _unsold(self, row: int, columns: Indices) -> Vector | None:
        """Return what `max_trade_volume` leaves of the assets outside the eligible `columns`."""
        days, holdings = self.study.settings.constraints.max_trade_volume, self._holdings
        if not (days and holdings and holdings.value) or holdings.weights is None:
            return None
        traded = self.study.conditions.daily_trading(row)
        assert traded is not None
        unsold = unsold_weights(holdings.weights, days * traded / holdings.value)
        unsold[columns] = 0
        return unsold if unsold.any() else None

    def _solve(
        self, allocator: Allocator | Rewinder, columns: Indices, snapshot: Snapshot,
        previous: Vector | None, unsold: Vector | None, locked: Mask | None, extra_turnover: float,
    ) -> Vector:  # fmt: skip
        """Return the allocator's weights, allowing for `extra_turnover` that is forced."""
        study = self.study
        book = None if self.decisions.untouched is None else self.held
        region = study.regions.on(columns, snapshot, book, extra_turnover, unsold)
        locked = None if locked is None else locked[columns]
        problem = Problem(allocator, snapshot, region, previous, locked)
        self.last = snapshot, problem, (answer := problem.solve())
        return answer.weights

    def _observe(self, row: int, columns: Indices) -> None:
        """Give a learning allocator the returns since its last decision, for those assets."""
        if self._observed:
            last_row, last_columns = self._observed
            returns = self.study.market.history(row, row - last_row, last_columns)
            self._allocator.observe(returns.copy())
        self._observed = row, columns


def _describe_crash(error: Exception) -> str:
    """Describe an error that was not raised on purpose, with the file and line of the user's code.

    That is the last line to run in the folder of the code that we called, and not in a library that
    it went on to call. Folders are left out, since the reason is saved and shared with the results.
    """
    package = Path(__file__).parents[1]
    places = [(Path(at.filename), at.lineno) for at in traceback.extract_tb(error.__traceback__)]
    called = next((file for file, _ in places if not file.is_relative_to(package)), places[-1][0])
    file, line = next(place for place in reversed(places) if place[0].parent == called.parent)
    return f"{type(error).__name__}: {error} ({file.name}, line {line})"


def is_crash(reason: str) -> bool:
    """Tell whether the `reason` for a date without an answer is an error in the code that ran."""
    return bool(re.search(r", line \d+\)$", reason))


def _holdings(portfolio: Portfolio, money_per_unit: float | None) -> Holdings:
    """Return a `portfolio`'s weights and its value in money, for a snapshot.

    A backtest's book is kept in units of its capital, so `money_per_unit` is that capital.
    """
    is_invested = portfolio.value > 0 and portfolio.units.any()
    value = None if money_per_unit is None else money_per_unit * max(portfolio.value, 0)
    return Holdings(portfolio.weights if is_invested else None, value)
