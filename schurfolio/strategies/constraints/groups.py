"""This module limits the net weight of groups of assets, such as sectors."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from schurfolio.config.constraints import as_bounds
from schurfolio.config.declared import Range
from schurfolio.strategies.constraints.base import NamedLimits, StaticConstraint
from schurfolio.strategies.constraints.context import Context, RunSummary
from schurfolio.strategies.solvers.shapes import OPEN, Sum


@dataclass(frozen=True)
class Groups(StaticConstraint):
    """This constraint limits each group's net weight, by its own bounds or by the common cap."""

    members: Mapping[Hashable, list[Hashable]]
    group_bounds: Mapping[Hashable, Range]
    max_group_weight: float | None

    @property
    def is_set(self) -> bool:
        return bool(self.members)

    def named_limits(self, context: Context) -> NamedLimits:
        groups = context.asset_index.memberships(self.members)
        if self.max_group_weight is not None:
            ungrouped: Any = sum(groups.values()) == 0
            if ungrouped.any():
                message = "These have no group, so they are capped together as one: %s."
                context.asset_index.warn(message, ungrouped)
                groups["of the assets without one"] = ungrouped
        for group, members in groups.items():
            floor, cap = self.group_bounds.get(group, (None, None))
            cap = self.max_group_weight if cap is None else cap
            if (bounds := as_bounds(f"group {group}", (floor, cap))) != (-OPEN, OPEN):
                coefficients = members[context.columns].astype(float)
                yield f"group {group} ({bounds})", Sum(coefficients, *bounds)

    def notes(self, run: RunSummary) -> Iterator[str]:
        if not self.group_bounds and self.max_group_weight is None and not run.uses_groups:
            yield "`groups` has no effect without `max_group_weight` or `group_bounds`."
