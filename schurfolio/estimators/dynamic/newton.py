"""This module maximises many small likelihoods at once, by Newton's method within bounds.

The last two parameters of each problem satisfy a, b >= 0 and a + b < 1. A general optimiser stops
some digits short, at a point that depends on rounding, so portfolio weights would depend on the
assets' order.
"""

from collections.abc import Callable

import numpy as np

from schurfolio.numerics.arrays import Indices, Matrix

MOST_PERSISTENCE = 1 - 1e-6  # the upper bound on a + b
ROWS_PER_LOG = 8  # logarithms are slow, so a likelihood takes one of the product of this many terms
_MOST_STEPS = 200
_CONVERGED = 1e-10  # a problem is solved once no parameter would move by more than this
_AT_BOUND = 2 * _CONVERGED  # larger, so that a step cut short by a bound is not read as convergence
_GRADIENT_STEP = 1e-6  # the Hessian comes from differences of the gradient over this distance
_LONGEST_STEP = 0.25
_LEAST_CURVATURE = 1e-6  # keeps a step finite where the loss is flat, as along b when a is 0
_ROUNDING = 1e-12  # a rise in the mean loss up to this is rounding error

# A loss takes parameters (trials, k, problems) and the problems' indices. It returns the mean loss,
# followed by its gradient, as (trials, 1 + k, problems).
Loss = Callable[[Matrix, Indices], Matrix]


def minimise(loss: Loss, starts: Matrix, least: Matrix, problems: int) -> Matrix:
    """Return the parameters (k, problems) of least loss, from the best of `starts` (trials, k).

    `least` (k,) bounds them from below. Only the last two, a and b, are bounded above.
    """
    size, unsolved = len(least), np.arange(problems)
    most = np.append(np.full(size - 2, np.inf), [MOST_PERSISTENCE, 1])
    # Differences go upwards only, since a variance must stay positive. Taking them at one and at
    # two steps gives second-order accuracy.
    offsets = (
        _GRADIENT_STEP * np.vstack([np.zeros(size), np.eye(size), 2 * np.eye(size)])[:, :, None]
    )
    best = loss(np.repeat(starts[:, :, None], problems, axis=2), unsolved)[:, 0].argmin(axis=0)
    # Replace b by its share of MOST_PERSISTENCE - a, so that the bounds form a box.
    points = starts[best]
    points[:, -1] /= MOST_PERSISTENCE - points[:, -2]
    losses, steps = np.full(problems, np.inf), np.zeros((problems, size))
    for _ in range(_MOST_STEPS):
        trials = np.clip(points[unsolved] + steps[unsolved], least, most)
        results = _boxed_loss(loss, trials.T + offsets, unsolved)
        better = results[0, 0] <= losses[unsolved] + _ROUNDING
        moved, trials, results = unsolved[better], trials[better], results[:, :, better]
        steps[unsolved] /= 2
        points[moved], losses[moved] = trials, results[0, 0]
        changes = results[1:, 1:] - results[0, 1:]
        hessians = (2 * changes[:size] - changes[size:] / 2).T / _GRADIENT_STEP
        steps[moved] = _newton_step(results[0, 1:].T, hessians, trials - least, most - trials)
        unsolved = unsolved[np.abs(steps[unsolved]).max(axis=1) > _CONVERGED]
        if not len(unsolved):
            break
    return _unboxed(points.T[None])[0]


def _unboxed(points: Matrix) -> Matrix:
    """Convert points in the box back to parameters, by turning b's share into b."""
    parameters = np.array(points, order="C")
    parameters[:, -1] *= MOST_PERSISTENCE - points[:, -2]
    return parameters


def _boxed_loss(loss: Loss, points: Matrix, problems: Indices) -> Matrix:
    """Return the loss at points in the box, with its gradient in the box's coordinates."""
    results = loss(_unboxed(points), problems)
    results[:, -2] -= points[:, -1] * results[:, -1]
    results[:, -1] *= MOST_PERSISTENCE - points[:, -2]
    return results


def _newton_step(gradients: Matrix, hessians: Matrix, below: Matrix, above: Matrix) -> Matrix:
    """Return Newton's step in the parameters that are not held at a bound.

    The Hessian's eigenvalues are made positive, so that the step leads downhill. It stops at the
    first bound that it meets; `below` and `above` are the distances to the bounds.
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
