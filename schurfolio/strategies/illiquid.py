"""This module spreads a forced trade over several decisions, if the market cannot take it at once.

The limit on each trade always holds. A position that is outside its own bounds moves towards them
as fast as that allows. If the limits still conflict, they are all stretched to fit the present
book, and then drawn back towards their proper places, first together and then one by one.
"""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from schurfolio.errors import InfeasibleError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.solvers.feasibility import meets_limits
from schurfolio.strategies.solvers.region import LIQUIDITY, TOLERANCE, Region
from schurfolio.strategies.solvers.shapes import (
    OPEN,
    Box,
    Count,
    Distance,
    Invested,
    LeastPosition,
    Shape,
    Sum,
    TrackingError,
    Variance,
)
from schurfolio.strategies.solvers.solver import is_feasible

_PRECISION = 2**-12  # of the share by which a limit is stretched


class Answer(NamedTuple):
    """An answer holds the weights, and the region that they were found in."""

    weights: Vector
    region: Region


def unsold_weights(book: Vector, reach: Vector) -> Vector:
    """Return what is left of each weight in the `book`, once `reach` of it has been closed."""
    return book - book.clip(-reach, reach)


def solve_within_reach(
    solve: Callable[[Region], Answer], region: Region, risk: RiskModel
) -> Answer:
    """Return the answer of `solve`, with the limits giving way to liquidity as little as will do.

    Raises
    ------
    InfeasibleError
        If the limits conflict even in a market that can take any trade.
    """
    if not isinstance(reach := region.limits.get(LIQUIDITY), Box):
        return solve(region)
    held = np.zeros(region.count) if region.held is None else region.held
    reachable = {
        name: Box(np.minimum(box.lower, reach.upper), np.maximum(box.upper, reach.lower))
        for name, box in region.every(Box).items()
    }
    nearest = replace(region, limits={**region.limits, **reachable}, stated=region.stated_budget)

    def attempt(trial: Region) -> Answer | None:
        with suppress(InfeasibleError):
            return solve(trial) if is_feasible(trial) else None
        return None

    def stretched(within: Region, names: Iterable[str], share: float) -> Region:
        moved = {name: _stretched(nearest.limits[name], held, reach, share, risk) for name in names}
        return within.under({**within.limits, **moved})

    def drawn_back(answer: Answer, names: Collection[str], enough: float) -> tuple[Answer, float]:
        """Bisect for the least share by which the limits with these `names` must be stretched."""
        too_little = 0.0
        while enough - too_little > _PRECISION:
            share = (too_little + enough) / 2
            if found := attempt(stretched(answer.region, names, share)):
                enough, answer = share, found
            else:
                too_little = share
        return answer, enough

    if answer := attempt(nearest):
        return answer
    if region.unsold is None:  # otherwise, what cannot be sold may be the whole cause
        solve(region.without(LIQUIDITY))
    unmoved = Answer(held.copy(), stretched(nearest, nearest.limits, 1.0))
    answer, common = drawn_back(unmoved, nearest.limits, 1.0)
    unmet = dict(unmet_limits(answer.weights, nearest, risk))
    for name in unmet if len(unmet) > 1 else ():  # one that is stuck must not hold up the others
        restored = answer.region.under({**answer.region.limits, name: nearest.limits[name]})
        answer = attempt(restored) or drawn_back(answer, [name], common)[0]
    return answer


def unmet_limits(weights: Vector, region: Region, risk: RiskModel) -> list[tuple[str, int | None]]:
    """Name each limit that the `weights` miss, with the place of the asset if it is on one."""
    unmet: list[tuple[str, int | None]] = []
    for name, limit in region.limits.items():
        if isinstance(limit, Box):
            outside = np.abs(weights.clip(*limit) - weights) > TOLERANCE
            unmet += [(name, place) for place in outside.nonzero()[0].tolist()]
            continue
        alone = (
            {name: limit}
            if isinstance(limit, Invested)
            else {"": Invested(-OPEN, OPEN), name: limit}
        )
        if not meets_limits(weights, region.under(alone), risk):
            unmet.append((name, None))
    return unmet


def _stretched(limit: Shape, book: Vector, reach: Box, share: float, risk: RiskModel) -> Shape:
    """Return a `limit` that has moved a `share` of the way to admitting the `book`."""

    def towards(bound: float, level: float) -> float:
        return bound + share * (level - bound) if level > bound else bound

    match limit:
        case Box(lower, upper):
            excess = share * (book - book.clip(lower, upper))
            return Box(lower + np.minimum(excess, 0), upper + np.maximum(excess, 0))
        case Invested(least, most):
            # The whole budget moves, so that an exact one stays exact, and needs no search.
            excess = share * float(book.sum() - np.clip(book.sum(), least, most))
            return Invested(least + excess, most + excess)
        case Sum(coefficients, least, most):
            level = float(coefficients @ book)
            return Sum(coefficients, -towards(-least, -level), towards(most, level))
        case Distance(anchor, most, _, scales):
            return limit._replace(most=towards(most, float(np.sum(scales * np.abs(book - anchor)))))
        case Variance(most):
            return Variance(towards(most, risk.variance(book)))
        case TrackingError(most):
            return TrackingError(towards(most, risk.active_variance(book)))
        case Count(most):
            return Count(ceil(towards(most, int(np.count_nonzero(book)))))
        case LeastPosition(size):
            # A position that one trade cannot bring to its least size has to be built in steps.
            in_steps = (book != 0) | (reach.upper < size)
            return LeastPosition(np.where(in_steps & (np.abs(book) < size), 0.0, size))
    return limit
