"""What a portfolio may hold, as the user states it."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from schurfolio.errors import (
    InputError,
    as_mapping,
    require_integer,
    require_number,
    require_switches,
    unknown,
)

Range = tuple[float | None, float | None]


@dataclass(frozen=True)
class Constraints:
    """Limits on target weights, which sum to 1 unless `target_volatility` holds some in cash.

    Parameters
    ----------
    long_only
        False allows negative weights.
    max_weight, min_weight
        For every asset. `max_weight` caps long positions only; a negative `min_weight` caps shorts.
    bounds
        (least, most) by asset, in place of those two. None leaves a side as it was.
    groups
        Each asset's group, or each group's list of assets, in which case groups may overlap.
    group_bounds, max_group_weight
        (least, most) net weight by group; and the most for any group without its own. Assets
        without a group count as one.
    max_leverage
        The most that absolute weights may sum to.
    max_turnover
        The most that absolute changes from the drifted book may sum to. Forced trades, such as the
        first purchase or the sale of an asset that is no longer eligible, are outside it.
    turnover_penalty
        The price of a unit of turnover, in units of the assets' mean variance.
    no_trade_band
        The smallest change of a weight that is worth a trade.
    max_holdings, min_position
        The most assets to hold, and the smallest absolute weight of any that is held.
    target_volatility
        The most forecast volatility a year. It is met by holding cash, and never by borrowing.
    """

    long_only: bool = True
    max_weight: float | None = None
    min_weight: float | None = None
    bounds: Mapping[Any, Range] = field(default_factory=dict)
    groups: Mapping[Any, Any] = field(default_factory=dict)
    group_bounds: Mapping[Any, Range] = field(default_factory=dict)
    max_group_weight: float | None = None
    max_leverage: float | None = None
    max_turnover: float | None = None
    turnover_penalty: float | None = None
    no_trade_band: float | None = None
    max_holdings: int | None = None
    min_position: float | None = None
    target_volatility: float | None = None

    def __post_init__(self) -> None:
        require_switches(long_only=self.long_only)
        for name in ("max_weight", "max_group_weight"):  # so that 5 is not taken for 5%
            self._require(name, 0, 1 if self.long_only else math.inf)
        for name in ("max_turnover", "turnover_penalty"):
            self._require(name, 0)
        self._require("no_trade_band", 0, 1)
        self._require("min_position", 0, 1)
        self._require("min_weight", -1e6, 1)
        self._require("max_leverage", 1)
        self._require("target_volatility", 1e-6, 2)  # so that 10 is not taken for 10%
        if self.max_holdings is not None:
            require_integer("max_holdings", self.max_holdings, 1)
        for name in ("bounds", "groups", "group_bounds"):
            object.__setattr__(self, name, as_mapping(name, getattr(self, name)))
        for name, limits in (*self.bounds.items(), *self.group_bounds.items()):
            _require_range(name, limits)
        floors = [self.min_weight, *(least for least, _ in self.bounds.values())]
        if self.long_only and any(floor is not None and floor < 0 for floor in floors):
            raise InputError("A negative least weight needs `long_only=False`.")
        for group in self.group_bounds.keys() - self.members.keys():
            raise unknown("group", group, self.members)
        if self.max_group_weight is not None and not self.groups:
            raise InputError("`max_group_weight` needs `groups`.")

    def _require(self, name: str, *span: float) -> None:
        if getattr(self, name) is not None:
            require_number(name, getattr(self, name), *span)

    @property
    def members(self) -> dict[Hashable, list[Hashable]]:
        """Each group's assets, whichever way round `groups` was given."""
        members: dict[Hashable, list[Hashable]] = {}
        for key, value in self.groups.items():
            if isinstance(value, Iterable) and not isinstance(value, str):
                members.setdefault(key, []).extend(value)
            elif not pd.isna(value):  # as `tickers.map(sectors)` leaves for an unknown one
                members.setdefault(value, []).append(key)
        return members

    @property
    def needs_book(self) -> bool:
        """Whether a decision depends on what is held already."""
        return self.max_turnover is not None or bool(self.turnover_penalty or self.no_trade_band)


def _require_range(name: Hashable, limits: Any) -> None:
    if not isinstance(limits, tuple | list) or len(limits) != 2:
        raise InputError(f"The bounds of {name} must be a pair (least, most), not {limits!r}.")
    for limit in limits:
        if limit is not None:
            require_number(f"A bound of {name}", limit)
    if None not in limits and limits[0] > limits[1]:
        raise InputError(
            f"The least weight of {name}, {limits[0]}, is above its most, {limits[1]}."
        )
