"""Views on returns, taken in as Black and Litterman (1992) do."""

import numpy as np

from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.snapshot import Views


def tilted(prior: Vector, risk: RiskModel, views: Views) -> Vector:
    """The posterior mean. Each view is as uncertain as the prior is of its own portfolio.

    That is He and Litterman's (1999) choice, under which tau cancels.
    """
    exposures = risk.times(views.portfolios.T)
    spread = views.portfolios @ exposures
    surprises = views.returns - views.portfolios @ prior
    return prior + exposures @ np.linalg.solve(spread + np.diag(spread.diagonal()), surprises)
