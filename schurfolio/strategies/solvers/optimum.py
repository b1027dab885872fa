"""The best portfolio in a region, under limits of every shape."""

from functools import partial

import numpy as np

from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.solvers import solver
from schurfolio.strategies.solvers.cardinality import Solve, thin
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.risk_limit import RiskLimit
from schurfolio.strategies.solvers.shapes import (
    Band,
    Count,
    LeastPosition,
    TrackingError,
    Variance,
)


def settle(solve: Solve, risk: RiskModel, region: Region, guess: Vector) -> Vector:
    """The answer of `solve`, which minds only the convex limits, made to meet them all.

    Raises
    ------
    InfeasibleError
        Naming the limits that conflict.
    """
    try:
        weights = solve(region, guess if region.held is None else region.held)
        if weights is None:
            raise solver.conflict(region, partial(_is_feasible, risk))
        if any(map(region.every, (Count, LeastPosition, Band))):
            return thin(weights, region, risk.diagonal, solve)
    except solver.SingularError:
        raise risk.singular() from None
    return weights


def quadratic(
    risk: RiskModel, linear: Vector, aversion: float, region: Region, guess: Vector
) -> Vector | None:
    """Minimise aversion w'Cw / 2 - linear'w plus any penalties, under the convex limits.

    Return None if no weights meet them.
    """
    metric = risk.covariance
    if aversion == 1 and not region.limits_risk:
        return solver.minimise(metric, linear, region.programme, guess)
    limits = risk_limits(risk, region)
    return solver.minimise_within(metric, linear, aversion, region.programme, limits, guess)


def risk_limits(risk: RiskModel, region: Region) -> list[RiskLimit]:
    """The region's limits on risk."""
    zeros = np.zeros(region.count)
    found = [
        RiskLimit(zeros, limit.most, risk.bias, False) for limit in region.every(Variance).values()
    ]
    for limit in region.every(TrackingError).values():
        replica, residual, _ = risk.tracked
        found.append(RiskLimit(replica, limit.most - residual, risk.bias, True))
    return found


def _is_feasible(risk: RiskModel, region: Region) -> bool:
    if not (feasible := solver.is_feasible(region)) or not region.limits_risk:
        return feasible
    zeros = np.zeros(region.count)
    return quadratic(risk.definite, zeros, 1.0, region, zeros) is not None
