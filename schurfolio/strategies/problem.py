"""This module poses one decision: an allocator, what it may know, and the limits on its answer."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from schurfolio.errors import InfeasibleError, NoAnswerError
from schurfolio.numerics.arrays import Mask, Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.constraints.budget import DEFAULT_BUDGET
from schurfolio.strategies.constraints.weights import AUTOMATIC_CAP
from schurfolio.strategies.illiquid import Answer, solve_within_reach, unmet_limits
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.shapes import (
    Band,
    Box,
    Invested,
    LeastPosition,
    Sum,
    TrackingError,
    Variance,
)
from schurfolio.strategies.solvers.solver import extreme_sum, is_feasible

_MOST_PASSES = 8
_UNMOVED = 1e-9  # a change of weight that is only rounding
_LEFTOVER_CASH = 0.1  # the cash that may wait for the next trade, as a share of a no-trade band


class Rewinder:
    """A rewinder starts each call on one date from the state that a user's allocator began it in.

    However often the allocator is asked, the state of the `latest` copy has advanced only once.
    """

    def __init__(self, allocator: Allocator) -> None:
        self.latest = allocator
        self._start: Allocator | None = None

    def checked_decision(self, now: Snapshot, region: Region, previous: Vector | None) -> Vector:
        """Decide as the allocator would have at the start of the date."""
        if self._start is None:
            self._start = deepcopy(self.latest)
        else:
            self.latest = deepcopy(self._start)
        return self.latest.checked_decision(now, region, previous)


class Problem(NamedTuple):
    """A problem holds all that one strategy needs to decide on one date.

    Attributes
    ----------
    allocator, now, region, previous
        The allocator, and the arguments of its `decide`.
    locked
        The assets that may not be traded, and so keep their weights in the book.
    """

    allocator: Allocator | Rewinder
    now: Snapshot
    region: Region
    previous: Vector | None = None
    locked: Mask | None = None

    @property
    def follows_book(self) -> bool:
        """Whether trading part of the way to the answer could change the answer."""
        return self.locked is not None or bool(self.region.every(Band))

    def solve(self, book: Vector | None = None) -> Answer:
        """Return the allocator's weights, with the region that they were found in.

        Under a no-trade band it looks for weights that a second decision would leave alone.

        Parameters
        ----------
        book
            What is held part of the way through the trade, such as after rounding. The band and the
            locked weights are measured from it, while turnover still counts from the start.
        """
        region = self.region if book is None else self.region.banded_around(book)
        if self.locked is not None:
            held = self.now.book if book is None else book
            region = region.locking(self.locked, np.zeros(region.count) if held is None else held)
        for attempt in _relaxations(region):  # they are made only as they are needed
            try:
                return solve_within_reach(self._stable_answer, attempt, self.now.risk)
            except InfeasibleError as error:
                refusal = error
        if (total := _reachable_budget(attempt)) is not None:
            with suppress(InfeasibleError):
                return self._stable_answer(attempt.investing(total))
        raise refusal

    def unmet(self, weights: Vector) -> list[tuple[str, int | None]]:
        """Return the user's limits that the `weights` miss, each with the place of any asset."""
        region = self.region.without(AUTOMATIC_CAP)
        if self.locked is not None:
            region = region.locking(self.locked, weights)
        return unmet_limits(weights, region, self.now.risk)

    def excuses(self, book: Vector, lots: Vector) -> bool:
        """Tell whether the no-trade band would leave `book` alone, once rounding is allowed for.

        A limit that the book misses by no more than rounding to whole lots can explain is relaxed
        to fit it. `lots` are the weights of the smallest orders, by asset. Without a band, the
        answer is False.
        """
        limits, risk = dict(self.region.limits), self.now.risk
        lots = lots * (book != 0)
        for name, limit in self.region.limits.items():
            match limit:
                case Box(lower, upper):
                    relaxed = np.where(book + lots >= lower, np.minimum(lower, book), lower)
                    limits[name] = Box(relaxed, upper)
                case LeastPosition(size):
                    near = (book != 0) & (np.abs(book) + lots >= size)
                    limits[name] = LeastPosition(np.where(near, np.minimum(size, abs(book)), size))
                case Sum(coefficients, least, most):
                    level, error = float(coefficients @ book), np.abs(coefficients) @ lots
                    if least - error <= level <= most + error:
                        limits[name] = Sum(coefficients, min(least, level), max(most, level))
                case Variance(most) | TrackingError(most):
                    is_total = isinstance(limit, Variance)
                    level = risk.variance(book) if is_total else risk.active_variance(book)
                    if level**0.5 <= most**0.5 + risk.volatility(lots):
                        limits[name] = type(limit)(max(most, level * (1 + _UNMOVED)))
        for band in self.region.every(Band).values():
            with suppress(NoAnswerError):
                weights = self._replace(region=self.region.under(limits)).solve(book).weights
                return only_invests_leftover_cash(weights - book, band.width, lots.max())
        return False

    def _stable_answer(self, region: Region) -> Answer:
        """Decide, and under a no-trade band decide again from the answer until it stops moving.

        The band is met by a heuristic, which may find a further trade once the first is made.
        """
        weights = self.allocator.checked_decision(self.now, region, self.previous)
        for band in region.every(Band).values():
            start = band.anchor
            for _ in range(_MOST_PASSES):
                if only_invests_leftover_cash(weights - start, band.width):
                    return Answer(start, region)
                start = weights
                with suppress(NoAnswerError):
                    weights = self.allocator.checked_decision(
                        self.now, region.banded_around(start), start
                    )
        return Answer(weights, region)


def only_invests_leftover_cash(trades: Vector, band: float, lot: float = 0.0) -> bool:
    """Tell whether the `trades` do nothing, or only invest cash that can wait for the next trade.

    That is as much cash as a lag or rounding may have left at the last trade: a small part of the
    `band`, or one `lot` if that is more, but always less than the band.
    """
    return bool(
        trades.min() > -_UNMOVED and trades.sum() < np.clip(lot, _LEFTOVER_CASH * band, band)
    )


def _reachable_budget(region: Region) -> float | None:
    """Return the sum nearest to the default budget that a user's limits on trading allow.

    Such limits can keep the cash from a delisting from being invested at once. Return None if the
    user set the budget, or if the other limits conflict even without those.
    """
    if region.held is None or not region.from_holdings or DEFAULT_BUDGET not in region.limits:
        return None
    if not is_feasible(region.without(*region.from_holdings)):
        return None
    full = region.budget.natural
    all_cash, nothing_sold = 0.0, max(full, float(region.held.sum()))
    for limit in (all_cash, nothing_sold):
        wider = region.under({**region.limits, DEFAULT_BUDGET: Invested(*sorted((limit, full)))})
        if (total := extreme_sum(wider, sign=1 if limit < full else -1)) > 0:
            return total
    return None


def _relaxations(region: Region) -> Iterator[Region]:
    """Yield the region, and then versions in which the automatic cap is relaxed and removed.

    The user did not ask for that cap, so it must never be the reason that there is no answer.
    """
    yield region
    if isinstance(cap := region.limits.get(AUTOMATIC_CAP), Box):
        if region.held is not None:
            relaxed = Box(upper=np.maximum(cap.upper, region.held))
            yield region.under({**region.limits, AUTOMATIC_CAP: relaxed})
        yield region.without(AUTOMATIC_CAP)
