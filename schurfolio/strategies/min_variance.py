"""The minimum-variance portfolio."""

from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import Vector
from schurfolio.strategies.base import Allocator
from schurfolio.strategies.constraints import Region
from schurfolio.strategies.projection import least_variance
from schurfolio.strategies.risk import RiskModel


@dataclass(eq=False)
class MinVariance(Allocator):
    """The least variance that the constraints allow."""

    def ideal(self, risk: RiskModel) -> Vector:
        unbounded = np.full(len(risk.assets), np.inf)
        return self.decide(risk, Region(-unbounded, unbounded))

    def decide(self, risk: RiskModel, region: Region, previous: Vector | None = None) -> Vector:
        if previous is None:
            # Start from the few assets that covary least with the rest, as the answer will.
            exposure = risk.covariance.sum(axis=1)
            previous = (exposure <= np.quantile(exposure, 0.1)) / len(exposure)
        return least_variance(risk, region, previous)
