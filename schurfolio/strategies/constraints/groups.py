"""Limits on the net weight of groups of assets, such as sectors."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge

from schurfolio.config.declared import Flag, Range
from schurfolio.errors import InputError, unknown
from schurfolio.strategies.constraints.base import History, Limits, in_words, sides
from schurfolio.strategies.constraints.budget import Budget
from schurfolio.strategies.solvers.shapes import OPEN, Sum

if TYPE_CHECKING:
    from schurfolio.strategies.constraints.scope import Scope


class Groups(Budget):
    """The least and the most of each group."""

    groups: Annotated[
        Mapping[Any, Any],
        Flag("FILE|ASSET=GROUP", reader="load_groups"),
        "Each asset's group; or each group's list of assets, in which case groups may overlap.",
    ] = field(default_factory=dict)
    group_bounds: Annotated[
        Mapping[Any, Range],
        Flag("FILE|GROUP=MIN:MAX", reader="load_bounds"),
        "A group's least and most net weight.",
    ] = field(default_factory=dict)
    max_group_weight: Annotated[
        float | None, Ge(0), "The most for any other group. Assets without a group count as one."
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_fraction("max_group_weight", self.invested.most)
        for group, limits in self.group_bounds.items():
            sides(group, limits)
            if group not in self.members:
                raise unknown("group", group, self.members)
        if self.max_group_weight is not None and not self.groups:
            raise InputError("`max_group_weight` needs `groups`.")

    @cached_property
    def members(self) -> dict[Hashable, list[Hashable]]:
        """Each group's assets, whichever way round `groups` was given."""
        from pandas import isna  # `tickers.map(sectors)` leaves NaN for an unknown one

        members: dict[Hashable, list[Hashable]] = {}
        for key, value in self.groups.items():
            if isinstance(value, Iterable) and not isinstance(value, str):
                members.setdefault(key, []).extend(value)
            elif not isna(value):
                members.setdefault(value, []).append(key)
        return members

    def limits(self, scope: "Scope") -> Limits:
        yield from super().limits(scope)
        groups = scope.asset_index.memberships(self.members) if self.groups else {}
        if self.max_group_weight is not None:
            loose: Any = sum(groups.values()) == 0
            if loose.any():
                message = "These have no group, so they are capped together as one: %s."
                scope.asset_index.warn(message, loose)
                groups["of the assets without one"] = loose
        for group, members in groups.items():
            floor, cap = self.group_bounds.get(group, (None, None))
            least, most = sides(
                f"group {group}", (floor, self.max_group_weight if cap is None else cap)
            )
            if (least, most) != (-OPEN, OPEN):
                name = f"group {group} ({in_words(least, most)})"
                yield name, Sum(members[scope.columns].astype(float), least, most)

    def notes(self, history: History) -> Iterator[str]:
        yield from super().notes(history)
        limited = self.group_bounds or self.max_group_weight is not None
        if self.groups and not limited and not history.uses_groups:
            yield "`groups` has no effect without `max_group_weight` or `group_bounds`."
