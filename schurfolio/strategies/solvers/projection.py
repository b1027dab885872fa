"""How constraints apply to an allocator's ideal: as the feasible portfolio that tracks it best."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from schurfolio.errors import InfeasibleError, InputError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.solvers.optimum import quadratic, settle
from schurfolio.strategies.solvers.region import LOCKED, TOLERANCE, Region
from schurfolio.strategies.solvers.shapes import Band, Box, Distance, Variance
from schurfolio.strategies.solvers.solver import SingularError, largest_sum

_BISECTIONS = 12  # each may be a whole thinning, and this ends within 0.03% of the target


def project(ideal: Vector, risk: RiskModel, region: Region) -> Vector:
    """Minimise (w - ideal)' C (w - ideal) over the region. A feasible ideal is returned as it is.

    An ideal that sums to 1 is first scaled to the budget, and any ideal to a volatility target.
    """
    total = float(ideal.sum())
    if abs(total - 1) < TOLERANCE:
        total = full_budget(region)
        ideal = ideal if total == 1 else total * ideal
    if isinstance(pins := region.limits.get(LOCKED), Box):
        ideal = _around_locked(ideal, np.asarray(pins.lower))
    if not region.every(Variance):
        return track(ideal, risk, region)
    total = min(max(total, region.budget.least), region.budget.most)
    return scaled(partial(track, ideal, risk), total, risk, region)


def _around_locked(ideal: Vector, kept: Vector) -> Vector:
    """With the weights that are `kept`, where those are finite. The others share what is left.

    Tracking the ideal itself would bend the others to hedge what their owner has chosen to hold.
    """
    locked = np.isfinite(kept)
    theirs, left = ideal[~locked].sum(), ideal.sum() - kept[locked].sum()
    share = left / theirs if min(ideal.sum(), theirs) > TOLERANCE else 1.0
    return np.where(locked, kept, max(share, 0) * ideal)


def full_budget(region: Region) -> float:
    """What a portfolio that has no size of its own sums to."""
    if not (total := region.budget.natural) > 0:
        raise InputError(
            f"A `budget` of {total:g} needs an allocator with a signal, or a rule that is neutral."
        )
    return total


def scaled(
    invest: Callable[[Region], Vector], total: float, risk: RiskModel, region: Region
) -> Vector:
    """What `invest` holds at a sum of `total`, scaled to the volatility target if there is one."""
    if not (targets := region.every(Variance)):
        fixed = region.budget.least == region.budget.most
        return invest(region) if fixed else _invest_up_to(total, invest, risk, region)[0]

    # Build the portfolio as if from cash, then track as much of it as is allowed.
    ((name, variance),) = targets.items()
    banded, region = region, region.without(name, *region.every(Band))
    standing = {
        key: limit
        for key, limit in region.limits.items()
        if not (isinstance(limit, Distance) and limit.anchor is region.held)
    }
    invested, total = _invest_up_to(
        total, invest, risk, replace(region, limits=standing, held=None)
    )
    target, volatility = variance.most**0.5, risk.volatility(invested)
    share = target / volatility if volatility else 1.0
    if total:
        share = float(np.clip(share, *np.sort(np.divide(region.budget, total))))

    def aim(effort: float, within: Region = region) -> Vector:
        """Less effort aims at less risk, and minds turnover's price less."""
        return track(effort * share * invested, risk, within.priced(effort))

    effort, weights = 1.0, aim(1.0)
    if risk.volatility(weights) > target * (1 + TOLERANCE):
        effort, high, weights = 0.0, 1.0, aim(0.0)
        if risk.volatility(weights) > target:
            others = ", ".join(filter(None, region.limits))
            raise InfeasibleError(
                f"{name} is below the least that can be reached under {others}. Relax one of them."
            )
        for _ in range(_BISECTIONS):
            trial = aim(middle := (effort + high) / 2)
            if risk.volatility(trial) <= target:
                effort, weights = middle, trial
            else:
                high = middle
    if banded.every(Band):  # it holds trades back only as far as the target allows
        with suppress(InfeasibleError):
            return aim(effort, banded)
    return weights


def _invest_up_to(
    total: float, invest: Callable[[Region], Vector], risk: RiskModel, region: Region
) -> tuple[Vector, float]:
    """The weights at a sum of `total`, or at the nearest that the limits allow; and that sum."""
    try:
        return invest(region.investing(total)), total
    except InfeasibleError:
        if region.budget.least == region.budget.most:
            raise
    if 0 < (most := largest_sum(region)) < total - TOLERANCE:
        with suppress(InfeasibleError):
            return invest(region.investing(most)), most
    # A limit on risk leaves a span of sums. Find one in it, and move from there towards the total.
    weights = track(risk.tracked.replica, risk, region)
    reached, beyond = float(weights.sum()), total
    for _ in range(_BISECTIONS):
        middle = (reached + beyond) / 2
        try:
            weights, reached = invest(region.investing(middle)), middle
        except InfeasibleError:
            beyond = middle
    return weights, reached


def track(ideal: Vector, risk: RiskModel, region: Region) -> Vector:
    """The feasible weights that are nearest to `ideal`, in the metric of the covariance."""

    def solve(region: Region, guess: Vector) -> Vector | None:
        if not region.limits_risk and region.holds(ideal):
            return ideal
        try:
            return quadratic(risk.definite, risk.definite.times(ideal), 1.0, region, guess)
        except SingularError:  # definite in theory, but not to within rounding
            return quadratic(risk.ridged, risk.ridged.times(ideal), 1.0, region, guess)

    return settle(solve, risk, region, ideal)
