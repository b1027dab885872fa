"""A limit on risk, by a one-dimensional search over the active set.

Give the limit (w - anchor)'C(w - anchor) <= most a multiplier, and divide the objective by its
whole curvature. What is left is the quadratic programme with the linear term

    t linear + (1 - aversion t) C anchor,    0 <= t <= 1 / aversion.

While the same assets stay free, the risk is linear in t squared. So secants on that soon land.
"""

from typing import NamedTuple

import numpy as np

from schurfolio.estimators.risk.calibration import Bias, calibrated
from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.compiled import kernel, step
from schurfolio.strategies.solvers import active_set
from schurfolio.strategies.solvers.active_set import INFEASIBLE, SOLVED, STUCK, Programme

PRECISION = 1e-10  # to which a limit on variance is met, relatively
_SECANTS, _MOST_STEPS = 12, 100  # after the first, every other step is a bisection
_LATER_PIVOTS = 6  # from so near a start, block pivots that take longer are cycling
_MOST_GROWTH = 100.0  # of t squared in one step


class RiskLimit(NamedTuple):
    """The forecast variance of w - anchor is at most `most`."""

    anchor: Vector
    most: float
    bias: Bias
    is_active: bool


@step
def excess(covariance: Matrix, ball: RiskLimit, weights: Vector) -> float:
    """The share by which weights pass the limit."""
    active, exposure = weights - ball.anchor, np.zeros(len(weights))
    for i in range(len(active)):
        linalg.add_multiple(exposure, covariance[i], active[i])
    return (
        calibrated(linalg.dot(active, exposure), active, ball.bias, ball.is_active) / ball.most - 1
    )


@step
def eased(
    t: float, linear: Vector, aversion: float, centre: Vector, programme: Programme
) -> tuple[Vector, Programme]:
    """The linear term and the programme at `t`. `centre` is C anchor."""
    blend = np.zeros(len(linear))
    linalg.add_multiple(blend, linear, t)
    linalg.add_multiple(blend, centre, 1 - aversion * t)
    penalty = np.zeros(len(programme.penalty))
    linalg.add_multiple(penalty, programme.penalty, t)
    lower, upper, sums, anchors, scales, least, most, _ = programme
    return blend, Programme(lower, upper, sums, anchors, scales, least, most, penalty)


@kernel
def minimise(
    covariance: Matrix, linear: Vector, aversion: float, programme: Programme, ball: RiskLimit,
    guess: Vector, start: float, block_steps: int,
) -> tuple[Vector, int]:  # fmt: skip
    """The least of aversion w'Cw / 2 - linear'w in the ball, and a status. t is first `start`."""
    centre, weights = np.zeros(len(linear)), guess
    for i in range(len(linear)):
        linalg.add_multiple(centre, covariance[i], ball.anchor[i])
    cap = aversion**-2
    square, low, high = min(start**2, cap), -1.0, np.inf  # nothing is yet known to be inside
    last_square, last_excess = 0.0, -1.0  # as if the anchor itself were feasible
    for turn in range(_MOST_STEPS):
        blend, priced = eased(np.sqrt(square), linear, aversion, centre, programme)
        pivots = block_steps if turn == 0 else min(block_steps, _LATER_PIVOTS)
        weights, status = active_set.minimise(covariance, blend, priced, weights, pivots)
        if status != SOLVED:
            return weights, status
        over = excess(covariance, ball, weights)
        if abs(over) <= PRECISION or (over < 0 and square == cap):
            return weights, SOLVED
        if over > 0 and square == 0:
            return weights, INFEASIBLE
        low, high = (low, square) if over > 0 else (square, high)
        secant = square - over * (square - last_square) / (over - last_excess)
        flat, last_square, last_excess = abs(over - last_excess) < PRECISION, square, over
        if high == np.inf:
            # Where risk has stopped rising, other limits hold the weights, perhaps to the end.
            most = cap if flat else _MOST_GROWTH * square
            square = min(secant if secant > square else np.inf, most, cap)
        elif max(low, 0.0) < secant < high and (turn < _SECANTS or turn % 2):
            square = secant
        else:
            square = 0.0 if low < 0 else np.sqrt(low * high) if low else high / _MOST_GROWTH
    return weights, STUCK
