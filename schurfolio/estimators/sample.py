"""These functions validate, centre and standardise a sample of returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Matrix, Names, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.numerics.linalg import gram


def as_returns(given: Any, least_rows: int) -> tuple[Matrix, Names]:
    """Validate a table of returns, and return it as a float array with its assets' names."""
    try:
        returns = np.ascontiguousarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Returns must be numbers, with any dates in the index: {error}."
        ) from None
    if returns.ndim != 2 or len(returns) < least_rows or not returns.size:
        raise InputError(
            f"Returns must be rows by assets, with {least_rows} or more rows, "
            f"not of shape {returns.shape}."
        )
    assets = np.asarray(given.columns) if hasattr(given, "columns") else np.arange(returns.shape[1])
    infinite = np.isinf(returns)
    if infinite.any():
        raise InputError(
            f"{assets[infinite.any(axis=0)][0]} has an infinite return. Is one of its prices 0?"
        )
    return returns, assets


def centre(returns: Matrix) -> Matrix:
    """Return the returns with each asset's mean subtracted."""
    return returns - np.ones(len(returns), returns.dtype) @ returns / len(returns)


@dataclass
class Standardised:
    """This class holds a sample as z-scores, with each asset's standard deviation."""

    z: Matrix  # each column has mean 0 and variance 1, or is all 0 if the asset is constant
    deviations: Vector  # with divisor n, not n - 1

    @cached_property
    def correlation(self) -> Matrix:
        return towards_identity(gram(self.z), 1 / len(self.z))

    def rescale(self, correlation: Matrix) -> Matrix:
        """Turn a correlation into a covariance with the sample variances (divisor n - 1)."""
        scale = self.deviations * np.sqrt(len(self.z) / (len(self.z) - 1))
        return correlation * np.outer(scale, scale)


def standardise(returns: Matrix) -> Standardised:
    """Return the returns as z-scores, with the deviations that they were divided by."""
    z = centre(returns)
    deviations = np.sqrt(np.einsum("ti,ti->i", z, z) / len(z))
    z /= np.where(deviations > 0, deviations, 1.0)
    return Standardised(z, deviations)


def towards_identity(correlation: Matrix, keep: float | Matrix) -> Matrix:
    """Return a copy with a unit diagonal, and the other entries multiplied by `keep`."""
    shrunk = correlation * keep
    np.fill_diagonal(shrunk, 1.0)
    return shrunk
