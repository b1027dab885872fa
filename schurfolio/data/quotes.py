"""Prices with what is known about them."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from schurfolio.errors import InputError

MOST_CELLS = 500_000_000  # 4 GB of prices


@dataclass(frozen=True)
class Quotes:
    """Dates by assets. `traded` is the value that changed hands, for the assets that have it."""

    prices: pd.DataFrame
    traded: pd.DataFrame | None = None
    currency: str | None = None
    # Assets that share a market share its holidays. None: nothing is known of them.
    market: str | None = None
    # A provider's prices are final before this time; a missing one after it means nothing yet.
    known_until: pd.Timestamp | None = None
    from_returns: bool = False  # compounded, so that their level means nothing
    files: tuple[Path, ...] = ()  # that they were read from
    readings: tuple[str, ...] = ()  # how each was read, in a line

    def without(self, assets: Collection[Hashable]) -> Self:
        """The same, less those of the assets that it has."""
        if not assets:
            return self
        prices, traded = (
            None if table is None else table.drop(columns=[*assets], errors="ignore")
            for table in (self.prices, self.traded)
        )
        return replace(self, prices=prices, traded=traded)


def require_size(rows: int, assets: int) -> None:
    if rows * assets > MOST_CELLS:
        raise InputError(
            f"{rows:,} dates by {assets:,} assets is past the limit of {MOST_CELLS:,} prices. "
            "Use longer bars or fewer assets."
        )
