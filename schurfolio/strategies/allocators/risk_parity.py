"""Equal risk contributions (Maillard, Roncalli and Teiletche, 2010)."""

from dataclasses import dataclass

import numpy as np

from schurfolio import linalg
from schurfolio.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.risk import RiskModel

_MOST_STEPS = 200
_RISKLESS = 1e-12  # of the variance that a portfolio would have without correlations
_CONVERGED = 1e-11  # the relative error of a contribution to risk


@dataclass(eq=False)
class RiskParity(Allocator):
    """Every asset contributes the same risk."""

    def ideal(self, risk: RiskModel) -> Vector:
        """Damped Newton steps on x'Cx / 2 - sum(log x), whose minimum has x_i (Cx)_i = 1."""
        covariance, count = risk.covariance, len(risk.assets)
        x = risk.variances**-0.5
        for _ in range(_MOST_STEPS):
            exposure = covariance @ x
            if not x @ exposure > _RISKLESS * (x**2 @ risk.variances):
                break  # a long-only portfolio without risk, so there is no minimum
            scale = np.sqrt(count / (x @ exposure))  # the best scale is known in closed form
            x, exposure = scale * x, scale * exposure
            gradient = exposure - 1 / x
            if np.abs(gradient * x).max() < _CONVERGED:
                return x / x.sum()
            hessian = covariance.copy()
            hessian.reshape(-1)[:: count + 1] += x**-2
            if not linalg.factorise(hessian):
                break
            step = linalg.solve(hessian, gradient)
            reach = np.abs(step / x).max()
            x = x - (step if reach < 0.3 else step / (1 + reach))
        raise risk.singular()
