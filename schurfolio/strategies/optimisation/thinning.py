"""The constraints that are not convex: a count of holdings, a least position, a least trade.

This is a heuristic. Solve; settle the smaller half of the offenders, by pinning a position to
zero or a trade to nothing; solve again. If that is infeasible, settle fewer. One that cannot be
pinned even alone is pushed out to the least size instead. If the pins leave no room for that, they
are lifted, and it is pushed first. The result always meets the constraints, but need not be the
best that does.
"""

from collections.abc import Callable

import numpy as np

from schurfolio.arrays import Indices, Mask, Vector
from schurfolio.errors import InfeasibleError, NoAnswerError
from schurfolio.strategies.optimisation.region import Region
from schurfolio.strategies.optimisation.shapes import Box, Count, Gap

_DUST = 1e-10  # a weight or a trade that is only rounding
_TIED_DECIMALS = 11
_MOST_RESTARTS = 12
Solve = Callable[[Region, Vector], Vector | None]


def thin(weights: Vector, region: Region, variances: Vector, solve: Solve) -> Vector:
    """`solve` gives the best weights in a region, from a guess; `weights` are its first answer."""
    counts, gaps = region.every(Count), region.every(Gap)
    box = np.array(region.programme[:2])
    starts = [box]  # the bounds without any pins, at each restart
    zeros, needed = np.zeros(region.count), np.zeros(region.count, bool)

    def smallest(distances: Vector, among: Mask) -> Indices:
        """Of equal ones, such as `equal` gives, the most volatile goes first."""
        order = np.lexsort((-variances, distances.round(_TIED_DECIMALS)))
        return order[among[order]]

    def attempt(assets: Indices, lower: Vector, upper: Vector) -> bool:
        nonlocal weights, box
        trial = box.copy()
        trial[0, assets] = np.maximum(box[0, assets], lower[assets])
        trial[1, assets] = np.minimum(box[1, assets], upper[assets])
        try:
            solved = solve(region.under({**region.limits, "thinning": Box(*trial)}), weights)
        except NoAnswerError:  # as at the very edge of what is feasible
            return False
        if solved is not None:
            weights, box = solved, trial
        return solved is not None

    def pin(offenders: Indices, anchor: Vector) -> bool:
        batch = (len(offenders) + 1) // 2
        while batch and not attempt(offenders[:batch], anchor, anchor):
            batch //= 2
        return batch > 0

    def restart(assets: Indices, lower: Vector, upper: Vector) -> bool:
        """Lift the pins, and keep these bounds for good."""
        nonlocal box
        box, needed[:] = starts[-1], False
        if len(starts) > _MOST_RESTARTS or not attempt(assets, lower, upper):
            return False
        starts.append(box)
        return True

    def push(asset: Indices, anchor: Vector, size: float) -> bool:
        sides = [(anchor + size, zeros + np.inf), (zeros - np.inf, anchor - size)]
        near, far = sides if weights[asset[0]] > anchor[asset[0]] else sides[::-1]
        return attempt(asset, *near) or restart(asset, *near) or restart(asset, *far)

    def settle_some() -> bool:
        """Deal with the first limit that is broken. False if none is."""
        sizes = np.abs(weights)
        for name, count in counts.items():
            if (excess := np.sum(sizes > _DUST) - count.most) > 0:
                offenders = smallest(sizes, (sizes > _DUST) & ~needed)[:excess]
                if len(offenders):
                    needed[offenders[0]] = not pin(offenders, zeros)
                elif not restart(smallest(sizes, sizes >= 0)[: -count.most], zeros, zeros):
                    raise _unmet(name)
                return True
        for name, (anchor, least) in gaps.items():
            distances = np.abs(weights - anchor)
            inside = (distances > _DUST) & (distances < least - _DUST) & (sizes > _DUST)
            if len(offenders := smallest(distances, inside)):
                if not pin(offenders, anchor) and not push(offenders[:1], anchor, least):
                    raise _unmet(name)
                return True
        return False

    while settle_some():
        pass
    for anchor in (zeros if region.held is None else region.held, zeros):
        weights = np.where(np.abs(weights - anchor) > _DUST, weights, anchor)
    if not region.admits(weights):
        raise _unmet("the limits on small positions and trades")
    return weights


def _unmet(name: str) -> InfeasibleError:
    return InfeasibleError(
        f"No portfolio was found that meets {name} as well as the other constraints. Relax one."
    )
