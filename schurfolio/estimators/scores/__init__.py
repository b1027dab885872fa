"""Scores measure how well a covariance fits held-out rows, whose mean is taken to be zero."""

from collections.abc import Callable

from schurfolio.estimators.gaussian import likelihood, min_variance_direction
from schurfolio.estimators.scores.likelihoods import schur_likelihood, shared_blocks, stein_loss
from schurfolio.estimators.scores.losses import frobenius_loss, min_variance_loss, variogram_loss
from schurfolio.numerics.arrays import Indices, Matrix

__all__ = [
    "LOSSES",
    "frobenius_loss",
    "likelihood",
    "min_variance_direction",
    "min_variance_loss",
    "schur_likelihood",
    "shared_blocks",
    "stein_loss",
    "variogram_loss",
]

# Each score as a loss, so that lower is better. All take (covariance, rows, block labels).
LOSSES: dict[str, Callable[[Matrix, Matrix, Indices], float]] = {
    "schur": lambda c, x, labels: -schur_likelihood(c, x, blocks=labels),
    "likelihood": lambda c, x, _: -likelihood(c, x),
    "stein": lambda c, x, _: stein_loss(c, x),
    "frobenius": lambda c, x, _: frobenius_loss(c, x),
    "variogram": lambda c, x, _: variogram_loss(c, x),
    "min-variance": lambda c, x, _: min_variance_loss(c, x),
}
