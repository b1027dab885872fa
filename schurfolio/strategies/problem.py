"""One decision's problem: an allocator, what it may know, and the limits on its answer."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from schurfolio.errors import InfeasibleError, NoAnswerError
from schurfolio.numerics.arrays import Mask, Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.constraints.weights import AUTOMATIC_CAP
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.shapes import (
    Band,
    Box,
    LeastPosition,
    Sum,
    TrackingError,
    Variance,
)

_MOST_PASSES = 8
_UNMOVED = 1e-9  # a change of weight that is only rounding
_CRUMB = 0.1  # of a no-trade band


class Answer(NamedTuple):
    """Weights, and the region that they were found in."""

    weights: Vector
    region: Region


@dataclass(frozen=True)
class Problem:
    """All that one strategy needs to decide on one date.

    Attributes
    ----------
    allocator, now, region, previous
        The allocator, and the arguments of its `decide`.
    locked
        The assets that may not be traded, and so keep their weights in the book.
    """

    allocator: Allocator
    now: Snapshot
    region: Region
    previous: Vector | None = None
    locked: Mask | None = None

    @property
    def follows_book(self) -> bool:
        """Whether trading part of the way to the answer could change it."""
        return self.locked is not None or bool(self.region.every(Band))

    def solve(self, book: Vector | None = None) -> Answer:
        """The allocator's weights, which a second decision from those weights would leave alone.

        Parameters
        ----------
        book
            What is held part of the way through the trade, such as after rounding. The band and
            the locked weights are measured from it, while turnover still counts from the start.
        """
        region = self.region if book is None else self.region.banded_around(book)
        if self.locked is not None:
            held = self.now.book if book is None else book
            region = region.locking(self.locked, np.zeros(region.count) if held is None else held)
        *stricter, loosest = _easings(region)
        for attempt in stricter:
            with suppress(InfeasibleError):
                return self._settled(attempt)
        return self._settled(loosest)

    def excuses(self, book: Vector, lots: Vector) -> bool:
        """Whether the band would leave a `book` alone, but for limits that rounding made it miss.

        `lots` are the weights of the smallest orders, by asset.
        """
        limits, risk = dict(self.region.limits), self.now.risk
        lots = lots * (book != 0)
        for name, limit in self.region.limits.items():
            match limit:
                case Box(lower, upper):
                    eased = np.where(book + lots >= lower, np.minimum(lower, book), lower)
                    limits[name] = Box(eased, upper)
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
                weights = replace(self, region=self.region.under(limits)).solve(book).weights
                return only_invests_a_crumb(weights - book, band.width, lots.max())
        return False

    def _settled(self, region: Region) -> Answer:
        """The band is met by a heuristic, which may find a further trade once the first is made."""
        weights = self.allocator.checked_decision(self.now, region, self.previous)
        for band in region.every(Band).values():
            start = band.anchor
            for _ in range(_MOST_PASSES):
                if only_invests_a_crumb(weights - start, band.width):
                    return Answer(start, region)
                start = weights
                with suppress(NoAnswerError):
                    weights = self.allocator.checked_decision(
                        self.now, region.banded_around(start), start
                    )
        return Answer(weights, region)


def only_invests_a_crumb(trades: Vector, band: float, lot: float = 0.0) -> bool:
    """Whether changes of weight do nothing, or only invest cash that can wait for the next trade.

    That is as much as a lag or rounding may have left at the last one: a small part of the `band`,
    or one `lot`.
    """
    return bool(trades.min() > -_UNMOVED and trades.sum() < np.clip(lot, _CRUMB * band, band))


def _easings(region: Region) -> Iterator[Region]:
    """The region, and then looser ones. A cap that nobody asked for never stops an answer."""
    yield region
    if isinstance(cap := region.limits.get(AUTOMATIC_CAP), Box):
        if region.held is not None:
            eased = Box(upper=np.maximum(cap.upper, region.held))
            yield region.under({**region.limits, AUTOMATIC_CAP: eased})
        yield region.without(AUTOMATIC_CAP)
