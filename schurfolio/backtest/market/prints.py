"""What the books and the decisions make of prices that jump.

The books know, with hindsight, which prices came straight back. A decision must not, so it has
prices of its own, in which a severalfold jump is missing until later prices have settled it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from schurfolio.data.quality.jumps import Jump
from schurfolio.numerics.arrays import Matrix


class Prints(NamedTuple):
    """Three readings of the quoted prices. They are one array if nothing jumped far enough."""

    booked: Matrix  # what holdings are worth
    settled: Matrix  # what estimators read, once a row's jumps are settled
    seen: Matrix  # what was believed on the row itself


def read_prints(quoted: Matrix, jumps: Sequence[Jump]) -> Prints:
    """`jumps` are in the order of their rows, for each asset."""
    jumps = [jump for jump in jumps if jump.void or jump.is_distrusted]
    if not jumps:
        return Prints(quoted, quoted, quoted)
    booked, settled, seen = quoted.copy(), quoted.copy(), quoted.copy()
    for jump in jumps:
        doubted = slice(jump.row, jump.settled), jump.column
        if jump.is_distrusted:
            seen[doubted] = np.nan
        for prices in (booked, settled, seen) if jump.is_split else ():
            prices[jump.row :, jump.column] /= jump.ratio
        if jump.void or is_unproven_rise(jump):
            booked[doubted] = settled[doubted] = np.nan
    # Nothing gains a hundredfold in one row. It may lose as much, so a fall is known for an error
    # only if it undoes such a rise, or once a rise undoes it.
    for first, undoing in wrong_spells(jumps):
        if first.factor > 1:
            spell = slice(first.row, undoing and undoing.row), first.column
            for prices in (booked, settled, seen):
                prices[spell] /= first.unit
        elif undoing:
            scale = undoing.unit or 1 / first.factor
            booked[first.row : undoing.row, first.column] *= scale
            for prices in (settled, seen):
                prices[undoing.row :, first.column] /= scale
    return Prints(booked, settled, seen)


def wrong_spells(jumps: Sequence[Jump]) -> Iterator[tuple[Jump, Jump | None]]:
    """Each change of unit, and each severalfold fall that is soon undone, with what undoes it."""
    standing: dict[int, Jump] = {}
    for jump in (jump for jump in jumps if jump.severalfold and not (jump.void or jump.is_split)):
        earlier = standing.get(jump.column)
        if earlier and jump.undoes(earlier):
            yield standing.pop(jump.column), jump
        elif jump.unit or (jump.factor < 1 and not (earlier and earlier.unit)):
            yield from [(earlier, None)] if earlier and earlier.unit else ()
            standing[jump.column] = jump
    yield from ((jump, None) for jump in standing.values() if jump.unit)


def believed_wrongly(jumps: Sequence[Jump]) -> list[tuple[Jump, int]]:
    """The jumps that passed for real moves at first, each with the row that showed otherwise."""
    # A rise by a unit is never believed, and one that comes straight back is such a rise at first.
    wrong = [(jump, jump.settled) for jump in jumps if jump.void or jump.is_split]
    wrong = [(jump, row) for jump, row in wrong if jump.factor < 1 or not jump.as_known_on(0).unit]
    undone = ((first, undoing) for first, undoing in wrong_spells(jumps) if first.factor < 1)
    return wrong + [(first, undoing.row) for first, undoing in undone if undoing]


def set_aside(jumps: Sequence[Jump]) -> Iterator[tuple[Jump, str]]:
    """The jumps that the books do not take for returns, and why."""
    for jump in jumps:
        if jump.void:
            yield jump, "came straight back"
        elif jump.is_split:
            yield jump, "is a split which the prices missed"
        elif is_unproven_rise(jump):
            yield jump, "no later price bears out"
    for first, undoing in wrong_spells(jumps):
        why = "is a change of unit" if first.unit else "begins or ends a spell of wrong prices"
        if first.factor > 1 or undoing:
            yield from ((jump, why) for jump in (first, undoing) if jump)


def is_unproven_rise(jump: Jump) -> bool:
    """A severalfold gain on an asset's last price. A last fall is booked: firms do end so."""
    return jump.severalfold and jump.factor > 1 and not (jump.followed or jump.unit)
