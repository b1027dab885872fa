"""These type aliases name the arrays that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

TINY = 1e-300  # keeps a divisor or a logarithm's argument from being 0

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Complex: TypeAlias = NDArray[np.complex128]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Names: TypeAlias = NDArray[Any]


def frozen(array: Matrix) -> Matrix:
    """Return a C-ordered, read-only float view, so that a kernel compiles for one type only."""
    if (view := np.ascontiguousarray(array, float)).flags.writeable:
        view = view.view()
        view.flags.writeable = False
    return view
