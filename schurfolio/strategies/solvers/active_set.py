"""This module solves the portfolio quadratic programme exactly, by an active-set method.

    minimise    w'Cw / 2 - linear'w + penalty'r(w)
    subject to  lower <= w <= upper,  least <= r(w) <= most

The few rows r(w) are weighted sums: first of w (the budget, groups), and then of |w - anchor|
(turnover, costs, leverage). Each asset is either pinned, to a bound or an anchor, or free between
two of them, where every row is linear; so one linear solve gives the best free weights. In factor
form, that solve is only as large as the number of factors.

Rows are enforced by an augmented Lagrangian. Any weights within their bounds are then a valid
start, and redundant rows, such as sectors that add up to the budget, do no harm.

The last row's penalty may include market impact, which grows as |w - anchor|^1.5. It enters each
solve as a quadratic, which is then fitted afresh at the answer; `impact.py` has that model.

Block pivots pin and free every offender at once, and usually finish within a few. They can cycle,
so the textbook method then takes over: it changes one thing a step, and the objective never rises.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel, lean_kernel, lean_step, step
from schurfolio.numerics.quadratic_form import (
    QuadraticForm,
    add_product,
    factorise_block,
    mean_diagonal,
    own_variance,
    solve_block,
)
from schurfolio.strategies.solvers import impact

SOLVED, SINGULAR, INFEASIBLE, STUCK = range(4)
_SOFTNESS = 1e-8  # how far a row gives way per unit of its multiplier
_MOST_ROUNDS = 6  # the most multiplier updates; each one gains about eight digits
_TOLERANCE = 1e-12
_SETTLED = 1e-8  # a last Newton step in a weight; the error that it leaves is far smaller


class Programme(NamedTuple):
    """A programme holds the bounds on the weights, and the rows r(w) with their limits."""

    lower: Vector
    upper: Vector
    sums: Matrix  # the coefficients of the first rows, which are linear in w
    anchors: Matrix  # the remaining rows are sums of scales * |w - anchor|
    scales: Matrix  # the same shape as `anchors`
    least: Vector  # this and the next two have one entry for each row
    most: Vector
    penalty: Vector  # the cost of a unit of the row; it is 0 for the linear rows
    impact: Vector  # the last row's penalty is also paid on impact'|w - anchor|^1.5; empty if not


# The free assets, and what `factorise_block` gave for them. A named tuple is slow to return.
Factorised: TypeAlias = tuple[Indices, Matrix]
NOTHING_FACTORISED: Factorised = np.empty(0, np.intp), np.empty((0, 0))


@kernel
def minimise(
    covariance: QuadraticForm, linear: Vector, programme: Programme, guess: Vector,
    block_steps: int, last: Factorised,
) -> tuple[Vector, int, Factorised]:  # fmt: skip
    """Solve the programme from `guess`. Return the weights, a status and the last factorisation.

    The weights are the answer only if the status is SOLVED. The first `block_steps` iterations use
    block pivots. The programme's `penalty` is in units of the mean variance. `last` may come from
    an earlier solve with this covariance, and is used again if the same assets are free and no
    impact has changed their variances.
    """
    count, rows = len(linear), len(programme.least)
    free, factor = last
    # Assets, then rows, in one list: each has a point, and may move from its floor to its ceiling.
    state = np.empty((7, count + rows))
    point, floor, ceiling = state[0], state[1], state[2]
    goal, was_free, gain, ends = state[3], state[4], state[5], state[6]
    gradient, multipliers, prior = np.zeros(count), np.zeros(rows), np.zeros(rows)
    by_free, coupling = np.empty((2 * rows + 2, count)), np.empty((rows, rows))
    ridge, tilted = np.zeros(count), linear.copy()
    roots = np.zeros(len(programme.impact))  # of the trades at which impact is modelled
    scale, rounds, status = mean_diagonal(covariance), 0, STUCK
    if not _start(programme, guess, point, floor, ceiling, roots):
        return guess, INFEASIBLE, last
    for iteration in range(block_steps + 30 * (count + rows)):
        _model_impact(programme, scale, linear, floor, ceiling, roots, ridge, tilted)
        if len(roots) or not len(free) or not _are_free(free, floor[:count], ceiling):
            free = _free_assets(floor[:count], ceiling)
            factor, is_definite = factorise_block(covariance, ridge, free)
            if not is_definite:
                status = SINGULAR
                break
        _solve_free(
            covariance, ridge, scale, tilted, programme, floor, ceiling, prior, free, factor,
            by_free, coupling, goal, multipliers, gradient,
        )  # fmt: skip
        block, largest, row_error = iteration < block_steps, 1.0, 0.0
        for r in range(rows):
            largest = max(largest, abs(multipliers[r]))
            row_error = max(row_error, _SOFTNESS * abs(multipliers[r] - prior[r]))
        tolerance = _TOLERANCE * max(1.0, 0.01 * largest)
        blocked = _move(point, goal, floor, ceiling, was_free, block, tolerance)
        if blocked and not block:
            continue
        is_settled = _refit_impact(covariance, scale, programme, roots, point, free) < _SETTLED
        if not (is_settled or block):  # the textbook method frees nothing on a wrong model
            continue
        # At the start every trade is pinned at 0, and the multipliers are then far off.
        is_blind = len(roots) > 0 and iteration == len(free) == 0
        duals = prior if is_blind else multipliers
        _find_gains(programme, point, was_free, duals, gradient, gain, ends)
        is_freed = _release(point, floor, ceiling, gain, ends, block, tolerance)
        _fit_freed(covariance, scale, programme, roots, point, gain)
        if blocked or is_blind or is_freed:
            continue
        prior, multipliers = multipliers, prior
        rounds += is_settled
        if is_settled and (row_error < 0.01 * _TOLERANCE or rounds == _MOST_ROUNDS):
            status = SOLVED if row_error < 100 * _TOLERANCE else INFEASIBLE
            break
    return point[:count], status, (free, factor)


@lean_kernel
def violation(programme: Programme, weights: Vector) -> float:
    """Return the most by which weights miss a bound or a row; infinity if any is not finite."""
    worst = 0.0
    for i in range(len(weights)):
        if not np.isfinite(weights[i]):
            return np.inf
        worst = max(worst, programme.lower[i] - weights[i], weights[i] - programme.upper[i])
    for r in range(len(programme.least)):
        value = _row_value(programme, r, weights, weights)
        worst = max(worst, programme.least[r] - value, value - programme.most[r])
    return worst


@lean_step
def _start(
    programme: Programme,
    guess: Vector,
    point: Vector,
    floor: Vector,
    ceiling: Vector,
    roots: Vector,
) -> bool:
    """Set the first point, floor and ceiling of each asset and row. Return False if bounds cross.

    Anything that starts on a bound, an anchor or a limit is pinned: its floor equals its ceiling.
    Impact is first modelled at the trades of the `guess`.
    """
    count, rows = len(guess), len(programme.least)
    for i in range(count):
        if programme.lower[i] > programme.upper[i]:
            return False
        point[i] = min(max(guess[i], programme.lower[i]), programme.upper[i])
        floor[i], ceiling[i] = (
            _next_breakpoint(programme, i, point[i], -1.0),
            _next_breakpoint(programme, i, point[i], 1.0),
        )
        for k in range(len(programme.anchors)):
            if point[i] == programme.anchors[k, i]:
                floor[i] = point[i]
    for r in range(rows):
        floor[count + r], ceiling[count + r] = programme.least[r], programme.most[r]
        value = _row_value(programme, r, point[:count], point[:count])
        point[count + r] = min(max(value, programme.least[r]), programme.most[r])
    for i in range(count + rows):
        if point[i] == floor[i] or point[i] == ceiling[i]:
            floor[i] = ceiling[i] = point[i]
    for i in range(len(roots)):
        roots[i] = np.sqrt(abs(point[i] - programme.anchors[-1, i]))
    return True


@lean_step
def _next_breakpoint(programme: Programme, asset: int, weight: float, direction: float) -> float:
    """Return the nearest anchor or bound above a weight (direction 1) or below it (-1)."""
    end = programme.upper[asset] if direction > 0 else programme.lower[asset]
    for k in range(len(programme.anchors)):
        if direction * weight < direction * programme.anchors[k, asset] < direction * end:
            end = programme.anchors[k, asset]
    return end


@lean_step
def _slope(programme: Programme, row: int, asset: int, floor: float) -> float:
    """Return the derivative of a row in an asset's weight, just above `floor`."""
    if row < len(programme.sums):
        return programme.sums[row, asset]
    distance = row - len(programme.sums)
    return programme.scales[distance, asset] * _side(programme.anchors[distance, asset], floor)


