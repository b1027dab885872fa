"""Tapered autocovariances: positive semidefinite for every input, where truncated ones are not."""

import numpy as np

from schurfolio.errors import require_choice, require_integer
from schurfolio.numerics.arrays import Matrix, Vector

KERNELS = ("bartlett", "parzen")


def taper(lags: int, kernel: str = "bartlett") -> Vector:
    """The weights of lags 0 to `lags`."""
    require_integer("lags", lags, 0)
    require_choice("kernel", kernel, KERNELS)
    x = np.arange(lags + 1) / (lags + 1)
    if kernel == "bartlett":
        return 1 - x
    return np.where(x <= 0.5, 1 - 6 * x**2 + 6 * x**3, 2 * (1 - x) ** 3)


def long_run_covariance(x: Matrix, lags: int, kernel: str = "bartlett") -> Matrix:
    """G_0 + sum_k w_k (G_k + G_k') of centred rows, where G_k = sum_t x_t x_(t-k)' / n."""
    weights = taper(lags, kernel)[: len(x)]
    weights[0] /= 2  # lag 0 comes back in the transpose
    from scipy import fft  # slow to import

    size = fft.next_fast_len(len(x) + len(weights), real=True)
    smoothed = fft.irfft(fft.rfft(x, size, axis=0) * fft.rfft(weights, size)[:, None], size, axis=0)
    half = x.T @ smoothed[: len(x)]
    return (half + half.T) / len(x)
