"""These constraints limit how much is invested: net, gross, or by a target for volatility."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from schurfolio.config.constraints import MOST_BUDGET, Bounds, quoted
from schurfolio.errors import InputError, listing
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.constraints.base import REACHED, NamedLimits, StaticConstraint
from schurfolio.strategies.constraints.context import Context, RunSummary
from schurfolio.strategies.solvers.shapes import Distance, Invested, Variance

DEFAULT_BUDGET = ""  # it has no name in messages, since nobody asked for it
_SUGGESTED_LEVERAGE = 3


@dataclass(frozen=True)
class Budget(StaticConstraint):
    """This constraint limits the sum of the weights."""

    budget: object
    invested: Bounds

    def named_limits(self, context: Context) -> NamedLimits:
        name = DEFAULT_BUDGET if self.budget is None else quoted("budget", self.budget)
        yield name, Invested(*self.invested)


def turnover_into_budget(book: Vector | None, invested: Bounds) -> float:
    """Return the turnover that it takes to bring the sum of a `book` within its budget."""
    if book is None:
        return 0.0
    return max(invested.least - book.sum(), book.sum() - invested.most, 0.0)


@dataclass(frozen=True)
class VolatilityTarget(StaticConstraint):
    """This constraint caps the forecast volatility, and allocators scale the book towards it."""

    target_volatility: float
    invested: Bounds

    @property
    def is_set(self) -> bool:
        return self.target_volatility is not None

    def named_limits(self, context: Context) -> NamedLimits:
        if (periods := context.asset_index.periods_per_year) is None:
            raise InputError("`target_volatility` is yearly, so it needs `periods_per_year`.")
        yield self._name, Variance(self.target_volatility**2 / periods)

    def notes(self, run: RunSummary) -> Iterator[str]:
        below = run.volatility < REACHED * self.target_volatility
        reached = (run.volatility >= REACHED * self.target_volatility).sum(axis=0)
        if (idle := reached < below.sum(axis=0)).any():
            names = (name for name, is_idle in zip(run.targets, idle, strict=True) if is_idle)
            whose, forecasts = listing(names, 3), sorted(run.volatility[below & idle])
            when = " on most dates" if reached[idle].any() else ""
            wider = _SUGGESTED_LEVERAGE * self.invested.most
            advice = f" To borrow more for it, pass `budget=(0, {wider:g})`."
            yield (
                f"{self._name} had no effect{when}{whose and f' for {whose}'}"
                f": the forecast is {forecasts[len(forecasts) // 2]:.1%} a year."
                f"{advice if 0 < wider < MOST_BUDGET else ''}"
            )

    @property
    def _name(self) -> str:
        return quoted("target_volatility", self.target_volatility)


@dataclass(frozen=True)
class Leverage(StaticConstraint):
    """This constraint limits the sum of the absolute weights."""

    max_leverage: float
    long_only: bool
    invested: Bounds

    @property
    def is_set(self) -> bool:
        return self.max_leverage is not None

    def named_limits(self, context: Context) -> NamedLimits:
        if self._can_bind:
            name = quoted("max_leverage", self.max_leverage)
            yield name, Distance(np.zeros(context.count), self.max_leverage)

    def notes(self, run: RunSummary) -> Iterator[str]:
        if not self._can_bind:
            yield "`max_leverage` has no effect on a long-only book."

    @property
    def _can_bind(self) -> bool:
        return not self.long_only or self.max_leverage < self.invested.most
