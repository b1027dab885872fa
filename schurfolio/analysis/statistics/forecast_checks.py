"""This module tests forecasts of risk against the returns that followed them.

It reads *standardised* returns, each of which is divided by the volatility that was forecast for
it. They are by row and strategy, and NaN where there was no forecast.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, chdtri, ndtri, xlogy

from schurfolio.analysis.statistics.significance import LEVEL
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector

EXCEPTION_RATE = 0.01  # of a 99% value at risk that is right


class BiasBand(NamedTuple):
    """Over so many `rows`, a right forecast has a bias from `low` to `high` 95% of the time."""

    rows: int
    low: float
    high: float


def bias_limits(rows: Any) -> tuple[Any, Any]:
    """Return the 95% limits of the standard deviation of so many `rows` of standard normals."""
    freedom = np.where(rows > 1, rows - 1, np.nan)
    low, high = (np.sqrt(chdtri(freedom, tail) / freedom) for tail in (1 - LEVEL / 2, LEVEL / 2))
    return low, high


def coverage_figures(standardised: Matrix) -> dict[str, Any]:
    """Return each strategy's bias over all its rows, and the tests of its value at risk."""
    known, exceeded = ~np.isnan(standardised), standardised < ndtri(EXCEPTION_RATE)
    rows, exceptions = known.sum(axis=0), exceeded.sum(axis=0)
    low, high = bias_limits(rows)
    filled = np.where(known, standardised, 0.0)
    with np.errstate(all="ignore"):
        squares = np.einsum("ij,ij->j", filled, filled) - filled.sum(axis=0) ** 2 / rows
        return {
            "rows": rows,
            "bias": np.where(rows > 1, np.sqrt(squares / (rows - 1)), np.nan),
            "band_low": low,
            "band_high": high,
            "exceptions": exceptions,
            "expected": EXCEPTION_RATE * rows,
            "exception_rate": exceptions / rows,
            "p_coverage": _kupiec(exceptions, rows),
            "p_independence": _christoffersen(exceeded, known),
        }


def _kupiec(exceptions: Indices, rows: Indices) -> Vector:
    """Return the p-values of Kupiec's test, that exceptions come at `EXCEPTION_RATE`."""
    promised = exceptions * np.log(EXCEPTION_RATE) + (rows - exceptions) * np.log1p(-EXCEPTION_RATE)
    return np.where(rows > 0, _p_value(_best_fit(exceptions, rows) - promised), np.nan)


def _christoffersen(exceeded: Mask, known: Mask) -> Vector:
    """Return the p-values of Christoffersen's test, that an exception does not foretell another.

    Only pairs of neighbouring rows count. The test needs an exception to begin one of them.
    """
    paired = known[:-1] & known[1:]
    first, second = exceeded[:-1] & paired, exceeded[1:] & paired
    pairs, begun, ended, both = (
        mask.sum(axis=0) for mask in (paired, first, second, first & second)
    )
    apart = _best_fit(both, begun) + _best_fit(ended - both, pairs - begun)
    return np.where(begun > 0, _p_value(apart - _best_fit(ended, pairs)), np.nan)


def _best_fit(hits: Indices, trials: Indices) -> Vector:
    """Return the log likelihood of `hits` among `trials`, at the rate that was observed."""
    return xlogy(hits, hits) + xlogy(trials - hits, trials - hits) - xlogy(trials, trials)


def _p_value(gain: Vector) -> Vector:
    """Return the p-value of a `gain` in log likelihood from one more parameter."""
    return chdtrc(1, 2 * np.maximum(gain, 0))
