"""The one way in which constraints are applied: the feasible portfolio that tracks best."""

from dataclasses import replace

import numpy as np

from schurfolio.arrays import Vector
from schurfolio.errors import InfeasibleError, InputError
from schurfolio.strategies.optimisation import solver
from schurfolio.strategies.optimisation.region import TOLERANCE, Region
from schurfolio.strategies.optimisation.shapes import Count, Distance, Gap, Variance
from schurfolio.strategies.optimisation.thinning import thin
from schurfolio.strategies.risk import RiskModel

# Under a singular covariance many portfolios track equally well. This much of the identity,
# relative to the mean variance, picks the one whose weights are nearest.
_TIE_BREAK = 1e-6
_ROUNDING = 1e-10  # by which a volatility may pass its target, relatively
_BISECTIONS = 12  # each may be a whole thinning, and this ends within 0.03% of the target


def project(ideal: Vector | None, risk: RiskModel, region: Region, guess: Vector) -> Vector:
    """Minimise (w - ideal)' C (w - ideal) over the region. A feasible ideal is returned as it is.

    An `ideal` that sums to 1 is scaled to the budget. None stands for the minimum-variance
    portfolio: its C w0 is a constant that the budget cancels, so it need not exist.
    """
    budget, total = region.budget, 1.0 if ideal is None else float(ideal.sum())
    if abs(total - 1) < TOLERANCE:
        if not (total := budget.natural) > 0:
            raise InputError(
                f"A `budget` of {total:g} needs a signal or a rule: risk alone would hold nothing."
            )
        ideal = ideal if ideal is None or total == 1 else total * ideal
    total = min(max(total, budget.least), budget.most)
    if not region.every(Variance):
        unsettled = ideal is None and budget.least < budget.most
        return _track(ideal, risk, region.investing(total) if unsettled else region, guess)

    # Build the fully invested portfolio as if from cash, then track as much of it as is allowed.
    static = {
        name: limit
        for name, limit in region.limits.items()
        if not (isinstance(limit, Distance | Gap) and limit.anchor is region.held)
    }
    from_cash = replace(region, limits=static, held=None).investing(total)
    return _within_volatility(_track(ideal, risk, from_cash, guess), total, risk, region)


def _within_volatility(invested: Vector, total: float, risk: RiskModel, region: Region) -> Vector:
    ((name, limit),) = region.every(Variance).items()
    target, volatility = limit.most**0.5, risk.volatility(invested)
    share = target / volatility if volatility else 1.0
    if total:
        share = float(np.clip(share, *np.sort(np.divide(region.budget, total))))

    def track(effort: float) -> Vector:
        """Less effort aims at less risk, and minds turnover's price less."""
        cheaper = {
            name: distance._replace(penalty=effort * distance.penalty)
            for name, distance in region.every(Distance).items()
        }
        eased = region.under({**region.limits, **cheaper})
        return _track(effort * share * invested, risk, eased, invested)

    weights = track(1.0)
    if risk.volatility(weights) <= target * (1 + _ROUNDING):
        return weights
    low, high, weights = 0.0, 1.0, track(0.0)
    if risk.volatility(weights) > target:
        others = ", ".join(other for other in region.limits if other not in (name, ""))
        raise InfeasibleError(
            f"{name} is below the least that can be reached under {others}. Relax one of them."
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

    try:
        weights = solve(region, guess if region.held is None else region.held)
        if weights is None:
            raise solver.conflict(region)
        if any(map(region.every, (Count, Gap))):
            return thin(weights, region, risk.covariance.diagonal(), solve)
    except solver.SingularError:
        raise risk.singular() from None
    return weights
