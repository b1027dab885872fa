"""This module selects a regression by an information criterion, under correlated errors."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgError, cholesky_banded, solve_banded

from schurfolio.errors import InputError, NoAnswerError, require_choice, require_number
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.tapering import taper

MOST_PREDICTORS = 14  # every subset is fitted
_MOST_RHO = 0.9999  # at 1, AR(1) errors have no finite variance


@dataclass(frozen=True)
class Selection:
    """A selection holds the predictors that `select_regression` chose, and their fit.

    Attributes
    ----------
    chosen : tuple
        The names of the best subset of predictors.
    coefficients : Series
        By predictor; 0 if it was not chosen.
    criteria : Series
        The information criterion by subset, best first.
    """

    chosen: tuple[Any, ...]
    coefficients: pd.Series
    criteria: pd.Series


def banded_factor(autocovariances: Vector, rows: int) -> Matrix:
    """Return the Cholesky factor of a banded Toeplitz matrix, in LAPACK's lower band form.

    It takes O(n L^2) operations for n rows and L lags.
    """
    try:
        return cholesky_banded(np.tile(autocovariances[:rows, None], rows), lower=True)
    except LinAlgError:
        raise NoAnswerError(
            "This autocovariance sequence is not a covariance. Taper it instead of truncating it."
        ) from None


def whiten_ar1(data: Matrix, rho: float) -> tuple[Matrix, float]:
    """Whiten rows with AR(1) errors. Return them and the covariance's log determinant."""
    first = np.sqrt(1 - rho**2)
    return np.vstack([first * data[:1], data[1:] - rho * data[:-1]]), -2 * float(np.log(first))


def whiten_banded(data: Matrix, autocovariances: Vector) -> tuple[Matrix, float]:
    """Whiten rows with these autocovariances. Return them and the log determinant."""
    factor = banded_factor(autocovariances, len(data))
    return solve_banded((len(factor) - 1, 0), factor, data), 2 * float(np.log(factor[0]).sum())


def select_regression(
    response: Any,
    predictors: Any,
    errors: str = "tapered",
    *,
    rho: float | None = None,
    lags: int = 8,
    kernel: str = "bartlett",
    criterion: str = "aic",
    intercept: bool = True,
    per_candidate: bool = False,
) -> Selection:
    """Choose the subset of predictors with the best information criterion, after whitening.

    Parameters
    ----------
    response : array of shape (rows,)
        The values to explain, in time order and without gaps.
    predictors : array or DataFrame of shape (rows, predictors)
        The candidate predictors: at most 14, since every subset is fitted.
    errors
        The model of the errors' serial correlation: "white", "ar1", "tapered" or "truncated".
        The last is refused if it does not give a valid covariance.
    rho
        The autocorrelation for "ar1". None estimates it.
    lags, kernel
        The longest lag of "tapered" and "truncated", in rows, and the taper: "bartlett" or
        "parzen".
    criterion
        "aic" or "bic".
    intercept
        Whether every candidate has a constant.
    per_candidate
        Whether to estimate the serial correlation from each candidate's residuals, which selects
        worse. By default it is estimated once, from the model with all predictors, so that its
        error cancels between candidates.

    Returns
    -------
    Selection
    """
    require_choice("errors", errors, ("white", "ar1", "tapered", "truncated"))
    require_choice("criterion", criterion, ("aic", "bic"))
    if rho is not None:
        require_number("rho", rho, -_MOST_RHO, _MOST_RHO)
    table, y = pd.DataFrame(predictors), np.asarray(response, float)
    n, count = table.shape
    if y.shape != (n,) or count > MOST_PREDICTORS or n < count + 4:
        raise InputError(
            f"Selection takes at most {MOST_PREDICTORS} predictors, a response for each row, and "
            f"4 more rows than predictors. There are {count} predictors on {n} rows."
        )
    data = np.column_stack([table.to_numpy(float), np.ones(n), y])
    if not np.isfinite(data).all():
        raise InputError("The response and predictors must have no missing values.")
    weights = np.ones(lags + 1) if errors == "truncated" else taper(lags, kernel)

    def fit(rows: Matrix, subset: tuple[int, ...]) -> tuple[Vector, Vector]:
        """Return the least-squares coefficients and residuals of a subset of predictors."""
        design = rows[:, [*subset, *[count] * intercept]]
        coefficients = np.linalg.lstsq(design, rows[:, -1])[0].astype(float)
        return coefficients, rows[:, -1] - design @ coefficients

    def whitened(subset: tuple[int, ...]) -> tuple[Matrix, float]:
        """Whiten the data by the serial correlation of this subset's residuals."""
        if errors == "white":
            return data, 0.0
        e = fit(data, subset)[1]
        correlations = np.array(
            [e[lag:] @ e[: n - lag] for lag in range(min(max(lags, 1) + 1, n))]
        ) / (e @ e)
        if errors == "ar1":
            return whiten_ar1(data, correlations[1] if rho is None else rho)
        return whiten_banded(data, correlations[: lags + 1] * weights[:n])

    shared = None if per_candidate else whitened(tuple(range(count)))
    fits, scores = {}, {}
    for size in range(0 if intercept else 1, count + 1):
        for subset in itertools.combinations(range(count), size):
            rows, log_determinant = shared or whitened(subset)
            fits[subset], residuals = fit(rows, subset)
            penalty = size * (2 if criterion == "aic" else np.log(n))
            scores[subset] = n * np.log(residuals @ residuals / n) + log_determinant + penalty
    ranked = sorted(scores, key=scores.__getitem__)
    coefficients = np.zeros(count)
    coefficients[[*ranked[0]]] = fits[ranked[0]][: len(ranked[0])]
    names = table.columns.tolist()
    subsets = [tuple(names[i] for i in subset) for subset in ranked]
    criteria = pd.Series(
        [scores[subset] for subset in ranked], pd.Index(subsets, tupleize_cols=False)
    )
    return Selection(subsets[0], pd.Series(coefficients, names), criteria)
