"""The estimator with the least risk out of sample that we know how to build."""

from dataclasses import dataclass
from typing import Any

from schurfolio.arrays import Matrix
from schurfolio.estimators.blend import Blend
from schurfolio.estimators.calibrated import Calibrated
from schurfolio.estimators.composite import Composite
from schurfolio.estimators.power_law import PowerLawShrinkage
from schurfolio.estimators.volatility import VolatilityScaled


@dataclass(eq=False)
class Adaptive(Composite):
    """A slow and a fast view of risk, cleaned, averaged and calibrated. The one to start with."""

    def _given(self) -> Any:
        slow = VolatilityScaled(inner=PowerLawShrinkage(onset=120), halflife=None)
        fast = VolatilityScaled(inner=PowerLawShrinkage(onset=20))
        return [Calibrated(inner=Blend(parts=[slow, fast]))]

    def estimate(self, returns: Matrix) -> Matrix:
        (whole,) = self._parts().values()
        return self._fit_part(whole, returns)
