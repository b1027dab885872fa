"""The one way in which constraints are applied: the feasible portfolio that tracks best."""

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.errors import NoAnswerError
from schurfolio.strategies import active_set
from schurfolio.strategies.constraints import Region
from schurfolio.strategies.risk import RiskModel

# Under a singular covariance many portfolios track equally well. This much of the identity,
# relative to the mean variance, picks the one whose weights are nearest.
_TIE_BREAK = 1e-6


def project(ideal: Vector, risk: RiskModel, region: Region) -> Vector:
    """Minimise (w - ideal)' C (w - ideal) over the region. A feasible ideal is returned as is."""
    if region.holds(ideal):
        return ideal
    metric = risk.covariance
    if risk.factor is None:
        metric = metric + _TIE_BREAK * risk.variances.mean() * np.eye(len(ideal))
    return _minimise(metric, metric @ ideal, risk, region, guess=ideal)


def least_variance(risk: RiskModel, region: Region, guess: Vector) -> Vector:
    """Minimise w' C w over the region.

    This is the projection of the minimum-variance portfolio, whose pull C w0 is a constant
    vector that the budget cancels. So that portfolio is never formed, and need not exist.
    """
    if risk.twins:
        raise risk.singular()
    return _minimise(risk.covariance, np.zeros(len(guess)), risk, region, guess)


def _minimise(
    metric: Matrix, pull: Vector, risk: RiskModel, region: Region, guess: Vector
) -> Vector:
    weights, status = active_set.minimise(metric, pull, region.lower, region.upper, guess)
    if status == active_set.SINGULAR:
        raise risk.singular()
    if status == active_set.STUCK:
        raise NoAnswerError("The constrained solve did not converge.")
    return weights
