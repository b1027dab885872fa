"""A covariance as the compiled solvers take it: a full matrix, or factors plus a diagonal."""

from typing import NamedTuple

import numpy as np

from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step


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


@step
def mean_diagonal(form: QuadraticForm) -> float:
    """Return the mean of the variances."""
    matrix, specific = form
    total = 0.0
    for i in range(len(matrix)):
        variance = linalg.dot(matrix[i], matrix[i]) + specific[i] if len(specific) else matrix[i, i]
        total += variance / len(matrix)
    return total


@step
def own_variance(form: QuadraticForm, asset: int) -> float:
    """Return an asset's specific variance, or its whole variance if the matrix is full."""
    return form.specific[asset] if len(form.specific) else form.matrix[asset, asset]


@step
def add_product(total: Vector, form: QuadraticForm, weights: Vector) -> None:
    """Add C w to `total`."""
    matrix, specific = form
    if not len(specific):
        for i in range(len(weights)):  # an asset without weight costs next to nothing
            linalg.add_multiple(total, matrix[i], weights[i])
        return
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


@step
def solve_block(
    form: QuadraticForm, ridge: Vector, assets: Indices, factor: Matrix, right: Vector
) -> Vector:
    """Solve the block of C + diag(ridge) for some `assets`; in factor form, by Woodbury."""
    matrix, specific = form
    if not len(specific):
        return linalg.solve(factor, right)
    size, scaled, solution = matrix.shape[1], np.empty(len(assets)), np.empty(len(assets))
    for j, i in enumerate(assets):
        solution[j] = 1 / np.sqrt(specific[i] + ridge[i])
        scaled[j] = solution[j] * right[j]
    exposures = linalg.solve(factor[:size], linalg.times(factor[size:], scaled, True))
    common = linalg.times(factor[size:], exposures, False)
    for j in range(len(assets)):
        solution[j] *= scaled[j] - common[j]
    return solution


@kernel
def solve_whole(form: QuadraticForm, right: Vector) -> Vector:
    """Return C^-1 `right`. C must be positive definite."""
    assets, ridge = np.arange(len(right)), np.zeros(len(right))
    return solve_block(form, ridge, assets, factorise_block(form, ridge, assets)[0], right)