@lean_step
def _row_value(programme: Programme, row: int, weights: Vector, floor: Vector) -> float:
    """Return a row's value, taking each asset's slope to be what it is just above its floor."""
    if row < len(programme.sums):
        return linalg.dot(programme.sums[row], weights)
    anchor, total = programme.anchors[row - len(programme.sums)], 0.0
    for i in range(len(weights)):
        total += _slope(programme, row, i, floor[i]) * (weights[i] - anchor[i])
    return total


@lean_step
def _side(anchor: float, floor: float) -> float:
    """Return 1 for a weight that is free above its `anchor`, and -1 for one below."""
    return 1.0 if floor >= anchor else -1.0


@lean_step
def _impact_price(programme: Programme, asset: int) -> float:
    """Return the coefficient of an asset's |w - anchor|^1.5, in units of the mean variance."""
    return programme.penalty[-1] * programme.impact[asset] if len(programme.impact) else 0.0


@lean_step
def _model_impact(
    programme: Programme, scale: float, linear: Vector, floor: Vector, ceiling: Vector,
    roots: Vector, ridge: Vector, tilted: Vector,
) -> None:  # fmt: skip
    """Put the model of impact into the `ridge` on the variances, and the `tilted` linear term."""
    for i in range(len(roots)):
        anchor, price = programme.anchors[-1, i], scale * _impact_price(programme, i)
        side = _side(anchor, floor[i]) if floor[i] < ceiling[i] else 0.0
        ridge[i], pull = impact.quadratic(price, roots[i], anchor, side)
        tilted[i] = linear[i] + pull


