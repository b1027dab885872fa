"""This signal infers returns by reverse optimisation (Black and Litterman, 1992)."""

from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.snapshot import Snapshot


def equilibrium(now: Snapshot) -> Vector:
    """The returns for which mean-variance would hold the benchmark, or else equal weights."""
    return now.periods_per_year * now.risk.times(now.risk.tracked.replica)
