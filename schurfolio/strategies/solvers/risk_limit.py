"""This module meets a limit on risk by a one-dimensional search over active-set solves.

Give the limit (w - anchor)'C(w - anchor) <= most a multiplier, and divide the objective by its
whole curvature. What is left is the quadratic programme with the linear term

    t linear + (1 - aversion t) C anchor,    0 <= t <= 1 / aversion.

While the same assets stay free, the risk is linear in t squared, so the secant method on t squared
converges in a few steps.
"""

from typing import NamedTuple

import numpy as np

from schurfolio.estimators.risk.calibration import Bias, calibrated
from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Vector
from schurfolio.numerics.compiled import kernel, step
from schurfolio.numerics.quadratic_form import QuadraticForm, add_product, mean_diagonal
from schurfolio.strategies.solvers import active_set
from schurfolio.strategies.solvers.active_set import INFEASIBLE, SOLVED, STUCK, Programme

PRECISION = 1e-10  # a limit on variance is met to this relative error
_SECANTS, _MOST_STEPS = 12, 100  # after `_SECANTS` steps, every other step is a bisection
_LATER_PIVOTS = 6  # later solves start near their answer, so more block pivots would mean cycling
_MOST_GROWTH = 100.0  # t squared grows by at most this factor a step, while the risk still rises


class RiskLimit(NamedTuple):
    """A risk limit keeps the forecast variance of w - anchor at or below `most`."""

    anchor: Vector
    most: float
    bias: Bias
    is_active: bool  # True for a limit on tracking error, whose anchor stands for the benchmark


@step
def excess(covariance: QuadraticForm, limit: RiskLimit, weights: Vector) -> float:
    """Return the forecast variance over its limit, minus 1. It is negative within the limit."""
    active, exposure = weights - limit.anchor, np.zeros(len(weights))
    add_product(exposure, covariance, active)
    return (
        calibrated(linalg.dot(active, exposure), active, limit.bias, limit.is_active) / limit.most
        - 1
    )


@step
def subproblem(
    t: float, linear: Vector, aversion: float, centre: Vector, programme: Programme
) -> tuple[Vector, Programme]:
    """Return the linear term and the programme at `t`. `centre` is C times the anchor."""
    blend = np.zeros(len(linear))
    linalg.add_multiple(blend, linear, t)
    linalg.add_multiple(blend, centre, 1 - aversion * t)
    penalty = np.zeros(len(programme.penalty))
    linalg.add_multiple(penalty, programme.penalty, t)
    lower, upper, sums, anchors, scales, least, most, _, impact = programme
    return blend, Programme(lower, upper, sums, anchors, scales, least, most, penalty, impact)


@step
def _first_t_squared(covariance: QuadraticForm, linear: Vector, limit: RiskLimit) -> float:
    """Return where the limit would bind if the assets were uncorrelated and unconstrained."""
    mean, spread = linear.sum() / len(linear), 0.0
    for value in linear:
        spread += (value - mean) ** 2
    return limit.most * mean_diagonal(covariance) / spread if spread else np.inf


@kernel
def minimise(
    covariance: QuadraticForm, linear: Vector, aversion: float, programme: Programme,
    limit: RiskLimit, guess: Vector, block_steps: int,
) -> tuple[Vector, int]:  # fmt: skip
    """Minimise aversion w'Cw / 2 - linear'w within the limit; return the weights and a status.

    The other arguments are as for `active_set.minimise`.
    """
    centre, weights = np.zeros(len(linear)), guess
    factorised = np.empty(0, np.intp), np.empty((0, 0))
    add_product(centre, covariance, limit.anchor)
    cap = aversion**-2
    t_squared = min(_first_t_squared(covariance, linear, limit), cap)
    low, high = -1.0, np.inf  # -1 means that no t is yet known to be feasible
    last_t_squared, last_excess = 0.0, -1.0  # as if the anchor itself were feasible
    for iteration in range(_MOST_STEPS):
        blend, priced = subproblem(np.sqrt(t_squared), linear, aversion, centre, programme)
        pivots = block_steps if iteration == 0 else min(block_steps, _LATER_PIVOTS)
        weights, status, factorised = active_set.minimise(
            covariance, blend, priced, weights, pivots, factorised
        )
        if status != SOLVED:
            return weights, status
        over = excess(covariance, limit, weights)
        if abs(over) <= PRECISION or (over < 0 and t_squared == cap):
            return weights, SOLVED
        if over > 0 and t_squared == 0:
            return weights, INFEASIBLE
        low, high = (low, t_squared) if over > 0 else (t_squared, high)
        secant = t_squared - over * (t_squared - last_t_squared) / (over - last_excess)
        flat, last_t_squared, last_excess = abs(over - last_excess) < PRECISION, t_squared, over
        if high == np.inf:
            # If risk has stopped rising, other limits hold the weights, so try the largest t.
            most = cap if flat else _MOST_GROWTH * t_squared
            t_squared = min(secant if secant > t_squared else np.inf, most, cap)
        elif max(low, 0.0) < secant < high and (iteration < _SECANTS or iteration % 2):
            t_squared = secant
        else:
            t_squared = 0.0 if low < 0 else np.sqrt(low * high) if low else high / _MOST_GROWTH
    return weights, STUCK
