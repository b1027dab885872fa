"""This module shrinks, nonlinearly, a covariance whose rows fade as a power of their age.

For weights a_t, and s(l) = p + l tr (S - l)^-1 from the same kernel estimate as `nls`, let u solve

    sum_t a_t / (u + a_t) = s(l).

The variance out of sample along the eigenvector of l is then l / sum_t a_t |u / (u + a_t)|^2.
With equal weights that is Ledoit and Wolf's l / |1 - s / n|^2. It takes one eigendecomposition,
where cross-validating the eigenvalues would take one for each fold.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from schurfolio.errors import require_number
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.nls import LEAST_NULL_ROWS, null_variance, resolvent_trace
from schurfolio.estimators.spectral.spectrum import (
    NULL_EIGENVALUE,
    clean_spectrum,
    principal_axes,
    reordered_eigenpairs,
    single_precision_order,
)
from schurfolio.numerics.arrays import Complex, Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step
from schurfolio.numerics.linalg import add_upper_gram

DEFAULT_WINDOW = 1260  # rows
_POWER = 1.25
_BINS = 24  # the equation for u sums over at most this many groups of rows, not over every row
_CHUNK = 256  # this many rows fit in the processor's cache
_NEWTON_STEPS, _NEWTON_TOLERANCE = 50, 1e-13  # the tolerance is relative to the root


@lru_cache(32)
def fading_weights(rows: int, onset: float) -> Vector:
    """Return weights proportional to (age + onset)^-1.25, oldest first, that sum to 1.

    The array is cached, so it must not be altered.
    """
    weights = (np.arange(rows - 1, -1, -1) + float(onset)) ** -_POWER
    return weights / weights.sum()


@dataclass(eq=False)
class PowerLawShrinkage(WindowEstimator):
    """Nonlinear shrinkage of rows whose weight decays as a power of their age.

    Parameters
    ----------
    onset
        The age, in rows, at which a row's weight is 42% of a new one's. The weight is proportional
        to (age + onset)^-1.25.
    """

    window: int | None = DEFAULT_WINDOW
    onset: float = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("onset", self.onset, 1)

    def estimate(self, returns: Matrix) -> Matrix:
        n, weights = len(returns) - 1, fading_weights(len(returns), self.onset)
        binned, counts = _bins(len(returns), self.onset)

        def spectral_map(values: Vector, n: int, p: int) -> tuple[Vector, float | None]:
            rest = None
            if p > n >= LEAST_NULL_ROWS:  # with equal weights, the sum is n^2
                rest = null_variance(values, n, p) * np.sum(counts / binned) / n**2
            return _shrink(values, resolvent_trace(values, n), binned, counts), rest

        return clean_spectrum(
            *_weighted_eigenpairs(returns, weights * (n + 1) / n), n, spectral_map
        )


@lru_cache(16)
def _bins(rows: int, onset: float) -> tuple[Vector, Vector]:
    """Group consecutive rows into bins, and return each bin's mean weight and size.

    Recent bins are shorter, since the weights change fastest there.
    """
    weights = fading_weights(rows, onset)[1:]
    edges = np.unique(np.round((rows - 1) * (1 - np.linspace(1, 0, _BINS + 1) ** 2)).astype(int))
    counts = np.diff(edges).astype(float)
    return np.add.reduceat(weights, edges[:-1]) / counts / weights.sum(), counts


def _weighted_eigenpairs(returns: Matrix, weights: Vector) -> tuple[Vector, Matrix, Vector]:
    """Return the weighted covariance's non-zero eigenvalues, eigenvectors and diagonal."""
    rows, count = returns.shape
    if rows <= count:
        x = centre(returns)
        x *= np.sqrt(weights)[:, None]
        return *principal_axes(x), np.einsum("ti,ti->i", x, x)
    returns = np.require(returns, float, ["C", "W"])
    mean, variances = np.ones(rows) @ returns / rows, np.zeros(count)
    _add_squares(variances, returns, mean, weights)
    order = single_precision_order(variances, rows)
    covariance = np.zeros((count, count), float if order is None else np.float32)
    order = np.arange(count) if order is None else order
    unit = float(variances.mean()) or 1.0
    chunk = np.empty((_CHUNK, count), covariance.dtype)
    _add_rows(covariance, chunk, returns, order, mean[order], weights / unit)
    values, basis = reordered_eigenpairs(covariance, order, unit)
    nulls = values.searchsorted(NULL_EIGENVALUE * unit, "right")
    return values[nulls:], basis[:, nulls:], variances


