"""What a term may know when it states its limits for one decision."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from schurfolio.config.names import match_list
from schurfolio.errors import listing
from schurfolio.numerics.arrays import Indices, Mask, Names, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.strategies.snapshot import Snapshot


class AssetIndex:
    """A market's assets. Each of the user's lists is matched to them once, by name."""

    def __init__(self, assets: Names, periods_per_year: float | None = None) -> None:
        self.assets, self.periods_per_year = assets, periods_per_year
        self._matched: dict[tuple[Hashable, ...], dict[Hashable, int]] = {}
        self._warned: set[str] = set()

    def columns(self, what: str, names: Iterable[Hashable]) -> dict[Hashable, int]:
        """The column of each name in the list called `what` that the market has."""
        if (key := (what, *names)) not in self._matched:
            self._matched[key] = match_list(key[1:], self.assets, what)
        return self._matched[key]

    def vector(self, what: str, values: Mapping[Hashable, float | None], others: float) -> Vector:
        """`values` by column, and `others` where there is none."""
        vector = np.full(len(self.assets), float(others))
        for name, column in self.columns(what, values).items():
            vector[column] = others if values[name] is None else values[name]
        return vector

    def memberships(self, groups: Mapping[Hashable, Sequence[Hashable]]) -> dict[Hashable, Mask]:
        """Each group's assets."""
        columns = self.columns("groups", (name for names in groups.values() for name in names))
        masks = {group: np.zeros(len(self.assets), bool) for group in groups}
        for group, names in groups.items():
            masks[group][[columns[name] for name in names if name in columns]] = True
        return masks

    def warn(self, message: str, assets: Mask) -> None:
        """Log a message about some assets, once."""
        if message not in self._warned:
            self._warned.add(message)
            logging.getLogger(__name__).warning(message, listing(self.assets[assets], 12))


@dataclass
class Scope:
    """The assets that one decision may hold, and the book that it starts from.

    Attributes
    ----------
    columns
        The eligible assets, among the asset_index's.
    now
        The decision's snapshot; None in a check before the run.
    book
        The drifted weights of all the asset_index's assets; None before the first purchase.
    leeway
        Turnover that is forced, beyond selling what is no longer eligible.
    """

    asset_index: AssetIndex
    columns: Indices
    now: Snapshot | None = None
    book: Vector | None = None
    leeway: float = 0.0

    @property
    def count(self) -> int:
        return len(self.columns)

    @property
    def zeros(self) -> Vector:
        return np.zeros(self.count)

    @cached_property
    def held(self) -> Vector | None:
        """The book's weights in the eligible assets."""
        return None if self.book is None else self.book[self.columns]

    @property
    def forced(self) -> float:
        """The turnover that no cap can hold back, on top of the forced sales themselves."""
        raised = 0.0 if self.book is None else abs(np.delete(self.book, self.columns).sum())
        return self.leeway + raised
