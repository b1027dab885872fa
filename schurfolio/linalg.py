"""Cholesky-based linear algebra that kernels can call without returning to Python.

Matrices are C-ordered and factors live in the lower triangle, which Fortran sees as the upper.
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

_UPPER, _LEFT, _TRANSPOSED, _PLAIN = (np.uint8(ord(flag)) for flag in "ULTN")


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
    """Overwrite the lower triangle with its Cholesky factor L. False if the matrix is singular."""
    size = len(matrix)
    least_pivot = np.empty(size)
    for i in range(size):
        least_pivot[i] = REDUNDANT * matrix[i, i]
    status = np.zeros(1, np.int32)
    _dpotrf(_ref(_UPPER), _ref(size), matrix.ctypes, _ref(size), status.ctypes)
    definite = status[0] == 0
    for i in range(size):
        definite &= matrix[i, i] ** 2 > least_pivot[i]
    return definite


@kernel
def whiten(factor: Matrix, rows: Matrix) -> None:
    """Overwrite each row x with L^-1 x."""
    count, size = rows.shape
    _dtrsm(
        _ref(_LEFT), _ref(_UPPER), _ref(_TRANSPOSED), _ref(_PLAIN), _ref(size), _ref(count),
        _ref(1.0), factor.ctypes, _ref(size), rows.ctypes, _ref(size),
    )  # fmt: skip


@kernel
def subtract_gram(matrix: Matrix, rows: Matrix, weight: float) -> None:
    """matrix -= weight * rows @ rows.T, for a symmetric matrix."""
    size, length = rows.shape
    _dsyrk(
        _ref(_UPPER), _ref(_TRANSPOSED), _ref(size), _ref(length), _ref(-weight),
        rows.ctypes, _ref(length), _ref(1.0), matrix.ctypes, _ref(size),
    )  # fmt: skip
    for i in range(size):
        for j in range(i):
            matrix[j, i] = matrix[i, j]


@kernel
def solve(factor: Matrix, right: Vector) -> Vector:
    """x with L L' x = right."""
    x = right.copy()
    size = len(x)
    for i in range(size):
        known = 0.0
        for j in range(i):
            known += factor[i, j] * x[j]
        x[i] = (x[i] - known) / factor[i, i]
    for i in range(size - 1, -1, -1):
        x[i] /= factor[i, i]
        found = x[i]
        for j in range(i):
            x[j] -= factor[i, j] * found
    return x
