"""This module measures how fast a signal decays, and discounts it for that.

A signal's past is a matrix of rows by assets, with NaN where an asset has none.
"""

import numpy as np

from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.strategies.snapshot import Pace

_LOG_2 = float(np.log(2))
_MEMORY = 21  # the mean age, in rows, of the past values that each row is compared with
_LEAST_PERSISTENCE = 1e-3  # from one row to the next, which is a half-life of a tenth of a row
_ROUNDING = 1e-9  # a spread across assets, or a change over time, that is only rounding
_MOST_DEVIATIONS = 3  # a z-score is clipped here, so that one wild value does not decide


def discounted(returns: Vector, pace: Pace, signal: str) -> Vector:
    """Return a signal's expected `returns`, less what decays before the book can act on them.

    With a half-life of h, a signal counts for 1 / (1 + (H - s) ln 2 / h) of its value, where H is
    the horizon and s the interval between decisions (Garleanu and Pedersen, 2013).
    """
    spread_kept, level_kept = (
        1 / (1 + (pace.horizon - pace.interval) * _LOG_2 / half_life)
        for half_life in pace.decays[signal]
    )
    return spread_kept * returns + (level_kept - spread_kept) * returns.mean()


def one_rebalance(interval: float) -> float:
    """Return the half-life of a signal that is worth one `interval` of returns, and no more."""
    return interval * _LOG_2


def levels_and_scores(past: Matrix) -> tuple[Vector, Matrix]:
    """Return the mean of each row of a signal's `past`, and the assets' z-scores around it.

    A row whose assets are all alike has no scores.
    """
    known = ~np.isnan(past)
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = known.sum(axis=1)
        levels = past.sum(axis=1, where=known) / counts
        scores = past - levels[:, None]
        spreads = np.sqrt(np.square(scores).sum(axis=1, where=known) / counts)
        scores /= np.where(spreads > _ROUNDING * np.abs(levels), spreads, np.nan)[:, None]
    return levels, scores


def half_lives(past: Matrix) -> Matrix:
    """Return the half-lives of a signal's spread and of its level, as known on each row.

    They are in rows: infinite for a part that has not changed, and NaN for one with no past yet.
    """
    levels, scores = levels_and_scores(past)
    scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=scores)
    return np.column_stack([_half_lives(part) for part in (scores, levels[:, None].copy())])


def _half_lives(values: Matrix) -> Vector:
    """Return, for each row, the half-life of the exponential decay that fits the rows so far.

    A signal that keeps the share p of its value from row to row has the correlation
    p / (m - (m - 1) p) with its own past, averaged over ages that are geometric with mean m. This
    is solved for p. Unlike one row's autocorrelation, it gives a noisy signal's lasting part its
    due.
    """
    products, squares = _moments_with_past(np.ascontiguousarray(values)).cumsum(axis=0).T
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.maximum(products / squares, 0)
        persistence = _MEMORY * correlation / (1 + (_MEMORY - 1) * correlation)
        rate = -np.log(np.maximum(persistence, _LEAST_PERSISTENCE))
        return np.where(rate < _ROUNDING, np.inf, _LOG_2 / rate)


@kernel
def _moments_with_past(values: Matrix) -> Matrix:
    """Return, by row, the summed products of each value with its past, and their mean squares."""
    moments, kept = np.zeros((len(values), 2)), 1 - 1 / _MEMORY
    past = np.zeros((values.shape[1], 3))  # each asset's decayed count, sum and sum of squares
    for row in range(len(values)):
        for i in range(values.shape[1]):
            is_known = not np.isnan(values[row, i])
            value = values[row, i] if is_known else 0.0
            moments[row, 0] += value * past[i, 1]
            moments[row, 1] += is_known * (value**2 * past[i, 0] + past[i, 2]) / 2
            past[i, 0] = kept * past[i, 0] + is_known
            past[i, 1] = kept * past[i, 1] + value
            past[i, 2] = kept * past[i, 2] + value**2
    return moments
