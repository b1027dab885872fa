"""How well a covariance describes rows that it never saw. Rows are taken to have mean zero."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from schurfolio.arrays import Indices, Matrix, Vector
from schurfolio.compiled import kernel
from schurfolio.errors import InputError, NoAnswerError, require_number
from schurfolio.estimators.base import as_returns
from schurfolio.estimators.blocks import find_blocks, shrunk_correlation, standardise
from schurfolio.estimators.conditional import BlockChain
from schurfolio.linalg import factorise, solve


def schur_likelihood(covariance: Any, rows: Any, gamma: float = 0.5, blocks: Any = None) -> float:
    """The mean log pseudo-likelihood: Gaussian at gamma 1, block composite at 0. Higher is better.

    `blocks` is as for `schur-lw`. To compare covariances, give them all the same labels.
    """
    require_number("gamma", gamma, 0, 1)
    matrix, x = _checked(covariance, rows)
    assets = np.asarray(getattr(rows, "columns", range(len(matrix))))
    if matrix.diagonal().min() <= 0:
        raise _singular()
    chain = BlockChain(matrix, find_blocks(blocks, matrix, assets))
    return float(chain.log_likelihoods(x, np.array([gamma], float))[0])


def likelihood(covariance: Any, rows: Any) -> float:
    """The mean Gaussian log likelihood. Higher is better."""
    from scipy.linalg import solve_triangular

    matrix, x = _checked(covariance, rows)
    factor = _factor(matrix)
    white = solve_triangular(factor, x.T, trans="T", check_finite=False)
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    return -float(len(matrix) * np.log(2 * np.pi) + log_determinant + np.sum(white**2) / len(x)) / 2


def stein_loss(covariance: Any, rows: Any) -> float:
    """tr(C^-1 S) - log det(C^-1 S) - p, for the rows' second moment S.

    With fewer rows than assets, det S is taken over its non-zero eigenvalues. That term is the
    same for every C, so Stein's loss always ranks as the likelihood does.
    """
    x = _checked(covariance, rows)[1]
    values = np.linalg.svd(x, compute_uv=False) ** 2 / len(x)
    constant = np.log(values[values > 1e-12 * values.max()]).sum() + x.shape[1] * np.log(
        2 * np.pi * np.e
    )
    return -2 * likelihood(covariance, rows) - float(constant)


def frobenius_loss(covariance: Any, rows: Any) -> float:
    """||C - S||^2, as a mean over entries."""
    matrix, x = _checked(covariance, rows)
    return float(np.mean((matrix - x.T @ x / len(x)) ** 2))


def variogram_loss(covariance: Any, rows: Any) -> float:
    """Scheuerer and Hamill's score of order 1/2 for a Gaussian, as a mean over rows and pairs."""
    matrix, x = _checked(covariance, rows)
    return _variogram(matrix, np.array(x.T, order="C"))


def min_variance_loss(covariance: Any, rows: Any) -> float:
    """The mean squared return of the covariance's unconstrained minimum-variance portfolio."""
    matrix, x = _checked(covariance, rows)
    weights = min_variance_direction(matrix)
    return float(np.mean((x @ weights / weights.sum()) ** 2))


def min_variance_direction(covariance: Matrix) -> Vector:
    """C^-1 1, whose sum is 1 over the minimum variance."""
    return solve(_factor(np.array(covariance, dtype=float, order="C")), np.ones(len(covariance)))


# As losses, of (covariance, rows, block labels): lower is better for all.
LOSSES: dict[str, Callable[[Matrix, Matrix, Indices], float]] = {
    "schur": lambda c, x, labels: -schur_likelihood(c, x, blocks=labels),
    "likelihood": lambda c, x, _: -likelihood(c, x),
    "stein": lambda c, x, _: stein_loss(c, x),
    "frobenius": lambda c, x, _: frobenius_loss(c, x),
    "variogram": lambda c, x, _: variogram_loss(c, x),
    "min-variance": lambda c, x, _: min_variance_loss(c, x),
}


def shared_blocks(returns: Matrix) -> Indices:
    """Blocks from the training rows alone, so that every candidate is scored on the same ones."""
    return find_blocks(None, shrunk_correlation(standardise(returns)), np.arange(returns.shape[1]))


def _checked(covariance: Any, rows: Any) -> tuple[Matrix, Matrix]:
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
        raise _singular()
    return matrix


def _singular() -> NoAnswerError:
    return NoAnswerError("The covariance is singular, and its inverse is needed.")


_ROOT_MOMENT = 2**0.25 * math.gamma(0.75) / math.sqrt(math.pi)  # E sqrt|Z|


@kernel
def _variogram(covariance: Matrix, series: Matrix) -> float:
    count, rows = series.shape
    total = 0.0
    for i in range(count):
        for j in range(i):
            spread = max(covariance[i, i] + covariance[j, j] - 2 * covariance[i, j], 0.0)
            expected = _ROOT_MOMENT * np.sqrt(np.sqrt(spread))
            for t in range(rows):
                total += (np.sqrt(abs(series[i, t] - series[j, t])) - expected) ** 2
    return total / max(rows * count * (count - 1) / 2, 1)
