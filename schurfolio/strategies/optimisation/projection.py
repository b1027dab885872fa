"""The one way in which constraints are applied: the feasible portfolio that tracks best."""

from dataclasses import replace

import numpy as np

from schurfolio.arrays import Vector
from schurfolio.errors import InfeasibleError, InputError
from schurfolio.strategies.optimisation import solver
from schurfolio.strategies.optimisation.region import Distance, Region
from schurfolio.strategies.optimisation.thinning import thin
from schurfolio.strategies.risk import RiskModel

# Under a singular covariance many portfolios track equally well. This much of the identity,
# relative to the mean variance, picks the one whose weights are nearest.
_TIE_BREAK = 1e-6
_BISECTIONS = 12  # each may be a whole thinning, and this ends within 0.03% of the target


def project(ideal: Vector | None, risk: RiskModel, region: Region, guess: Vector) -> Vector:
    """Minimise (w - ideal)' C (w - ideal) over the region. A feasible ideal is returned as it is.

    None stands for the minimum-variance portfolio. Its pull, C w0, is a constant vector that the
    budget cancels, so it is never formed and need not exist.
    """
    if region.constraints.target_volatility is None:
        return _track(ideal, risk, region, guess)
    if region.periods_per_year is None:
        raise InputError("target_volatility is a yearly figure, so it needs periods_per_year.")
    target = region.constraints.target_volatility / np.sqrt(region.periods_per_year)

    # Build the fully invested portfolio as if from cash, then track as much of it as is allowed.
    static = {
        name: rule
        for name, rule in region.rules.items()
        if not (isinstance(rule, Distance) and rule.anchor is region.held)
    }
    invested = _track(ideal, risk, replace(region, rules=static, held=None), guess)
    return _within_volatility(invested, target, risk, replace(region, least_invested=0.0))


def _within_volatility(invested: Vector, target: float, risk: RiskModel, region: Region) -> Vector:
    share = target / max(risk.volatility(invested), target)

    def track(effort: float) -> Vector:
        """Less effort aims at less risk, and minds turnover's price less."""
        rules = {
            name: rule._replace(penalty=effort * rule.penalty)
            if isinstance(rule, Distance)
            else rule
            for name, rule in region.rules.items()
        }
        return _track(effort * share * invested, risk, region.under(rules), invested)

    weights = track(1.0)
    if risk.volatility(weights) <= target * (1 + 1e-10):
        return weights
    low, high, weights = 0.0, 1.0, track(0.0)
    if risk.volatility(weights) > target:
        raise InfeasibleError(
            f"target_volatility {region.constraints.target_volatility:g} is below the least that "
            f"can be reached under {', '.join(region.rules)}. Relax one of them."
        )
    for _ in range(_BISECTIONS):
        trial = track(middle := (low + high) / 2)
        if risk.volatility(trial) <= target:
            low, weights = middle, trial
        else:
            high = middle
    return weights


def _track(ideal: Vector | None, risk: RiskModel, region: Region, guess: Vector) -> Vector:
    def solve(region: Region, guess: Vector) -> Vector | None:
        metric = risk.covariance
        if ideal is None:
            return solver.minimise(metric, np.zeros(region.count), region, guess)
        if region.holds(ideal):
            return ideal
        if risk.factor is None:
            metric = metric + _TIE_BREAK * risk.variances.mean() * np.eye(region.count)
        return solver.minimise(metric, metric @ ideal, region, guess)

    given = region.constraints
    try:
        weights = solve(region, guess if region.held is None else region.held)
        if weights is None:
            raise solver.conflict(region, risk.assets)
        if given.max_holdings or given.min_position or given.no_trade_band:
            return thin(weights, region, risk.covariance.diagonal(), solve)
    except solver.SingularError:
        raise risk.singular() from None
    return weights
