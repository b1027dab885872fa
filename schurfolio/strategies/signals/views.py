"""This module blends views into expected returns, as Black and Litterman (1992) do."""

import numpy as np

from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.snapshot import Views


def posterior_returns(prior: Vector, risk: RiskModel, views: Views) -> Vector:
    """Return the posterior mean of the returns, given their `prior` mean and the `views`.

    Each view's variance is the prior's variance for that view's portfolio. That is He and
    Litterman's (1999) choice, under which tau cancels.
    """
    exposures = risk.times(views.portfolios.T)
    view_covariance = views.portfolios @ exposures
    surprises = views.returns - views.portfolios @ prior
    return prior + exposures @ np.linalg.solve(
        view_covariance + np.diag(view_covariance.diagonal()), surprises
    )
