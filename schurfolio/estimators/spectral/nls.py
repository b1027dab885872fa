"""This is the analytical nonlinear shrinkage of Ledoit and Wolf (2020), with safeguards."""

from dataclasses import dataclass

import numpy as np

from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.spectral.spectrum import cleaned_covariance
from schurfolio.numerics.arrays import Complex, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

_ROOT5 = 5**0.5
LEAST_NULL_ROWS = 12  # with fewer rows, the kernel in the formula for p > n reaches below zero
_SERIES_FROM = 100  # beyond this |x|, the closed-form Hilbert transform loses its precision


@dataclass(eq=False)
class NonlinearShrinkage(WindowEstimator):
    """Keeps the sample eigenvectors and moves each eigenvalue by its own amount.

    It follows Ledoit and Wolf (2020), "Analytical nonlinear shrinkage of large-dimensional
    covariance matrices". Almost perfect hedges are left out of the formula and given a small
    eigenvalue, and the eigenvalues are kept in order.
    """

    is_definite = True

    def estimate(self, returns: Matrix) -> Matrix:
        return cleaned_covariance(returns, analytical_map)


def analytical_map(values: Vector, n: int, p: int) -> tuple[Vector, float | None]:
    """Shrink the non-zero eigenvalues by equation (4.3), which is (C.4) when p > n.

    The second result is the variance of the null directions, or None where its formula does not
    apply.
    """
    cleaned = values / np.abs(1 - resolvent_trace(values, n) / n) ** 2
    return cleaned, null_variance(values, n, p) if p > n >= LEAST_NULL_ROWS else None


def resolvent_trace(values: Vector, n: int) -> Complex:
    """Return p + l tr (S - l)^-1 at each non-zero eigenvalue l, from a kernel estimate.

    The result is complex. Its real part holds the Hilbert transform of the spectral density, and
    its imaginary part holds the density.
    """
    inverse_widths = n ** (1 / 3) / values
    # NumPy's logarithm is vectorised and numba's is not, so it is taken between two kernels.
    logarithms = _ratios(values, inverse_widths)
    np.log(logarithms, out=logarithms)
    hilbert, density = _transforms(values, inverse_widths, logarithms)
    return len(values) + np.pi * values * (hilbert + 1j * density)


@kernel
def _ratios(values: Vector, inverse_widths: Vector) -> Matrix:
    """Return `_ratio` at each eigenvalue, in the kernel around each."""
    ratios = np.empty((len(values), len(values)))
    for i in range(len(values)):
        for j in range(len(values)):
            ratios[i, j] = _ratio((values[i] - values[j]) * inverse_widths[j])
    return ratios


@kernel
def _transforms(values: Vector, inverse_widths: Vector, logarithms: Matrix) -> Matrix:
    """Return kernel sums for the Hilbert transform and the density, at each eigenvalue."""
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
    """Return the variance in the directions that `values` leave out, by (C.5) and (C.8)."""
    bandwidth = n ** (-1 / 3)
    x = -1 / bandwidth  # where zero lies, in the kernel around every eigenvalue
    hilbert = _kernel_hilbert(x, np.log(_ratio(x))) / bandwidth * np.sum(1 / values) / n
    return float(n / (np.pi * (p - len(values)) * hilbert))


@step
def _ratio(x: float) -> float:
    """Return the argument of the logarithm in the kernel's Hilbert transform.

    At the kernel's edges the logarithm is multiplied by 0, so 1 is returned to keep it finite.
    """
    return 1.0 if abs(x) == _ROOT5 else abs((_ROOT5 - x) / (_ROOT5 + x))


@step
def _kernel_hilbert(x: float, logarithm: float) -> float:
    """Return the Hilbert transform of the Epanechnikov kernel, given log `_ratio(x)`."""
    if abs(x) > _SERIES_FROM:
        y = 1 / x
        return y * (1 + y * y * (1 + 15 / 7 * y * y)) * (-1 / np.pi)
    return x * (-3 / (10 * np.pi)) + 3 / (4 * _ROOT5 * np.pi) * (1 - x * x * 0.2) * logarithm
