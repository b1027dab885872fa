"""A covariance that is kept as factors plus a diagonal, and the arithmetic that keeps it so."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class FactorCovariance:
    """The covariance B B' + diag(specific), with uncorrelated factors of unit variance.

    It can be multiplied by a number and added to another, like a matrix. `np.asarray` builds the
    full matrix.

    Attributes
    ----------
    loadings : ndarray of shape (assets, factors)
        B.
    specific : ndarray of shape (assets,)
        The variance of each asset that the factors leave.
    """

    loadings: Matrix
    specific: Vector
    __array_ufunc__ = None  # so that NumPy leaves `number * covariance` to `__rmul__`

    def __len__(self) -> int:
        return len(self.specific)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Matrix:
        matrix = self.loadings @ self.loadings.T
        matrix.reshape(-1)[:: len(self) + 1] += self.specific
        return matrix

    def __mul__(self, number: float) -> "FactorCovariance":
        return FactorCovariance(self.loadings * number**0.5, self.specific * number)

    def __add__(self, other: "Covariance") -> "Covariance":
        if not isinstance(other, FactorCovariance):
            return np.asarray(self) + other
        loadings = np.hstack([self.loadings, other.loadings])
        return FactorCovariance(loadings, self.specific + other.specific)

    __rmul__, __radd__ = __mul__, __add__

    def diagonal(self) -> Vector:
        return np.vecdot(self.loadings, self.loadings) + self.specific

    def mean(self) -> float:
        """Return the mean entry, which is the variance of equal weights."""
        return float(np.sum(self.loadings.sum(axis=0) ** 2) + self.specific.sum()) / len(self) ** 2

    def solve(self, right: Vector) -> Vector:
        """Return C^-1 `right`, by Woodbury's identity. Every specific variance must be positive."""
        whitened = self.loadings / np.sqrt(self.specific)[:, None]
        capacitance = linalg.gram(whitened) + np.eye(whitened.shape[1])
        linalg.factorise(capacitance)
        exposures = linalg.solve(capacitance, (right / self.specific) @ self.loadings)
        return (right - self.loadings @ exposures) / self.specific


Covariance: TypeAlias = Matrix | FactorCovariance
# Woodbury's identity loses digits where an asset has less than this share of specific variance.
_LEAST_SPECIFIC = 1e-6


def is_well_factored(covariance: Covariance) -> bool:
    """Tell whether a covariance is in factor form, and can be solved accurately in that form."""
    return isinstance(covariance, FactorCovariance) and bool(
        (covariance.specific > _LEAST_SPECIFIC * covariance.diagonal()).all()
    )


def rescaled(covariance: Covariance, scales: Vector) -> Covariance:
    """Return the covariance of the assets, once each is multiplied by its entry of `scales`."""
    if isinstance(covariance, FactorCovariance):
        loadings, specific = covariance.loadings, covariance.specific
        return FactorCovariance(loadings * scales[:, None], specific * scales**2)
    return covariance * np.outer(scales, scales)