@kernel
def _add_squares(variances: Vector, returns: Matrix, mean: Vector, weights: Vector) -> None:
    """Add each column's weighted sum of squares about its `mean` to its entry of `variances`."""
    for t in range(len(returns)):
        for i in range(len(mean)):
            variances[i] += weights[t] * (returns[t, i] - mean[i]) ** 2


@kernel
def _add_rows(
    covariance: Matrix,
    chunk: Matrix,
    returns: Matrix,
    order: Indices,
    mean: Vector,
    weights: Vector,
) -> None:
    """Add the weighted products of the centred rows to the upper triangle of `covariance`.

    It works a chunk at a time, since copying years of hourly bars at once would take longer than
    the product itself.
    """
    for first in range(0, len(returns), len(chunk)):
        size = min(len(chunk), len(returns) - first)
        for t in range(size):
            row, root = returns[first + t], np.sqrt(weights[first + t])
            for i in range(len(mean)):
                chunk[t, i] = (row[np.uintp(order[i])] - mean[i]) * root
        add_upper_gram(covariance, 1.0, chunk[:size], 1.0)


@kernel
def _shrink(values: Vector, traces: Complex, weights: Vector, counts: Vector) -> Vector:
    """Return the shrunk eigenvalues, solving the module's equation for u at each one."""
    cleaned, squared_weights = np.empty(len(values)), 0.0
    for t in range(len(weights)):
        squared_weights += counts[t] * weights[t] ** 2
    for i in range(len(values)):
        # Apply Newton's method to the reciprocal, which for equal weights is linear in u.
        goal = _inverse(traces[i])
        u = complex(goal.real - squared_weights, goal.imag)
        for _ in range(_NEWTON_STEPS):
            total, slope, divisor = _sums(u, weights, counts)
            change = (_inverse(total) - goal) * total * total * _inverse(slope)
            u = complex(
                u.real - change.real, u.imag - change.imag if change.imag > u.imag else u.imag / 2
            )
            if change.real**2 + change.imag**2 < _NEWTON_TOLERANCE**2 * (u.real**2 + u.imag**2):
                break
        cleaned[i] = values[i] / divisor
    return cleaned


@step
def _inverse(z: complex) -> complex:
    size = z.real**2 + z.imag**2
    return complex(z.real / size, -z.imag / size)


@step
def _sums(u: complex, weights: Vector, counts: Vector) -> tuple[complex, complex, float]:
    """Return the sums over the rows of a / (u + a), a / (u + a)^2 and a |u / (u + a)|^2.

    The loop uses real arithmetic, which vectorises where complex arithmetic would not.
    """
    plain = shifted = squares = mixed = doubled = 0.0
    for t in range(len(weights)):
        x = u.real + weights[t]
        reciprocal = 1 / (x**2 + u.imag**2)
        term = counts[t] * weights[t] * reciprocal
        plain, shifted = plain + term, shifted + term * x
        squares, mixed = squares + term * reciprocal * x**2, mixed + term * reciprocal * x
        doubled += term * reciprocal
    slope = complex(squares - u.imag**2 * doubled, -2 * u.imag * mixed)
    return complex(shifted, -u.imag * plain), slope, plain * (u.real**2 + u.imag**2)