@lean_step
def _refit_impact(
    covariance: QuadraticForm, scale: float, programme: Programme, roots: Vector, point: Vector,
    free: Indices,
) -> float:  # fmt: skip
    """Model the impact of each `free` asset at its next trade, and return the largest change."""
    largest = 0.0
    for i in free[: len(roots)]:
        price, trade = _impact_price(programme, i), abs(point[i] - programme.anchors[-1, i])
        push = impact.modelled_slope(price, roots[i], trade)
        root = impact.settled_root(price, own_variance(covariance, i) / scale, trade, push)
        largest, roots[i] = max(largest, abs(root**2 - roots[i] ** 2)), root
    return largest


@lean_step
def _fit_freed(
    covariance: QuadraticForm, scale: float, programme: Programme, roots: Vector, point: Vector,
    gain: Vector,
) -> None:  # fmt: skip
    """Model the impact of each asset that was just freed. One at its anchor is pushed by `gain`."""
    for i in range(len(roots)):
        if gain[i]:
            price, trade = _impact_price(programme, i), abs(point[i] - programme.anchors[-1, i])
            push = impact.slope(price, trade) if trade else gain[i]
            roots[i] = impact.settled_root(price, own_variance(covariance, i) / scale, trade, push)


@lean_step
def _are_free(assets: Indices, floor: Vector, ceiling: Vector) -> bool:
    """Tell whether the `assets` are all the free ones, and no others."""
    found = 0
    for i in range(len(floor)):
        if floor[i] < ceiling[i]:
            if found == len(assets) or assets[found] != i:
                return False
            found += 1
    return found == len(assets)


@step
def _free_assets(floor: Vector, ceiling: Vector) -> Indices:
    free, size = np.empty(len(floor), np.intp), 0
    for i in range(len(floor)):
        free[size] = i
        size += floor[i] < ceiling[i]
    return free[:size]


@lean_step
def _solve_free(
    covariance: QuadraticForm, ridge: Vector, scale: float, linear: Vector, programme: Programme,
    floor: Vector, ceiling: Vector, prior: Vector, free: Indices, factor: Matrix,
    by_free: Matrix, coupling: Matrix, goal: Vector, multipliers: Vector, gradient: Vector,
) -> None:  # fmt: skip
    """Minimise over the free assets, with the pinned assets and rows held where they are.

    It writes the best point in `goal`, the rows' `multipliers`, and the `gradient` Cw - linear
    divided by the mean variance, which is `scale`. The gradient is valid for pinned assets only.
    `ridge` is added to the free assets' variances, and `prior` holds the multipliers of the last
    round. `by_free` and `coupling` are scratch.
    """
    count, rows, size = len(linear), len(prior), len(free)
    weights, best, moved = goal[:count], by_free[-1, :size], by_free[-2]
    for i in range(count):
        weights[i] = floor[i] if floor[i] == ceiling[i] else 0.0
        gradient[i], moved[i] = -linear[i], 0.0
    add_product(gradient, covariance, weights)
    for j in range(size):
        best[j] = -gradient[free[j]]
        for r in range(len(programme.sums), rows):
            best[j] -= scale * programme.penalty[r] * _slope(programme, r, free[j], floor[free[j]])
    if linalg.dot(best, best):
        solve_block(covariance, ridge, free, factor, best)
    for j in range(size):
        weights[free[j]] = best[j]

    # Now bring the pinned rows to their limits. A row that is not pinned keeps a multiplier of 0.
    for r in range(rows):
        is_pinned = floor[count + r] == ceiling[count + r]
        slopes, response = by_free[r, :size], by_free[rows + r, :size]
        for j in range(size):
            slopes[j] = _slope(programme, r, free[j], floor[free[j]]) if is_pinned else 0.0
            response[j] = scale * slopes[j]
        multipliers[r] = 0.0
        if is_pinned:
            solve_block(covariance, ridge, free, factor, response)
            excess = _row_value(programme, r, weights, floor) - floor[count + r]
            multipliers[r] = excess + _SOFTNESS * prior[r]
        for s in range(r + 1):
            coupling[s, r] = linalg.dot(by_free[s, :size], response) if is_pinned else 0.0
        coupling[r, r] += _SOFTNESS
    linalg.factorise(coupling)
    linalg.substitute(coupling, multipliers)
    for r in range(rows):
        linalg.add_multiple(best, by_free[rows + r, :size], -multipliers[r])
    for j in range(size):
        weights[free[j]] = moved[free[j]] = best[j]
    if size < count:  # only pinned assets need the gradient
        add_product(gradient, covariance, moved)
    for i in range(count):
        gradient[i] /= scale
    for r in range(rows):
        value = _row_value(programme, r, weights, floor) + _SOFTNESS * prior[r]
        goal[count + r] = floor[count + r] if floor[count + r] == ceiling[count + r] else value


