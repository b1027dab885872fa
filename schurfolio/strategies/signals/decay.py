"""This module measures how fast a signal decays, and discounts it for that.

A signal's past is a matrix of rows by assets, with NaN where an asset has none.
"""

import numpy as np

from schurfolio.numerics.arrays import Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.strategies.snapshot import Pace

_LOG_2 = float(np.log(2))
_MEMORY = 21  # the mean age, in rows, of the past values that each row is compared with
_LEAST_PERSISTENCE = 1e-3  # from one row to the next, which is a half-life of a tenth of a row
_BLOCK_ROWS = 128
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


def half_lives(past: Matrix, counted: Mask) -> Matrix:
    """Return the half-lives of a signal's spread and of its level, as known on each row.

    They are in rows: infinite for a part that has not changed, and NaN for one with no past yet.
    Only the `counted` cells are read.
    """
    memories, moments = [np.zeros((size, 3)) for size in (past.shape[1], 1)], []
    for start in range(0, len(past), _BLOCK_ROWS):  # in blocks, to spare memory
        rows = slice(start, start + _BLOCK_ROWS)
        levels, scores = levels_and_scores(np.where(counted[rows], past[rows], np.nan))
        parts = scores.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS), levels[:, None]
        moments.append([*map(_moments_with_past, map(np.ascontiguousarray, parts), memories)])
    products, squares = np.concatenate(moments, axis=1).cumsum(axis=1).T
    return _half_lives(products, squares)


def _half_lives(products: Matrix, squares: Matrix) -> Matrix:
    """Return the half-lives of the exponential decays that fit a signal's moments with its past.

    A signal that keeps the share p of its value from row to row has the correlation
    p / (m - (m - 1) p) with its own past, averaged over ages that are geometric with mean m. This
    is solved for p. Unlike one row's autocorrelation, it gives a noisy signal's lasting part its
    due.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = np.maximum(products / squares, 0)
        persistence = _MEMORY * correlation / (1 + (_MEMORY - 1) * correlation)
        rate = -np.log(np.maximum(persistence, _LEAST_PERSISTENCE))
        return np.where(rate < _ROUNDING, np.inf, _LOG_2 / rate)


@kernel
def _moments_with_past(values: Matrix, past: Matrix) -> Matrix:
    """Return, by row, the summed products of each value with its past, and their mean squares.

    `past` holds each asset's decayed count, sum and sum of squares, and is advanced in place.
    """
    moments, kept = np.zeros((len(values), 2)), 1 - 1 / _MEMORY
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
