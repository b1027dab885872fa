"""From snapshots to target weights: the code that every decision goes through."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from schurfolio.accounting.books import Book, left_alone
from schurfolio.backtest.diagnostics import Notes, note_estimate
from schurfolio.backtest.market.prints import believed_wrongly
from schurfolio.backtest.market.schedule import rebalances_a_year
from schurfolio.backtest.market.valuation import Valuation, without_misled
from schurfolio.backtest.snapshots import Snapshots
from schurfolio.backtest.study import Study
from schurfolio.errors import InfeasibleError, NoAnswerError, SchurfolioError
from schurfolio.estimators import Estimator
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.strategies import ALLOCATORS, Allocator, Rule, Snapshot
from schurfolio.strategies.allocators.expected_return import SignalAllocator
from schurfolio.strategies.problem import Answer, Problem
from schurfolio.strategies.signals import chosen

_BISECTIONS = 15
_TURNOVER_STEP = 0.001  # to which the least turnover that would do is rounded up


class Policy(NamedTuple):
    """An allocator under a study's terms."""

    study: Study
    allocator: Allocator

    @property
    def prices_trades(self) -> bool:
        return self.allocator.minds_costs and not self.study.settings.trading_is_free

    @property
    def needs_book(self) -> bool:
        """Whether a decision may depend on what is held, and so on every earlier one."""
        limited = self.study.settings.constraints.needs_book
        return limited or self.allocator.reads_book or self.prices_trades

    @property
    def reads_cash_rate(self) -> bool:
        """Whether it weighs expected returns against what cash would earn."""
        rate = self.study.settings.cash_rate
        return isinstance(self.allocator, SignalAllocator) and not (
            isinstance(rate, int | float) and rate == 0
        )

    def check(self) -> None:
        """Refuse a signal that is unknown, or is not what the allocator would take it for."""
        study, allocator = self
        if isinstance(allocator, SignalAllocator):
            name = chosen(allocator.signal, study.inputs.signals)
            if name in study.inputs.signals and not (allocator.ic or study.settings.ic):
                study.inputs.require_returns(name)


@dataclass
class Decisions:
    """One strategy's targets on some dates, and the reason for each date that has none."""

    targets: Matrix  # dates x assets, NaN on a date without an answer
    forecasts: Matrix  # dates x the study's `figures`
    failures: dict[int, str]  # by row of the market
    untouched: Mask | None = None  # targets that were left at the drifted weight

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Consecutive spans as one. A run that looks at its book is never split."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.forecasts for part in parts]),
            {row: reason for part in parts for row, reason in part.failures.items()},
        )


def decide(
    estimator: Estimator, managers: Sequence["PolicyRun"], rows: Indices, tick: Callable[[], None]
) -> list[Notes]:
    """Have every manager decide on `rows`, from one estimate a row. Gives notes on the estimates.

    Their studies must agree in all that an estimate depends on. `tick` is called after each row.
    """
    study = managers[0].study
    snapshots = Snapshots(study, estimator)
    notes: list[Notes] = [{} for _ in rows]
    keepers = [manager for manager in managers if manager.keeps_book]
    valuation = Valuation(study.market) if keepers else None
    for date, row in enumerate(rows.tolist()):
        if valuation:
            revised = valuation.reach(row)
            for manager in keepers:
                manager.revalue(date, valuation.prices, revised)
        columns = study.universe.eligible(row)
        try:
            now = snapshots.on(row, columns)
        except Exception as error:
            for manager in managers:
                manager.fail(date, error, snapshots.is_ours)
        else:
            notes[date] = note_estimate(study, snapshots.estimator, now.risk, row, columns)
            for manager in managers:
                manager.decide(date, columns, now)
        tick()
    return notes


