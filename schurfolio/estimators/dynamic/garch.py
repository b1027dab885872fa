"""This module fits GARCH(1,1) by Gaussian quasi maximum likelihood.

The variance of row t is h_t = omega + alpha x_t-1^2 + beta h_t-1.
"""

from typing import NamedTuple

import numpy as np

from schurfolio.estimators.dynamic.newton import ROWS_PER_LOG, minimise
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel

LEAST_ROWS = 30  # with fewer rows, variances and correlations are taken to be constant
# The recursion starts from a decaying average of the first squares, as in the arch package.
_BACKCAST_ROWS, _BACKCAST_DECAY = 75, 0.94
# These bound omega, alpha and beta. Omega is in units of the sample variance.
_LOWER_BOUNDS = np.array([1e-8, 0, 0])
_STARTS = np.array([
    (1 - persistence, alpha, persistence - alpha)
    for alpha in (0.01, 0.05, 0.1, 0.2)
    for persistence in (0.5, 0.7, 0.9, 0.98)
])  # fmt: skip


class Garch(NamedTuple):
    """This tuple holds one fitted GARCH(1,1) model for each asset."""

    omega: Vector
    alpha: Vector
    beta: Vector
    variances: Matrix  # (rows + 1, assets): each row's conditional variance, then the next row's

    def forecasts(self, horizon: int) -> Matrix:
        """Return the expected variances of the next `horizon` rows, as (horizon, assets)."""
        ahead = [self.variances[-1]]
        for _ in range(horizon - 1):
            ahead.append(self.omega + (self.alpha + self.beta) * ahead[-1])
        return np.array(ahead)


def fit_garch(z: Matrix) -> Garch:
    """Fit a model to each column of `z` (rows, assets), which has mean 0 and variance 1."""
    from scipy.signal import lfilter  # slow to import

    decay = _BACKCAST_DECAY ** np.arange(min(len(z), _BACKCAST_ROWS))
    squares = np.vstack([decay @ z[: len(decay)] ** 2 / decay.sum(), z**2])

    def loss(parameters: Matrix, assets: Indices) -> Matrix:
        return _loss(parameters, squares.take(assets, axis=1))

    count = z.shape[1]
    fitted = np.outer([1.0, 0, 0], np.ones(count))
    if len(z) >= LEAST_ROWS:
        fitted = minimise(loss, _STARTS, _LOWER_BOUNDS, count)
    omega, alpha, beta = fitted
    news = omega + alpha * squares
    news[0] += beta * squares[0]
    variances = [lfilter([1], [1, -kept], own) for kept, own in zip(beta, news.T, strict=True)]
    return Garch(omega, alpha, beta, np.column_stack(variances))


@kernel
def _loss(parameters: Matrix, squares: Matrix) -> Matrix:
    """Return the mean of log h + x^2 / h, and its gradient. `squares[0]` is the backcast."""
    rows, count = len(squares) - 1, squares.shape[1]
    results = np.zeros((len(parameters), 4, count))
    for trial in range(len(parameters)):
        for i in range(count):
            omega, alpha = parameters[trial, 0, i], parameters[trial, 1, i]
            beta, h, product = parameters[trial, 2, i], squares[0, i], 1.0
            # h_omega is the derivative of h in omega, and by_omega sums that of the loss.
            h_omega = h_alpha = h_beta = total = by_omega = by_alpha = by_beta = 0.0
            for t in range(rows):
                h_omega, h_alpha = 1 + beta * h_omega, squares[t, i] + beta * h_alpha
                h_beta, h = h + beta * h_beta, omega + alpha * squares[t, i] + beta * h
                inverse = 1 / h
                ratio = squares[t + 1, i] * inverse
                slope = (1 - ratio) * inverse
                total, by_omega = total + ratio, by_omega + slope * h_omega
                by_alpha, by_beta = by_alpha + slope * h_alpha, by_beta + slope * h_beta
                product *= h
                if t % ROWS_PER_LOG == 0:
                    total, product = total + np.log(product), 1.0
            for place, value in enumerate((total + np.log(product), by_omega, by_alpha, by_beta)):
                results[trial, place, i] = value / rows
    return results
