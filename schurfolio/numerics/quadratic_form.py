"""A covariance as the compiled solvers take it: a full matrix, or factors plus a diagonal."""

from typing import NamedTuple

import numpy as np

from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel, lean_step, step


class QuadraticForm(NamedTuple):
    """C is `matrix` itself if `specific` is empty, and otherwise matrix matrix' + diag(specific).

    One type serves for both, so that each solver is written and compiled once.
    """

    matrix: Matrix
    specific: Vector = np.zeros(0)

    @classmethod
    def identity(cls, count: int) -> "QuadraticForm":
        return cls(np.zeros((count, 0)), np.ones(count))

    def times(self, weights: Vector | Matrix) -> Vector | Matrix:
        """Return C w, for one portfolio or for each column of several."""
        if not len(self.specific):
            return self.matrix @ weights
        return self.matrix @ (self.matrix.T @ weights) + (self.specific * weights.T).T

    def diagonal(self) -> Vector:
        if not len(self.specific):
            return self.matrix.diagonal()
        return np.vecdot(self.matrix, self.matrix) + self.specific


@lean_step
def mean_diagonal(form: QuadraticForm) -> float:
    """Return the mean of the variances."""
    matrix, specific = form
    total = 0.0
    for i in range(len(matrix)):
        variance = linalg.dot(matrix[i], matrix[i]) + specific[i] if len(specific) else matrix[i, i]
        total += variance / len(matrix)
    return total


@lean_step
def own_variance(form: QuadraticForm, asset: int) -> float:
    """Return an asset's specific variance, or its whole variance if the matrix is full."""
    return form.specific[asset] if len(form.specific) else form.matrix[asset, asset]


@lean_step
def add_product(total: Vector, form: QuadraticForm, weights: Vector) -> None:
    """Add C w to `total`."""
    matrix, specific = form
    if len(specific):
        _add_factored_product(total, matrix, specific, weights)
    else:
        for i in range(len(weights)):  # an asset without weight costs next to nothing
            linalg.add_multiple(total, matrix[i], weights[i])


@step
def _add_factored_product(total: Vector, matrix: Matrix, specific: Vector, weights: Vector) -> None:
    common = linalg.times(matrix, linalg.times(matrix, weights, True), False)
    for i in range(len(weights)):
        total[i] += common[i] + specific[i] * weights[i]


@step
def factorise_block(form: QuadraticForm, ridge: Vector, assets: Indices) -> tuple[Matrix, bool]:
    """Return what `solve_block` needs for some `assets`, and whether their block is invertible.

    The block is that of C + diag(ridge). What is needed is its Cholesky factor; or, for loadings B
    and a diagonal D, that of I + W'W, with the rows of W = D^-1/2 B below it.
    """
    matrix, specific = form
    size = matrix.shape[1] if len(specific) else len(assets)
    stacked = np.empty((size + len(assets) * (len(specific) > 0), size))
    factor, whitened = stacked[:size], stacked[size:]
    if not len(specific):
        for j in range(size):
            for k in range(np.uintp(j), np.uintp(size)):
                factor[j, k] = matrix[assets[j], np.uintp(assets[k])]
            factor[j, j] += ridge[assets[j]]
    elif size:
        for j, i in enumerate(assets):
            multiple = 1 / np.sqrt(specific[i] + ridge[i])
            for k in range(size):
                whitened[j, k] = multiple * matrix[i, k]
        linalg.add_upper_gram(factor, 0.0, whitened, 1.0)
        for k in range(size):
            factor[k, k] += 1
    return stacked, linalg.factorise(factor)


@lean_step
def solve_block(
    form: QuadraticForm, ridge: Vector, assets: Indices, factor: Matrix, x: Vector
) -> None:
    """Overwrite `x` with its product with the inverse of the block that was factorised."""
    if len(form.specific):
        _solve_by_woodbury(form.specific, ridge, assets, factor, x)
    else:
        linalg.substitute(factor, x)


@step
def _solve_by_woodbury(
    specific: Vector, ridge: Vector, assets: Indices, factor: Matrix, x: Vector
) -> None:
    size, scaled = factor.shape[1], np.empty(len(assets))
    for j, i in enumerate(assets):
        multiple = 1 / np.sqrt(specific[i] + ridge[i])
        scaled[j], x[j] = multiple * x[j], multiple
    exposures = linalg.times(factor[size:], scaled, True)
    linalg.substitute(factor[:size], exposures)
    common = linalg.times(factor[size:], exposures, False)
    for j in range(len(assets)):
        x[j] *= scaled[j] - common[j]


@kernel
def solve_whole(form: QuadraticForm, right: Vector) -> Vector:
    """Return C^-1 `right`. C must be positive definite."""
    assets, ridge, x = np.arange(len(right)), np.zeros(len(right)), right.copy()
    solve_block(form, ridge, assets, factorise_block(form, ridge, assets)[0], x)
    return x
