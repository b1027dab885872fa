"""The books and the decisions treat prices that jump differently.

The books know, with hindsight, which prices came straight back. A decision must not, so it has
prices of its own, in which a severalfold jump is missing until later prices have settled it.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from schurfolio.data.quality.jumps import Jump
from schurfolio.numerics.arrays import Matrix


class Prints(NamedTuple):
    """Holds three versions of the quoted prices, which are one array if no jump needs handling."""

    booked: Matrix  # what holdings are worth
    settled: Matrix  # what estimators read, once a row's jumps are settled
    seen: Matrix  # what was believed on the row itself


def read_prints(quoted: Matrix, jumps: Sequence[Jump]) -> Prints:
    """Return the three versions of the `quoted` prices, with bad prints removed or rescaled.

    Each asset's `jumps` must be in the order of their rows.
    """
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
    """Yield the first jump of each spell of wrong prices, and the jump that ends it or None.

    A spell starts with a change of unit, or with a severalfold fall that is soon reversed.
    """
    standing: dict[int, Jump] = {}
    for jump in (jump for jump in jumps if jump.severalfold and not (jump.void or jump.is_split)):
        earlier = standing.get(jump.column)
        if earlier and jump.undoes(earlier):
            yield standing.pop(jump.column), jump
        elif jump.unit or (jump.factor < 1 and not (earlier and earlier.unit)):
            yield from [(earlier, None)] if earlier and earlier.unit else ()
            standing[jump.column] = jump
    yield from ((jump, None) for jump in standing.values() if jump.unit)


def disproved_jumps(jumps: Sequence[Jump]) -> list[tuple[Jump, int]]:
    """Return the jumps that first passed for real moves, each with the row that disproved it."""
    # A rise that first looks like a change of unit is never trusted, so it misleads no decision.
    wrong = [(jump, jump.settled) for jump in jumps if jump.void or jump.is_split]
    wrong = [(jump, row) for jump, row in wrong if jump.factor < 1 or not jump.as_known_on(0).unit]
    undone = ((first, undoing) for first, undoing in wrong_spells(jumps) if first.factor < 1)
    return wrong + [(first, undoing.row) for first, undoing in undone if undoing]


def set_aside(jumps: Sequence[Jump]) -> Iterator[tuple[Jump, str]]:
    """Yield each jump that the books do not count as a return, with the reason."""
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
    """Return whether a jump is a severalfold rise on an asset's last price, and no unit change.

    A fall on the last price is booked in full, because failing firms do end that way.
    """
    return jump.severalfold and jump.factor > 1 and not (jump.followed or jump.unit)
