"""This module weighs expected returns against risk, net of what the books will charge.

Returns, variances and costs are all per period here.
"""

from typing import NamedTuple

import numpy as np

from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.snapshot import Pace, Snapshot
from schurfolio.strategies.solvers.optimum import quadratic
from schurfolio.strategies.solvers.region import TOLERANCE, Region
from schurfolio.strategies.solvers.shapes import OPEN, Distance, TradingCost


class NetReturn(NamedTuple):
    """A portfolio's net return is what it is expected to earn, less the cost of holding it."""

    now: Snapshot
    expected: Vector  # over cash
    borrow_rates: Vector | None  # paid on each short position
    financing_spread: float  # paid on the part of the weights' sum that is over 1

    @classmethod
    def of(cls, now: Snapshot, yearly: Vector) -> "NetReturn":
        """Return the net return of the `yearly` expected returns, at the snapshot's rates."""
        periods, rates = now.periods_per_year, now.inputs.borrow_rates
        borrow = None if rates is None else rates / periods
        return cls(now, yearly / periods, borrow, now.inputs.financing_spread / periods)

    def earned(self, weights: Vector) -> float:
        """Return the net return of the `weights`."""
        loans = 0 if self.borrow_rates is None else self.borrow_rates @ np.minimum(weights, 0)
        borrowed = max(weights.sum() - 1, 0)
        return float(self.expected @ weights + loans - self.financing_spread * borrowed)

    def times(self, multiple: float) -> "NetReturn":
        """Return the net return with every part of it multiplied by `multiple`."""
        rates = None if self.borrow_rates is None else multiple * self.borrow_rates
        return NetReturn(
            self.now, multiple * self.expected, rates, multiple * self.financing_spread
        )

    def maximise(self, aversion: float, region: Region, guess: Vector) -> Vector | None:
        """Maximise the net return less aversion w'Cw / 2, or return None if the region is empty."""
        risk, linear = self.now.risk, self.expected
        if self.borrow_rates is not None and not region.long_only:
            half = self.borrow_rates / 2  # as a short's size is (|w| - w) / 2
            loans = Distance(np.zeros(region.count), OPEN, 1.0, half / risk.mean_variance)
            linear, region = linear + half, region.under({**region.limits, "stock loans": loans})
        least, most = region.budget
        if self.financing_spread <= 0 or most <= 1:
            return quadratic(risk, linear, aversion, region, guess)
        # If it is not worth borrowing at the dearer rate, the best book borrows nothing.
        dear = quadratic(risk, linear - self.financing_spread, aversion, region, guess)
        if dear is None or dear.sum() > 1 - TOLERANCE:
            return dear
        return quadratic(risk, linear, aversion, region.investing(least, 1.0), dear)


def charging_trades(region: Region, now: Snapshot, pace: Pace) -> Region:
    """Return the `region` with the cost of each trade in it, spread over the horizon."""
    held = np.zeros(region.count) if now.book is None else now.book
    unit = pace.horizon * now.risk.mean_variance
    cost = TradingCost(held, pace.costs.proportional / unit, pace.costs.impact / unit)
    return region.under({**region.limits, "costs": cost})
