"""A volatility model, to put around any estimator."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.compiled import kernel
from schurfolio.errors import require_number
from schurfolio.estimators.composite import Composite
from schurfolio.estimators.linear import centre
from schurfolio.estimators.power_law import fading_weights

HALFLIFE = 40
_ONSET = 25  # of the fading weights behind a long-run volatility
_CLIP = 6.0  # deviations, so that one bad tick does not decide a correlation


@dataclass(eq=False)
class VolatilityScaled(Composite):
    """Estimates correlations on returns over their volatility, then puts today's volatility back.

    `halflife` is that of the volatility, in rows; none keeps one long-run figure for each asset.
    Each row is also divided by its size to the power `damping`, so that wild days count for less.
    Volatilities are raised to the power `spread` about their mean, since in a crisis the riskier
    assets' volatility rises the most.
    """

    inner: Any = "nls"
    halflife: float | None = HALFLIFE
    damping: float = 0.3
    spread: float = 1.15

    def _given(self) -> Any:
        return [self.inner]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.halflife is not None:
            require_number("halflife", self.halflife, 1)
        require_number("damping", self.damping, 0, 1)
        require_number("spread", self.spread, 0, 2)

    def estimate(self, returns: Matrix) -> Matrix:
        z, weights = centre(returns), fading_weights(len(returns), _ONSET)
        today = np.sqrt(_mean_squares(z, weights))
        if self.halflife is None:
            _standardise(z, today, 0.0, float(self.damping))
        else:
            # Absolute returns are steadier than squares; the long-run ratio turns them back.
            start = np.abs(z[:126]).mean(axis=0) + 0.05 * today
            ratio = today / np.where(today > 0, weights @ np.abs(z), 1)
            today = ratio.mean() * _standardise(
                z, start, 1 - 0.5 ** (1 / self.halflife), float(self.damping)
            )
        sizes = np.sqrt(_mean_squares(z, weights))
        z /= np.where(sizes > 0, sizes, 1)

        moving = sizes > 0
        middle = np.exp(np.log(today[moving]).mean()) if moving.any() else 1.0
        scale = moving * middle * (today / middle) ** self.spread
        (inner,) = self._parts().values()
        return self._fit_part(inner, z) * np.outer(scale, scale)


@kernel
def _mean_squares(rows: Matrix, weights: Vector) -> Vector:
    total = np.zeros(rows.shape[1])
    for t in range(len(rows)):
        for i in range(len(total)):
            total[i] += weights[t] * rows[t, i] ** 2
    return total


@kernel
def _standardise(rows: Matrix, start: Vector, rate: float, damping: float) -> Vector:
    """Divide each row, in place, by the volatility known before it. Gives the volatility after."""
    level = start.copy()
    for t in range(len(rows)):
        size = 0.0
        for i in range(len(level)):
            value = rows[t, i]
            rows[t, i] = min(max(value / level[i], -_CLIP), _CLIP) if level[i] > 0 else 0.0
            level[i] += rate * (abs(value) - level[i])
            size += rows[t, i] ** 2
        factor = max(size / len(level), 1e-3) ** (-damping / 2)
        for i in range(len(level)):
            rows[t, i] *= factor
    return level
