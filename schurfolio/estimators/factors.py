"""A covariance that is kept as factors plus a diagonal, and the arithmetic that keeps it so."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.numerics.quadratic_form import QuadraticForm, solve_whole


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

    @property
    def form(self) -> QuadraticForm:
        """The covariance as the compiled solvers take it."""
        return QuadraticForm(
            np.require(self.loadings, float, ["C", "W"]),
            np.require(self.specific, float, ["C", "W"]),
        )

    def block(self, assets: Indices | Mask) -> "FactorCovariance":
        """Return the covariance of some of the assets."""
        return FactorCovariance(self.loadings[assets], self.specific[assets])

    def scaled(self, scales: Vector) -> "FactorCovariance":
        """Return the covariance once each asset is multiplied by its entry of `scales`."""
        return FactorCovariance(self.loadings * scales[:, None], self.specific * scales**2)

    def diagonal(self) -> Vector:
        return self.form.diagonal()

    def mean(self) -> float:
        """Return the mean entry, which is the variance of equal weights."""
        return float(np.sum(self.loadings.sum(axis=0) ** 2) + self.specific.sum()) / len(self) ** 2

    def solve(self, right: Vector) -> Vector:
        """Return C^-1 `right`, by Woodbury's identity. Every specific variance must be positive."""
        return solve_whole(self.form, np.require(right, float, ["C", "W"]))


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
        return covariance.scaled(scales)
    return covariance * np.outer(scales, scales)
