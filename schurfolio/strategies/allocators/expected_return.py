"""These allocators trade a signal's expected returns off against risk."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from schurfolio.errors import InputError, NoAnswerError, require_number
from schurfolio.numerics.arrays import TINY, Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.allocators.net_return import NetReturn, charging_trades
from schurfolio.strategies.signals.expected import USUAL_IC, expected_returns, yearly_ic
from schurfolio.strategies.signals.registry import SIGNALS, blend
from schurfolio.strategies.snapshot import Pace, Snapshot
from schurfolio.strategies.solvers.optimum import solve_all_limits
from schurfolio.strategies.solvers.projection import scale_to_target
from schurfolio.strategies.solvers.region import TOLERANCE, Region
from schurfolio.strategies.solvers.risk_limit import PRECISION
from schurfolio.strategies.solvers.shapes import TrackingError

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
    ic: float | Literal["auto"] | None = None
    ic_horizon: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if self.ic not in (None, "auto"):
            require_number("ic", self.ic, TINY, 1)
        if self.ic_horizon is not None:
            require_number("ic_horizon", self.ic_horizon, 1)

    def scores(self, given: Collection[str], has_ic: bool) -> list[str]:
        """Return the names of the signals in its blend that are scores, and not returns.

        Parameters
        ----------
        given
            The names of the user's signals.
        has_ic
            Whether an `ic` is set, which makes scores of those.
        """
        names = blend(self.signal, given)
        return [name for name in names if (has_ic if name in given else SIGNALS[name].is_score)]

    def _net_return(self, now: Snapshot, aversion: float = _USUAL_AVERSION) -> NetReturn:
        given, ics = now.inputs.signals, now.inputs.ics
        if not ics and (scores := self.scores(given, bool(self.ic))):  # there is no run to set them
            if self.ic == "auto":
                raise InputError(
                    "ic=auto needs a signal's past. Use walk_forward or target_weights."
                )
            ic = yearly_ic(self.ic or USUAL_IC, self.ic_horizon, now.periods_per_year)
            ics = dict.fromkeys(scores, ic)
        return NetReturn.of(now, expected_returns(now, blend(self.signal, given), ics, aversion))


@dataclass(eq=False)
class MeanVariance(SignalAllocator):
    """The most expected return, less a charge for variance and the costs of trading and holding.

    Parameters
    ----------
    signal, ic, ic_horizon
        The signal's name and information coefficient, as for `MaxReturn`.
    risk_aversion
        Twice the charge for a unit of yearly variance (Markowitz, 1952).
    horizon
        The rows over which a trade must repay its cost, and at least those between rebalances. By
        default it is the time that the book has been taking to reach its aim.
    """

    risk_aversion: float = _USUAL_AVERSION
    horizon: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("risk_aversion", self.risk_aversion)
        if self.horizon is not None:
            require_number("horizon", self.horizon, 1)
        if self.risk_aversion <= 0:
            raise InputError(
                "Without a positive risk_aversion the problem is unbounded. Use max-return."
            )

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        return self._optimum(now, region, previous, now.inputs.pace)

    def aim(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        """Return the weights that it would hold if trading were free and had no limits.

        Parameters
        ----------
        now, region
            As for `decide`.
        previous
            The last aim, if known, to start the solve from.
        """
        return self._optimum(now, region.without_trading_limits(), previous, None)

    def _optimum(
        self, now: Snapshot, region: Region, previous: Vector | None, pace: Pace | None
    ) -> Vector:
        aversion = self.risk_aversion
        region = region.with_scaled_penalties(aversion)
        region = charging_trades(region, now, pace) if pace else region
        solve = partial(self._net_return(now, aversion).maximise, aversion)
        return solve_all_limits(solve, now.risk, region, _guess(now, previous))


@dataclass(eq=False)
class MaxReturn(SignalAllocator):
    """The most expected return within a volatility target or a limit on tracking error.

    Parameters
    ----------
    signal
        The name of one of the run's `signals`; or mean, momentum, reversal or equilibrium; or a
        blend, such as fast+0.5*slow. By default it is the run's only signal, or mean if it has
        none.
    ic, ic_horizon
        The information coefficient that turns a score into returns, and the rows of the return that
        it is the correlation with. By default they are the run's.
    """

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        return _most_return(self._net_return(now), region, previous)


@dataclass(eq=False)
class MaxSharpe(SignalAllocator):
    """The highest expected return per unit of volatility; the least variance, if all would lose.

    Parameters
    ----------
    signal, ic, ic_horizon
        The signal's name and information coefficient, as for `MaxReturn`.
    """

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        net, total = self._net_return(now), region.budget.natural
        # A neutral book has the same ratio at any size, so a limit must set that.
        if region.stated_budget.natural <= 0:
            return _most_return(net, region, previous)
        invest = partial(solve_all_limits, partial(_tangency_portfolio, net), now.risk)
        guess = _guess(now, previous)
        return scale_to_target(lambda region: invest(region, guess), total, now.risk, region)


def _guess(now: Snapshot, previous: Vector | None) -> Vector:
    return now.risk.tracked.replica if previous is None else previous


def _least_aversion(net: NetReturn) -> float:
    """Return a risk aversion so small that it only breaks ties, or 1 if every return is 0."""
    return _CURVATURE * float(np.abs(net.expected).max()) / net.now.risk.mean_variance or 1.0


def _most_return(net: NetReturn, region: Region, previous: Vector | None) -> Vector:
    """Return the weights with the highest expected return within the region's limits on risk."""
    if not region.limits_risk:
        raise InputError(
            "Risk is unbounded when only return counts. Pass `target_volatility` or "
            "`max_tracking_error`, or use mean-variance."
        )
    risk, aversion = net.now.risk, _least_aversion(net)
    # Under a limit on tracking error, break ties towards the benchmark, so no signal means no bet.
    centre = risk.times(risk.tracked.replica) if region.every(TrackingError) else 0
    solve = partial(net._replace(expected=net.expected + aversion * centre).maximise, aversion)
    return solve_all_limits(solve, risk, region, _guess(net.now, previous))


def _tangency_portfolio(net: NetReturn, region: Region, guess: Vector) -> Vector | None:
    """Return the weights with the highest Sharpe ratio, or None if the region is empty.

    They are the mean-variance portfolio whose risk tolerance equals its own variance over its
    expected return, so the search is for that tolerance.
    """
    from scipy.optimize import brentq  # slow to import

    risk, found = net.now.risk, [guess]

    def surplus(tolerance: float) -> float:
        weights = net.times(tolerance).maximise(1.0, region, found[-1])
        if weights is None:
            return np.nan
        found.append(weights)
        return float(tolerance * net.earned(weights) - weights @ risk.times(weights))

    if np.isnan(surplus(0.0)):
        return None
    safest = found[-1]
    if not net.expected.any():
        return safest
    most = 1 / _least_aversion(net)
    for tolerance in most * _TOLERANCES:
        if surplus(tolerance) > 0:
            with suppress(ValueError):  # at the very edge of the region, a solve may find nothing
                surplus(brentq(surplus, 0, tolerance, xtol=TINY, rtol=PRECISION))
            return found[-1]
    # Where no return is above rounding, the ratio would reward risk.
    if net.earned(found[-1]) <= TOLERANCE * np.abs(net.expected).max():
        return safest
    if region.long_only:  # the best return is positive, but too small to bracket
        return found[-1]
    raise NoAnswerError("The Sharpe ratio rises with unbounded leverage. Pass `max_leverage`.")
