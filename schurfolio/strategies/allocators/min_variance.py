"""These allocators minimise the variance of the portfolio, or of its return less a benchmark's."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from schurfolio.errors import InputError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.optimum import quadratic, solve_all_limits
from schurfolio.strategies.solvers.projection import full_budget, scale_to_target, track
from schurfolio.strategies.solvers.region import Region, plain_region


@dataclass(eq=False)
class MinVariance(Allocator):
    """The least variance that the constraints allow."""

    def ideal(self, risk: RiskModel) -> Vector:
        return least_variance(risk, long_only=False)

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        risk = now.risk
        if risk.twins:
            raise risk.singular()
        if previous is None:
            # Start from the assets that covary least with the rest, which the answer tends to hold.
            exposure = risk.times(np.ones(region.count))
            previous = (exposure <= np.sort(exposure)[len(exposure) // 10]) / len(exposure)
        solve = partial(quadratic, risk, np.zeros(region.count), 1.0)
        invest = partial(solve_all_limits, solve, risk, guess=previous)
        return scale_to_target(invest, full_budget(region), risk, region)


@dataclass(eq=False)
class MinTrackingError(Allocator):
    """The nearest to the benchmark that the constraints allow."""

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        if now.risk.benchmark is None:
            raise InputError("min-tracking-error needs a `benchmark`.")
        return track(now.risk.benchmark.replica, now.risk, region)


def least_variance(risk: RiskModel, long_only: bool) -> Vector:
    """Return the fully invested minimum-variance weights, for use inside another allocator."""
    return MinVariance().decide(Snapshot(risk), plain_region(len(risk.assets), long_only))
