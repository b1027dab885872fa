"""Analytical nonlinear shrinkage: Ledoit and Wolf (2020), made safe for real returns."""

from dataclasses import dataclass

import numpy as np

from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.spectral.spectrum import clean_rows
from schurfolio.numerics.arrays import Complex, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

_ROOT5 = 5**0.5
LEAST_NULL_ROWS = 12  # with fewer, the kernel of the p > n formula reaches below zero
_SERIES_FROM = 100  # beyond it, the Hilbert transform's closed form cancels to rounding error


@dataclass(eq=False)
class NonlinearShrinkage(WindowEstimator):
    """Keeps the sample eigenvectors and moves each eigenvalue by its own amount.

    From Ledoit and Wolf (2020), "Analytical nonlinear shrinkage of large-dimensional covariance
    matrices". Near-null directions are set aside, and the eigenvalues are kept in order.
    """

    is_definite = True

    def estimate(self, returns: Matrix) -> Matrix:
        return clean_rows(returns, analytical_map)


def analytical_map(values: Vector, n: int, p: int) -> tuple[Vector, float | None]:
    """Equation (4.3) on the non-zero eigenvalues. With n of them it is (C.4), for p > n."""
    cleaned = values / np.abs(1 - resolvent_trace(values, n) / n) ** 2
    return cleaned, null_variance(values, n, p) if p > n >= LEAST_NULL_ROWS else None


def resolvent_trace(values: Vector, n: int) -> Complex:
    """p + l tr (S - l)^-1 at each non-zero eigenvalue l, from the kernel estimate of the spectrum.

    It is complex: the real part holds the density's Hilbert transform, the imaginary the density.
    """
    inverse_widths = n ** (1 / 3) / values
    # NumPy's logarithm is vectorised and numba's is not, so it is taken between two kernels.
    logarithms = _ratios(values, inverse_widths)
    np.log(logarithms, out=logarithms)
    hilbert, density = _transforms(values, inverse_widths, logarithms)
    return len(values) + np.pi * values * (hilbert + 1j * density)


@kernel
def _ratios(values: Vector, inverse_widths: Vector) -> Matrix:
    ratios = np.empty((len(values), len(values)))
    for i in range(len(values)):
        for j in range(len(values)):
            ratios[i, j] = _ratio((values[i] - values[j]) * inverse_widths[j])
    return ratios


@kernel
def _transforms(values: Vector, inverse_widths: Vector, logarithms: Matrix) -> Matrix:
    sums = np.empty((2, len(values)))
    for i in range(len(values)):
        density = hilbert = 0.0
        for j in range(len(values)):
            x = (values[i] - values[j]) * inverse_widths[j]
            density += (1 - x * x * 0.2 if abs(x) < _ROOT5 else 0.0) * inverse_widths[j]
            hilbert += _kernel_hilbert(x, logarithms[i, j]) * inverse_widths[j]
        sums[0, i], sums[1, i] = hilbert, 3 / (4 * _ROOT5) * density
    return sums


def null_variance(values: Vector, n: int, p: int) -> float:
    """Equations (C.5) and (C.8): the variance along the directions that `values` leave out."""
    bandwidth = n ** (-1 / 3)
    hilbert = (
        _kernel_hilbert(-1 / bandwidth, np.log(_ratio(-1 / bandwidth)))
        / bandwidth
        * np.sum(1 / values)
        / n
    )
    return float(n / (np.pi * (p - len(values)) * hilbert))


@step
def _ratio(x: float) -> float:
    """Whose logarithm the transform needs. At the kernel's edges, that is multiplied by 0."""
    return 1.0 if abs(x) == _ROOT5 else abs((_ROOT5 - x) / (_ROOT5 + x))


@step
def _kernel_hilbert(x: float, logarithm: float) -> float:
    """The Hilbert transform of the Epanechnikov kernel, given the logarithm of `_ratio(x)`."""
    if abs(x) > _SERIES_FROM:
        y = 1 / x
        return y * (1 + y * y * (1 + 15 / 7 * y * y)) * (-1 / np.pi)
    return x * (-3 / (10 * np.pi)) + 3 / (4 * _ROOT5 * np.pi) * (1 - x * x * 0.2) * logarithm
