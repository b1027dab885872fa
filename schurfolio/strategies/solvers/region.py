"""This module holds one date's feasible region, and lays it out as arrays for the solvers."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self, TypeVar

import numpy as np

from schurfolio.numerics.arrays import Mask, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.strategies.solvers.active_set import Programme, violation
from schurfolio.strategies.solvers.shapes import (
    OPEN,
    SLACK,
    Band,
    Box,
    Count,
    Distance,
    Invested,
    LeastPosition,
    Shape,
    Sum,
    TrackingError,
    TradingCost,
    Variance,
)

TOLERANCE = 1e-8  # how far an answer may miss a limit, in units of weight
LONG_ONLY = "long_only"
LOCKED = "`hold`"  # the name of the limit that keeps some weights as they are
LIQUIDITY = "`max_trade_volume`"  # the name of the box that no trade can leave
_Kind = TypeVar("_Kind", bound=Shape)


@dataclass(frozen=True)
class Region:
    """A region is a set of limits on `count` weights, keyed by the names that messages use.

    Your own `decide` may read `long_only`, the `budget.least` and `budget.most` that the weights
    sum to, and `every(Box)`, `every(Sum)` and `every(Distance)`, whose arrays are in the order of
    `now.assets`. `admits(weights)` tells whether an array meets all of those.
    """

    count: int
    limits: Mapping[str, Shape]
    held: Vector | None = None  # the drifted book, if there is one
    from_holdings: tuple[str, ...] = ()  # the names of a user's limits that depend on `now.held`
    unsold: Vector | None = None  # the weights of ineligible assets that cannot be sold at once
    stated: Invested | None = None  # the user's budget, if liquidity has moved the region's from it

    def every(self, kind: type[_Kind]) -> dict[str, _Kind]:
        """Return the limits of one `kind`, such as `Box`, by name."""
        return self._by_shape.get(kind, {})  # type: ignore[return-value]

    @cached_property
    def _by_shape(self) -> dict[type, dict[str, Shape]]:
        shapes: dict[type, dict[str, Shape]] = {}
        for name, limit in self.limits.items():
            shapes.setdefault(type(limit), {})[name] = limit
        return shapes

    @property
    def long_only(self) -> bool:
        return LONG_ONLY in self.limits

    @property
    def limits_risk(self) -> bool:
        """Whether there is a limit on variance or on tracking error."""
        return Variance in self._by_shape or TrackingError in self._by_shape

    @cached_property
    def budget(self) -> Invested:
        """The limit on the sum of the weights, which every region has."""
        return next(iter(self.every(Invested).values()))

    @property
    def stated_budget(self) -> Invested:
        """The budget as the user set it, which says what kind of book this is."""
        return self.stated or self.budget

    @cached_property
    def programme(self) -> Programme:
        """The budget and every `Box`, `Sum`, `Distance` and cost, as arrays for the solvers."""
        lower, upper = np.full(self.count, -np.inf), np.full(self.count, np.inf)
        for box in self.every(Box).values():
            lower, upper = np.maximum(lower, box.lower), np.minimum(upper, box.upper)
        sums = [Sum(np.ones(self.count), *self.budget), *self.every(Sum).values()]
        distances = [*self.every(Distance).values()]
        impact = np.zeros(0)
        for cost in self.every(TradingCost).values():
            distances.append(Distance(cost.anchor, OPEN, 1.0, cost.proportional))
            impact = cost.impact if cost.impact.any() else impact
        anchors, scales = np.empty((2, len(distances), self.count))
        for row, distance in enumerate(distances):
            anchors[row], scales[row] = distance.anchor, distance.scales
        return Programme(
            lower,
            upper,
            np.array([each.coefficients for each in sums]),
            anchors,
            scales,
            np.array([each.least for each in sums] + [-np.inf] * len(distances), float),
            np.array([each.most for each in sums] + [each.most for each in distances], float),
            np.array([0.0] * len(sums) + [each.penalty for each in distances], float),
            impact,
        )

    def accepts_as_is(self, weights: Vector) -> bool:
        """Tell whether the `weights` meet the `programme` exactly, and it has no penalty.

        Such weights need no solve. `admits` is the looser test, for a solver's answer.
        """
        lower, upper, _, _, _, least, most, penalty, _ = self.programme
        if Box in self._by_shape and ((weights < lower) | (weights > upper)).any():
            return False
        if len(least) == 1:  # the budget is usually the only row, so avoid calling the kernel
            return bool(least[0] - SLACK <= weights.sum() <= most[0] + SLACK)
        return not penalty.any() and violation(self.programme, weights) <= SLACK

    def admits(self, weights: Vector) -> bool:
        """Tell whether the `weights` meet the `programme`, to within a solver's rounding."""
        return violation(self.programme, weights) <= TOLERANCE

    def under(self, limits: Mapping[str, Shape]) -> Self:
        """Return a region with the same assets and holdings, but with other `limits`."""
        return replace(self, limits=limits)

    def without(self, *names: str) -> Self:
        """Return this region without the limits that have these `names`."""
        return self.under({name: limit for name, limit in self.limits.items() if name not in names})

    def without_trading_limits(self) -> Self:
        """Return this region as it would be if the book could move anywhere at once."""
        turnover = (name for name, each in self.every(Distance).items() if each.anchor is self.held)
        names = self.limits.keys() & {LIQUIDITY, *turnover, *self.every(Band), *self.from_holdings}
        return (self.without(*names) if names else self).holding(None)

    def holding(self, held: Vector | None) -> Self:
        """Return this region for a book of other `held` weights, without laying it out anew."""
        _, other = self.programme, copy(self)
        vars(other)["held"] = held
        return other

    def beside(self, is_unsold: Mask, unsold: Vector) -> Self:
        """Return the region of the other assets, given the weights of those that stay `unsold`.

        These use up their part of the budget, of the limits on groups and of the leverage.
        """
        limits = dict(self.limits)

        def rest(values: Vector | float) -> Vector:
            return np.broadcast_to(values, self.count)[~is_unsold]

        for name, limit in self.limits.items():
            match limit:
                case Invested(least, most):
                    limits[name] = Invested(least - unsold.sum(), most - unsold.sum())
                case Box(lower, upper):
                    limits[name] = Box(rest(lower), rest(upper))
                case Sum(coefficients, least, most):
                    used = float(coefficients[is_unsold] @ unsold)
                    limits[name] = Sum(rest(coefficients), least - used, most - used)
                case Distance(anchor, most, penalty, scales):
                    used = float(np.abs(unsold - anchor[is_unsold]).sum())
                    limits[name] = Distance(rest(anchor), most - used, penalty, rest(scales))
        count = self.count - len(unsold)
        return replace(self, count=count, limits=limits, unsold=unsold, stated=self.budget)

    def with_scaled_penalties(self, multiple: float) -> Self:
        """Return this region with each penalty multiplied by `multiple`."""
        rescaled = {
            name: distance._replace(penalty=multiple * distance.penalty)
            for name, distance in self.every(Distance).items()
            if distance.penalty
        }
        return self.under({**self.limits, **rescaled}) if rescaled else self

    def banded_around(self, book: Vector) -> Self:
        """Return this region with any no-trade band measured from another `book`."""
        bands = {name: Band(book, band.width) for name, band in self.every(Band).items()}
        return self.under({**self.limits, **bands})

    def locking(self, locked: Mask, book: Vector) -> Self:
        """Return this region with the `locked` assets fixed at their weights in the `book`.

        Their own bounds and least sizes are lifted, but they still count towards the other limits.
        If they alone exceed a group's cap or the count of holdings, that limit is raised to fit
        them.
        """
        kept, limits = np.where(locked, book, 0.0), dict(self.limits)
        for name, limit in self.limits.items():
            match limit:
                case Box(lower, upper):
                    limits[name] = Box(
                        np.where(locked, -np.inf, lower), np.where(locked, np.inf, upper)
                    )
                case Sum(coefficients, least, most) if limit.is_group:
                    limits[name] = Sum(coefficients, least, max(most, float(coefficients @ kept)))
                case Count(most):
                    limits[name] = Count(max(most, int(np.count_nonzero(kept))))
                case LeastPosition(size):
                    limits[name] = LeastPosition(np.where(locked, 0.0, size))
        pins = Box(np.where(locked, book, -np.inf), np.where(locked, book, np.inf))
        return self.under({**limits, LOCKED: pins})

    def investing(self, least: float, most: float | None = None) -> Self:
        """Return this region with the weights' sum from `least` to `most`, or exactly `least`."""
        budget = Invested(least, least if most is None else most)
        return self.under({**self.limits, **dict.fromkeys(self.every(Invested), budget)})


@lru_cache(64)
def plain_region(count: int, long_only: bool) -> Region:
    """Return the region of `count` weights that sum to 1, with none negative if `long_only`."""
    floor = {LONG_ONLY: Box(lower=0.0)} if long_only else {}
    return Region(count, {"": Invested(1.0, 1.0), **floor})
