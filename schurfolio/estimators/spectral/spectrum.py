"""These functions decompose a covariance, clean its eigenvalues, and put it back together."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from schurfolio.estimators.sample import centre
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.numerics.linalg import eigen, gram

NULL_EIGENVALUE = 1e-9  # an eigenvalue below this share of the mean eigenvalue counts as zero
_MANY_ASSETS, _MANY_RETURNS = 80, 200_000  # single precision saves time from either of these sizes
# Single precision is accurate enough while the mean variance is under this times the least.
_MOST_VARIANCE_RATIO = 100
_ROUNDING_EPSILONS = 10  # an eigenvalue may be off by this many machine epsilons times the largest
_NEAR_NULL = 0.02  # a direction is unsound below this share of the median unhedged variance ratio
_LEAST_MEDIAN = 1e-4  # a floor under that median, in case most directions are null
# A spectral map takes the sound eigenvalues, n and p. It returns their cleaned values, and the
# variance of all the other directions, or None if it has no formula for that.
SpectralMap = Callable[[Vector, int, int], tuple[Vector, float | None]]


def nonzero_eigenpairs(matrix: Matrix, **subset: Any) -> tuple[Vector, Matrix]:
    """Return the non-zero eigenvalues, ascending, and their eigenvectors as columns.

    `subset` is passed to SciPy's `eigh`, which is quicker when only a few are wanted.
    """
    values, vectors = (
        eigh(matrix, check_finite=False, **subset) if subset else np.linalg.eigh(matrix)
    )
    nulls = np.sum(values <= NULL_EIGENVALUE * matrix.trace() / len(matrix))
    return values[nulls:], vectors[:, nulls:]


def single_precision_order(variances: Vector, rows: int = 0) -> Indices | None:
    """Return the order of assets to use in single precision, or None to stay in double.

    Single precision is used only if the problem is large and no variance is far below the mean. Its
    rounding is far below sampling noise, but depends on the assets' order. Sorting by variance
    makes the result independent of the order of the columns.
    """
    is_large = len(variances) >= _MANY_ASSETS or rows * len(variances) >= _MANY_RETURNS
    if not is_large or not variances.mean() < _MOST_VARIANCE_RATIO * variances.min():
        return None
    return variances.argsort(kind="stable")


def reordered_eigenpairs(
    matrix: NDArray[Any], order: Indices, unit: float
) -> tuple[Vector, Matrix]:
    """Return the eigenvalues and eigenvectors in double precision and the original order.

    `matrix` has the assets in `order`, and is overwritten. It has been divided by `unit`, which
    comes from the data, so that rescaling the returns does not change the rounding. Eigenvalues
    that are within rounding error of zero become 0.
    """
    values, vectors = eigen(matrix)
    values[values < _ROUNDING_EPSILONS * np.finfo(matrix.dtype).eps * values[-1]] = 0
    return unit * values.astype(float), vectors.T.take(order.argsort(), axis=1).astype(float).T


def principal_axes(x: Matrix, **subset: Any) -> tuple[Vector, Matrix]:
    """Return the non-zero eigenpairs of x'x, by way of xx' if that matrix is smaller."""
    if x.shape[1] <= len(x):
        return nonzero_eigenpairs(gram(x), **subset)
    values, vectors = nonzero_eigenpairs(x @ x.T, **subset)
    return values, ((vectors / np.sqrt(values)).T @ x).T


def cleaned_covariance(returns: Matrix, spectral_map: SpectralMap) -> Matrix:
    """Return the sample covariance, with its eigenvalues passed through `spectral_map`."""
    n = len(returns) - 1
    x = centre(returns) / np.sqrt(n)
    return clean_spectrum(*principal_axes(x), np.einsum("ti,ti->i", x, x), n, spectral_map)


def clean_spectrum(
    values: Vector, basis: Matrix, variances: Vector, n: int, spectral_map: SpectralMap
) -> Matrix:
    """Rebuild a sample covariance with its eigenvalues mapped, and kept in ascending order.

    `values` and `basis` are its non-zero eigenpairs, `variances` is its diagonal, and `n` is its
    degrees of freedom.
    """
    p = len(basis)
    if not len(values):
        return np.zeros((p, p))
    # Near p = n this also sets aside the few smallest eigenvalues, where the maps are fragile.
    sound = sound_directions(values, basis, variances)
    if not sound.all():
        values, basis = values[sound], basis[:, sound]
    cleaned, rest = spectral_map(values, n, p)
    if len(values) == p:
        return assemble(basis, _isotonic(cleaned, 1.0))
    ordered = _isotonic(
        np.append(rest or fallback_variance(cleaned), cleaned), float(p - len(values))
    )
    return assemble(basis, ordered[1:], rest=ordered[0])


@kernel
def _isotonic(values: Vector, first_weight: float) -> Vector:
    """Return the nearest non-decreasing sequence, by pooling adjacent violators.

    The first value has weight `first_weight`, and the others 1. SciPy has this function, but
    importing it takes longer than deciding one day's weights.
    """
    means, weights, ends = np.empty(len(values)), np.empty(len(values)), np.empty(len(values))
    pools = 0
    for i in range(len(values)):
        mean, weight = values[i], 1.0 if i else first_weight
        while pools and means[pools - 1] >= mean:
            pools -= 1
            mean = (mean * weight + means[pools] * weights[pools]) / (weight + weights[pools])
            weight += weights[pools]
        means[pools], weights[pools], ends[pools] = mean, weight, i
        pools += 1
    for i in range(len(values) - 1, -1, -1):
        pools -= pools > 1 and ends[pools - 2] >= i
        means[i] = means[pools - 1]
    return means


def sound_directions(values: Vector, basis: Matrix, variances: Vector) -> Mask:
    """Return a mask that is False for the eigenvectors that are almost perfect hedges.

    Two share classes of one company leave such a direction. It is not sampling noise, so no
    cleaner raises it, and minimum variance would lever the pair up until the day they part.
    Each direction is measured against the variance that it would have if the assets were
    uncorrelated, so that a truly quiet asset is not mistaken for one.
    """
    uncorrelated = variances @ basis**2
    unhedged = values / np.where(uncorrelated > 0, uncorrelated, np.inf)
    return unhedged > _NEAR_NULL * max(_quantile(unhedged, 0.5), _LEAST_MEDIAN)


def _quantile(values: Vector, share: float) -> float:
    """Return an interpolated quantile, far more quickly than NumPy does for so few values."""
    ordered, (below, part) = np.sort(values), divmod(share * (len(values) - 1), 1)
    low, high = ordered[int(below)], ordered[int(below) + (part > 0)]
    return float(low + part * (high - low))


def fallback_variance(cleaned: Vector) -> float:
    """Return the variance to give an unsound direction: the lowest decile of `cleaned`."""
    return _quantile(cleaned, 0.1)


def assemble(basis: Matrix, values: Vector, rest: float = 0.0) -> Matrix:
    """Return U diag(values) U', with variance `rest` in the directions that U does not span.

    U is `basis`, and `rest` must not exceed the least of the values.
    """
    covariance = gram(basis.T * np.sqrt(np.maximum(values - rest, 0))[:, None])
    covariance.reshape(-1)[:: len(basis) + 1] += rest
    return covariance
