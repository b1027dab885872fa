"""The estimator with the least risk out of sample that we know how to build."""

from dataclasses import dataclass
from typing import Any

from schurfolio.arrays import Matrix
from schurfolio.estimators.composite.base import Composite
from schurfolio.estimators.composite.blend import Blend
from schurfolio.estimators.composite.calibrated import Calibrated
from schurfolio.estimators.composite.volatility import Tamed, VolatilityScaled
from schurfolio.estimators.spectral.power_law import PowerLawShrinkage


@dataclass(eq=False)
class Adaptive(Composite):
    """A slow and a fast view of risk, cleaned, averaged and calibrated. The one to start with."""

    def _given(self) -> Any:
        slow = Tamed(inner=PowerLawShrinkage(onset=120))
        fast = VolatilityScaled(inner=PowerLawShrinkage(onset=35))
        return {"inner": Calibrated(inner=Blend(parts=[slow, fast]))}

    def estimate(self, returns: Matrix) -> Matrix:
        return self._delegate("inner", returns)
