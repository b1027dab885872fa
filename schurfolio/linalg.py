"""Cholesky-based linear algebra that kernels can call without returning to Python.

Matrices are C-ordered, so Fortran sees their transposes. A factor U, with U'U the matrix, lives in
the upper triangle: that picks the variants of each routine that OpenBLAS runs fastest.
"""

from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from schurfolio.arrays import Matrix, Vector
from schurfolio.compiled import kernel

# An asset is redundant when the others explain all but this share of its variance.
# Rounding in single-precision prices alone leaves about 1e-10.
REDUNDANT = 1e-8

_LOWER, _RIGHT, _TRANSPOSED, _PLAIN = (np.uint8(ord(flag)) for flag in "LRTN")


def _fortran(library: str, name: str, arguments: int) -> Any:
    # Linked by name: a ctypes pointer would keep numba from caching its callers.
    symbol = f"schurfolio_{name}"
    add_symbol(symbol, get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * arguments))


_dpotrf = _fortran("lapack", "dpotrf", 5)
_dtrsm = _fortran("blas", "dtrsm", 11)
_dsyrk = _fortran("blas", "dsyrk", 10)


def _by_reference(_: Any, scalar: Any) -> Any:
    """The address of a copy of a scalar, with integers narrowed to Fortran's 32 bits."""
    stored = types.int32 if scalar == types.intp else scalar

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        slot = cgutils.alloca_once_value(builder, context.cast(builder, values[0], scalar, stored))
        return builder.bitcast(slot, cgutils.voidptr_t)

    return types.voidptr(scalar), generate


_ref = intrinsic(_by_reference)


@kernel
def factorise(matrix: Matrix) -> bool:
    """Overwrite the upper triangle with its Cholesky factor U. False if the matrix is singular."""
    size = len(matrix)
    if size == 0:
        return True
    least_pivot = np.empty(size)
    for i in range(size):
        least_pivot[i] = REDUNDANT * matrix[i, i]
    status = np.zeros(1, np.int32)
    _dpotrf(_ref(_LOWER), _ref(size), matrix.ctypes, _ref(size), status.ctypes)
    definite = status[0] == 0
    for i in range(size):
        definite &= matrix[i, i] ** 2 > least_pivot[i]
    return definite


@kernel
def whiten(factor: Matrix, columns: Matrix) -> None:
    """Overwrite each column x with U'^-1 x."""
    size, count = columns.shape
    _dtrsm(
        _ref(_RIGHT), _ref(_LOWER), _ref(_TRANSPOSED), _ref(_PLAIN), _ref(count), _ref(size),
        _ref(1.0), factor.ctypes, _ref(size), columns.ctypes, _ref(count),
    )  # fmt: skip


@kernel
def add_gram(matrix: Matrix, kept: float, columns: Matrix, weight: float) -> None:
    """matrix = kept * matrix + weight * columns.T @ columns, for a symmetric matrix."""
    length, size = columns.shape
    _dsyrk(
        _ref(_LOWER), _ref(_PLAIN), _ref(size), _ref(length), _ref(weight),
        columns.ctypes, _ref(size), _ref(kept), matrix.ctypes, _ref(size),
    )  # fmt: skip
    for left in range(0, size, 16):  # in strips, so that the transposed reads stay in cache
        for i in range(left, size):
            for j in range(left, min(left + 16, i)):
                matrix[i, j] = matrix[j, i]


def gram(columns: Matrix, weight: float = 1.0) -> Matrix:
    """weight * columns.T @ columns. NumPy's own fills the second triangle far more slowly."""
    product = np.empty((columns.shape[1],) * 2)
    if not columns.size:
        return np.zeros_like(product)
    add_gram(product, 0.0, np.require(columns, float, ["C", "W"]), weight)
    return product


@kernel
def solve(factor: Matrix, right: Vector) -> Vector:
    """x with U'U x = right."""
    x = right.copy()
    for i in range(len(x)):
        x[i] /= factor[i, i]
        add_multiple(x[i + 1 :], factor[i, i + 1 :], -x[i])
    for i in range(len(x) - 1, -1, -1):
        x[i] = (x[i] - dot(factor[i, i + 1 :], x[i + 1 :])) / factor[i, i]
    return x


@kernel
def dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def add_multiple(total: Vector, addend: Vector, multiple: float) -> None:
    if multiple != 0:
        for i in range(len(total)):
            total[i] += multiple * addend[i]