class PolicyRun:
    """Takes a policy's decisions on `rows`, and keeps its book if they depend on that.

    Attributes
    ----------
    held
        The book that the latest decision started from.
    last : tuple of Snapshot, Problem and Answer
        What the latest decision was taken from, and what came of it.
    """

    def __init__(
        self, policy: Policy, rows: Indices, held: Vector | None = None, own_book: bool = True
    ) -> None:
        """Unless it keeps its `own_book`, trades are measured from `held`."""
        self.study, self._rows, self.held = policy.study, rows, held
        study, given = policy.study, policy.study.settings
        self._allocator = copy.deepcopy(policy.allocator)
        self._ours = ALLOCATORS.owns(policy.allocator)
        self._exposures = study.exposures
        shape = len(rows), len(study.market.assets)
        untouched = None
        if given.constraints.needs_book or policy.prices_trades:
            untouched = np.zeros(shape, bool)
        forecasts = np.full((len(rows), len(study.figures)), np.nan)
        self.decisions = Decisions(np.zeros(shape), forecasts, {}, untouched)
        self._costs = None
        if policy.prices_trades:
            yearly = rebalances_a_year(given.rebalance, study.periods_per_year)
            self._costs = np.broadcast_to(
                yearly * given.proportional(study.conditions, rows), shape
            )
        self._cash_rates = None
        if policy.reads_cash_rate:
            rate = "cash_rate", given.cash_rate, given.rate_unit
            self._cash_rates = study.conditions.known_rates(*rate, int(rows[0]))
        self._observed: tuple[int, Indices] | None = None
        self.last: tuple[Snapshot, Problem, Answer] | None = None
        self.keeps_book = policy.needs_book and own_book
        self._book: Book | None = None
        self._traded = self.decisions.targets  # without those that a wrong price misled

    def revalue(self, date: int, prices: Matrix, revised: list[int]) -> None:
        """Open the book at these `prices`; or keep it afresh, if it has held a `revised` asset."""
        made, rows = self.decisions, self._rows
        if self._book and not np.nan_to_num(made.targets[:date, revised]).any():
            return
        if made.untouched is not None:
            wrong = believed_wrongly(self.study.market.jumps)
            known = [(jump, row) for jump, row in wrong if row <= rows[date]]
            self._traded = without_misled(made.targets, rows, known)
        self._book = self.study.open_book(prices, rows, self._traded, made.untouched)

    def decide(self, date: int, columns: Indices, shared: Snapshot) -> None:
        made, held, row = self.decisions, self.held, int(self._rows[date])
        study, allocator, constraints = self.study, self._allocator, self.study.settings.constraints
        if allocator.learns:
            self._observe(row, columns)
        if self._book:
            self._book.advance(row, decided=date)
            held = self.held = self._book.weights(decided=date)
        warm = date > 0 and int(self._rows[date - 1]) not in made.failures
        previous = made.targets[date - 1][columns] if warm else None
        inputs = study.inputs.on(row, columns)
        if self._cash_rates is not None:
            inputs = inputs._replace(cash_rate=float(self._cash_rates[row]))
        if self._costs is not None:
            inputs = inputs._replace(costs=self._costs[date][columns])
        now = seen = Snapshot(
            shared.risk, shared.read_window, None if held is None else held[columns], inputs
        )
        if not self._ours and not isinstance(allocator, Rule):  # which seals its own
            seen, previous = now.sealed(), None

        locked = None if study.locked is None else study.locked[columns]

        def solve(leeway: float) -> Vector:
            region = study.regions.on(
                columns, now, None if made.untouched is None else held, leeway
            )
            problem = Problem(allocator, seen, region, previous, locked)
            self.last = now, problem, (answer := problem.solve())
            return answer.weights

        try:
            if held is None or constraints.max_turnover is None:
                weights = solve(0.0)
            elif self._book:
                idle = self._book.idle_cash(date) if constraints.fills_budget else 0.0
                weights = _with_least_leeway(solve, idle)
            else:
                weights = _within_cap(solve, constraints.uninvested(held), constraints.max_turnover)
        except Exception as error:
            self.fail(date, error, self._ours)
            return
        made.targets[date][columns] = self._traded[date][columns] = weights
        made.forecasts[date] = (
            now.risk.variance(weights),
            *([now.risk.active_variance(weights)] if study.benchmark else ()),
            *(now.characteristics[name] @ weights for name in self._exposures),
        )
        if made.untouched is not None and held is not None:
            made.untouched[date] = left_alone(made.targets[date], held)

    def fail(self, date: int, error: Exception, ours: bool) -> None:
        if ours and not isinstance(error, NoAnswerError):
            raise error  # a bad setting or a bug, not a hard date
        named = "" if isinstance(error, SchurfolioError) else f"{type(error).__name__}: "
        self.decisions.failures[int(self._rows[date])] = f"{named}{error}"
        self.decisions.targets[date] = self._traded[date] = np.nan

    def _observe(self, row: int, columns: Indices) -> None:
        if self._observed:
            last_row, last_columns = self._observed
            returns = self.study.market.history(row, row - last_row, last_columns)
            self._allocator.observe(returns.copy())
        self._observed = row, columns


def _within_cap(solve: Callable[[float], Vector], forced: float, cap: float) -> Vector:
    """An account's owner gets no more turnover than the `cap`, and is told how much would do."""
    try:
        return solve(forced)
    except InfeasibleError as error:
        refusal = error
    gross = np.abs(solve(np.inf)).sum()  # this raises if the cap is not the cause
    low, high = int(cap / _TURNOVER_STEP), int((cap + 4 * max(1.0, gross)) / _TURNOVER_STEP)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            solve(forced + middle * _TURNOVER_STEP - cap)
            high = middle
        except InfeasibleError:
            low = middle
    raise InfeasibleError(
        f"{refusal} From this account, the least turnover that would do is "
        f"`max_turnover={high * _TURNOVER_STEP:g}`."
    )


def _with_least_leeway(solve: Callable[[float], Vector], known: float) -> Vector:
    """Where prices have carried a book past its other limits, the way back is a forced trade.

    So a turnover cap that is too tight for it gives way, by as little beyond the `known`
    leeway as will do.
    """
    with suppress(InfeasibleError):
        return solve(known)
    weights = solve(np.inf)
    low, high = known, known + 2 * max(1.0, np.abs(weights).sum())
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        try:
            weights, high = solve(middle), middle
        except InfeasibleError:
            low = middle
    return weights
