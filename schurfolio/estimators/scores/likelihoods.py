"""Scores that derive from the Gaussian likelihood."""

from typing import Any

import numpy as np

from schurfolio.arrays import Indices, Matrix
from schurfolio.errors import require_number
from schurfolio.estimators.gaussian import checked, likelihood, singular
from schurfolio.estimators.sample import standardise
from schurfolio.estimators.schur.blocks import find_blocks, shrunk_correlation
from schurfolio.estimators.schur.conditional import BlockChain


def schur_likelihood(covariance: Any, rows: Any, gamma: float = 0.5, blocks: Any = None) -> float:
    """The mean log pseudo-likelihood: Gaussian at gamma 1, block composite at 0. Higher is better.

    `blocks` is as for `schur-lw`. To compare covariances, give them all the same labels.
    """
    require_number("gamma", gamma, 0, 1)
    matrix, x = checked(covariance, rows)
    assets = np.asarray(getattr(rows, "columns", range(len(matrix))))
    if matrix.diagonal().min() <= 0:
        raise singular()
    chain = BlockChain(matrix, find_blocks(blocks, matrix, assets))
    return float(chain.log_likelihoods(x, np.array([gamma], float))[0])


def stein_loss(covariance: Any, rows: Any) -> float:
    """tr(C^-1 S) - log det(C^-1 S) - p, for the rows' second moment S.

    With fewer rows than assets, det S is taken over its non-zero eigenvalues. That term is the
    same for every C, so Stein's loss always ranks as the likelihood does.
    """
    x = checked(covariance, rows)[1]
    values = np.linalg.svd(x, compute_uv=False) ** 2 / len(x)
    constant = np.log(values[values > 1e-12 * values.max()]).sum() + x.shape[1] * np.log(
        2 * np.pi * np.e
    )
    return -2 * likelihood(covariance, rows) - float(constant)


def shared_blocks(returns: Matrix) -> Indices:
    """Blocks from the training rows alone, so that every candidate is scored on the same ones."""
    return find_blocks(None, shrunk_correlation(standardise(returns)), np.arange(returns.shape[1]))
