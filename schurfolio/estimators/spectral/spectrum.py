"""Eigendecomposition, the guard against near-null directions, and reassembly of a covariance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh

from schurfolio.estimators.sample import centre
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.numerics.linalg import eigen, gram

NULL = 1e-9  # of the mean eigenvalue
_MANY, _MOST_SPREAD = 80, 100  # assets; and their mean variance over the least
_MANY_RETURNS = 200_000
_ROUNDINGS = 10  # of the largest eigenvalue, by which any other may be off
_NEAR_NULL = 0.02  # of the median direction's unhedged share of variance
_LEAST_MEDIAN = 1e-4  # of that share, in case most directions are null
# From the sound eigenvalues, n and p: their cleaned values, and the rest's if it has a formula.
SpectralMap = Callable[[Vector, int, int], tuple[Vector, float | None]]


def nonzero_axes(matrix: Matrix, **subset: Any) -> tuple[Vector, Matrix]:
    """The non-zero eigenvalues, ascending, and their eigenvectors as columns.

    `subset` is for scipy's `eigh`, which is quicker for a few of them.
    """
    values, vectors = (
        eigh(matrix, check_finite=False, **subset) if subset else np.linalg.eigh(matrix)
    )
    nulls = np.sum(values <= NULL * matrix.trace() / len(matrix))
    return values[nulls:], vectors[:, nulls:]


def single_precision_order(variances: Vector, rows: int = 0) -> Indices | None:
    """An order in which to work in single precision; None if that would not pay, or not do.

    Its rounding is far below sampling noise. But it depends on the assets' order, so that must
    come from the data.
    """
    pays = len(variances) >= _MANY or rows * len(variances) >= _MANY_RETURNS
    if not pays or not variances.mean() < _MOST_SPREAD * variances.min():
        return None
    return variances.argsort(kind="stable")


def ordered_axes(matrix: NDArray[Any], order: Indices, unit: float) -> tuple[Vector, Matrix]:
    """The eigenvalues and eigenvectors, back in the assets' own order and in double precision.

    `matrix` has the assets in `order`, and is overwritten. It is in a `unit` that comes from the
    data too, so that no scale changes its rounding. What is lost in that becomes 0.
    """
    values, vectors = eigen(matrix)
    values[values < _ROUNDINGS * np.finfo(matrix.dtype).eps * values[-1]] = 0
    return unit * values.astype(float), vectors.T.take(order.argsort(), axis=1).astype(float).T


def principal_axes(x: Matrix, **subset: Any) -> tuple[Vector, Matrix]:
    """`nonzero_axes` of x'x. With more columns than rows they come from xx', which is smaller."""
    if x.shape[1] <= len(x):
        return nonzero_axes(gram(x), **subset)
    values, vectors = nonzero_axes(x @ x.T, **subset)
    return values, ((vectors / np.sqrt(values)).T @ x).T


def clean_rows(returns: Matrix, spectral_map: SpectralMap) -> Matrix:
    """The sample covariance of `returns`, with its eigenvalues passed through `spectral_map`."""
    n = len(returns) - 1
    x = centre(returns) / np.sqrt(n)
    return clean(*principal_axes(x), np.einsum("ti,ti->i", x, x), n, spectral_map)


def clean(
    values: Vector, basis: Matrix, variances: Vector, n: int, spectral_map: SpectralMap
) -> Matrix:
    """A sample covariance of n degrees of freedom, its eigenvalues mapped and kept in order."""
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
    ordered = _isotonic(np.append(rest or typical_small(cleaned), cleaned), float(p - len(values)))
    return assemble(basis, ordered[1:], rest=ordered[0])


@kernel
def _isotonic(values: Vector, first_weight: float) -> Vector:
    """The nearest ascending sequence, by pooling adjacent violators.

    SciPy has this, in a package that takes longer to import than today's weights take to decide.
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
    """False for directions that are hedged almost perfectly.

    Two share classes of one company leave such a direction. It is not sampling noise, so no
    cleaner raises it, and minimum variance would lever the pair up until the day they part.
    Each direction is measured against the variance that it would have if the assets were
    uncorrelated, so that a truly quiet asset is not mistaken for one.
    """
    uncorrelated = variances @ basis**2
    unhedged = values / np.where(uncorrelated > 0, uncorrelated, np.inf)
    return unhedged > _NEAR_NULL * max(_quantile(unhedged, 0.5), _LEAST_MEDIAN)


def _quantile(values: Vector, share: float) -> float:
    """For so few values, far quicker than NumPy's."""
    ordered, (below, part) = np.sort(values), divmod(share * (len(values) - 1), 1)
    low, high = ordered[int(below)], ordered[int(below) + (part > 0)]
    return float(low + part * (high - low))


def typical_small(cleaned: Vector) -> float:
    """The variance to give a direction that is not sound."""
    return _quantile(cleaned, 0.1)


def assemble(basis: Matrix, values: Vector, rest: float = 0.0) -> Matrix:
    """U diag(values) U', with `rest` (at most the least value) wherever U does not span."""
    covariance = gram(basis.T * np.sqrt(np.maximum(values - rest, 0))[:, None])
    covariance.reshape(-1)[:: len(basis) + 1] += rest
    return covariance
