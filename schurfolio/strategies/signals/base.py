"""This module defines the form of a built-in signal."""

from collections.abc import Callable
from typing import NamedTuple

from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.snapshot import Snapshot


class Signal(NamedTuple):
    """A signal computes a number for each asset from a snapshot: by default, a yearly return."""

    compute: Callable[[Snapshot], Vector]
    is_score: bool = False  # only its z-scores count
    per_aversion: bool = False  # it is a return for each unit of risk aversion
