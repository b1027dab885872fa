"""How much of the book is invested: net, gross, and for a volatility."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from annotated_types import Gt, Interval

from schurfolio.config.declared import Flag, Range
from schurfolio.errors import InputError, listing
from schurfolio.strategies.constraints.base import REACHED, History, Limits, Term, sides
from schurfolio.strategies.solvers.shapes import Distance, Invested, Variance

if TYPE_CHECKING:
    from schurfolio.numerics.arrays import Vector
    from schurfolio.strategies.constraints.scope import Scope

_SUGGESTED_LEVERAGE = 3
_MOST_BUDGET = 20  # past which it is likelier in percent


class Budget(Term):
    """What the weights sum to, which a volatility target may settle."""

    budget: Annotated[
        float | Range | None,
        Flag("X|MIN:MAX"),
        "What weights sum to: 1, 0 for a neutral book, or a range. The rest is cash, or borrowed. "
        "By default 1; under a volatility target, 0 to 1.",
    ] = None
    target_volatility: Annotated[
        float | None,
        Interval(gt=0, le=2),
        "The most forecast volatility a year. The book is scaled to it, as far as the budget goes.",
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(map(abs, self.invested)) > _MOST_BUDGET:
            raise InputError(
                f"`budget` takes a fraction, or a range of two, within {_MOST_BUDGET} of 0; "
                f"not {self.budget}. 1 is fully invested."
            )
        if self.long_only and self.invested.most <= 0:
            raise InputError(f"{self.quote('budget')} needs `long_only=False`.")

    @property
    def invested(self) -> Invested:
        """The least and the most that weights sum to."""
        if self.budget is None:
            return Invested(1.0 if self.target_volatility is None else 0.0, 1.0)
        if isinstance(self.budget, int | float):
            return Invested(float(self.budget), float(self.budget))
        return Invested(*sides("`budget`", self.budget))

    @property
    def fills_budget(self) -> bool:
        """Whether the sum is fixed, so that idle cash has to be invested."""
        return self.invested.least == self.invested.most

    def uninvested(self, book: "Vector | None") -> float:
        """The turnover that it takes to bring a book's sum within the budget."""
        least, most = self.invested
        return 0.0 if book is None else max(least - book.sum(), book.sum() - most, 0.0)

    def limits(self, scope: "Scope") -> Limits:
        yield from super().limits(scope)
        yield "" if self.budget is None else self.quote("budget"), self.invested
        if self.target_volatility is not None:
            if (periods := scope.asset_index.periods_per_year) is None:
                raise InputError("`target_volatility` is yearly, so it needs `periods_per_year`.")
            yield self.quote("target_volatility"), Variance(self.target_volatility**2 / periods)

    def notes(self, history: History) -> Iterator[str]:
        yield from super().notes(history)
        if self.target_volatility is None:
            return
        below = history.volatility < REACHED * self.target_volatility
        reached = (history.volatility >= REACHED * self.target_volatility).sum(axis=0)
        if (idle := reached < below.sum(axis=0)).any():
            names = (name for name, its in zip(history.targets, idle, strict=True) if its)
            whose, forecasts = listing(names, 3), sorted(history.volatility[below & idle])
            when = " on most dates" if reached[idle].any() else ""
            wider = _SUGGESTED_LEVERAGE * self.invested.most
            cure = f" To borrow more for it, pass `budget=(0, {wider:g})`."
            yield (
                f"{self.quote('target_volatility')} had no effect{when}{whose and f' for {whose}'}"
                f": the forecast is {forecasts[len(forecasts) // 2]:.1%} a year."
                f"{cure if 0 < wider < _MOST_BUDGET else ''}"
            )


class Leverage(Budget):
    """A cap on the gross size of the book."""

    max_leverage: Annotated[float | None, Gt(0), "The most that absolute weights sum to."] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        least = max(self.invested.least, -self.invested.most)
        if self.max_leverage is not None and self.max_leverage < least:
            raise InputError(f"{self.quote('max_leverage')} is below the budget, {least:g}.")

    def limits(self, scope: "Scope") -> Limits:
        yield from super().limits(scope)
        if self.max_leverage is not None and self._can_bind:
            yield self.quote("max_leverage"), Distance(scope.zeros, self.max_leverage)

    def notes(self, history: History) -> Iterator[str]:
        yield from super().notes(history)
        if self.max_leverage is not None and not self._can_bind:
            yield "`max_leverage` has no effect on a long-only book."

    @property
    def _can_bind(self) -> bool:
        return not self.long_only or (self.max_leverage or 0) < self.invested.most
