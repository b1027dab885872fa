"""Minimise w'Cw / 2 - pull'w over lower <= w <= upper, sum(w) = 1.

Each step pins some assets to a bound and solves exactly for the rest. Bold steps pin and free
every offender at once, and nearly always finish within a few. They can cycle, so after a while
the textbook primal method takes over: it stays feasible and changes one asset a step.
"""

import numpy as np

from schurfolio import linalg
from schurfolio.arrays import Indices, Matrix, Vector
from schurfolio.compiled import kernel

SOLVED, SINGULAR, STUCK = range(3)
_AT_LOWER, _FREE, _AT_UPPER = -1, 0, 1
_BOLD_STEPS = 25
_TOLERANCE = 1e-13


@kernel
def minimise(
    covariance: Matrix, pull: Vector, lower: Vector, upper: Vector, guess: Vector
) -> tuple[Vector, int]:
    """The weights and a status. Assets that `guess` puts at or past a bound start out pinned."""
    count = len(pull)
    pinned = np.zeros(count, np.intp)
    for i in range(count):
        pinned[i] = _side(guess[i], lower[i], upper[i])
    for _ in range(_BOLD_STEPS):
        weights, urge = _solve_free(covariance, pull, lower, upper, pinned)
        if not len(weights):
            break
        settled = True
        for i in range(count):
            if urge[i] > _TOLERANCE:
                pinned[i], settled = _FREE, False
            elif weights[i] < lower[i] or weights[i] > upper[i]:
                pinned[i], settled = _side(weights[i], lower[i], upper[i]), False
        if settled:
            return weights, SOLVED
    return _minimise_cautiously(covariance, pull, lower, upper, guess)


@kernel
def _side(weight: float, lower: float, upper: float) -> int:
    return _AT_LOWER if weight <= lower else _AT_UPPER if weight >= upper else _FREE


@kernel
def _minimise_cautiously(
    covariance: Matrix, pull: Vector, lower: Vector, upper: Vector, guess: Vector
) -> tuple[Vector, int]:
    count = len(pull)
    weights, pinned = _corner(lower, upper, guess)
    for _ in range(50 * count):
        goal, urge = _solve_free(covariance, pull, lower, upper, pinned)
        if not len(goal):
            return weights, SINGULAR
        step, blocker, keenest = 1.0, -1, 0
        for i in range(count):
            allowed = min(max(goal[i], lower[i]), upper[i])
            if abs(goal[i] - allowed) <= 10 * _TOLERANCE:
                goal[i] = allowed
            elif (allowed - weights[i]) / (goal[i] - weights[i]) <= step:
                step, blocker = (allowed - weights[i]) / (goal[i] - weights[i]), i
            if urge[i] > urge[keenest]:
                keenest = i
        for i in range(count):
            weights[i] += step * (goal[i] - weights[i])
        if blocker >= 0:
            pinned[blocker] = _side(goal[blocker], lower[blocker], upper[blocker])
        elif urge[keenest] > _TOLERANCE:
            pinned[keenest] = _FREE
        else:
            return goal, SOLVED
    return weights, STUCK


@kernel
def _corner(lower: Vector, upper: Vector, guess: Vector) -> tuple[Vector, Indices]:
    """A feasible point with few free assets, which fills the largest guesses first."""
    count = len(guess)
    weights, pinned = np.empty(count), np.empty(count, np.intp)
    missing = 1.0
    for i in range(count):
        weights[i] = lower[i] if lower[i] > -np.inf else min(0.0, upper[i])
        pinned[i] = _side(weights[i], lower[i], upper[i])
        missing -= weights[i]
    priority = guess.copy()
    for _ in range(count):
        i = 0
        for j in range(count):
            i = j if priority[j] > priority[i] else i
        priority[i] = -np.inf
        wanted = weights[i] + missing
        weights[i] = min(max(wanted, lower[i]), upper[i])
        missing = wanted - weights[i]
        if abs(missing) <= 10 * _TOLERANCE:
            break
        pinned[i] = _side(weights[i], lower[i], upper[i])
    pinned[i] = _FREE  # someone has to carry the budget
    return weights, pinned


@kernel
def _solve_free(
    covariance: Matrix, pull: Vector, lower: Vector, upper: Vector, pinned: Indices
) -> tuple[Vector, Vector]:
    """The best weights with the pinned assets held still, and each one's urge to leave its bound.

    The urge is the Lagrange multiplier over the asset's variance, so it is in units of weight.
    Both arrays are empty if no asset is free or the free ones are collinear.
    """
    count = len(pull)
    weights, gradient, free = np.zeros(count), np.empty(count), np.empty(count, np.intp)
    size, budget = 0, 1.0
    for i in range(count):
        gradient[i] = -pull[i]
    for i in range(count):
        if pinned[i] == _FREE:
            free[size] = i
            size += 1
        else:
            weights[i] = lower[i] if pinned[i] == _AT_LOWER else upper[i]
            budget -= weights[i]
            linalg.add_multiple(gradient, covariance[i], weights[i])

    factor, descent = np.empty((size, size)), np.empty(size)
    for i in range(size):
        descent[i] = -gradient[free[i]]
        row = covariance[free[i]]
        for j in range(size):
            factor[i, j] = row[np.uintp(free[j])]
    if size == 0 or not linalg.factorise(factor):
        return np.empty(0), np.empty(0)
    unbudgeted, per_price = linalg.solve(factor, descent), linalg.solve(factor, np.ones(size))
    response = 0.0
    for i in range(size):
        budget -= unbudgeted[i]
        response += per_price[i]
    price = budget / response  # the budget's multiplier
    for i in range(size):
        weights[free[i]] = unbudgeted[i] + price * per_price[i]
        linalg.add_multiple(gradient, covariance[free[i]], weights[free[i]])

    urge = np.empty(count)
    for i in range(count):
        urge[i] = pinned[i] * (gradient[i] - price) / covariance[i, i] * (lower[i] < upper[i])
    return weights, urge
