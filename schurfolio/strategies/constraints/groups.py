"""This module limits the net weight of groups of assets, such as sectors."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from schurfolio.config.constraints import as_bounds, quoted
from schurfolio.config.declared import Range
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Mask
from schurfolio.strategies.constraints.base import Constraint, NamedLimits, StaticConstraint
from schurfolio.strategies.constraints.context import Context, RunSetup, RunSummary
from schurfolio.strategies.solvers.shapes import OPEN, Sum


@dataclass(frozen=True)
class Groups(StaticConstraint):
    """This constraint limits each group's net weight, by its own bounds or by the common cap."""

    members: Mapping[Hashable, list[Hashable]]
    group_bounds: Mapping[Hashable, Range]
    max_group_weight: float | None
    max_active_group_weight: float | None

    @property
    def is_set(self) -> bool:
        return bool(self.members)

    def named_limits(self, context: Context) -> NamedLimits:
        groups = _masks(self.members, context, with_ungrouped=self.max_group_weight is not None)
        for group, members in groups.items():
            floor, cap = self.group_bounds.get(group, (None, None))
            cap = self.max_group_weight if cap is None else cap
            if (bounds := as_bounds(f"group {group}", (floor, cap))) != (-OPEN, OPEN):
                coefficients = members[context.columns].astype(float)
                yield f"group {group} ({bounds})", Sum(coefficients, *bounds)

    def notes(self, run: RunSummary) -> Iterator[str]:
        caps = self.max_group_weight, self.max_active_group_weight
        if not self.group_bounds and caps == (None, None) and not run.uses_groups:
            yield "`groups` has no effect without `max_group_weight` or `group_bounds`."


@dataclass(frozen=True)
class ActiveGroups(Constraint):
    """This constraint limits how far each group's net weight may be from the benchmark's."""

    members: Mapping[Hashable, list[Hashable]]
    max_active_group_weight: float
    reads_book = False

    @property
    def is_set(self) -> bool:
        return self.max_active_group_weight is not None

    def check(self, setup: RunSetup) -> None:
        if not setup.has_benchmark:
            raise InputError("`max_active_group_weight` needs a `benchmark`.")

    def named_limits(self, context: Context) -> NamedLimits:
        # The benchmark's members count in their groups even when the book may not hold them.
        if (gaps := context.now.risk.tracked.market_weights) is None:
            raise InputError(
                "`max_active_group_weight` needs a `benchmark` that has weights: equal, or a table."
            )
        gaps = gaps if context.unsold is None else gaps - context.unsold
        width = self.max_active_group_weight
        for group, members in _masks(self.members, context, with_ungrouped=True).items():
            name = f"{quoted('max_active_group_weight', width)} in group {group}"
            centre = float(members @ gaps)
            yield name, Sum(members[context.columns].astype(float), centre - width, centre + width)


def _masks(
    members: Mapping[Hashable, list[Hashable]], context: Context, with_ungrouped: bool
) -> dict[Hashable, Mask]:
    """Return each group's mask over the market, and if asked, that of the assets in no group."""
    groups = dict(context.asset_index.memberships(members))
    if with_ungrouped and (ungrouped := ~np.any([*groups.values()], axis=0)).any():
        message = "These have no group, so they are capped together as one: %s."
        context.asset_index.warn(message, ungrouped)
        groups["of the assets without one"] = ungrouped
    return groups
