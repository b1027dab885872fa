"""Nonlinear shrinkage of a covariance whose rows fade as a power of their age.

For weights a_t, and s(l) = p + l tr (S - l)^-1 from the same kernel estimate as `nls`, let u solve

    sum_t a_t / (u + a_t) = s(l).

The variance out of sample along the eigenvector of l is then l / sum_t a_t |u / (u + a_t)|^2.
With equal weights that is Ledoit and Wolf's l / |1 - s / n|^2. It takes one eigendecomposition,
where cross-validated eigenvalues take one a fold.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from schurfolio.arrays import Complex, Matrix, Vector
from schurfolio.compiled import kernel
from schurfolio.errors import require_number
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.sample import centre
from schurfolio.estimators.spectral.nls import LEAST_NULL_ROWS, null_variance, resolvent_trace
from schurfolio.estimators.spectral.spectrum import clean, nonzero_axes, principal_axes
from schurfolio.linalg import add_gram

_MEMORY = 1260  # rows
_POWER = 1.25
_BINS = 24
_CHUNK = 256  # rows that stay in cache
_NEWTON_STEPS, _NEWTON_TOLERANCE = 50, 1e-13  # at most; relative to the root


@lru_cache(16)
def fading_weights(rows: int, onset: float) -> Vector:
    """(age + onset)^-1.25, oldest row first, summing to 1."""
    weights = (np.arange(rows - 1, -1, -1) + float(onset)) ** -_POWER
    return weights / weights.sum()


@dataclass(eq=False)
class PowerLawShrinkage(WindowEstimator):
    """Nonlinear shrinkage of rows whose weight decays as a power of their age.

    Parameters
    ----------
    onset
        In rows. A row's weight is (age + onset)^-1.25, so at this age it is 42% of a new one's.
    """

    window: int | None = _MEMORY
    onset: float = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("onset", self.onset, 1)

    def estimate(self, returns: Matrix) -> Matrix:
        n, weights = len(returns) - 1, fading_weights(len(returns), self.onset)
        # Runs of rows stand in for their members: shorter ones where the weights change fast.
        edges = np.unique(np.round(n * (1 - np.linspace(1, 0, _BINS + 1) ** 2)).astype(int))
        counts = np.diff(edges).astype(float)
        binned = np.add.reduceat(weights[1:], edges[:-1]) / counts / weights[1:].sum()

        def spectral_map(values: Vector, n: int, p: int) -> tuple[Vector, float | None]:
            rest = None
            if p > n >= LEAST_NULL_ROWS:  # with equal weights, the sum is n^2
                rest = null_variance(values, n, p) * np.sum(counts / binned) / n**2
            return _shrink(values, resolvent_trace(values, n), binned, counts), rest

        return clean(*_weighted_axes(returns, weights * (n + 1) / n), n, spectral_map)


def _weighted_axes(returns: Matrix, weights: Vector) -> tuple[Vector, Matrix, Vector]:
    """The non-zero eigenvalues, the eigenvectors and the diagonal of the weighted covariance."""
    rows, count = returns.shape
    if rows <= max(count, _MEMORY):
        x = centre(returns)
        x *= np.sqrt(weights)[:, None]
        return *principal_axes(x), np.einsum("ti,ti->i", x, x)
    # Years of hours: copying them whole would take longer than multiplying them.
    covariance = np.zeros((count, count))
    returns = np.require(returns, float, ["C", "W"])
    _add_rows(covariance, returns, np.ones(rows) @ returns / rows, np.sqrt(weights))
    return *nonzero_axes(covariance), covariance.diagonal()


@kernel
def _add_rows(covariance: Matrix, returns: Matrix, mean: Vector, roots: Vector) -> None:
    x = np.empty((_CHUNK, len(mean)))
    for first in range(0, len(returns), _CHUNK):
        size = min(_CHUNK, len(returns) - first)
        for t in range(size):
            for i in range(len(mean)):
                x[t, i] = (returns[first + t, i] - mean[i]) * roots[first + t]
        add_gram(covariance, 1.0, x[:size], 1.0)


@kernel
def _shrink(values: Vector, traces: Complex, weights: Vector, counts: Vector) -> Vector:
    cleaned, typical = np.empty(len(values)), 0.0
    for t in range(len(weights)):
        typical += counts[t] * weights[t] ** 2
    for i in range(len(values)):
        # Newton's method on the reciprocal, which for equal weights is linear in u.
        u = 1 / traces[i] - typical
        for _ in range(_NEWTON_STEPS):
            total = slope = 0j
            for t in range(len(weights)):
                inverse = 1 / (u + weights[t])
                total += counts[t] * weights[t] * inverse
                slope += counts[t] * weights[t] * inverse * inverse
            step = (1 / total - 1 / traces[i]) * total * total / slope
            u = complex(
                u.real - step.real, u.imag - step.imag if step.imag > u.imag else u.imag / 2
            )
            if abs(step) < _NEWTON_TOLERANCE * abs(u):
                break
        kept = 0.0
        for t in range(len(weights)):
            kept += counts[t] * weights[t] * abs(u / (u + weights[t])) ** 2
        cleaned[i] = values[i] / kept
    return cleaned
