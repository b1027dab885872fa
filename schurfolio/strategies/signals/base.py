"""This module defines the form of a built-in signal."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.snapshot import Snapshot


class Signal(NamedTuple):
    """A signal computes a number for each asset from a snapshot: by default, a yearly return."""

    compute: Callable[[Snapshot], Vector]
    # Its values on every row, from the returns by row and asset, the window and the rows in a year.
    # They are only used to measure its decay and its skill. Without them, it does not decay.
    past: Callable[[pd.DataFrame, int, float], pd.DataFrame] | None = None
    is_score: bool = False  # only its z-scores count
    per_aversion: bool = False  # it is a return for each unit of risk aversion
