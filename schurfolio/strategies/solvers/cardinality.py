"""This module meets the nonconvex limits: a count of holdings, a least position, a no-trade band.

It is a greedy heuristic, so the result need not be the best there is. After each solve, it takes
the positions or trades that break a limit, pins the smaller half of them to zero, and solves again.
If that is infeasible, it pins fewer.

The limits on positions must hold. A position that cannot be closed even alone is raised to the
least size. If the pins leave no room for that, they are lifted and the position is raised first.

The band only ever holds trades back. A trade that the other limits force is made at the size that
they need, since a larger one would overshoot, and be traded back on the next run.
"""

from collections.abc import Callable

import numpy as np

from schurfolio.errors import InfeasibleError, NoAnswerError
from schurfolio.numerics.arrays import Indices, Mask, Vector
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.shapes import Band, Box, Count, LeastPosition

_DUST = 1e-10  # a weight or a trade that is only rounding
_TIED_DECIMALS = 11
_MOST_RESTARTS = 12
_OPEN_ROUNDS = 7  # of closing positions, after which none that is closed may open
Solve = Callable[[Region, Vector], Vector | None]


def meet_nonconvex_limits(
    weights: Vector, region: Region, variances: Vector, solve: Solve
) -> Vector:
    """Make `weights`, which meet a region's convex limits, meet the others too.

    `solve` gives the best weights under a region's convex limits, starting from a guess.
    """
    search = _Search(weights, region, variances, solve)
    search.meet_position_limits()
    anchors = [] if region.held is None else [region.held]
    for band in region.every(Band).values():
        search.hold_back_small_trades(band)
        anchors.append(band.anchor)
    weights = search.weights
    for anchor in (*anchors, np.zeros(region.count)):
        weights = np.where(np.abs(weights - anchor) > _DUST, weights, anchor)
    if not region.admits(weights):
        raise _unmet("the limits on small positions and trades")
    return weights


