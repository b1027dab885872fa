"""This is Ledoit and Wolf's (2022) quadratic-inverse shrinkage, with the safeguards of `nls`."""

from dataclasses import dataclass

import numpy as np

from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.spectral.spectrum import cleaned_covariance
from schurfolio.numerics.arrays import Matrix, Vector


@dataclass(eq=False)
class QuadraticInverseShrinkage(WindowEstimator):
    """Nonlinear shrinkage by smoothing the inverse eigenvalues.

    It follows Ledoit and Wolf (2022), "Quadratic shrinkage for large covariance matrices".
    """

    def estimate(self, returns: Matrix) -> Matrix:
        return cleaned_covariance(returns, _quadratic_inverse)


def _quadratic_inverse(values: Vector, n: int, p: int) -> tuple[Vector, float | None]:
    """Return the shrunk eigenvalues, and the variance of the null directions if p > n."""
    inverse, c = 1 / values, len(values) / n  # with n values, c = 1 gives the formula for p > n
    width = min(p / n, n / p) ** 0.7 / p**0.35 * inverse
    differences = inverse - inverse[:, None]
    kernel = inverse / (differences**2 + width**2)
    theta, conjugate = np.mean(kernel * differences, axis=1), np.mean(kernel * width, axis=1)
    cleaned = values / ((1 - c + c * theta) ** 2 + (c * conjugate) ** 2)
    nulls = p - len(values) if p > n else 0
    rest = n / (nulls * inverse.mean()) if nulls else 0.0
    scale = values.sum() / (cleaned.sum() + nulls * rest)  # keep the trace
    return scale * cleaned, scale * rest or None
