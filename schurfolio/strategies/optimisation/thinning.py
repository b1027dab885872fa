"""The constraints that are not convex: a count of holdings, a least position, a least trade.

This is a heuristic. Solve; settle the smaller half of the offenders, by pinning a position to
zero or a trade to nothing; solve again. If that is infeasible, settle fewer. One that cannot be
pinned even alone is pushed out to the least size instead. The result always meets the
constraints, but need not be the best that does.
"""

from collections.abc import Callable

import numpy as np

from schurfolio.arrays import Indices, Mask, Vector
from schurfolio.errors import InfeasibleError
from schurfolio.strategies.optimisation.region import Box, Region

_DUST = 1e-10
Solve = Callable[[Region, Vector], Vector | None]


def thin(weights: Vector, region: Region, variances: Vector, solve: Solve) -> Vector:
    """`solve` gives the best weights in a region, from a guess; `weights` are its first answer."""
    given, held = region.constraints, region.held
    least_position, most = given.min_position or 0, given.max_holdings or region.count
    band = 0 if held is None else given.no_trade_band or 0
    box = np.array(region.programme[:2])
    zeros, needed = np.zeros(region.count), np.zeros(region.count, bool)

    def smallest(distances: Vector, among: Mask) -> Indices:
        """Of equal ones, such as `equal` gives, the most volatile goes first."""
        order = np.lexsort((-variances, distances.round(11)))
        return order[among[order]]

    def attempt(assets: Indices, lower: Vector, upper: Vector) -> bool:
        nonlocal weights, box
        trial = box.copy()
        trial[0, assets] = np.maximum(box[0, assets], lower[assets])
        trial[1, assets] = np.minimum(box[1, assets], upper[assets])
        solved = solve(region.under({**region.rules, "thinning": Box(*trial)}), weights)
        if solved is not None:
            weights, box = solved, trial
        return solved is not None

    def pin(offenders: Indices, anchor: Vector) -> bool:
        batch = (len(offenders) + 1) // 2
        while batch and not attempt(offenders[:batch], anchor, anchor):
            batch //= 2
        return batch > 0

    def push(asset: Indices, anchor: Vector, size: float) -> bool:
        up = weights > anchor
        return attempt(
            asset, np.where(up, anchor + size, -np.inf), np.where(up, np.inf, anchor - size)
        )

    while True:
        sizes = np.abs(weights)
        trades = zeros if held is None else np.abs(weights - held)
        if (excess := np.sum(sizes > _DUST) - most) > 0:
            offenders = smallest(sizes, (sizes > _DUST) & ~needed)[:excess]
            if not len(offenders):
                raise _unmet(f"max_holdings {most}")
            needed[offenders[0]] = not pin(offenders, zeros)
        elif len(offenders := smallest(sizes, (sizes > _DUST) & (sizes < least_position - _DUST))):
            if not pin(offenders, zeros) and not push(offenders[:1], zeros, least_position):
                raise _unmet(f"min_position {least_position:g}")
        # Closing a position is always worth a trade.
        elif len(
            offenders := smallest(
                trades, (trades > _DUST) & (trades < band - _DUST) & (sizes > _DUST)
            )
        ):
            assert held is not None
            if not pin(offenders, held) and not push(offenders[:1], held, band):
                raise _unmet(f"no_trade_band {band:g}")
        else:
            if held is not None:
                weights = np.where(trades > _DUST, weights, held)
            weights = np.where(sizes > _DUST, weights, 0.0)
            if not region.admits(weights):
                raise _unmet("the limits on small positions and trades")
            return weights


def _unmet(name: str) -> InfeasibleError:
    return InfeasibleError(
        f"No portfolio was found that meets {name} as well as the other constraints. Relax one."
    )
