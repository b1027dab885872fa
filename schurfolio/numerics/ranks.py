"""This module ranks the rows of a matrix, with one sort of integers.

Each value's leading bits are packed with its column into one integer. Sorting those is more than
twice as fast as `argsort`. Values that agree to about 12 digits are tied.
"""

import numpy as np
from numpy.typing import NDArray

from schurfolio.numerics.arrays import Matrix
from schurfolio.numerics.compiled import kernel

_LAST = np.iinfo(np.int64).max  # the key of a missing value


def centred_ranks(values: Matrix) -> Matrix:
    """Return each value's rank in its row, less the mean rank. A NaN gets 0.

    Tied values share the mean of their ranks.
    """
    column_bits = (1 << values.shape[1].bit_length()) - 1
    ranks = np.add(values, 0.0, order="C")  # a copy, in which -0.0 has become 0.0
    keys = _packed(ranks, ranks.view(np.int64), column_bits)
    keys.sort(axis=1)
    _unpack_ranks(keys, column_bits, ranks)
    return ranks


@kernel
def _packed(values: Matrix, bits: NDArray[np.int64], column_bits: int) -> NDArray[np.int64]:
    """Return integers that are ordered as the `values` are, and end in their columns."""
    keys = np.empty_like(bits)
    for row in range(len(bits)):
        for i in range(bits.shape[1]):
            ordered = bits[row, i] ^ ((bits[row, i] >> 63) & _LAST)  # negative floats run backwards
            keys[row, i] = _LAST if np.isnan(values[row, i]) else (ordered & ~column_bits) | i
    return keys


@kernel
def _unpack_ranks(keys: NDArray[np.int64], column_bits: int, ranks: Matrix) -> None:
    """Fill in the centred `ranks` from each row's sorted `keys`."""
    ranks[:] = 0.0
    for row in range(len(keys)):
        line, first = keys[row], 0
        count = np.searchsorted(line, _LAST)
        for last in range(count):
            if last + 1 == count or (line[last] ^ line[last + 1]) & ~column_bits:
                for tied in range(first, last + 1):
                    ranks[row, line[tied] & column_bits] = (first + last + 1 - count) / 2
                first = last + 1
