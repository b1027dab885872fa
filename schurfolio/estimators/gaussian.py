"""What needs the inverse of a covariance: its likelihood and its minimum variance."""

from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from schurfolio.errors import InputError, NoAnswerError
from schurfolio.estimators.sample import as_returns
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.linalg import factorise, solve


def likelihood(covariance: Any, rows: Any) -> float:
    """The mean Gaussian log likelihood of a row. Higher is better.

    Parameters
    ----------
    covariance : array or DataFrame of shape (assets, assets)
        Per period. It is matched to the rows by name if both are DataFrames.
    rows : array or DataFrame of shape (rows, assets)
        Held-out returns, without gaps. They are taken to have mean zero.
    """
    matrix, x = checked(covariance, rows)
    factor = _factor(matrix)
    white = solve_triangular(factor, x.T, trans="T", check_finite=False)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    return -float(len(matrix) * np.log(2 * np.pi) + log_determinant + np.sum(white**2) / len(x)) / 2


def min_variance_direction(covariance: Matrix) -> Vector:
    """Minimum-variance weights before they are normalised.

    Parameters
    ----------
    covariance : ndarray of shape (assets, assets)
        C, which must be positive definite.

    Returns
    -------
    ndarray of shape (assets,)
        C^-1 1, whose sum is 1 over the minimum variance.
    """
    return solve(_factor(np.array(covariance, dtype=float, order="C")), np.ones(len(covariance)))


def checked(covariance: Any, rows: Any) -> tuple[Matrix, Matrix]:
    """A score's arguments as finite arrays of the same assets. The covariance is a copy."""
    if hasattr(covariance, "columns") and hasattr(rows, "columns"):
        covariance = covariance.reindex(index=rows.columns, columns=rows.columns)
    matrix, (x, _) = np.array(covariance, dtype=float, order="C"), as_returns(rows, least_rows=1)
    if matrix.shape != (x.shape[1],) * 2 or not (
        np.isfinite(matrix).all() and np.isfinite(x).all()
    ):
        raise InputError("A score needs a covariance and complete rows of the same assets.")
    return matrix, x


def _factor(matrix: Matrix) -> Matrix:
    if not factorise(matrix):
        raise singular()
    return matrix


def singular() -> NoAnswerError:
    return NoAnswerError("The covariance is singular, and its inverse is needed.")