@lean_step
def _move(
    point: Vector, goal: Vector, floor: Vector, ceiling: Vector, was_free: Vector, block: bool,
    tolerance: float,
) -> bool:  # fmt: skip
    """Move the point towards the goal, and return whether anything had to be pinned.

    With `block`, everything that would pass its floor or ceiling is pinned there. Otherwise the
    move ends at the first such limit, and only that one is pinned. `was_free` records what could
    move.
    """
    share, first = 1.0, -1
    for i in range(len(point)):
        allowed, was_free[i] = min(max(goal[i], floor[i]), ceiling[i]), floor[i] < ceiling[i]
        if abs(goal[i] - allowed) > tolerance:
            if block:
                floor[i] = ceiling[i] = allowed
                first = i
            elif (allowed - point[i]) / (goal[i] - point[i]) <= share:
                share, first = (allowed - point[i]) / (goal[i] - point[i]), i
    if first >= 0:
        floor[first] = ceiling[first] = min(max(goal[first], floor[first]), ceiling[first])
    for i in range(len(point)):
        reached = goal[i] if share == 1 else point[i] + share * (goal[i] - point[i])
        point[i] = min(max(reached, floor[i]), ceiling[i])
    return first >= 0


@lean_step
def _find_gains(
    programme: Programme, point: Vector, was_free: Vector, multipliers: Vector, gradient: Vector,
    gain: Vector, ends: Vector,
) -> None:  # fmt: skip
    """Find how steeply each pinned asset and row would lower the objective by leaving its pin.

    That is its `gain`. It would then move towards its entry of `ends`.
    """
    count, rows = len(gradient), len(multipliers)
    for r in range(rows):
        least, most, i = programme.least[r], programme.most[r], count + r
        direction, ends[i] = (1.0, most) if point[i] == least else (-1.0, least)
        gain[i] = direction * multipliers[r] if least < most and not was_free[i] else 0.0
        if r < len(programme.sums):
            linalg.add_multiple(gradient, programme.sums[r], multipliers[r])
    for i in range(count):
        gain[i] = 0.0
        if was_free[i]:
            continue
        for direction in (-1.0, 1.0):
            end, slope = _next_breakpoint(programme, i, point[i], direction), gradient[i]
            if len(programme.impact):
                trade = point[i] - programme.anchors[-1, i]
                slope += np.sign(trade) * impact.slope(_impact_price(programme, i), abs(trade))
            for r in range(len(programme.sums), rows):
                price = multipliers[r] + programme.penalty[r]
                slope += price * _slope(programme, r, i, min(end, point[i]))
            if end != point[i] and -direction * slope > gain[i]:
                gain[i], ends[i] = -direction * slope, end


@lean_step
def _release(
    point: Vector, floor: Vector, ceiling: Vector, gain: Vector, ends: Vector, block: bool,
    tolerance: float,
) -> bool:  # fmt: skip
    """Free all that has a `gain` if `block`, or else only the steepest. Return whether any had.

    The gain of whatever is not freed is set to 0.
    """
    steepest = 0
    for i in range(len(gain)):
        steepest = i if gain[i] > gain[steepest] else steepest
    for i in range(len(gain)):
        if gain[i] > tolerance and (block or i == steepest):
            floor[i], ceiling[i] = min(point[i], ends[i]), max(point[i], ends[i])
        else:
            gain[i] = 0.0
    return bool(gain[steepest] > 0)
