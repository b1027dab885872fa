"""What every allocator has in common."""

from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix, Names, Vector
from schurfolio.errors import InputError, NoAnswerError, unknown
from schurfolio.specs import Configurable
from schurfolio.strategies.optimisation.constraints import Constraints
from schurfolio.strategies.optimisation.projection import project
from schurfolio.strategies.optimisation.region import Limits, Region
from schurfolio.strategies.risk import RiskModel


class Allocator(Configurable):
    """Subclasses say what they would hold if unconstrained; the projection does the rest."""

    def ideal(self, risk: RiskModel) -> Vector:
        """Unconstrained weights that sum to 1. Raise `NoAnswerError` if there are none."""
        raise NotImplementedError

    def long_only_ideal(self, risk: RiskModel) -> Vector:
        """The same for a long-only book, where a method has a long-only form of its own."""
        return self.ideal(risk)

    @property
    def learns(self) -> bool:
        """Whether it is to `observe` a backtest, whose dates must then be decided in order."""
        return False

    def observe(self, returns: Matrix) -> None:
        """Take the returns, since the last decision, of that decision's assets."""

    def decide(self, risk: RiskModel, region: Region, previous: Vector | None = None) -> Vector:
        """Feasible weights. The `previous` ones may speed up a solve, but never change it."""
        wanted = self.long_only_ideal if region.constraints.long_only else self.ideal
        ideal = np.array(wanted(risk), dtype=float)
        if ideal.shape != risk.assets.shape or not abs(ideal.sum() - 1) < 1e-9:
            raise NoAnswerError("An allocator must give one weight per asset, summing to 1.")
        return project(ideal, risk, region, guess=ideal)

    def allocate(
        self,
        covariance: Any,
        constraints: Constraints | None = None,
        *,
        held: Any = None,
        periods_per_year: float | None = None,
    ) -> Any:
        """Weights for a covariance: an array for an array, a Series for a DataFrame.

        `held` are the weights that turnover is measured from, by name or in the covariance's
        order. `periods_per_year` is needed for a volatility target.
        """
        risk = RiskModel.checked(covariance)
        limits = Limits(constraints or Constraints(), risk.assets, periods_per_year)
        book = None if held is None else _in_order(held, risk.assets)
        weights = self.decide(risk, limits.region(np.arange(len(risk.assets)), book))
        if isinstance(covariance, pd.DataFrame):
            return pd.Series(weights, covariance.columns, name="weight")
        return weights


def _in_order(held: Any, assets: Names) -> Vector:
    if hasattr(held, "keys"):
        for name in dict(held).keys() - set(assets.tolist()):
            raise unknown("held asset", name, assets)
        held = [held.get(asset, 0.0) for asset in assets.tolist()]
    weights = np.array(held, dtype=float)
    if weights.shape != assets.shape or not np.isfinite(weights).all():
        raise InputError(f"held needs a weight for each of {len(assets)} assets, or names.")
    return weights
