"""This module solves quadratic programmes, and names the limits that conflict if it cannot."""

from collections.abc import Callable, Sequence

import numpy as np

from schurfolio.errors import InfeasibleError, NoAnswerError, listing
from schurfolio.numerics.arrays import TINY, Vector
from schurfolio.numerics.quadratic_form import QuadraticForm
from schurfolio.strategies.solvers import active_set, conic, risk_limit
from schurfolio.strategies.solvers.active_set import Programme, violation
from schurfolio.strategies.solvers.region import TOLERANCE, Region
from schurfolio.strategies.solvers.risk_limit import RiskLimit
from schurfolio.strategies.solvers.shapes import Count, Invested

_BLOCK_STEPS = 30
_STEEP = 1e3  # a slope so steep that, with unit curvature, the objective acts as a linear one
_BADLY_SCALED = 1e4  # the ratio of the largest variance, or linear term, to the least variance


class SingularError(NoAnswerError):
    """The covariance is singular, so many portfolios are equally good."""


def minimise(
    metric: QuadraticForm, linear: Vector, programme: Programme, guess: Vector
) -> Vector | None:
    """Minimise w' metric w / 2 - linear'w under the `programme`; return None if it is infeasible.

    The active-set method goes first, and the conic solver takes over if that fails.
    """
    pivots, fresh = _block_steps(len(linear)), active_set.NOTHING_FACTORISED
    weights, status, _ = active_set.minimise(metric, linear, programme, guess, pivots, fresh)
    if status == active_set.SINGULAR:  # perhaps only because a block pivot freed too many assets
        weights, status, _ = active_set.minimise(
            metric, linear, programme, np.zeros(len(linear)), 0, fresh
        )
    if status == active_set.SINGULAR:
        raise SingularError
    if status == active_set.SOLVED and violation(programme, weights) <= TOLERANCE:
        return weights
    # Where the objective is badly scaled, the method can take a feasible region for an empty one.
    if status == active_set.INFEASIBLE and not (
        _is_badly_scaled(metric, linear) and _has_feasible_point(programme)
    ):
        return None
    fallback = conic.minimise(metric, linear, programme)
    if fallback is not None and violation(programme, fallback) > TOLERANCE:
        raise NoAnswerError("No solver could meet the constraints to within rounding.")
    return fallback


def minimise_within(
    metric: QuadraticForm, linear: Vector, aversion: float, programme: Programme,
    limits: Sequence[RiskLimit],
    guess: Vector,
) -> Vector | None:  # fmt: skip
    """Minimise aversion w' metric w / 2 - linear'w under the `programme` and `limits` on risk.

    Return None if no weights meet them all.
    """
    if not limits:
        priced = programme._replace(penalty=programme.penalty / aversion)
        return minimise(metric, linear / aversion, priced, guess)
    first, *others = limits
    if first.most <= 0:
        return None
    if not others:
        weights, status = risk_limit.minimise(
            metric, linear, float(aversion), programme, first, guess, _block_steps(len(linear))
        )
        if status == active_set.SOLVED and violation(programme, weights) <= TOLERANCE:
            return weights

    # There are several limits, or the kernel failed on the only one. So search for the first
    # limit's t here, and meet the others by recursion.
    from scipy.optimize import brentq  # slow to import, and seldom needed

    centre, found = metric.times(first.anchor), [guess]

    def excess(t: float) -> float:
        blend, priced = risk_limit.subproblem(t, linear, aversion, centre, programme)
        if (weights := minimise_within(metric, blend, 1.0, priced, others, found[-1])) is None:
            return np.inf
        found.append(weights)
        return risk_limit.excess(metric, first, weights)

    if (least := excess(0.0)) > TOLERANCE:
        return None
    if least < 0 and excess(1 / aversion) > 0:
        excess(brentq(excess, 0, 1 / aversion, xtol=TINY, rtol=risk_limit.PRECISION))
    return found[-1]


def _block_steps(assets: int) -> int:
    """Return how many block pivots to try. More would cost as much as the textbook method does."""
    return min(4 + assets // 4, _BLOCK_STEPS)


def _is_badly_scaled(metric: QuadraticForm, linear: Vector) -> bool:
    variances = metric.diagonal()
    return bool(max(variances.max(), np.abs(linear).max()) > _BADLY_SCALED * variances.min())


def _has_feasible_point(programme: Programme) -> bool:
    count = len(programme.lower)
    even = np.full(count, np.clip(1, programme.least[0], programme.most[0]) / count)
    if violation(programme, even) <= TOLERANCE:
        return True
    return minimise(QuadraticForm.identity(count), np.zeros(count), programme, even) is not None


def is_feasible(region: Region) -> bool:
    """Tell whether any weights meet the region's linear limits."""
    even = np.full(region.count, region.budget.natural / region.count)
    return region.accepts_as_is(even) or _has_feasible_point(region.programme)


def extreme_sum(region: Region, sign: int) -> float:
    """Return the largest sum of weights under the linear limits, or the least if `sign` is -1.

    Return NaN if those limits are infeasible.
    """
    count, programme = region.count, region.with_scaled_penalties(0).programme
    weights = minimise(
        QuadraticForm.identity(count), np.full(count, sign * _STEEP), programme, np.zeros(count)
    )
    return np.nan if weights is None else float(weights.sum())


def largest_sum(region: Region) -> float:
    """Return an upper bound on the sum of the weights, or NaN if the linear limits are infeasible.

    It allows for the linear limits, and for any limit on the count of holdings.
    """
    total, caps = extreme_sum(region, 1), np.sort(np.maximum(region.programme.upper, 0))
    counted = [caps[-limit.most :].sum() for limit in region.every(Count).values()]
    return float(np.min([total, *counted]))


def conflict(region: Region, feasible: Callable[[Region], bool] = is_feasible) -> InfeasibleError:
    """Return the error for an empty region, which names the limits that conflict.

    Each limit but the budget is dropped in turn, and stays out if the rest are still infeasible.
    """
    limits = dict(region.limits)
    for name in reversed([name for name in limits if name not in region.every(Invested)]):
        others = {key: limit for key, limit in limits.items() if key != name}
        if not feasible(region.under(others)):
            limits = others
    names = [name for name in limits if name]
    return InfeasibleError(
        f"No portfolio of these {region.count} assets meets {listing(names, 12)}"
        f"{' together' * (len(names) > 1)}. Relax {'one of them' if len(names) > 1 else 'it'}."
    )
