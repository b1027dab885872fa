"""Tapering keeps a long-run covariance positive semidefinite, where truncating would not."""

import numpy as np

from schurfolio.errors import require_choice, require_integer
from schurfolio.numerics.arrays import Matrix, Vector

KERNELS = ("bartlett", "parzen")


def taper(lags: int, kernel: str = "bartlett") -> Vector:
    """Return the kernel's weights w_k for lags 0 to `lags`."""
    require_integer("lags", lags, 0)
    require_choice("kernel", kernel, KERNELS)
    x = np.arange(lags + 1) / (lags + 1)
    if kernel == "bartlett":
        return 1 - x
    return np.where(x <= 0.5, 1 - 6 * x**2 + 6 * x**3, 2 * (1 - x) ** 3)


def long_run_covariance(x: Matrix, lags: int, kernel: str = "bartlett") -> Matrix:
    """Return G_0 + sum_k w_k (G_k + G_k') for centred rows `x`.

    G_k = sum_t x_t x_(t-k)' / n is the autocovariance at lag k, and w_k is its `taper` weight.
    """
    weights = taper(lags, kernel)[: len(x)]
    weights[0] /= 2  # adding the transpose below counts lag 0 twice
    from scipy import fft  # slow to import

    size = fft.next_fast_len(len(x) + len(weights), real=True)
    smoothed = fft.irfft(fft.rfft(x, size, axis=0) * fft.rfft(weights, size)[:, None], size, axis=0)
    half = x.T @ smoothed[: len(x)]
    return (half + half.T) / len(x)
