"""This module finds the best portfolio in a region, whatever kinds of limit the region has."""

from functools import partial

import numpy as np

from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.solvers import solver
from schurfolio.strategies.solvers.cardinality import Solve, meet_nonconvex_limits
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.risk_limit import RiskLimit
from schurfolio.strategies.solvers.shapes import (
    Band,
    Count,
    LeastPosition,
    TrackingError,
    Variance,
)


def solve_all_limits(solve: Solve, risk: RiskModel, region: Region, guess: Vector) -> Vector:
    """Solve under the convex limits with `solve`, and then make the answer meet the others too.

    Raises
    ------
    InfeasibleError
        If no portfolio is found. The message names the limits that conflict.
    """
    try:
        weights = solve(region, guess if region.held is None else region.held)
        if weights is None:
            raise solver.conflict(region, partial(_is_feasible, risk))
        if any(map(region.every, (Count, LeastPosition, Band))):
            return meet_nonconvex_limits(weights, region, risk.diagonal, solve)
    except solver.SingularError:
        raise risk.singular() from None
    return weights


def quadratic(
    risk: RiskModel, linear: Vector, aversion: float, region: Region, guess: Vector
) -> Vector | None:
    """Minimise aversion w'Cw / 2 - linear'w plus any penalties, under the convex limits.

    Return None if no weights meet them.
    """
    metric = risk.form
    if aversion == 1 and not region.limits_risk:
        return solver.minimise(metric, linear, region.programme, guess)
    limits = risk_limits(risk, region)
    return solver.minimise_within(metric, linear, aversion, region.programme, limits, guess)


def risk_limits(risk: RiskModel, region: Region) -> list[RiskLimit]:
    """Return the region's limits on variance and tracking error, as the solvers take them."""
    zeros = np.zeros(region.count)
    found = [
        RiskLimit(zeros, limit.most, risk.bias, False) for limit in region.every(Variance).values()
    ]
    for limit in region.every(TrackingError).values():
        replica, residual, *_ = risk.tracked
        found.append(RiskLimit(replica, limit.most - residual, risk.bias, True))
    return found


def _is_feasible(risk: RiskModel, region: Region) -> bool:
    """Tell whether any weights meet both the linear limits and the limits on risk."""
    if not (feasible := solver.is_feasible(region)) or not region.limits_risk:
        return feasible
    zeros = np.zeros(region.count)
    return quadratic(risk.definite, zeros, 1.0, region, zeros) is not None
