"""What every allocator has in common."""

from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Vector
from schurfolio.errors import NoAnswerError
from schurfolio.specs import Configurable
from schurfolio.strategies.constraints import Constraints, Region
from schurfolio.strategies.projection import project
from schurfolio.strategies.risk import RiskModel


class Allocator(Configurable):
    """Subclasses say what they would hold if unconstrained; the projection does the rest."""

    def ideal(self, risk: RiskModel) -> Vector:
        """Unconstrained weights that sum to 1. Raise `NoAnswerError` if there are none."""
        raise NotImplementedError

    def decide(self, risk: RiskModel, region: Region, previous: Vector | None = None) -> Vector:
        """Feasible weights. The `previous` ones may speed up a solve, but never change it."""
        ideal = np.asarray(self.ideal(risk), dtype=float)
        if ideal.shape != risk.assets.shape or not abs(ideal.sum() - 1) < 1e-6:
            raise NoAnswerError("An allocator must give one weight per asset, summing to 1.")
        return project(ideal, risk, region)

    def allocate(self, covariance: Any, constraints: Constraints | None = None) -> Any:
        """Weights for a covariance: an array for an array, a Series for a DataFrame."""
        risk = RiskModel.checked(covariance)
        weights = self.decide(risk, (constraints or Constraints()).region(len(risk.assets)))
        if isinstance(covariance, pd.DataFrame):
            return pd.Series(weights, covariance.columns, name="weight")
        return weights
