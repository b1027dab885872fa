"""This module tests a mean of overlapping scores, which may also persist from date to date."""

from typing import NamedTuple

import numpy as np
from scipy import fft, special

from schurfolio.analysis.statistics.significance import LEVEL
from schurfolio.numerics.arrays import Matrix, Vector

# With no more than one cosine for so many horizons, they see 97% of the variance of the overlap.
_HORIZONS_A_COSINE = 3
_FEWEST_COSINES = 2


class Mean(NamedTuple):
    """This holds a mean and its test. The error is widened so that |t| > 1.96 when p < 0.05."""

    mean: float
    error: float
    t: float
    p: float


def tested_mean(scores: Vector, horizon: int, by_asset: Matrix | None = None) -> Mean:
    """Return the mean of the `scores` by date, and its two-sided test against 0.

    The variance is the mean square of the series' slowest cosines, and the statistic is Student's
    with as many degrees of freedom. A series of under six horizons has no test.

    Parameters
    ----------
    scores : ndarray of shape (dates,)
        NaN on a date that has none.
    horizon
        The number of consecutive scores that share a return.
    by_asset : ndarray of shape (3, assets)
        For rank ICs, the sums by asset that a `Tally` keeps, to allow for lasting bets as well.
    """
    scores = scores[~np.isnan(scores)]
    count, mean = len(scores), float(scores.mean()) if len(scores) else np.nan
    cosines = int(min(0.4 * count ** (2 / 3), count / (_HORIZONS_A_COSINE * horizon)))
    if cosines < _FEWEST_COSINES:
        return Mean(mean, np.nan, np.nan, np.nan)
    slowest = fft.dct(scores, norm="ortho")[1 : cosines + 1]
    variance = max(np.mean(slowest**2) / count, np.finfo(float).eps ** 2)
    if by_asset is not None:
        lasting_share, lasting_variance = _lasting_bets(by_asset / count)
        variance = max(variance, lasting_variance + (1 - lasting_share) * variance)
    error = np.sqrt(variance)
    widened = error * special.stdtrit(cosines, LEVEL / 2) / special.ndtri(LEVEL / 2)
    return Mean(mean, widened, mean / widened, 2 * special.stdtr(cosines, -abs(mean) / error))


def _lasting_bets(by_asset: Matrix) -> tuple[float, float]:
    """Return the share of a signal that never changes, and the variance that it gives a mean IC.

    That share makes one bet on each asset, however many dates there are. It can be right year after
    year by luck, which no test over dates can see. So each bet is taken to have a random sign.
    """
    presence, signal, returns = by_asset[:, by_asset[0] > 0]
    bets = signal * returns / presence
    return np.sum(signal**2 / presence), np.sum(bets**2) * len(bets) / (len(bets) - 1)