class _Search:
    """The search keeps the bounds that it has pinned so far, and the best weights within them."""

    def __init__(self, weights: Vector, region: Region, variances: Vector, solve: Solve) -> None:
        self.weights, self._region, self._variances, self._solve = weights, region, variances, solve
        self._bounds = np.array(region.programme[:2])  # lower and upper, with the pins
        self._starts = [self._bounds]  # the bounds without any pins, at each restart
        self._zeros = np.zeros(region.count)
        self._needed = np.zeros(region.count, bool)  # positions that cannot be closed
        self._closings = 0

    def meet_position_limits(self) -> None:
        while self._repair_position_limit():
            pass

    def hold_back_small_trades(self, band: Band) -> None:
        """Cancel the trades that are smaller than the `band`, unless another limit forces them."""
        anchor = self._with_cash_invested(band)
        forced = (anchor < self._bounds[0] - _DUST) | (anchor > self._bounds[1] + _DUST)
        for least in self._region.every(LeastPosition).values():
            forced |= (anchor != 0) & (np.abs(anchor) < least.size - _DUST)
        while True:
            trades = np.abs(self.weights - anchor)
            small = (trades > _DUST) & (trades < band.width - _DUST)
            offenders = self._smallest(trades, small & (np.abs(self.weights) > _DUST) & ~forced)
            if not len(offenders):
                return
            before = self.weights, self._bounds, self._needed.copy()
            try:
                forced[offenders[0]] = not self._pin(offenders, anchor)
                self.meet_position_limits()
            except InfeasibleError:
                self.weights, self._bounds, self._needed = before
                forced[offenders[0]] = True

    def _with_cash_invested(self, band: Band) -> Vector:
        """Return the book after investing spare cash, or raising a shortfall, in the fewest trades.

        The band is measured from that book, so cash alone never triggers a rebalance. Where the
        budget is a range, cash is a position like any other, and may drift within the band.
        """
        held, (least, most) = band.anchor, self._region.budget
        spare = self.weights.sum() - held.sum()
        if abs(spare) < band.width and least - _DUST <= held.sum() <= most + _DUST:
            return held
        room = np.maximum(np.sign(spare) * (self.weights - held), 0)
        # A position is opened last, unless it is large enough to be traded anyway.
        unopened = (held == 0) & (room < band.width)
        order = np.lexsort((self._variances, -room.round(_TIED_DECIMALS), unopened))
        taken = np.diff(np.minimum(room[order].cumsum(), abs(spare)), prepend=0)
        return held + np.sign(spare) * taken[order.argsort()]

    def _repair_position_limit(self) -> bool:
        """Take one step to repair the first broken limit on positions. Return False if none is."""
        sizes, zeros = np.abs(self.weights), self._zeros
        fixed = self._bounds[0] == self._bounds[1]
        for name, count in self._region.every(Count).items():
            if (excess := np.sum(sizes > _DUST) - count.most) > 0:
                offenders = self._smallest(sizes, (sizes > _DUST) & ~self._needed & ~fixed)[:excess]
                # In a wide market new names keep taking the places of those that are closed.
                self._closings += 1
                if self._closings == _OPEN_ROUNDS:
                    self._try_bounds((sizes <= _DUST).nonzero()[0], zeros, zeros)
                    return True
                if len(offenders):
                    self._needed[offenders[0]] = not self._pin(offenders, zeros)
                    return True
                lower, upper = self._starts[0]
                ranked = self._smallest(np.where((lower > 0) | (upper < 0), np.inf, sizes))
                if not self._restart(ranked[: -count.most], zeros, zeros):
                    raise _unmet(name)
                return True
        for name, least in self._region.every(LeastPosition).items():
            offenders = self._smallest(sizes, (sizes > _DUST) & (sizes < least.size - _DUST))
            if len(offenders):
                if not self._pin(offenders, zeros) and not self._enlarge(offenders[:1], least):
                    raise _unmet(name)
                return True
        return False

    def _smallest(self, sizes: Vector, among: Mask | None = None) -> Indices:
        """Return the assets in ascending order of `sizes`, keeping only those `among` a mask.

        Ties, such as equal weights give, put the most volatile asset first.
        """
        order = np.lexsort((-self._variances, sizes.round(_TIED_DECIMALS)))
        return order if among is None else order[among[order]]

    def _try_bounds(self, assets: Indices, lower: Vector, upper: Vector) -> bool:
        """Narrow the bounds of some `assets` and solve. If that fails, keep the old ones."""
        trial, region = self._bounds.copy(), self._region
        trial[0, assets] = np.maximum(trial[0, assets], lower[assets])
        trial[1, assets] = np.minimum(trial[1, assets], upper[assets])
        try:
            solved = self._solve(region.under({**region.limits, "pins": Box(*trial)}), self.weights)
        except NoAnswerError:  # as at the very edge of what is feasible
            return False
        if solved is not None:
            self.weights, self._bounds = solved, trial
        return solved is not None

    def _pin(self, offenders: Indices, anchor: Vector) -> bool:
        """Pin the first half of the `offenders` to `anchor`, or fewer. Tell if any were."""
        batch = (len(offenders) + 1) // 2
        while batch and not self._try_bounds(offenders[:batch], anchor, anchor):
            batch //= 2
        return batch > 0

    def _restart(self, assets: Indices, lower: Vector, upper: Vector) -> bool:
        """Lift the pins, and impose these bounds permanently. Tell whether that is feasible."""
        self._bounds, self._needed[:] = self._starts[-1], False
        if len(self._starts) > _MOST_RESTARTS or not self._try_bounds(assets, lower, upper):
            return False
        self._starts.append(self._bounds)
        return True

    def _enlarge(self, asset: Indices, least: LeastPosition) -> bool:
        """Raise a position to the `least` size, on its own side if possible; tell if it worked."""
        zeros = self._zeros
        sides = [(zeros + least.size, zeros + np.inf), (zeros - np.inf, zeros - least.size)]
        near, far = sides if self.weights[asset[0]] > 0 else sides[::-1]
        return (
            self._try_bounds(asset, *near)
            or self._restart(asset, *near)
            or self._restart(asset, *far)
        )


def _unmet(name: str) -> InfeasibleError:
    return InfeasibleError(
        f"No portfolio was found that meets {name} as well as the other constraints. Relax one."
    )
