"""A replica is the portfolio of eligible assets that tracks a benchmark most closely."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from schurfolio.estimators.risk.model import RiskModel, Tracked
from schurfolio.numerics.arrays import TINY, Indices, Matrix, Vector

_RIDGE = 0.1  # the ridge penalty, as a share of each asset's variance


def replicate(joint: RiskModel, inside: Indices, weights: Vector, risk: RiskModel) -> Tracked:
    """Return the eligible assets' best replica of the benchmark `weights`, and what it misses.

    The `joint` covariance covers both, with the eligible assets at the positions `inside`. The
    residual variance is rescaled to their own `risk`, which is estimated without the benchmark.
    """
    outside = weights.copy()
    outside[inside] = 0
    eligible_risk, covariances = joint.block(inside), joint.times(outside)
    if (hedge := eligible_risk.definite.solve(covariances[inside])) is None:
        raise eligible_risk.singular()
    residual = max(float(outside @ covariances - hedge @ covariances[inside]), 0.0)
    return Tracked(
        weights[inside] + hedge, residual * risk.mean_variance / eligible_risk.mean_variance
    )


def calibrate_replica(
    modelled: Tracked, returns: Matrix, benchmark_returns: Vector, risk: RiskModel
) -> Tracked:
    """Refit the scale and residual variance of a price benchmark's replica on the window's data.

    A shrinkage estimator gives an index the specific risk of a single asset. Left uncorrected, that
    would put a floor under every tracking error, and halve every beta.

    Parameters
    ----------
    returns : ndarray of shape (rows, assets)
        The returns of the eligible assets.
    benchmark_returns : ndarray of shape (rows,)
        The returns of the benchmark.
    """
    returns = returns - returns.mean(axis=0)
    benchmark_returns = benchmark_returns - benchmark_returns.mean()
    replicated = returns @ modelled.replica
    if not (agreement := replicated @ benchmark_returns) > 0:
        return modelled
    size = agreement / (replicated @ replicated)
    residual = max(
        np.mean((benchmark_returns - size * replicated) ** 2),
        _ridge_residual(returns, benchmark_returns),
    )
    residual *= risk.mean_variance / np.mean(returns**2)
    return Tracked(size * modelled.replica, min(float(residual), modelled.residual))


def _ridge_residual(returns: Matrix, response: Vector) -> float:
    """Estimate a ridge regression's residual variance, by generalised cross-validation."""
    (rows, assets), ridge = returns.shape, _RIDGE * len(returns)
    standard = returns / np.sqrt(np.mean(returns**2, axis=0) + TINY)
    gram = standard.T @ standard if assets < rows else standard @ standard.T
    lower = np.linalg.cholesky(gram + ridge * np.eye(len(gram)))
    root = dtrtri(lower, lower=True)[0]
    if assets < rows:
        errors = response - standard @ (root.T @ (root @ (response @ standard)))
    else:
        errors = ridge * root.T @ (root @ response)
    freedom = rows - 1 - len(gram) + ridge * np.sum(root**2)
    return float(errors @ errors * (rows - 1) / freedom**2)
