"""The exponentially weighted mean and covariance of a stream."""

import copy

import numpy as np

from schurfolio.numerics.arrays import Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.numerics.linalg import add_gram, dot


class Moments:
    """Row t has weight w = max(1 / t, rate): d = x - m, m += w d, S = (1 - w) S + w d d'.

    With `exact`, d d' is also multiplied by 1 - w, which at rate 0 gives the sample covariance
    over n. `squared_weights` and `fourth` sum a^2 and a^2 |d|^4 over the rows' present weights a.
    """

    def __init__(self, count: int, rate: float, exact: bool = False) -> None:
        self.rate, self.exact = float(rate), exact
        self.rows, self.squared_weights, self.fourth = 0, 0.0, 0.0
        self.mean = np.zeros(count)
        self.covariance = np.zeros((count, count))

    def update(self, returns: Matrix) -> tuple[Matrix, Vector]:
        """Take a block of rows in one matrix product. Gives each row's d and w."""
        innovations = returns.copy()
        weights, self.squared_weights, self.fourth = _update(
            innovations, self.mean, self.covariance, self.rows, self.rate, self.exact,
            self.squared_weights, self.fourth,
        )  # fmt: skip
        self.rows += len(returns)
        return innovations, weights

    def of(self, kept: Mask) -> "Moments":
        """The moments of the `kept` assets."""
        return self._with(self.mean[kept], self.covariance[np.ix_(kept, kept)])

    def joined_by(self, own: Vector, others: Matrix) -> "Moments":
        """The moments with one more asset, from its returns regressed on the others' market."""
        variances = self.covariance.diagonal()
        index = np.where(variances > 0, variances, np.inf) ** -0.5
        (spread, shared), (_, variance) = np.cov(others @ index, own)
        beta = shared / spread if spread > 0 else 0.0
        cross = beta * self.covariance @ index
        corner = beta * cross @ index + variance - beta * shared
        bordered = np.block([[self.covariance, cross[:, None]], [cross, corner]])
        return self._with(np.append(self.mean, self.mean.mean()), bordered)

    def _with(self, mean: Vector, covariance: Matrix) -> "Moments":
        other = copy.copy(self)
        other.mean, other.covariance = mean, np.ascontiguousarray(covariance)
        other.fourth *= float(covariance.trace() / (self.covariance.trace() or 1)) ** 2
        return other


@kernel
def _update(
    rows: Matrix, mean: Vector, covariance: Matrix, seen: int, rate: float, exact: bool,
    squared_weights: float, fourth: float,
) -> tuple[Vector, float, float]:  # fmt: skip
    """Turn the rows into their d, and advance the mean and covariance, all in place."""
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
