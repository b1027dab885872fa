"""This module equalises the contributions to risk (Maillard, Roncalli and Teiletche, 2010)."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import NoAnswerError
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import Region

_MOST_STEPS = 200
_FULL_STEP = 0.3  # the largest relative change that needs no damping
_RISKLESS = 1e-12  # a variance below this share of what it would be without correlations is zero
_CONVERGED = 1e-11  # the relative error of a contribution to risk


@dataclass(eq=False)
class RiskParity(Allocator):
    """Every asset contributes the same risk, or its share of the run's risk budgets."""

    def ideal(self, risk: RiskModel) -> Vector:
        return _risk_budget_weights(risk, np.ones(len(risk.assets)))

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        if (budgets := now.inputs.risk_budgets) is None:
            return super().decide(now, region)
        if not (funded := budgets > 0).any():
            raise NoAnswerError("No eligible asset has a risk budget.")
        funded_risk = now.risk.block(funded)
        ideal = np.zeros(region.count)
        ideal[funded] = _risk_budget_weights(funded_risk, budgets[funded] / budgets[funded].min())
        return project(ideal, now.risk, region)


def _risk_budget_weights(risk: RiskModel, budgets: Vector) -> Vector:
    """Return the weights whose contributions to risk are in proportion to the `budgets`.

    It takes damped Newton steps on x'Cx / 2 - budgets' log x, whose minimum has x_i (Cx)_i =
    budget_i.
    """
    x = risk.variances**-0.5 * np.sqrt(budgets)
    for _ in range(_MOST_STEPS):
        exposure = risk.times(x)
        if not x @ exposure > _RISKLESS * (x**2 @ risk.variances):
            break  # a long-only portfolio without risk, so there is no minimum
        scale = np.sqrt(budgets.sum() / (x @ exposure))  # the best scale is known in closed form
        x, exposure = scale * x, scale * exposure
        gradient = exposure - budgets / x
        if np.abs(gradient * x / budgets).max() < _CONVERGED:
            return x / x.sum()
        if (step := risk.solve(gradient, extra_variances=budgets * x**-2)) is None:
            break
        relative_step = np.abs(step / x).max()
        x = x - (step if relative_step < _FULL_STEP else step / (1 + relative_step))
    raise risk.singular()
