"""These losses do not derive from a likelihood."""

import math
from typing import Any

import numpy as np

from schurfolio.estimators.gaussian import min_variance_direction, score_inputs
from schurfolio.numerics.arrays import Matrix
from schurfolio.numerics.compiled import kernel

_ROOT_MOMENT = 2**0.25 * math.gamma(0.75) / math.sqrt(math.pi)  # E sqrt|Z| for a standard normal Z


def frobenius_loss(covariance: Any, rows: Any) -> float:
    """Return the mean squared difference between the covariance and the rows' second moments.

    Parameters
    ----------
    covariance, rows
        As for `likelihood`.
    """
    matrix, x = score_inputs(covariance, rows)
    return float(np.mean((matrix - x.T @ x / len(x)) ** 2))


def variogram_loss(covariance: Any, rows: Any) -> float:
    """Return the Gaussian variogram score of order 1/2, averaged over rows and asset pairs.

    It is from Scheuerer and Hamill (2015), "Variogram-based proper scoring rules for probabilistic
    forecasts of multivariate quantities".

    Parameters
    ----------
    covariance, rows
        As for `likelihood`.
    """
    matrix, x = score_inputs(covariance, rows)
    return _variogram(matrix, np.array(x.T, order="C"))


def min_variance_loss(covariance: Any, rows: Any) -> float:
    """Return the mean squared return of the unconstrained minimum-variance portfolio.

    Parameters
    ----------
    covariance, rows
        As for `likelihood`.
    """
    matrix, x = score_inputs(covariance, rows)
    weights = min_variance_direction(matrix)
    return float(np.mean((x @ weights / weights.sum()) ** 2))


@kernel
def _variogram(covariance: Matrix, series: Matrix) -> float:
    """Return `variogram_loss`, with the returns laid out as assets by rows."""
    count, rows = series.shape
    total = 0.0
    for i in range(count):
        for j in range(i):
            difference_variance = max(
                covariance[i, i] + covariance[j, j] - 2 * covariance[i, j], 0.0
            )
            expected = _ROOT_MOMENT * np.sqrt(np.sqrt(difference_variance))
            for t in range(rows):
                total += (np.sqrt(abs(series[i, t] - series[j, t])) - expected) ** 2
    return total / max(rows * count * (count - 1) / 2, 1)
