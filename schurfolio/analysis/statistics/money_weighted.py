"""This module finds the rate of interest that would have done what an account did."""

import numpy as np

from schurfolio.numerics.arrays import Matrix, Vector

_WIDEST = 40.0  # no log growth in one row is further from zero
_TOLERANCE, _MOST_STEPS = 1e-14, 200


def money_weighted_return(opening: Vector, flows: Matrix, final: Vector, periods: float) -> Vector:
    """Return each account's internal rate of return, a year.

    It is -1 for an account that gave nothing back, and NaN for one whose values are unknown.

    Parameters
    ----------
    opening
        Each account's value at the close before the first row.
    flows
        The money paid in, or out if negative, at each row's close, by row and account.
    final
        Each account's value after the last row's flow.
    periods
        The number of rows in a year.
    """
    rows = np.flatnonzero(flows[:-1].any(axis=1))
    payments = np.vstack([opening, flows[rows], flows[-1] - final])
    times = np.array([0, *(rows + 1), len(flows)], float)
    growth = np.where(np.isfinite(payments).all(axis=0) & (opening > 0), -np.inf, np.nan)
    solvable = ~np.isnan(growth) & (payments < 0).any(axis=0)
    growth[solvable] = _break_even_growth(payments[:, solvable], times)
    with np.errstate(over="ignore"):
        return np.expm1(growth * periods)


def _break_even_growth(payments: Matrix, times: Vector) -> Vector:
    """Return the log growth a row at which each column of payments has no present value.

    Newton's method is applied to the log of what went in over what came out, which is nearly
    linear. It starts at zero, so as to pass over the absurd roots that payments in both directions
    can have. A step that would leave the bracket around the root bisects it instead.
    """
    with np.errstate(divide="ignore"):
        sides = np.log(np.maximum(payments, 0)), np.log(np.maximum(-payments, 0))
    growth = np.zeros(payments.shape[1])
    low, high, unsettled = growth - _WIDEST, growth + _WIDEST, np.arange(len(growth))
    for _ in range(_MOST_STEPS):
        guess = growth[unsettled]
        (paid, paid_at), (received, received_at) = (
            _discounted(side[:, unsettled], times, guess) for side in sides
        )
        gap = paid - received
        low, high = np.where(gap < 0, guess, low), np.where(gap < 0, high, guess)
        with np.errstate(divide="ignore", invalid="ignore"):
            newton = guess - gap / (received_at - paid_at)
        growth[unsettled] = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        moved = np.abs(growth[unsettled] - guess) > _TOLERANCE
        if not moved.any():
            break
        low, high, unsettled = low[moved], high[moved], unsettled[moved]
    return growth


def _discounted(log_amounts: Matrix, times: Vector, growth: Vector) -> tuple[Vector, Vector]:
    """Return the log of each column's present value, and its mean time weighted by that value."""
    logs = log_amounts - np.outer(times, growth)
    largest = logs.max(axis=0)
    weights = np.exp(logs - largest)
    total = weights.sum(axis=0)
    return largest + np.log(total), times @ weights / total
