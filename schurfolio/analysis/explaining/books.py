"""This module says what a run must keep of its books, for its returns to be explained."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

import pandas as pd

from schurfolio.accounting.trail import Trail
from schurfolio.numerics.arrays import Indices, Mask, Matrix


class Characteristics(NamedTuple):
    """These are what the named factors are made from, on the rows on which they are renewed."""

    rows: Indices  # of the market; the first is no later than the first trade
    eligible: Mask  # those rows by assets
    exposures: Mapping[str, Matrix]  # each laid out likewise


class Books(Protocol):
    """These are a run's books, whether just kept or saved. A strategy is given by its place."""

    @property
    def characteristics(self) -> Characteristics: ...
    def prices(self, place: int) -> pd.DataFrame:
        """Return the prices that a strategy's books were kept at."""

    def trail(self, place: int) -> Trail: ...
    def benchmark_trail(self, place: int) -> Trail | None:
        """Return the trail of a strategy's benchmark, if that is given by weights."""
