"""Analytical nonlinear shrinkage: Ledoit and Wolf (2020), made safe for real returns."""

from dataclasses import dataclass

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.compiled import kernel
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.linear import centre
from schurfolio.estimators.spectrum import assemble, sound_directions, typical_small

_ROOT5 = 5**0.5
_NULL = 1e-9  # of the mean eigenvalue


@dataclass(eq=False)
class NonlinearShrinkage(WindowEstimator):
    """Keeps the sample eigenvectors and moves each eigenvalue by its own amount."""

    def estimate(self, returns: Matrix) -> Matrix:
        from scipy.optimize import isotonic_regression  # slow to import

        n, p = len(returns) - 1, returns.shape[1]
        x = centre(returns) / np.sqrt(n)
        values, basis = _principal_axes(x)
        if not len(values):
            return np.zeros((p, p))
        # Near p = n this also sets aside the few smallest eigenvalues, where the map is fragile.
        sound = sound_directions(values, basis, np.einsum("ti,ti->i", x, x))
        if not sound.all():
            values, basis = values[sound], basis[:, sound]
        cleaned = shrink_spectrum(values, n)
        others = p - len(values)
        if not others:
            return assemble(basis, isotonic_regression(cleaned).x)
        # The kernel of the p > n formula reaches below zero with fewer than 12 rows.
        rest = null_variance(values, n, p) if p > n >= 12 else typical_small(cleaned)
        ordered = isotonic_regression([rest, *cleaned], weights=[others] + [1] * len(cleaned)).x
        return assemble(basis, ordered[1:], rest=ordered[0])


def _principal_axes(x: Matrix) -> tuple[Vector, Matrix]:
    """The non-zero eigenvalues of x'x, ascending, and their eigenvectors as columns."""
    wide = x.shape[1] > len(x)  # then xx' has the same ones, and is smaller
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    nulls = np.sum(values <= _NULL * values.mean())
    values, vectors = values[nulls:], vectors[:, nulls:]
    return values, x.T @ (vectors / np.sqrt(values)) if wide else vectors


@kernel
def shrink_spectrum(values: Vector, n: int) -> Vector:
    """Equation (4.3) on the non-zero eigenvalues. With n of them it is (C.4), for p > n."""
    bandwidth = n ** (-1 / 3)
    cleaned = np.empty(len(values))
    for i in range(len(values)):
        density = hilbert = 0.0
        for value in values:
            width = bandwidth * value
            x = (values[i] - value) / width
            density += 3 / (4 * _ROOT5) * max(1 - x**2 / 5, 0.0) / width
            hilbert += _kernel_hilbert(x) / width
        scale = np.pi * values[i] / n
        cleaned[i] = values[i] / (
            (scale * density) ** 2 + (1 - len(values) / n - scale * hilbert) ** 2
        )
    return cleaned


def null_variance(values: Vector, n: int, p: int) -> float:
    """Equations (C.5) and (C.8): the variance along the directions that `values` leave out."""
    bandwidth = n ** (-1 / 3)
    hilbert = _kernel_hilbert(-1 / bandwidth) / bandwidth * np.sum(1 / values) / n
    return float(n / (np.pi * (p - len(values)) * hilbert))


@kernel
def _kernel_hilbert(x: float) -> float:
    """The Hilbert transform of the Epanechnikov kernel."""
    if abs(x) > 100:  # the closed form's two terms cancel, and leave only rounding error
        return -(1 / x + 1 / x**3 + 15 / (7 * x**5)) / np.pi
    linear = -3 * x / (10 * np.pi)
    if abs(x) == _ROOT5:
        return linear
    logarithm = np.log(abs((_ROOT5 - x) / (_ROOT5 + x)))
    return linear + 3 / (4 * _ROOT5 * np.pi) * (1 - x**2 / 5) * logarithm
