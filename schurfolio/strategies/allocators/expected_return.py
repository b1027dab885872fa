"""These allocators trade a signal's expected returns off against risk."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from schurfolio.errors import InputError, NoAnswerError, require_number
from schurfolio.numerics.arrays import TINY, Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.signals import expected_returns
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.optimum import quadratic, solve_all_limits
from schurfolio.strategies.solvers.projection import scale_to_target
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.risk_limit import PRECISION
from schurfolio.strategies.solvers.shapes import OPEN, Distance, TrackingError

_USUAL_AVERSION = 5.0
# A linear objective is given a risk aversion of this times its largest return over the mean
# variance. That is too little to move the answer off its vertex, and breaks ties towards less risk.
_CURVATURE = 1e-5
# These shares of the greatest risk tolerance are tried in turn, to bracket the tangency portfolio.
_TOLERANCES = np.logspace(-6, 0, 7)


@dataclass(eq=False)
class SignalAllocator(Allocator):
    """This is the base class of the allocators that read a signal's expected returns."""

    signal: str | None = None
    ic: float | None = None

    def __post_init__(self) -> None:
        if self.ic is not None:
            require_number("ic", self.ic, TINY, 1)

    def _expected(self, now: Snapshot, aversion: float = _USUAL_AVERSION) -> Vector:
        """Return the expected excess returns per period, to match the covariance."""
        return expected_returns(now, self.signal, self.ic, aversion) / now.periods_per_year


@dataclass(eq=False)
class MeanVariance(SignalAllocator):
    """The most expected return, less a charge for variance and a year's trading costs.

    Parameters
    ----------
    signal, ic
        The signal's name and information coefficient, as for `MaxReturn`.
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
        region = region.with_scaled_penalties(aversion)
        if costs is not None and now.book is not None and (highest_cost := costs.max()):
            price = highest_cost / now.periods_per_year / risk.mean_variance
            trades = Distance(now.book, OPEN, price, costs / highest_cost)
            region = Region(region.count, {**region.limits, "costs": trades}, now.book)
        solve = partial(quadratic, risk, self._expected(now, aversion), aversion)
        return solve_all_limits(solve, risk, region, _guess(now, previous))


@dataclass(eq=False)
class MaxReturn(SignalAllocator):
    """The most expected return within a volatility target or a limit on tracking error.

    Parameters
    ----------
    signal
        The name of one of the run's `signals`; or mean, momentum, reversal or equilibrium. By
        default it is the run's only signal, or mean if the run has none.
    ic
        The information coefficient that turns a score into returns; by default the run's `ic`.
    """

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        return _most_return(self._expected(now), now, region, previous)


@dataclass(eq=False)
class MaxSharpe(SignalAllocator):
    """The highest expected return per unit of volatility; the least variance, if all would lose.

    Parameters
    ----------
    signal, ic
        The signal's name and information coefficient, as for `MaxReturn`.
    """

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        expected, total = self._expected(now), region.budget.natural
        if total <= 0:  # a neutral book has the same ratio at any size, so a limit must set that
            return _most_return(expected, now, region, previous)
        invest = partial(solve_all_limits, partial(_tangency_portfolio, expected, now), now.risk)
        guess = _guess(now, previous)
        return scale_to_target(lambda region: invest(region, guess), total, now.risk, region)


def _guess(now: Snapshot, previous: Vector | None) -> Vector:
    return now.risk.tracked.replica if previous is None else previous


def _least_aversion(expected: Vector, now: Snapshot) -> float:
    """Return a risk aversion so small that it only breaks ties, or 1 if every return is 0."""
    return _CURVATURE * float(np.abs(expected).max()) / now.risk.mean_variance or 1.0


def _most_return(
    expected: Vector, now: Snapshot, region: Region, previous: Vector | None
) -> Vector:
    """Return the weights with the highest expected return within the region's limits on risk."""
    if not region.limits_risk:
        raise InputError(
            "Risk is unbounded when only return counts. Pass `target_volatility` or "
            "`max_tracking_error`, or use mean-variance."
        )
    risk, aversion = now.risk, _least_aversion(expected, now)
    # Under a limit on tracking error, break ties towards the benchmark, so no signal means no bet.
    centre = risk.times(risk.tracked.replica) if region.every(TrackingError) else 0
    solve = partial(quadratic, risk, expected + aversion * centre, aversion)
    return solve_all_limits(solve, risk, region, _guess(now, previous))


def _tangency_portfolio(
    expected: Vector, now: Snapshot, region: Region, guess: Vector
) -> Vector | None:
    """Return the weights with the highest Sharpe ratio, or None if the region is empty.

    They are the mean-variance portfolio whose risk tolerance equals its own variance over its
    expected return, so the search is for that tolerance.
    """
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
    if region.long_only:  # the best return is positive, but too small to bracket
        return found[-1]
    raise NoAnswerError("The Sharpe ratio rises with unbounded leverage. Pass `max_leverage`.")
