"""The recommended estimator is assembled from the others in this package."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schurfolio.estimators.base import Estimator
from schurfolio.estimators.composite.base import Composite
from schurfolio.estimators.composite.blend import Blend
from schurfolio.estimators.composite.calibrated import Calibrated
from schurfolio.estimators.composite.volatility import Tamed, VolatilityScaled
from schurfolio.estimators.factors import Covariance, FactorCovariance
from schurfolio.estimators.spectral.power_law import PowerLawShrinkage
from schurfolio.estimators.spectral.spiked import Spiked
from schurfolio.numerics.arrays import Indices, Matrix
from schurfolio.numerics.compiled import kernel

_SLOW, _FAST = 120, 35  # the onsets of the two views, in rows
_WIDE = 350  # from this many assets on, factors forecast as well as the whole spectrum
# Shrinking the whole spectrum raises the quietest assets' variances towards a common one. `lift`
# does the same in factor form, but only up to this factor, since a bond fund is quiet by nature.
_LIFT = 6


@dataclass(eq=False)
class Adaptive(Composite):
    """A calibrated blend of a slow and a fast shrunk estimate. The one to start with.

    The slow one is `Tamed` and the fast one `VolatilityScaled`, each around `PowerLawShrinkage`.
    From 350 assets on they are around `Spiked` instead, and the estimate is in factor form.
    Without a `window` it reads up to 1,260 rows.
    """

    is_definite = True

    def _given_parts(self) -> Any:
        return {
            "dense": _blended(PowerLawShrinkage(onset=_SLOW), PowerLawShrinkage(onset=_FAST)),
            "factored": _blended(Spiked(onset=_SLOW, lift=_LIFT), Spiked(onset=_FAST)),
        }

    def is_factored(self, assets: int) -> bool:
        return assets >= _WIDE

    def estimate(self, returns: Matrix) -> Covariance:
        if not self.is_factored(returns.shape[1]):
            return self._delegate("dense", returns)
        # Single precision halves the time. Its rounding depends on the assets' order and unit, so
        # both are taken from the data.
        sizes = np.mean(returns[-_SLOW:] ** 2, axis=0)
        order, unit = sizes.argsort(kind="stable"), float(np.sqrt(sizes.mean())) or 1.0
        rows = _in_single_precision(np.require(returns, float, ["C", "W"]), order, unit)
        estimate, places = self._delegate("factored", rows), order.argsort()
        assert isinstance(estimate, FactorCovariance)
        self.trends_ = unit * self.trends_.take(places, axis=1).astype(float)
        return estimate.block(places) * unit**2


def _blended(slow: Estimator, fast: Estimator) -> Calibrated:
    """Return the calibrated blend of a `slow` and a `fast` estimator, each in its wrapper."""
    return Calibrated(inner=Blend(parts=[Tamed(inner=slow), VolatilityScaled(inner=fast)]))


@kernel
def _in_single_precision(returns: Matrix, order: Indices, unit: float) -> Any:
    """Return the columns in that `order`, divided by the `unit`."""
    rows, row = np.empty(returns.shape, np.float32), np.empty(len(order), np.float32)
    for t in range(len(rows)):
        for i in range(len(order)):
            row[i] = returns[t, i] / unit
        for i in range(len(order)):
            rows[t, i] = row[np.uintp(order[i])]
    return rows
