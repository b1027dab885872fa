"""These wrappers put a model of changing volatility around any estimator."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from schurfolio.errors import require_number
from schurfolio.estimators.composite.base import Wrapper
from schurfolio.estimators.factors import Covariance, rescaled
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.power_law import fading_weights
from schurfolio.numerics.arrays import TINY, Matrix, Vector
from schurfolio.numerics.compiled import kernel

# The running variance mixes a fast average of squares with a slow one, which remembers past jumps.
_FAST_SHARE = 0.75
_FIRST_PERIODS = 126  # the running variance starts from the mean square of this many periods
_CAPPING_PASSES = 2  # that start is capped twice, since an outlier inflates its own first cap
_ONSET = 25  # in periods; the offset of the fading weights that set the level of the estimate
# `spread` treats an asset as having at least this share of the geometric mean volatility, so that
# a bond fund among stocks is not made to look much calmer than it is.
_QUIETEST = 0.4
_CLIP = 6.0  # in standard deviations, so that one bad tick does not decide a correlation
# A row's squared norm counts as at least this share of a typical one, so that damping does not
# magnify a nearly flat row.
_LEAST_ROW_SIZE = 1e-3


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
        If given, a return counts for at most this many standard deviations in the running
        variance. It must be 2 or more.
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

    def estimate(self, returns: Matrix) -> Covariance:
        rows, weights = centre(returns), fading_weights(len(returns), _ONSET * self.bars)
        before = _mean_squares(rows, weights).sum()
        self._tame(rows, standardise=False)
        after = _mean_squares(rows, weights).sum()
        return self._delegate("inner", rows) * (before / after if after else 0.0)

    def _tame(self, rows: Matrix, standardise: bool) -> Vector:
        """Clip and damp the rows in place, and return each asset's latest volatility."""
        first = rows[: round(_FIRST_PERIODS * self.bars)]
        weights, squared_cap = np.full(len(first), 1 / len(first)), float(self.cap or np.inf) ** 2
        start = _mean_squares(first, weights)
        for _ in range(_CAPPING_PASSES if self.cap else 0):
            start = _mean_squares(first, weights, squared_cap * start)
        fast, slow = (1 - 0.5 ** (1 / (life * self.bars)) for life in (self.fast, self.slow))
        return _tame(rows, start, fast, slow, squared_cap, standardise, float(self.damping))


@dataclass(eq=False)
class VolatilityScaled(Tamed):
    """Estimates on returns divided by their volatility, then rescales to today's.

    Parameters
    ----------
    spread
        From 0 to 2. Volatilities are raised to this power about their geometric mean, since in a
        crisis those of the riskier assets rise the most. An asset below 0.4 of that mean is
        adjusted by the same factor as one at 0.4.
    """

    spread: float = 1.2

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("spread", self.spread, 0, 2)

    def estimate(self, returns: Matrix) -> Covariance:
        z = centre(returns)
        today = self._tame(z, standardise=True)
        deviations = np.sqrt(_mean_squares(z, fading_weights(len(z), _ONSET * self.bars)))
        moving = deviations > 0
        z *= (1 / np.where(moving, deviations, 1)).astype(z.dtype)
        geometric_mean = np.exp(np.log(today[moving]).mean()) if moving.any() else 1.0
        scale = moving * today * np.maximum(today / geometric_mean, _QUIETEST) ** (self.spread - 1)
        return rescaled(self._delegate("inner", z), scale)


def _mean_squares(rows: Matrix, weights: Vector, most: Vector | None = None) -> Vector:
    """Return each column's weighted sum of squares, with each square capped at `most`."""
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
    rows: Matrix, start: Vector, fast_rate: float, slow_rate: float, squared_cap: float,
    standardise: bool, damping: float,
) -> Vector:  # fmt: skip
    """Clip and damp each row in place, and return each asset's latest volatility.

    A return is clipped by the volatility known before it, and with `standardise` is also divided by
    it. `start` is the initial variance, and `squared_cap` is `cap` squared.
    """
    count, real = rows.shape[1], rows.dtype.type  # constants must not widen single precision
    fast, slow = start.astype(real), start.astype(real)
    zero, one, clip = real(0), real(1), real(_CLIP)
    fast_share, slow_share = real(_FAST_SHARE), real(1 - _FAST_SHARE)
    fast_step, slow_step, most = real(fast_rate), real(slow_rate), real(squared_cap)
    for t in range(len(rows)):
        squared_norm = typical = zero
        for i in range(count):
            value = rows[t, i]
            volatility = np.sqrt(fast_share * fast[i] + slow_share * slow[i])
            score = min(max(value / volatility, -clip), clip) if volatility > 0 else zero
            unit = one if standardise else volatility
            rows[t, i] = tamed = score * unit
            square = value * value
            square = min(square, most * (volatility * volatility)) if volatility > 0 else square
            fast[i] += fast_step * (square - fast[i])
            slow[i] += slow_step * (square - slow[i])
            squared_norm, typical = squared_norm + tamed * tamed, typical + unit * unit
        factor = real(max(squared_norm, _LEAST_ROW_SIZE * typical, TINY) ** (-damping / 2))
        for i in range(count):
            rows[t, i] *= factor
    return np.sqrt(_FAST_SHARE * fast + (1 - _FAST_SHARE) * slow)
