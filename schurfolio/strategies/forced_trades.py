"""This module handles a cap on turnover that is too tight for the other limits to be met.

Each function is given a `solve`, which takes the turnover that is allowed beyond the cap.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from schurfolio.errors import InfeasibleError
from schurfolio.numerics.arrays import Vector

_BISECTIONS = 15
_TURNOVER_STEP = 0.001  # the cap that an error suggests is rounded up to a multiple of this


def solve_within_cap(solve: Callable[[float], Vector], forced: float, cap: float) -> Vector:
    """Solve for a real account, which never trades past its `cap` and the `forced` turnover.

    If that is infeasible, the error says which cap would do.
    """
    try:
        return solve(forced)
    except InfeasibleError as error:
        refusal = error
    gross = np.abs(solve(np.inf)).sum()  # this raises if the cap is not the cause
    low, high = int(cap / _TURNOVER_STEP), int((cap + 4 * max(1.0, gross)) / _TURNOVER_STEP)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            solve(forced + middle * _TURNOVER_STEP - cap)
            high = middle
        except InfeasibleError:
            low = middle
    raise InfeasibleError(
        f"{refusal} From this account, the least turnover that would do is "
        f"`max_turnover={high * _TURNOVER_STEP:g}`."
    )


def solve_with_least_excess(solve: Callable[[float], Vector], forced: float) -> Vector:
    """Solve for a backtest, exceeding the cap and the `forced` turnover by as little as possible.

    When prices have carried a book past its other limits, the trade back counts as forced.
    """
    with suppress(InfeasibleError):
        return solve(forced)
    weights = solve(np.inf)
    low, high = forced, forced + 2 * max(1.0, np.abs(weights).sum())
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        try:
            weights, high = solve(middle), middle
        except InfeasibleError:
            low = middle
    return weights
