"""What the books and the decisions make of prices that jump.

The books know, with hindsight, which prices came straight back. A decision must not, so it has
prices of its own, in which a severalfold jump is missing until later prices have settled it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from schurfolio.arrays import Matrix
from schurfolio.data.jumps import Jump


class Prints(NamedTuple):
    """Three readings of the quoted prices. They are one array if nothing jumped far enough."""

    booked: Matrix  # what holdings are worth
    settled: Matrix  # what estimators read, once a row's jumps are settled
    seen: Matrix  # what was believed on the row itself


def read_prints(quoted: Matrix, jumps: Sequence[Jump]) -> Prints:
    """`jumps` are in the order of their rows, for each asset."""
    jumps = [jump for jump in jumps if jump.void or jump.severalfold]
    if not jumps:
        return Prints(quoted, quoted, quoted)
    booked, settled, seen = quoted.copy(), quoted.copy(), quoted.copy()
    falls: dict[int, Jump] = {}
    for jump in jumps:
        column, doubted = jump.column, slice(jump.row, jump.settled)
        if jump.severalfold:
            seen[doubted, column] = np.nan
        if jump.void:
            booked[doubted, column] = settled[doubted, column] = np.nan
        elif jump.unit and jump.unit > 1:
            # Nothing gains a hundredfold in one row. It may lose as much, so a fall by a change of
            # unit is known for one only when the rise undoes it.
            fall = falls.pop(column, None)
            for prices in (booked, settled, seen):
                prices[jump.row :, column] /= jump.unit
            if fall and fall.unit and np.isclose(fall.unit * jump.unit, 1):
                booked[fall.row :, column] /= fall.unit
        elif jump.unit:
            falls[column] = jump
        elif is_unproven_rise(jump):
            booked[doubted, column] = settled[doubted, column] = np.nan
    return Prints(booked, settled, seen)


def is_unproven_rise(jump: Jump) -> bool:
    """A severalfold gain on an asset's last price. A last fall is booked: firms do end so."""
    return jump.severalfold and jump.factor > 1 and not (jump.followed or jump.unit)
