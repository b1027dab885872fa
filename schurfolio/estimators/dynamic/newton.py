"""Maximum likelihood for many small recursions at once, by Newton's method within bounds.

Each recursion ends in two parameters with a, b >= 0 and a + b < 1. A general optimiser stops some
digits short, at a point that depends on rounding, so weights would depend on the assets' order.
"""

from collections.abc import Callable

import numpy as np

from schurfolio.numerics.arrays import Indices, Matrix

MOST_PERSISTENCE = 1 - 1e-6  # of a + b
ROWS_A_LOG = 8  # factors that a likelihood multiplies up before it takes one logarithm
_MOST_STEPS = 200
_CONVERGED = 1e-10  # the step of any parameter
_AT_BOUND = 2 * _CONVERGED  # so that a step which a bound cuts short is not taken for the last
_NUDGE = 1e-6  # by which the gradient is differenced
_LONGEST_STEP = 0.25
_LEAST_CURVATURE = 1e-6  # stands in for none, as along b where a is 0
_ROUNDING = 1e-12  # of a mean loss

# From parameters (trials, k, problems) and the problems' numbers: the mean loss, followed by its
# gradient, as (trials, 1 + k, problems).
Loss = Callable[[Matrix, Indices], Matrix]


def minimise(loss: Loss, starts: Matrix, least: Matrix, problems: int) -> Matrix:
    """The parameters (k, problems) of least loss, from the best of `starts` (trials, k).

    `least` (k,) bounds them from below. Only the last two, a and b, are bounded above.
    """
    size, live = len(least), np.arange(problems)
    most = np.append(np.full(size - 2, np.inf), [MOST_PERSISTENCE, 1])
    # Upwards only, since a variance must stay positive; once and twice, for second-order accuracy.
    nudges = _NUDGE * np.vstack([np.zeros(size), np.eye(size), 2 * np.eye(size)])[:, :, None]
    best = loss(np.repeat(starts[:, :, None], problems, axis=2), live)[:, 0].argmin(axis=0)
    # With b as its share of what a leaves, the bounds are a box.
    points = starts[best]
    points[:, -1] /= MOST_PERSISTENCE - points[:, -2]
    losses, steps = np.full(problems, np.inf), np.zeros((problems, size))
    for _ in range(_MOST_STEPS):
        trials = np.clip(points[live] + steps[live], least, most)
        found = _boxed_loss(loss, trials.T + nudges, live)
        better = found[0, 0] <= losses[live] + _ROUNDING
        moved, trials, found = live[better], trials[better], found[:, :, better]
        steps[live] /= 2
        points[moved], losses[moved] = trials, found[0, 0]
        changes = found[1:, 1:] - found[0, 1:]
        hessians = (2 * changes[:size] - changes[size:] / 2).T / _NUDGE
        steps[moved] = _step(found[0, 1:].T, hessians, trials - least, most - trials)
        live = live[np.abs(steps[live]).max(axis=1) > _CONVERGED]
        if not len(live):
            break
    return _unboxed(points.T[None])[0]


def _unboxed(points: Matrix) -> Matrix:
    parameters = np.array(points, order="C")
    parameters[:, -1] *= MOST_PERSISTENCE - points[:, -2]
    return parameters


def _boxed_loss(loss: Loss, points: Matrix, problems: Indices) -> Matrix:
    found = loss(_unboxed(points), problems)
    found[:, -2] -= points[:, -1] * found[:, -1]
    found[:, -1] *= MOST_PERSISTENCE - points[:, -2]
    return found


def _step(gradients: Matrix, hessians: Matrix, below: Matrix, above: Matrix) -> Matrix:
    """Newton's step in the parameters that no bound holds, made to lead downhill.

    It stops at the first bound that it meets: `below` and `above` are the distances to those.
    """
    lowest, highest = below < _AT_BOUND, above < _AT_BOUND
    hessians = (hessians + hessians.mT) / 2
    free = ~(lowest & (gradients > 0) | highest & (gradients < 0))
    for _ in range(gradients.shape[1]):
        values, vectors = np.linalg.eigh(hessians * free[:, None] * free[:, :, None])
        along = ((gradients * free)[:, None] @ vectors)[:, 0]
        along /= np.maximum(np.abs(values), _LEAST_CURVATURE)
        steps = -(vectors @ along[:, :, None])[:, :, 0] * free
        blocked = lowest & (steps < 0) | highest & (steps > 0)
        if not blocked.any():
            break
        free &= ~blocked
    room = np.clip(np.where(steps < 0, below, above), _AT_BOUND, _LONGEST_STEP)
    return steps / np.maximum((np.abs(steps) / room).max(axis=1, keepdims=True), 1)
