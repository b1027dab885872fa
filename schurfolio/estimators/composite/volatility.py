"""A volatility model, to put around any estimator."""

from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import TINY, Matrix, Vector
from schurfolio.compiled import kernel
from schurfolio.errors import require_number
from schurfolio.estimators.composite.base import Wrapper
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.power_law import fading_weights

# A variance is 3/4 of a month's memory and 1/4 of a year's, which keeps a past jump in mind.
_FAST, _SLOW, _FAST_SHARE = 1 - 0.5 ** (1 / 21), 1 - 0.5 ** (1 / 250), 0.75
_FIRST_ROWS = 126  # whose variance starts it off
_ONSET = 25  # of the fading weights that set the level
_QUIETEST = 0.4  # of the mean volatility; a bond fund is not made out to be calmer for being one
_CLIP = 6.0  # deviations, so that one bad tick does not decide a correlation
_LEAST_ROW_SIZE = 1e-3  # of a typical squared norm, so that a flat row is not blown up


@dataclass(eq=False)
class Tamed(Wrapper):
    """Clips outliers at their running volatility, and reweighs the rows, before estimating.

    Parameters
    ----------
    damping
        From 0 to 1. Each row is divided by its norm to this power, so volatile days weigh less.
    """

    damping: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("damping", self.damping, 0, 1)

    def estimate(self, returns: Matrix) -> Matrix:
        rows, weights = centre(returns), fading_weights(len(returns), _ONSET)
        before = _mean_squares(rows, weights).sum()
        _tame(rows, False, float(self.damping))
        after = _mean_squares(rows, weights).sum()
        return self._delegate("inner", rows) * (before / after if after else 0.0)


@dataclass(eq=False)
class VolatilityScaled(Tamed):
    """Estimates correlations on tamed returns over their volatility, and puts today's back.

    Parameters
    ----------
    spread
        From 0 to 2. Volatilities are raised to this power about their geometric mean, since in a
        crisis those of the riskier assets rise the most. One far below the mean is lowered no
        further for that.
    """

    spread: float = 1.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("spread", self.spread, 0, 2)

    def estimate(self, returns: Matrix) -> Matrix:
        z = centre(returns)
        today = _tame(z, True, float(self.damping))
        sizes = np.sqrt(_mean_squares(z, fading_weights(len(z), _ONSET)))
        moving = sizes > 0
        z /= np.where(moving, sizes, 1)
        middle = np.exp(np.log(today[moving]).mean()) if moving.any() else 1.0
        scale = moving * today * np.maximum(today / middle, _QUIETEST) ** (self.spread - 1)
        return self._delegate("inner", z) * np.outer(scale, scale)


@kernel
def _mean_squares(rows: Matrix, weights: Vector) -> Vector:
    total = np.zeros(rows.shape[1])
    for t in range(len(rows)):
        for i in range(len(total)):
            total[i] += weights[t] * rows[t, i] ** 2
    return total


@kernel
def _tame(rows: Matrix, standardise: bool, damping: float) -> Vector:
    """Clip each row in place, at the volatility known before it. Returns the last volatility."""
    count, first = rows.shape[1], min(len(rows), _FIRST_ROWS)
    fast = _mean_squares(rows[:first], np.full(first, 1 / first))
    slow = fast.copy()
    for t in range(len(rows)):
        size = typical = 0.0
        for i in range(count):
            value, level = rows[t, i], np.sqrt(_FAST_SHARE * fast[i] + (1 - _FAST_SHARE) * slow[i])
            score = min(max(value / level, -_CLIP), _CLIP) if level > 0 else 0.0
            unit = 1.0 if standardise else level
            rows[t, i] = score * unit
            fast[i] += _FAST * (value**2 - fast[i])
            slow[i] += _SLOW * (value**2 - slow[i])
            size, typical = size + (score * unit) ** 2, typical + unit**2
        factor = max(size, _LEAST_ROW_SIZE * typical, TINY) ** (-damping / 2)
        for i in range(count):
            rows[t, i] *= factor
    for i in range(count):
        fast[i] = np.sqrt(_FAST_SHARE * fast[i] + (1 - _FAST_SHARE) * slow[i])
    return fast
