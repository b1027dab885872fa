"""This module tests a mean of overlapping scores, which may also persist from date to date."""

from typing import NamedTuple

import numpy as np
from scipy import fft, special

from schurfolio.numerics.arrays import Matrix, Vector

LEVEL = 0.05  # the chance of calling noise significant
_HORIZONS_A_COSINE = 3  # so few cosines see 97% of the variance that overlap causes
_FEWEST_COSINES = 2


class Mean(NamedTuple):
    """A mean with its test. The error is widened so that |t| > 1.96 exactly when p < 0.05."""

    mean: float
    error: float
    t: float
    p: float


def tested_mean(scores: Vector, horizon: int, least_error: float = 0.0) -> Mean:
    """Return the mean of the `scores` by date, and its two-sided test against 0.

    The variance is the mean square of the series' slowest cosines, and the statistic is Student's
    with as many degrees of freedom. A series of under six horizons has no test.

    Parameters
    ----------
    scores : ndarray of shape (dates,)
        NaN on a date that has none.
    horizon
        The number of consecutive scores that share a return.
    least_error
        Another estimate of the standard error, which counts if it is larger.
    """
    scores = scores[~np.isnan(scores)]
    count, mean = len(scores), float(scores.mean()) if len(scores) else np.nan
    cosines = int(min(0.4 * count ** (2 / 3), count / (_HORIZONS_A_COSINE * horizon)))
    if cosines < _FEWEST_COSINES:
        return Mean(mean, np.nan, np.nan, np.nan)
    slowest = fft.dct(scores, norm="ortho")[1 : cosines + 1]
    error = max(np.sqrt(np.mean(slowest**2) / count), least_error, np.finfo(float).eps)
    widened = error * special.stdtrit(cosines, LEVEL / 2) / special.ndtri(LEVEL / 2)
    return Mean(mean, widened, mean / widened, 2 * special.stdtr(cosines, -abs(mean) / error))


def error_across_assets(by_asset: Matrix) -> float:
    """Return the standard error of a mean IC if each asset's whole record is one observation.

    A signal that hardly changes makes one bet on each asset, however many dates there are. Its IC
    can then be steady over time by luck, which no test over dates can see.

    Parameters
    ----------
    by_asset : ndarray of shape (2, assets)
        Each asset's part in the sum of the ICs, and its part in the count of dates.
    """
    parts, dates = by_asset[:, by_asset[1] > 0]
    if len(parts) < 2:
        return 0.0
    shares = dates / dates.sum()
    # An asset pulls the mean towards its own record, which dividing by 1 - its share undoes.
    residuals = (parts - shares * parts.sum()) / (1 - shares)
    return float(np.sqrt(np.sum(residuals**2)) / dates.sum())
