"""Allocators that trade a signal's expected returns against risk."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from schurfolio.errors import InputError, NoAnswerError, require_number
from schurfolio.numerics.arrays import TINY, Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.signals import expected_returns
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.optimum import quadratic, settle
from schurfolio.strategies.solvers.projection import scaled
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.risk_limit import PRECISION
from schurfolio.strategies.solvers.shapes import OPEN, Distance, TrackingError

_USUAL_AVERSION = 5.0
# A linear objective is solved with this much curvature, in its largest return per mean variance.
# That is too little to move the answer off its vertex, and it picks the least risky of any ties.
_CURVATURE = 1e-5
_TOLERANCES = np.logspace(-6, 0, 7)  # of the greatest risk tolerance, to bracket the tangent's


@dataclass(eq=False)
class SignalAllocator(Allocator):
    """An allocator that reads expected returns.

    Parameters
    ----------
    signal
        The name of one of the run's `signals`; or mean, momentum, reversal or equilibrium.
        By default the run's only signal, and mean if it has none.
    ic
        The information coefficient that turns a score into returns; by default the run's `ic`.
    """

    signal: str | None = None
    ic: float | None = None

    def __post_init__(self) -> None:
        if self.ic is not None:
            require_number("ic", self.ic, TINY, 1)

    def _expected(self, now: Snapshot, aversion: float = _USUAL_AVERSION) -> Vector:
        """Per period, as the covariance is."""
        return expected_returns(now, self.signal, self.ic, aversion) / now.periods_per_year


@dataclass(eq=False)
class MeanVariance(SignalAllocator):
    """The most expected return, less a charge for variance and a year's trading costs.

    Parameters
    ----------
    risk_aversion
        Twice the charge for a unit of yearly variance (Markowitz, 1952).
    """

    risk_aversion: float = _USUAL_AVERSION

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("risk_aversion", self.risk_aversion)
        if self.risk_aversion <= 0:
            raise InputError(
                "Without a positive risk_aversion the problem is unbounded. Use max-return."
            )

    @property
    def weighs_costs(self) -> bool:
        return True

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        risk, costs, aversion = now.risk, now.inputs.costs, self.risk_aversion
        region = region.priced(aversion)
        if costs is not None and now.book is not None and (dearest := costs.max()):
            price = dearest / now.periods_per_year / risk.mean_variance
            trades = Distance(now.book, OPEN, price, costs / dearest)
            region = Region(region.count, {**region.limits, "costs": trades}, now.book)
        solve = partial(quadratic, risk, self._expected(now, aversion), aversion)
        return settle(solve, risk, region, _guess(now, previous))


@dataclass(eq=False)
class MaxReturn(SignalAllocator):
    """The most expected return within a volatility target or a limit on tracking error."""

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        return _most_return(self._expected(now), now, region, previous)


@dataclass(eq=False)
class MaxSharpe(SignalAllocator):
    """The highest expected return per unit of volatility; the least variance, if all would lose."""

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        expected, total = self._expected(now), region.budget.natural
        if total <= 0:  # a neutral book has the same ratio at any size, so a limit must set that
            return _most_return(expected, now, region, previous)
        invest = partial(settle, partial(_tangent, expected, now), now.risk)
        guess = _guess(now, previous)
        return scaled(lambda region: invest(region, guess), total, now.risk, region)


def _guess(now: Snapshot, previous: Vector | None) -> Vector:
    return now.risk.tracked.replica if previous is None else previous


def _least_aversion(expected: Vector, now: Snapshot) -> float:
    return _CURVATURE * float(np.abs(expected).max()) / now.risk.mean_variance or 1.0


def _most_return(
    expected: Vector, now: Snapshot, region: Region, previous: Vector | None
) -> Vector:
    if not region.limits_risk:
        raise InputError(
            "Risk is unbounded when only return counts. Pass `target_volatility` or "
            "`max_tracking_error`, or use mean-variance."
        )
    risk, aversion = now.risk, _least_aversion(expected, now)
    # Without any signal, the place to be is the benchmark.
    centre = risk.times(risk.tracked.replica) if region.every(TrackingError) else 0
    solve = partial(quadratic, risk, expected + aversion * centre, aversion)
    return settle(solve, risk, region, _guess(now, previous))


def _tangent(expected: Vector, now: Snapshot, region: Region, guess: Vector) -> Vector | None:
    """The mean-variance portfolio whose risk tolerance is its own variance over its return."""
    from scipy.optimize import brentq  # slow to import

    risk, found = now.risk, [guess]

    def surplus(tolerance: float) -> float:
        weights = quadratic(risk, tolerance * expected, 1.0, region, found[-1])
        if weights is None:
            return np.nan
        found.append(weights)
        return float(tolerance * (expected @ weights) - weights @ risk.times(weights))

    if np.isnan(surplus(0.0)):
        return None
    safest = found[-1]
    if not expected.any():
        return safest
    most = 1 / _least_aversion(expected, now)
    for tolerance in most * _TOLERANCES:
        if surplus(tolerance) > 0:
            with suppress(ValueError):  # at the very edge of the region, a solve may find nothing
                surplus(brentq(surplus, 0, tolerance, xtol=TINY, rtol=PRECISION))
            return found[-1]
    # Where every return is negative, the ratio would reward risk.
    if expected @ found[-1] <= 0:
        return safest
    if region.long_only:  # a gain too slight to bracket
        return found[-1]
    raise NoAnswerError("The Sharpe ratio rises with unbounded leverage. Pass `max_leverage`.")
