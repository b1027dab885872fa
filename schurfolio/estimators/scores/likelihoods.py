"""These scores derive from the Gaussian likelihood."""

from typing import Any

import numpy as np

from schurfolio.errors import require_number
from schurfolio.estimators.gaussian import likelihood, score_inputs, singular_error
from schurfolio.estimators.sample import standardise
from schurfolio.estimators.schur.blocks import find_blocks, shrunk_correlation
from schurfolio.estimators.schur.conditional import BlockChain
from schurfolio.numerics.arrays import Indices, Matrix

_NULL_EIGENVALUE = 1e-12  # an eigenvalue below this share of the largest counts as zero


def schur_likelihood(covariance: Any, rows: Any, gamma: float = 0.5, blocks: Any = None) -> float:
    """Return the mean log pseudo-likelihood of the rows. Higher is better.

    The score is from Cotton, "Schur Covariance Evaluation".

    Parameters
    ----------
    covariance, rows
        As for `likelihood`.
    gamma
        The coupling between blocks: 1 is the Gaussian likelihood, and 0 the block composite one.
    blocks
        The number of blocks, a mapping from asset to block, or one label per column. None clusters
        the covariance. To compare covariances, give them all the same labels.
    """
    require_number("gamma", gamma, 0, 1)
    matrix, x = score_inputs(covariance, rows)
    assets = np.asarray(getattr(rows, "columns", range(len(matrix))))
    if matrix.diagonal().min() <= 0:
        raise singular_error()
    chain = BlockChain(matrix, find_blocks(blocks, matrix, assets))
    return float(chain.log_likelihoods(x, np.array([gamma], float))[0])


def stein_loss(covariance: Any, rows: Any) -> float:
    """Return Stein's loss, tr(C^-1 S) - log det(C^-1 S) - p, for the rows' second moment S.

    With fewer rows than assets, det S is taken over its non-zero eigenvalues. That term is the
    same for every C, so Stein's loss always ranks as the likelihood does.

    Parameters
    ----------
    covariance, rows
        As for `likelihood`.
    """
    x = score_inputs(covariance, rows)[1]
    values = np.linalg.svd(x, compute_uv=False) ** 2 / len(x)
    log_determinant = np.log(values[values > _NULL_EIGENVALUE * values.max()]).sum()
    constant = log_determinant + x.shape[1] * np.log(2 * np.pi * np.e)
    return -2 * likelihood(covariance, rows) - float(constant)


def shared_blocks(returns: Matrix) -> Indices:
    """Cluster the training rows, so that every candidate can be scored on the same blocks.

    Parameters
    ----------
    returns : ndarray of shape (rows, assets)
        The training returns, without gaps.

    Returns
    -------
    ndarray of shape (assets,)
        Each asset's block, numbered from 0.
    """
    return find_blocks(None, shrunk_correlation(standardise(returns)), np.arange(returns.shape[1]))
