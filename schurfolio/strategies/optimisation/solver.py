"""Solving over a region, and saying which rules conflict when nothing in it is feasible."""

import numpy as np

from schurfolio.arrays import Matrix, Names, Vector
from schurfolio.errors import InfeasibleError, NoAnswerError, listing
from schurfolio.strategies.optimisation import active_set, conic
from schurfolio.strategies.optimisation.region import BOUNDS, Box, Region

_BOLD_STEPS = 30
_LOPSIDED = 1e4  # the largest variance over the least


class SingularError(NoAnswerError):
    """Many portfolios are equally good."""


def minimise(metric: Matrix, pull: Vector, region: Region, guess: Vector) -> Vector | None:
    """The w in the region with the least w' metric w / 2 - pull'w, or None if there is no w."""
    programme = region.programme
    if (programme.lower > programme.upper).any():
        return None
    weights, status = active_set.minimise(metric, pull, programme, guess, _BOLD_STEPS)
    if status == active_set.SINGULAR:  # perhaps only because a bold step freed too many assets
        weights, status = active_set.minimise(metric, pull, programme, np.zeros(len(pull)), 0)
    if status == active_set.SINGULAR:
        raise SingularError
    if status == active_set.SOLVED and region.admits(weights):
        return weights
    # Under a badly scaled metric, the method can also take a feasible region for an empty one.
    if status == active_set.INFEASIBLE and not (_is_lopsided(metric) and is_feasible(region)):
        return None
    backstop = conic.minimise(metric, pull, programme)
    if backstop is not None and not region.admits(backstop):
        raise NoAnswerError("No solver could meet the constraints to within rounding.")
    return backstop


def _is_lopsided(metric: Matrix) -> bool:
    return bool(metric.diagonal().max() > _LOPSIDED * metric.diagonal().min())


def is_feasible(region: Region) -> bool:
    even = np.full(region.count, 1 / region.count)
    if region.holds(even):
        return True
    return minimise(np.eye(region.count), np.zeros(region.count), region, even) is not None


def conflict(region: Region, assets: Names) -> InfeasibleError:
    """The error for an empty region. It names rules that conflict, of which none can be spared."""
    rules = dict(region.rules)
    for name in reversed([*rules]):
        others = {key: rule for key, rule in rules.items() if key != name}
        if not is_feasible(region.under(others)):
            rules = others
    names = [*rules]
    if isinstance(box := rules.get(BOUNDS), Box):
        bounded = assets[np.isfinite(box.lower) | np.isfinite(box.upper)]
        names[names.index(BOUNDS)] = f"the bounds of {listing(bounded)}"
    return InfeasibleError(
        f"No portfolio of these {region.count} assets meets {listing(names, 12)}"
        f"{' together' * (len(names) > 1)}. Relax {'one of them' if len(names) > 1 else 'it'}."
    )
