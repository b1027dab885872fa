"""From the past to target weights: the code that every decision goes through."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from schurfolio.arrays import Indices, Mask, Matrix, Vector
from schurfolio.backtest.diagnostics import Notes, note_estimate
from schurfolio.backtest.feeds import open_feed
from schurfolio.backtest.study import Study
from schurfolio.errors import InfeasibleError, NoAnswerError, SchurfolioError
from schurfolio.estimators import ESTIMATORS, Estimator
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.strategies import ALLOCATORS, Allocator, RiskModel, Rule, Snapshot
from schurfolio.strategies.snapshot import Window

_BISECTIONS = 15
_UNMOVED = 1e-11  # a change of weight that is rounding


@dataclass
class Decisions:
    """One strategy's targets on some dates, and the reason for each date that has none."""

    targets: Matrix  # dates x assets, NaN on a date without an answer
    forecasts: Vector  # of each target's variance, per period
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
    study: Study,
    estimator: Estimator,
    allocators: Sequence[Allocator],
    rows: Indices,
    tick: Callable[[], None],
    held: Vector | None = None,
    own_book: bool = True,
) -> tuple[list[Decisions], list[Notes]]:
    """Every allocator's decisions on `rows`, from one estimate per row, and notes on those.

    `tick` is called after each row. Unless `own_book`, turnover is measured from `held`.
    """
    feed = open_feed(estimator, study)
    managers = [_Manager(study, allocator, rows, held, own_book) for allocator in allocators]
    ours = ESTIMATORS.owns(estimator) and estimator.is_plain
    notes: list[Notes] = [{} for _ in rows]
    for date, row in enumerate(rows.tolist()):
        columns = study.universe.eligible(row)
        try:
            if not len(columns):
                raise NoAnswerError("No asset is eligible.")
            model = RiskModel if ours else RiskModel.checked
            covariance = feed.covariance(row, columns)
            risk = model(covariance, study.market.assets[columns], feed.estimator.optimism_)
        except Exception as error:
            for manager in managers:
                manager.fail(date, error, ours)
        else:
            notes[date] = note_estimate(study, feed.estimator, risk.covariance, row, columns)
            for manager in managers:
                manager.decide(date, columns, risk)
        tick()
    return [manager.decisions for manager in managers], notes


def needs_book(study: Study, allocator: Allocator) -> bool:
    """Whether a decision may depend on what is held, and so on every earlier one."""
    return study.settings.constraints.needs_book or allocator.reads_book


def left_alone(targets: Vector, held: Vector) -> Mask:
    """The targets that only repeat a drifted holding, which is then not traded."""
    return (np.abs(targets - held) < _UNMOVED) & (held != 0)


class _Manager:
    """One allocator's record, and its book if it or the constraints look at what is held."""

    def __init__(
        self, study: Study, allocator: Allocator, rows: Indices, held: Vector | None, own_book: bool
    ) -> None:
        self._regions, self._rows, self._held = study.regions, rows, held
        self._allocator, self._ours = copy.deepcopy(allocator), ALLOCATORS.owns(allocator)
        constraints, shape = study.settings.constraints, (len(rows), len(study.market.assets))
        untouched = np.zeros(shape, bool) if constraints.needs_book else None
        self.decisions = Decisions(np.zeros(shape), np.full(len(rows), np.nan), {}, untouched)
        self._market, self._window = study.market, study.settings.window
        self._last: tuple[int, Indices] | None = None
        self._book = None
        if needs_book(study, allocator) and own_book:
            self._book = study.open_book(study.market.seen, rows, self.decisions.targets, untouched)

    def decide(self, date: int, columns: Indices, risk: RiskModel) -> None:
        made, held, row = self.decisions, self._held, int(self._rows[date])
        if self._allocator.learns:
            if self._last:
                last_row, last_columns = self._last
                returns = self._market.history(row, row - last_row, last_columns)
                self._allocator.observe(returns.copy())
            self._last = row, columns
        if self._book:
            self._book.advance(row, decided=date)
            held = self._book.weights(decided=date)
        warm = date > 0 and int(self._rows[date - 1]) not in made.failures
        previous = made.targets[date - 1][columns] if warm else None
        now = Snapshot(
            risk, partial(self._read_window, row, columns), None if held is None else held[columns]
        )
        if not self._ours and not isinstance(self._allocator, Rule):  # which seals its own
            now, previous = now.sealed(), None
        constraints = self._regions.constraints

        def solve(leeway: float) -> Vector:
            region = self._regions.on(columns, None if made.untouched is None else held, leeway)
            return self._allocator.decide(now, region, previous)

        try:
            if self._book and held is not None:
                idle = self._book.idle_cash(date) if constraints.fills_budget else 0.0
                weights = _with_least_leeway(solve, idle)
            else:
                weights = solve(constraints.uninvested(held))
        except Exception as error:
            self.fail(date, error, self._ours)
            return
        made.targets[date][columns] = weights
        made.forecasts[date] = risk.variance(weights)
        if made.untouched is not None and held is not None:
            made.untouched[date] = left_alone(made.targets[date], held)

    def _read_window(self, row: int, columns: Indices) -> Window:
        returns = self._market.history(row, self._window, columns)
        dates = self._market.dates[row + 1 - len(returns) : row + 1]
        return Window(dates, returns, fill_gaps(returns, self._market.assets[columns]))

    def fail(self, date: int, error: Exception, ours: bool) -> None:
        if ours and not isinstance(error, NoAnswerError):
            raise error  # a bad setting or a bug, not a hard date
        named = "" if isinstance(error, SchurfolioError) else f"{type(error).__name__}: "
        self.decisions.failures[int(self._rows[date])] = f"{named}{error}"
        self.decisions.targets[date] = np.nan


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
