"""The recommended estimator is assembled from the others in this package."""

from dataclasses import dataclass
from typing import Any

from schurfolio.estimators.composite.base import Composite
from schurfolio.estimators.composite.blend import Blend
from schurfolio.estimators.composite.calibrated import Calibrated
from schurfolio.estimators.composite.volatility import Tamed, VolatilityScaled
from schurfolio.estimators.factors import Covariance
from schurfolio.estimators.spectral.power_law import PowerLawShrinkage
from schurfolio.numerics.arrays import Matrix


@dataclass(eq=False)
class Adaptive(Composite):
    """A calibrated blend of a slow and a fast shrunk estimate. The one to start with.

    The slow one is `Tamed` and the fast one `VolatilityScaled`, each around `PowerLawShrinkage`.
    Without a `window` it reads up to 1,260 rows.
    """

    is_definite = True

    def _given_parts(self) -> Any:
        slow = Tamed(inner=PowerLawShrinkage(onset=120))
        fast = VolatilityScaled(inner=PowerLawShrinkage(onset=35))
        return {"inner": Calibrated(inner=Blend(parts=[slow, fast]))}

    def estimate(self, returns: Matrix) -> Covariance:
        return self._delegate("inner", returns)
