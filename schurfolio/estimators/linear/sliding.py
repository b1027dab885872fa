"""This module updates the sample covariance of a window as the window slides."""

import numpy as np

from schurfolio.numerics.arrays import Matrix, Vector, frozen
from schurfolio.numerics.compiled import kernel, step
from schurfolio.numerics.linalg import add_upper_gram, mirror


class SlidingSample:
    """A sliding sample keeps a window's sums of products, to update them row by row.

    The sums are taken about the first window's mean. Later means stay close to it, so little
    precision is lost.
    """

    def __init__(self, count: int) -> None:
        self._products, self._origin = np.empty((count, count)), np.empty(count)

    def moments(self, returns: Matrix, left: Matrix | None) -> tuple[Matrix, float, float, float]:
        """Return S = X'X / n of the centred rows, tr S, ||S||^2, and the sum of their |x|^4.

        `left` holds the rows that have dropped out since the last window, and as many new rows end
        `returns`. If it is None, the sums start afresh.
        """
        rows = frozen(returns)
        gone = rows[:0] if left is None else frozen(left)
        return _moments(rows, gone, self._products, self._origin)


@kernel
def _moments(
    returns: Matrix, left: Matrix, products: Matrix, origin: Vector
) -> tuple[Matrix, float, float, float]:
    rows, count = returns.shape
    mean, share, fourth = np.zeros(count), 1 / rows, 0.0
    for t in range(rows):
        for i in range(count):
            mean[i] += returns[t, i]
    for i in range(count):
        mean[i] /= rows
        origin[i] = origin[i] if len(left) else mean[i]
    for t in range(rows):
        squared_norm = 0.0
        for i in range(count):
            squared_norm += (returns[t, i] - mean[i]) ** 2
        fourth += squared_norm**2

    new = returns[rows - len(left) if len(left) else 0 :]
    add_upper_gram(products, 1.0 if len(left) else 0.0, _subtract(new, origin), 1.0)
    if len(left):
        add_upper_gram(products, 1.0, _subtract(left, origin), -1.0)
    for i in range(count):
        mean[i] -= origin[i]
    covariance, trace, squares = np.empty((count, count)), 0.0, 0.0
    for i in range(count):
        for j in range(np.uintp(i), np.uintp(count)):
            covariance[i, j] = entry = share * products[i, j] - mean[i] * mean[j]
            squares += 2 * entry**2
        trace, squares = trace + covariance[i, i], squares - covariance[i, i] ** 2
    mirror(covariance)
    return covariance, trace, squares, fourth


@step
def _subtract(rows: Matrix, origin: Vector) -> Matrix:
    moved = np.empty(rows.shape)
    for t in range(len(rows)):
        for i in range(len(origin)):
            moved[t, i] = rows[t, i] - origin[i]
    return moved
