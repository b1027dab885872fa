"""The exponentially weighted mean and covariance of a stream."""

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.compiled import kernel


class Moments:
    """Row t has weight w = max(1 / t, rate): d = x - m, m += w d, S = (1 - w) S + w d d'."""

    def __init__(self, count: int, rate: float) -> None:
        self.rate = rate
        self.rows = 0
        self.mean = np.zeros(count)
        self.covariance = np.zeros((count, count))

    def update(self, returns: Matrix) -> tuple[Matrix, Vector]:
        """Take a block of rows in one matrix product. Gives each row's d and w."""
        if self.rows == 0:
            self.mean = returns[0].copy()
        weights = np.maximum(1 / (self.rows + np.arange(1, len(returns) + 1)), self.rate)
        surprises = returns.copy()
        remaining = _demean(surprises, weights, self.mean)
        weighted = surprises * np.sqrt(weights * remaining[1:])[:, None]
        self.covariance *= remaining[0]
        self.covariance += weighted.T @ weighted
        self.rows += len(returns)
        return surprises, weights


@kernel
def _demean(rows: Matrix, weights: Vector, mean: Vector) -> Vector:
    """Subtract the running mean. Entry t of the result is the decay over rows t onwards."""
    for t in range(len(rows)):
        for i in range(len(mean)):
            rows[t, i] -= mean[i]
            mean[i] += weights[t] * rows[t, i]
    remaining = np.ones(len(rows) + 1)
    for t in range(len(rows) - 1, -1, -1):
        remaining[t] = remaining[t + 1] * (1 - weights[t])
    return remaining
