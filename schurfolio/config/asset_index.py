"""This module puts what a user says of assets by name into the order of a market's columns."""

import logging
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from schurfolio.config.names import match_list
from schurfolio.errors import listing
from schurfolio.numerics.arrays import Mask, Names, Vector


class AssetIndex:
    """An index finds a market's columns from the names in a user's lists, once for each list.

    It also carries the market's rows in a year, if they are known, for limits that are yearly.
    """

    def __init__(self, assets: Names, periods_per_year: float | None = None) -> None:
        self.assets, self.periods_per_year = assets, periods_per_year
        self._matched: dict[tuple[Hashable, ...], dict[Hashable, int]] = {}
        self._warned: set[str] = set()
        self._grouped: tuple[object, dict[Hashable, Mask]] | None = None

    def columns(self, what: str, names: Iterable[Hashable]) -> dict[Hashable, int]:
        """Return the column of each of the `names` that the market has. `what` names the list."""
        if (key := (what, *names)) not in self._matched:
            self._matched[key] = match_list(key[1:], self.assets, what)
        return self._matched[key]

    def vector(self, what: str, values: Mapping[Hashable, float | None], others: float) -> Vector:
        """Lay out `values` by column, with `others` for the assets that have none."""
        vector = np.full(len(self.assets), float(others))
        for name, column in self.columns(what, values).items():
            vector[column] = others if values[name] is None else values[name]
        return vector

    def memberships(self, groups: Mapping[Hashable, Sequence[Hashable]]) -> dict[Hashable, Mask]:
        """Return a mask of each group's assets, which the caller must not change."""
        last = self._grouped
        if last is None or last[0] is not groups:  # a limit may ask on every date
            columns = self.columns("groups", (name for names in groups.values() for name in names))
            masks = {group: np.zeros(len(self.assets), bool) for group in groups}
            for group, names in groups.items():
                masks[group][[columns[name] for name in names if name in columns]] = True
            self._grouped = last = groups, masks
        return last[1]

    def warn(self, message: str, assets: Mask) -> None:
        """Log a message about some assets, once."""
        if message not in self._warned:
            self._warned.add(message)
            logging.getLogger(__name__).warning(message, listing(self.assets[assets], 12))
