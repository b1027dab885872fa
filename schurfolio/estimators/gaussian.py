"""These functions need the inverse of a covariance: its likelihood and its minimum variance."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from schurfolio.errors import InputError, NoAnswerError
from schurfolio.estimators.factors import Covariance, FactorCovariance, is_well_factored
from schurfolio.estimators.sample import as_returns
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.linalg import factorise, solve


def likelihood(covariance: Any, rows: Any) -> float:
    """Return the mean Gaussian log likelihood of the rows. Higher is better.

    Parameters
    ----------
    covariance : array or DataFrame of shape (assets, assets)
        The covariance per period. It is matched to the rows by name if both are DataFrames.
    rows : array or DataFrame of shape (rows, assets)
        Held-out returns, without gaps. They are taken to have mean zero.
    """
    matrix, x = score_inputs(covariance, rows)
    factor = _factor(matrix)
    whitened = solve_triangular(factor, x.T, trans="T", check_finite=False)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    distance = np.sum(whitened**2) / len(x)
    return -float(len(matrix) * np.log(2 * np.pi) + log_determinant + distance) / 2


def min_variance_direction(covariance: Covariance) -> Vector:
    """Return the minimum-variance weights, before they are scaled to sum to 1.

    Parameters
    ----------
    covariance : ndarray of shape (assets, assets)
        C, which must be positive definite.

    Returns
    -------
    ndarray of shape (assets,)
        C^-1 1, whose sum is 1 over the minimum variance.
    """
    if isinstance(covariance, FactorCovariance) and is_well_factored(covariance):
        return covariance.solve(np.ones(len(covariance)))
    return solve(_factor(np.array(covariance, dtype=float, order="C")), np.ones(len(covariance)))


def score_inputs(covariance: Any, rows: Any) -> tuple[Matrix, Matrix]:
    """Return a copy of the covariance, and the rows, as finite arrays of the same assets."""
    if hasattr(covariance, "columns") and hasattr(rows, "columns"):
        covariance = covariance.reindex(index=rows.columns, columns=rows.columns)
    matrix, (x, _) = np.array(covariance, dtype=float, order="C"), as_returns(rows, least_rows=1)
    is_finite = np.isfinite(matrix).all() and np.isfinite(x).all()
    if matrix.shape != (x.shape[1], x.shape[1]) or not is_finite:
        raise InputError("A score needs a covariance and complete rows of the same assets.")
    return matrix, x


def _factor(matrix: Matrix) -> Matrix:
    """Overwrite the upper triangle with the Cholesky factor, or raise if there is none."""
    if not factorise(matrix):
        raise singular_error()
    return matrix


def singular_error() -> NoAnswerError:
    """Return the error for a covariance that has no inverse."""
    return NoAnswerError("The covariance is singular, and its inverse is needed.")
