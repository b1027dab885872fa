"""The minimum-variance portfolio."""

from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import Matrix, Names, Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.optimisation.projection import project
from schurfolio.strategies.optimisation.region import Region, plain_region
from schurfolio.strategies.risk import RiskModel
from schurfolio.strategies.snapshot import Snapshot


@dataclass(eq=False)
class MinVariance(Allocator):
    """The least variance that the constraints allow."""

    def ideal(self, risk: RiskModel) -> Vector:
        return least_variance(risk.covariance, risk.assets, long_only=False)

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        risk = now.risk
        if risk.twins:
            raise risk.singular()
        if previous is None:
            # Start from the few assets that covary least with the rest, as the answer will.
            exposure = risk.covariance.sum(axis=1)
            previous = (exposure <= np.sort(exposure)[len(exposure) // 10]) / len(exposure)
        return project(None, risk, region, guess=previous)


def least_variance(covariance: Matrix, assets: Names, long_only: bool) -> Vector:
    """Minimum variance as a step in another allocator."""
    now = Snapshot(RiskModel(covariance, assets))
    return MinVariance().decide(now, plain_region(len(assets), long_only))
