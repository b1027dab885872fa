"""Kernels can call this linear algebra without returning to Python, in either precision.

Matrices are C-ordered, so Fortran sees their transposes. A factor U, with U'U the matrix, lives in
the upper triangle: that picks the variants of each routine that OpenBLAS runs fastest.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from llvmlite.binding import add_symbol
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.compiled import kernel, lean_kernel, lean_step, step

# An asset is redundant when the others explain all but this share of its variance.
# Rounding in single-precision prices alone leaves about 1e-10.
REDUNDANT = 1e-8

_LOWER, _RIGHT, _TRANSPOSED, _PLAIN, _VECTORS = (np.uint8(ord(flag)) for flag in "LRTNV")


def _fortran(library: str, name: str) -> Any:
    """Wrap a BLAS or LAPACK routine so that kernels can call it.

    The wrapper takes the arguments as one tuple, and works in the precision of the first array.
    """
    for prefix in "sd":  # linked by name: a ctypes pointer would keep numba from caching callers
        address = get_cython_function_address(f"scipy.linalg.cython_{library}", prefix + name)
        add_symbol(f"schurfolio_{prefix}{name}", address)

    def call(_: Any, arguments: Any) -> Any:
        real = next(kind.dtype for kind in arguments if isinstance(kind, types.Array))
        narrowed = {types.intp: types.int32, types.float64: real}

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            def address(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                stored = narrowed.get(types.unliteral(kind), kind)
                return cgutils.alloca_once_value(
                    builder, context.cast(builder, value, kind, stored)
                )

            given = zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True)
            pointers = [builder.bitcast(address(*pair), cgutils.voidptr_t) for pair in given]
            shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(pointers))
            symbol = f"schurfolio_{'s' if real == types.float32 else 'd'}{name}"
            builder.call(cgutils.get_or_insert_function(builder.module, shape, symbol), pointers)

        return types.void(arguments), generate

    return intrinsic(call)


_potrf, _syevd = _fortran("lapack", "potrf"), _fortran("lapack", "syevd")
_trsm, _syrk, _gemv = (_fortran("blas", name) for name in ("trsm", "syrk", "gemv"))


@kernel
def factorise(matrix: Matrix) -> bool:
    """Overwrite the upper triangle with its Cholesky factor U. Return False if singular."""
    return cholesky(matrix, REDUNDANT)


@step
def cholesky(matrix: Matrix, redundant: float) -> bool:
    """Overwrite the upper triangle with its Cholesky factor U. Return False if singular.

    The matrix counts as singular if the earlier assets leave no more than the share `redundant` of
    some asset's variance unexplained.
    """
    size = len(matrix)
    if size == 0:
        return True
    least_pivot, status = np.empty(size), np.empty(1, np.int32)
    for i in range(size):
        least_pivot[i] = redundant * matrix[i, i]
    _potrf((_LOWER, size, matrix, size, status))
    definite = status[0] == 0
    for i in range(size):
        definite &= matrix[i, i] ** 2 > least_pivot[i]
    return definite


def eigen(matrix: Matrix) -> tuple[Vector, Matrix]:
    """Return the ascending eigenvalues and the eigenvector columns, from the upper triangle.

    Unlike NumPy's, it works in the matrix's own precision, and overwrites it.
    """
    size = len(matrix)
    values, work = (np.empty(length, matrix.dtype) for length in (size, 2 * size * (size + 3) + 1))
    integers = np.empty(5 * size + 4, np.int32)
    _eigen(matrix, values, work, integers[1:], integers)
    if integers[0]:
        raise np.linalg.LinAlgError("Eigenvalues did not converge")
    return values, matrix.T


@kernel
def _eigen(matrix: Matrix, values: Vector, work: Vector, integers: Any, status: Any) -> None:
    n = len(matrix)
    _syevd(
        (_VECTORS, _LOWER, n, matrix, n, values, work, len(work), integers, len(integers), status)
    )


@lean_step
def whiten(factor: Matrix, columns: Matrix) -> None:
    """Overwrite each column x with U'^-1 x."""
    size, count = columns.shape
    _trsm((_RIGHT, _LOWER, _TRANSPOSED, _PLAIN, count, size, 1.0, factor, size, columns, count))


@step
def add_upper_gram(matrix: Matrix, kept: float, columns: Matrix, weight: float) -> None:
    """Set the upper triangle of `matrix` to kept * matrix + weight * columns.T @ columns."""
    length, size = columns.shape
    _syrk((_LOWER, _PLAIN, size, length, weight, columns, size, kept, matrix, size))


@kernel
def times(matrix: Matrix, vector: Vector, transposed: bool) -> Vector:
    """Return matrix @ vector, or matrix.T @ vector if `transposed`."""
    rows, columns = matrix.shape
    product, flag = np.zeros(columns if transposed else rows), _PLAIN if transposed else _TRANSPOSED
    if matrix.size:
        _gemv((flag, columns, rows, 1.0, matrix, columns, vector, 1, 0.0, product, 1))
    return product


@step
def mirror(matrix: Matrix) -> None:
    """Copy the upper triangle to the lower."""
    size = len(matrix)
    for left in range(0, size, 16):  # in strips, so that the transposed reads stay in cache
        for i in range(left, size):
            for j in range(left, min(left + 16, i)):
                matrix[i, np.uintp(j)] = matrix[np.uintp(j), i]


@lean_kernel
def add_gram(matrix: Matrix, kept: float, columns: Matrix, weight: float) -> None:
    """Set a symmetric `matrix` to kept * matrix + weight * columns.T @ columns."""
    add_upper_gram(matrix, kept, columns, weight)
    mirror(matrix)


def gram(columns: Matrix, weight: float = 1.0) -> Matrix:
    """Return weight * columns.T @ columns. NumPy fills the second triangle far more slowly."""
    product = np.empty((columns.shape[1],) * 2)
    if not columns.size:
        return np.zeros_like(product)
    add_gram(product, 0.0, np.require(columns, float, ["C", "W"]), weight)
    return product


@kernel
def solve(factor: Matrix, right: Vector) -> Vector:
    """Return the x that solves U'U x = right, where U is the Cholesky `factor`."""
    x = right.copy()
    substitute(factor, x)
    return x


@lean_kernel
def substitute(factor: Matrix, x: Vector) -> None:
    """Overwrite `x` with the solution y of U'U y = x, where U is the Cholesky `factor`."""
    size = len(x)
    for i in range(size):
        x[i] = known = x[i] / factor[i, i]
        for j in range(np.uintp(i + 1), np.uintp(size)):  # unsigned, so that the loop vectorises
            x[j] -= known * factor[i, j]
    for i in range(size - 1, -1, -1):
        rest = x[i]
        for j in range(np.uintp(i + 1), np.uintp(size)):
            rest -= factor[i, j] * x[j]
        x[i] = rest / factor[i, i]


@lean_kernel
def dot(a: Vector, b: Vector) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@lean_kernel
def add_multiple(total: Vector, addend: Vector, multiple: float) -> None:
    """Add `multiple` times `addend` to `total`, in place."""
    if multiple != 0:
        for i in range(len(total)):
            total[i] += multiple * addend[i]
