"""This module minimises the conditional value at risk (Rockafellar and Uryasev, 2000)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from schurfolio.errors import InputError, require_number
from schurfolio.numerics.arrays import TINY, Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers import conic
from schurfolio.strategies.solvers.optimum import risk_limits, solve_all_limits
from schurfolio.strategies.solvers.projection import full_budget, scale_to_target
from schurfolio.strategies.solvers.region import Region


@dataclass(eq=False)
class MinCVaR(Allocator):
    """The least mean loss over the window's worst rows. Only limits on risk use the covariance.

    Parameters
    ----------
    level
        The confidence level. At 0.95, the loss is averaged over the worst 5% of the rows.
    """

    level: float = 0.95

    def __post_init__(self) -> None:
        require_number("level", self.level)
        if not 0.5 <= self.level < 1:
            raise InputError(f"level must be from 0.5 to below 1, such as 0.95, not {self.level}.")

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        from schurfolio.strategies.solvers import tail  # only this allocator needs HiGHS

        risk, squares = now.risk, np.mean(now.window.filled**2, axis=0) + TINY
        returns = now.window.filled / np.sqrt(squares.mean())
        tail_rows = max((1 - self.level) * len(returns), 1.0)

        def solve(region: Region, _: Vector) -> Vector | None:
            if limits := risk_limits(risk, region):
                found = conic.minimise_tail(returns, tail_rows, region.programme, risk.form, limits)
            else:  # a warm start could break ties differently, so none is taken from earlier dates
                found = tail.minimise(returns, tail_rows, region.programme, squares.min() / squares)
            return found

        invest = partial(solve_all_limits, solve, risk, guess=squares)
        return scale_to_target(invest, full_budget(region), risk, region)
