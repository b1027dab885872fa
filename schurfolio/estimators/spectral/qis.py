"""Quadratic-inverse shrinkage: Ledoit and Wolf (2022), with the safeguards of `nls`."""

from dataclasses import dataclass

import numpy as np

from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.spectral.spectrum import clean_rows
from schurfolio.numerics.arrays import Matrix, Vector


@dataclass(eq=False)
class QuadraticInverseShrinkage(WindowEstimator):
    """Nonlinear shrinkage by smoothing the inverse eigenvalues.

    From Ledoit and Wolf (2022), "Quadratic shrinkage for large covariance matrices".
    """

    def estimate(self, returns: Matrix) -> Matrix:
        return clean_rows(returns, _quadratic_inverse)


def _quadratic_inverse(values: Vector, n: int, p: int) -> tuple[Vector, float | None]:
    inverse, c = 1 / values, len(values) / n  # with n values, c = 1 gives the formula for p > n
    width = min(p / n, n / p) ** 0.7 / p**0.35 * inverse
    gaps = inverse - inverse[:, None]
    kernel = inverse / (gaps**2 + width**2)
    theta, conjugate = np.mean(kernel * gaps, axis=1), np.mean(kernel * width, axis=1)
    cleaned = values / ((1 - c + c * theta) ** 2 + (c * conjugate) ** 2)
    nulls = p - len(values) if p > n else 0
    rest = n / (nulls * inverse.mean()) if nulls else 0.0
    scale = values.sum() / (cleaned.sum() + nulls * rest)  # keep the trace
    return scale * cleaned, scale * rest or None
