"""This module keeps the exponentially weighted mean and covariance of a stream."""

import copy

import numpy as np

from schurfolio.numerics.arrays import Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.numerics.linalg import add_gram, dot


class Moments:
    """These moments are a running mean m and covariance S, updated by each row x.

    Row t has weight w = max(1 / t, rate), and then d = x - m, m += w d, S = (1 - w) S + w d d'.

    With `exact`, d d' is also multiplied by 1 - w, which at rate 0 gives the sample covariance
    over n. `squared_weights` and `fourth` sum a^2 and a^2 |d|^4 over the rows' present weights a.
    """

    def __init__(self, count: int, rate: float, exact: bool = False) -> None:
        self.rate, self.exact = float(rate), exact
        self.rows, self.squared_weights, self.fourth = 0, 0.0, 0.0
        self.mean = np.zeros(count)
        self.covariance = np.zeros((count, count))

    def update(self, returns: Matrix) -> tuple[Matrix, Vector]:
        """Add a block of rows in one matrix product, and return each row's d and w."""
        innovations = returns.copy()
        weights, self.squared_weights, self.fourth = _update(
            innovations, self.mean, self.covariance, self.rows, self.rate, self.exact,
            self.squared_weights, self.fourth,
        )  # fmt: skip
        self.rows += len(returns)
        return innovations, weights

    def restricted_to(self, kept: Mask) -> "Moments":
        """Return the moments of the `kept` assets."""
        return self._replaced(self.mean[kept], self.covariance[np.ix_(kept, kept)])

    def with_new_asset(self, own: Vector, others: Matrix) -> "Moments":
        """Return the moments with one more asset, whose covariances come from its beta.

        Its returns `own` are regressed on an inverse-volatility index of `others`, the present
        assets' returns on the same rows.
        """
        variances = self.covariance.diagonal()
        index = np.where(variances > 0, variances, np.inf) ** -0.5
        (index_variance, with_index), (_, variance) = np.cov(others @ index, own)
        beta = with_index / index_variance if index_variance > 0 else 0.0
        cross = beta * self.covariance @ index
        new_variance = beta * cross @ index + variance - beta * with_index
        bordered = np.block([[self.covariance, cross[:, None]], [cross, new_variance]])
        return self._replaced(np.append(self.mean, self.mean.mean()), bordered)

    def _replaced(self, mean: Vector, covariance: Matrix) -> "Moments":
        """Return a copy with a new mean and covariance, and `fourth` rescaled to match."""
        other = copy.copy(self)
        other.mean, other.covariance = mean, np.ascontiguousarray(covariance)
        other.fourth *= float(covariance.trace() / (self.covariance.trace() or 1)) ** 2
        return other


@kernel
def _update(
    rows: Matrix, mean: Vector, covariance: Matrix, seen: int, rate: float, exact: bool,
    squared_weights: float, fourth: float,
) -> tuple[Vector, float, float]:  # fmt: skip
    """Overwrite each row with its d, and advance the mean and covariance in place."""
    count, size = rows.shape
    weights, weighted = np.empty(count), np.empty((count, size))
    for t in range(count):
        weights[t] = max(1 / (seen + t + 1), rate)
        for i in range(size):
            mean[i] = rows[t, i] if seen + t == 0 else mean[i]
            rows[t, i] -= mean[i]
            mean[i] += weights[t] * rows[t, i]
    kept, new_squares, new_fourth = 1.0, 0.0, 0.0
    for t in range(count - 1, -1, -1):
        share = weights[t] * kept * (1 - weights[t] if exact else 1.0)
        for i in range(size):
            weighted[t, i] = np.sqrt(share) * rows[t, i]
        new_squares += share**2
        new_fourth += dot(weighted[t], weighted[t]) ** 2
        kept *= 1 - weights[t]
    if count:
        add_gram(covariance, kept, weighted, 1.0)
    return weights, squared_weights * kept**2 + new_squares, fourth * kept**2 + new_fourth
