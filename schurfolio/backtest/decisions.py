"""From the past to target weights: the code that every decision goes through."""

import copy
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from schurfolio.arrays import Indices, Mask, Matrix, Vector
from schurfolio.backtest.diagnostics import Notes, note_estimate
from schurfolio.backtest.feeds import open_feed
from schurfolio.backtest.study import Study
from schurfolio.errors import InfeasibleError, NoAnswerError, SchurfolioError
from schurfolio.estimators import ESTIMATORS, Estimator
from schurfolio.strategies import ALLOCATORS, Allocator, RiskModel

_BISECTIONS = 15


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


class _Manager:
    """One allocator's record, and its book if the constraints look at what is held."""

    def __init__(
        self, study: Study, allocator: Allocator, rows: Indices, held: Vector | None, own_book: bool
    ) -> None:
        self._limits, self._rows, self._held = study.limits, rows, held
        self._allocator, self._ours = copy.deepcopy(allocator), ALLOCATORS.owns(allocator)
        constraints, shape = study.settings.constraints, (len(rows), len(study.market.assets))
        untouched = np.zeros(shape, bool) if constraints.needs_book else None
        self.decisions = Decisions(np.zeros(shape), np.full(len(rows), np.nan), {}, untouched)
        self._market = study.market
        self._last: tuple[int, Indices] | None = None
        self._book = None
        if constraints.needs_book and own_book:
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
        if not self._ours:  # it might write to what the other allocators are yet to read
            risk = RiskModel(risk.covariance.copy(), risk.assets.copy(), risk.optimism)
            previous = None

        def solve(leeway: float | None) -> Vector:
            return self._allocator.decide(
                risk, self._limits.region(columns, held, leeway), previous
            )

        try:
            if self._book and held is not None:
                invests_all = self._limits.constraints.target_volatility is None
                weights = _with_least_leeway(solve, invests_all * self._book.idle_cash(date))
            else:
                weights = solve(None)
        except Exception as error:
            self.fail(date, error, self._ours)
            return
        made.targets[date][columns] = weights
        made.forecasts[date] = risk.variance(weights)
        if made.untouched is not None and held is not None:
            made.untouched[date] = (np.abs(made.targets[date] - held) < 1e-11) & (held != 0)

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
