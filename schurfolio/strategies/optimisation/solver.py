"""Solving over a region, and saying which limits conflict when nothing in it is feasible."""

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.errors import InfeasibleError, NoAnswerError, listing
from schurfolio.strategies.optimisation import active_set, conic
from schurfolio.strategies.optimisation.region import Region
from schurfolio.strategies.optimisation.shapes import Invested

_BLOCK_STEPS = 30
_BADLY_SCALED = 1e4  # the largest variance over the least


class SingularError(NoAnswerError):
    """Many portfolios are equally good."""


def minimise(metric: Matrix, linear: Vector, region: Region, guess: Vector) -> Vector | None:
    """The w in the region with the least w' metric w / 2 - linear'w, or None if there is no w."""
    programme = region.programme
    if (programme.lower > programme.upper).any():
        return None
    weights, status = active_set.minimise(metric, linear, programme, guess, _BLOCK_STEPS)
    if status == active_set.SINGULAR:  # perhaps only because a block pivot freed too many assets
        weights, status = active_set.minimise(metric, linear, programme, np.zeros(len(linear)), 0)
    if status == active_set.SINGULAR:
        raise SingularError
    if status == active_set.SOLVED and region.admits(weights):
        return weights
    # Under a badly scaled metric, the method can also take a feasible region for an empty one.
    if status == active_set.INFEASIBLE and not (_is_badly_scaled(metric) and is_feasible(region)):
        return None
    backstop = conic.minimise(metric, linear, programme)
    if backstop is not None and not region.admits(backstop):
        raise NoAnswerError("No solver could meet the constraints to within rounding.")
    return backstop


def _is_badly_scaled(metric: Matrix) -> bool:
    return bool(metric.diagonal().max() > _BADLY_SCALED * metric.diagonal().min())


def is_feasible(region: Region) -> bool:
    even = np.full(region.count, region.budget.natural / region.count)
    if region.holds(even):
        return True
    return minimise(np.eye(region.count), np.zeros(region.count), region, even) is not None


def conflict(region: Region) -> InfeasibleError:
    """The error for an empty region. It names limits that conflict, and none that can be spared."""
    limits = dict(region.limits)
    for name in reversed([name for name in limits if name not in region.every(Invested)]):
        others = {key: limit for key, limit in limits.items() if key != name}
        if not is_feasible(region.under(others)):
            limits = others
    names = [name for name in limits if name]
    return InfeasibleError(
        f"No portfolio of these {region.count} assets meets {listing(names, 12)}"
        f"{' together' * (len(names) > 1)}. Relax {'one of them' if len(names) > 1 else 'it'}."
    )
