"""This module finds the feasible portfolio that best tracks an allocator's ideal weights."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from schurfolio.errors import InfeasibleError, InputError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.solvers.optimum import quadratic, solve_all_limits
from schurfolio.strategies.solvers.region import LOCKED, TOLERANCE, Region
from schurfolio.strategies.solvers.shapes import Band, Box, Variance
from schurfolio.strategies.solvers.solver import SingularError, largest_sum

_BISECTIONS = 12  # few, as each may be a whole nonconvex search; they narrow a range to 0.03%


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
    return scale_to_target(partial(track, ideal, risk), total, risk, region)


def _around_locked(ideal: Vector, kept: Vector) -> Vector:
    """Return the `ideal` with the locked weights put in, and the others scaled to what is left.

    `kept` is finite for the locked assets alone. Tracking the original ideal would instead distort
    the other weights, to hedge positions that their owner has chosen to hold.
    """
    locked = np.isfinite(kept)
    unlocked, left = ideal[~locked].sum(), ideal.sum() - kept[locked].sum()
    share = left / unlocked if min(ideal.sum(), unlocked) > TOLERANCE else 1.0
    return np.where(locked, kept, max(share, 0) * ideal)


def full_budget(region: Region) -> float:
    """Return the sum of weights for an allocator that does not choose how much to invest."""
    if not (total := region.stated_budget.natural) > 0:
        raise InputError(
            f"A `budget` of {total:g} needs an allocator with a signal, or a rule that is neutral."
        )
    return region.budget.natural


def scale_to_target(
    invest: Callable[[Region], Vector], total: float, risk: RiskModel, region: Region
) -> Vector:
    """Return the weights that `invest` picks at a sum of `total`, scaled to any volatility target.

    `invest` takes a region, and returns the allocator's best weights in it.
    """
    if not (targets := region.every(Variance)):
        fixed = region.budget.least == region.budget.most
        return invest(region) if fixed else _invest_up_to(total, invest, risk, region)[0]

    # Build the portfolio with no limits on trading, then track as much of it as the target allows.
    ((name, variance),) = targets.items()
    banded, region = region, region.without(name, *region.every(Band))
    invested, total = _invest_up_to(total, invest, risk, region.without_trading_limits())
    target, volatility = variance.most**0.5, risk.volatility(invested)
    share = target / volatility if volatility else 1.0
    if total:
        share = float(np.clip(share, *np.sort(np.divide(region.budget, total))))

    def track_fraction(fraction: float, within: Region = region) -> Vector:
        """Track a `fraction` of the scaled portfolio, with penalties cut to the same fraction."""
        return track(fraction * share * invested, risk, within.with_scaled_penalties(fraction))

    fraction, weights = 1.0, track_fraction(1.0)
    if risk.volatility(weights) > target * (1 + TOLERANCE):
        fraction, high, weights = 0.0, 1.0, track_fraction(0.0)
        if risk.volatility(weights) > target:
            others = ", ".join(filter(None, region.limits))
            raise InfeasibleError(
                f"{name} is below the least that can be reached under {others}. Relax one of them."
            )
        for _ in range(_BISECTIONS):
            trial = track_fraction(middle := (fraction + high) / 2)
            if risk.volatility(trial) <= target:
                fraction, weights = middle, trial
            else:
                high = middle
    if banded.every(Band):  # add the band last, and do without it if that is infeasible
        with suppress(InfeasibleError):
            return track_fraction(fraction, banded)
    return weights


def _invest_up_to(
    total: float, invest: Callable[[Region], Vector], risk: RiskModel, region: Region
) -> tuple[Vector, float]:
    """Invest `total`, or the nearest sum that the limits allow. Return the weights and that sum."""
    try:
        return invest(region.investing(total)), total
    except InfeasibleError:
        if region.budget.least == region.budget.most:
            raise
    if 0 < (most := largest_sum(region)) < total - TOLERANCE:
        with suppress(InfeasibleError):
            return invest(region.investing(most)), most
    # A limit on risk allows only a range of sums. Find one of them, and bisect towards the total.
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
    """Return the feasible weights with the least tracking error against `ideal`."""

    def solve(region: Region, guess: Vector) -> Vector | None:
        if not region.limits_risk and region.accepts_as_is(ideal):
            return ideal
        try:
            return quadratic(risk.definite, risk.definite.times(ideal), 1.0, region, guess)
        except SingularError:  # definite in theory, but not to within rounding
            return quadratic(risk.ridged, risk.ridged.times(ideal), 1.0, region, guess)

    return solve_all_limits(solve, risk, region, ideal)
