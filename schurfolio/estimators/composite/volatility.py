"""A volatility model, to put around any estimator."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from schurfolio.errors import require_number
from schurfolio.estimators.composite.base import Wrapper
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.power_law import fading_weights
from schurfolio.numerics.arrays import TINY, Matrix, Vector
from schurfolio.numerics.compiled import kernel

_FAST_SHARE = 0.75  # of a variance. The rest has a long memory, which keeps a past jump in mind.
_FIRST_PERIODS = 126  # whose variance starts it off
_CAPPING_PASSES = 2  # over those, since an outlier raises its own cap in the first
_ONSET = 25  # periods, of the fading weights that set the level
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
    fast, slow
        The half-lives, in periods, of the two averages of squares that make the running variance.
    cap
        If given, the most deviations that one return counts for in that variance; 2 or more.
    bars
        The number of rows in a period.
    """

    damping: float = 0.3
    _: KW_ONLY
    fast: float = 21
    slow: float = 250
    cap: float | None = None
    bars: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("damping", self.damping, 0, 1)
        for name in ("fast", "slow", "bars"):
            require_number(name, getattr(self, name), 1)
        if self.cap is not None:
            require_number("cap", self.cap, 2)

    def estimate(self, returns: Matrix) -> Matrix:
        rows, weights = centre(returns), fading_weights(len(returns), _ONSET * self.bars)
        before = _mean_squares(rows, weights).sum()
        self._tame(rows, standardise=False)
        after = _mean_squares(rows, weights).sum()
        return self._delegate("inner", rows) * (before / after if after else 0.0)

    def _tame(self, rows: Matrix, standardise: bool) -> Vector:
        first = rows[: round(_FIRST_PERIODS * self.bars)]
        weights, most = np.full(len(first), 1 / len(first)), float(self.cap or np.inf) ** 2
        start = _mean_squares(first, weights)
        for _ in range(_CAPPING_PASSES if self.cap else 0):
            start = _mean_squares(first, weights, most * start)
        fast, slow = (1 - 0.5 ** (1 / (life * self.bars)) for life in (self.fast, self.slow))
        return _tame(rows, start, fast, slow, most, standardise, float(self.damping))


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
        today = self._tame(z, standardise=True)
        sizes = np.sqrt(_mean_squares(z, fading_weights(len(z), _ONSET * self.bars)))
        moving = sizes > 0
        z *= 1 / np.where(moving, sizes, 1)
        middle = np.exp(np.log(today[moving]).mean()) if moving.any() else 1.0
        scale = moving * today * np.maximum(today / middle, _QUIETEST) ** (self.spread - 1)
        return self._delegate("inner", z) * np.outer(scale, scale)


def _mean_squares(rows: Matrix, weights: Vector, most: Vector | None = None) -> Vector:
    return _capped_squares(rows, weights, np.full(rows.shape[1], np.inf) if most is None else most)


@kernel
def _capped_squares(rows: Matrix, weights: Vector, most: Vector) -> Vector:
    total = np.zeros(rows.shape[1])
    for t in range(len(rows)):
        for i in range(len(total)):
            total[i] += weights[t] * min(rows[t, i] ** 2, most[i])
    return total


@kernel
def _tame(
    rows: Matrix, start: Vector, fast_rate: float, slow_rate: float, most: float,
    standardise: bool, damping: float,
) -> Vector:  # fmt: skip
    """Clip each row in place, at the volatility known before it. Returns the last volatility."""
    count, fast, slow = rows.shape[1], start.copy(), start.copy()
    for t in range(len(rows)):
        size = typical = 0.0
        for i in range(count):
            value, level = rows[t, i], np.sqrt(_FAST_SHARE * fast[i] + (1 - _FAST_SHARE) * slow[i])
            score = min(max(value / level, -_CLIP), _CLIP) if level > 0 else 0.0
            unit = 1.0 if standardise else level
            rows[t, i] = score * unit
            square = min(value**2, most * level**2) if level > 0 else value**2
            fast[i] += fast_rate * (square - fast[i])
            slow[i] += slow_rate * (square - slow[i])
            size, typical = size + (score * unit) ** 2, typical + unit**2
        factor = max(size, _LEAST_ROW_SIZE * typical, TINY) ** (-damping / 2)
        for i in range(count):
            rows[t, i] *= factor
    for i in range(count):
        fast[i] = np.sqrt(_FAST_SHARE * fast[i] + (1 - _FAST_SHARE) * slow[i])
    return fast
