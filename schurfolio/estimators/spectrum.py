"""What the eigenvalue cleaners share: a guard for near-twins, and the way back to a matrix."""

import numpy as np

from schurfolio.arrays import Mask, Matrix, Vector

_NEAR_NULL = 0.02


def sound_directions(values: Vector, basis: Matrix, variances: Vector) -> Mask:
    """False for directions that are hedged almost perfectly.

    Two share classes of one company leave such a direction. It is not sampling noise, so no
    cleaner raises it, and minimum variance would lever the pair up until the day they part.
    Each direction is measured against the variance that it would have if the assets were
    uncorrelated, so that a truly quiet asset is not mistaken for one.
    """
    uncorrelated = variances @ basis**2
    unhedged = values / np.where(uncorrelated > 0, uncorrelated, np.inf)
    return unhedged > _NEAR_NULL * max(float(np.median(unhedged)), 1e-4)


def typical_small(cleaned: Vector) -> float:
    """The variance to give a direction that is not sound."""
    return float(np.quantile(cleaned, 0.1))


def assemble(basis: Matrix, values: Vector, rest: float = 0.0) -> Matrix:
    """U diag(values) U', with `rest` (at most the least value) wherever U does not span."""
    scaled = basis * np.sqrt(np.maximum(values - rest, 0))
    covariance = scaled @ scaled.T
    covariance.reshape(-1)[:: len(basis) + 1] += rest
    return covariance
