"""Analytical nonlinear shrinkage: Ledoit and Wolf (2020), made safe for real returns."""

from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import Complex, Matrix, Vector
from schurfolio.compiled import kernel
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.spectral.spectrum import clean_rows

_ROOT5 = 5**0.5
LEAST_NULL_ROWS = 12  # with fewer, the kernel of the p > n formula reaches below zero
_SERIES_FROM = 100  # beyond it, the Hilbert transform's closed form cancels to rounding error


@dataclass(eq=False)
class NonlinearShrinkage(WindowEstimator):
    """Keeps the sample eigenvectors and moves each eigenvalue by its own amount.

    From Ledoit and Wolf (2020), "Analytical nonlinear shrinkage of large-dimensional covariance
    matrices". Near-null directions are set aside, and the eigenvalues are kept in order.
    """

    def estimate(self, returns: Matrix) -> Matrix:
        return clean_rows(returns, analytical_map)


def analytical_map(values: Vector, n: int, p: int) -> tuple[Vector, float | None]:
    """Equation (4.3) on the non-zero eigenvalues. With n of them it is (C.4), for p > n."""
    cleaned = values / np.abs(1 - resolvent_trace(values, n) / n) ** 2
    return cleaned, null_variance(values, n, p) if p > n >= LEAST_NULL_ROWS else None


@kernel
def resolvent_trace(values: Vector, n: int) -> Complex:
    """p + l tr (S - l)^-1 at each non-zero eigenvalue l, from the kernel estimate of the spectrum.

    It is complex: the real part holds the density's Hilbert transform, the imaginary the density.
    """
    bandwidth = n ** (-1 / 3)
    traces = np.empty(len(values), np.complex128)
    for i in range(len(values)):
        density = hilbert = 0.0
        for value in values:
            width = bandwidth * value
            x = (values[i] - value) / width
            density += 3 / (4 * _ROOT5) * max(1 - x**2 / 5, 0.0) / width
            hilbert += _kernel_hilbert(x) / width
        traces[i] = len(values) + np.pi * values[i] * complex(hilbert, density)
    return traces


def null_variance(values: Vector, n: int, p: int) -> float:
    """Equations (C.5) and (C.8): the variance along the directions that `values` leave out."""
    bandwidth = n ** (-1 / 3)
    hilbert = _kernel_hilbert(-1 / bandwidth) / bandwidth * np.sum(1 / values) / n
    return float(n / (np.pi * (p - len(values)) * hilbert))


@kernel
def _kernel_hilbert(x: float) -> float:
    """The Hilbert transform of the Epanechnikov kernel."""
    if abs(x) > _SERIES_FROM:
        return -(1 / x + 1 / x**3 + 15 / (7 * x**5)) / np.pi
    linear = -3 * x / (10 * np.pi)
    if abs(x) == _ROOT5:
        return linear
    logarithm = np.log(abs((_ROOT5 - x) / (_ROOT5 + x)))
    return linear + 3 / (4 * _ROOT5 * np.pi) * (1 - x**2 / 5) * logarithm
