"""Constraints as arrays over one date's assets, each keeping its name for explanations."""

import copy
import logging
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from schurfolio.arrays import Indices, Matrix, Names, Vector
from schurfolio.errors import InfeasibleError, listing
from schurfolio.names import match_list
from schurfolio.strategies.optimisation.active_set import Programme, violation
from schurfolio.strategies.optimisation.constraints import Constraints

SLACK = 1e-12  # lets ten caps of 0.1 add up to 1
BOUNDS = "bounds"  # the name of the rule that holds every asset's own
UNGROUPED = "of the assets without one"
TOLERANCE = 1e-8  # of a weight, by which an answer may miss a limit


class Box(NamedTuple):
    lower: Vector | float = -np.inf
    upper: Vector | float = np.inf


class Sum(NamedTuple):
    """least <= coefficients'w <= most"""

    coefficients: Vector
    least: float
    most: float


class Distance(NamedTuple):
    """sum |w - anchor| <= most, at a price of `penalty` a unit"""

    anchor: Vector
    most: float
    penalty: float = 0.0


@dataclass(frozen=True)
class Region:
    """The weights that meet every rule, and sum to between `least_invested` and 1."""

    constraints: Constraints
    count: int
    rules: Mapping[str, Box | Sum | Distance]
    held: Vector | None = None  # the drifted book, if there is one
    periods_per_year: float | None = None
    least_invested: float = 1.0

    @cached_property
    def programme(self) -> Programme:
        rules = self.rules.values()
        lower, upper = np.full(self.count, -np.inf), np.full(self.count, np.inf)
        for box in (rule for rule in rules if isinstance(rule, Box)):
            lower, upper = np.maximum(lower, box.lower), np.minimum(upper, box.upper)
        sums = [Sum(np.ones(self.count), self.least_invested, 1.0)]
        sums += [rule for rule in rules if isinstance(rule, Sum)]
        distances = [rule for rule in rules if isinstance(rule, Distance)]
        anchors: Matrix = np.array([rule.anchor for rule in distances]).reshape(-1, self.count)
        return Programme(
            lower,
            upper,
            np.array([rule.coefficients for rule in sums]),
            anchors,
            np.array([rule.least for rule in sums] + [-np.inf] * len(distances), float),
            np.array([rule.most for rule in sums] + [rule.most for rule in distances], float),
            np.array([0.0] * len(sums) + [rule.penalty for rule in distances], float),
        )

    def holds(self, weights: Vector) -> bool:
        """Whether weights within the budget meet every rule, and pay no penalty."""
        lower, upper, sums, anchors, least, most, penalty = self.programme
        if (weights < lower).any() or (weights > upper).any():
            return False
        if len(least) == 1:
            return True
        rows = np.concatenate([sums @ weights, np.abs(weights - anchors).sum(axis=1)])
        return bool(((least - SLACK <= rows) & (rows <= most + SLACK) & (penalty == 0))[1:].all())

    def admits(self, weights: Vector) -> bool:
        """Whether weights meet the budget and every rule, up to a solver's rounding."""
        return violation(self.programme, weights) <= TOLERANCE

    def under(self, rules: Mapping[str, Box | Sum | Distance]) -> Self:
        return replace(self, rules=rules)


@lru_cache(64)
def plain_region(count: int, long_only: bool) -> Region:
    """Fully invested, and no more than that unless it is long-only."""
    return Region(Constraints(long_only), count, {"long_only": Box(lower=0.0)} if long_only else {})


class Limits:
    """Constraints matched by name to a list of assets."""

    def __init__(
        self, constraints: Constraints, assets: Names, periods_per_year: float | None = None
    ) -> None:
        self.constraints, self._assets, self._periods = constraints, assets, periods_per_year
        self._least, self._most = np.full((2, len(assets)), np.nan)
        bounded = match_list(constraints.bounds, assets, "bounds")
        for asset, limits in constraints.bounds.items():
            least, most = np.array(limits, float)
            if asset in bounded:
                self._least[bounded[asset]], self._most[bounded[asset]] = least, most
            elif least > 0 or most < 0:
                raise InfeasibleError(f"{asset} has no prices, but its bounds require a position.")
        self._groups = _memberships(constraints, assets)
        self._last: tuple[bytes, Region] | None = None

    def caps(self) -> Vector:
        """The largest weight of each asset; infinite where there is none."""
        cap = self.constraints.max_weight
        return np.where(np.isnan(self._most), np.inf if cap is None else cap, self._most)

    def without_floor(self) -> Self:
        """The same limits, but for `min_weight`."""
        relaxed = copy.copy(self)
        relaxed.constraints, relaxed._last = replace(self.constraints, min_weight=0), None
        return relaxed

    def region(
        self, columns: Indices, held: Vector | None = None, leeway: float | None = None
    ) -> Region:
        """The region of some assets. `held` covers them all, since the others must be sold.

        Those sales are outside `max_turnover`, and so are investing what they raise and the
        `leeway`, which by default is what it takes to invest the cash.
        """
        last = self._last  # most dates have the assets of the date before
        if last is None or last[0] != columns.tobytes():
            static = Region(
                self.constraints, len(columns), self._rules(columns), None, self._periods
            )
            self._last = last = columns.tobytes(), static
        if held is None:
            return last[1]
        cap, penalty = self.constraints.max_turnover, self.constraints.turnover_penalty
        rules, book = dict(last[1].rules), held[columns]
        if cap is not None or penalty:
            if leeway is None:
                leeway = 0.0 if self.constraints.target_volatility else abs(1 - held.sum())
            raised = abs(np.delete(held, columns).sum())
            most = np.inf if cap is None else cap + leeway + raised
            rules[f"max_turnover {cap}"] = Distance(book, most, penalty or 0.0)
        return replace(last[1], rules=rules, held=book)

    def _rules(self, columns: Indices) -> dict[str, Box | Sum | Distance]:
        given, count = self.constraints, len(columns)
        required = (self._least > 0) | (self._most < 0)
        required[columns] = False
        for asset in self._assets[required]:
            raise InfeasibleError(f"{asset} is not eligible, but its bounds require a position.")
        least, most = self._least[columns], self._most[columns]
        if given.max_weight is not None and np.isnan(most).all():
            holdings = min(count, given.max_holdings or count)
            if holdings * given.max_weight < 1 - SLACK:
                limit = "max_holdings" if holdings < count else "the number of assets"
                raise InfeasibleError(
                    f"max_weight conflicts with {limit}: {holdings} x {given.max_weight:g} < 1."
                )

        rules: dict[str, Box | Sum | Distance] = {}
        if given.long_only:
            rules["long_only"] = Box(lower=0.0)
        if given.min_weight is not None:
            rules[f"min_weight {given.min_weight:g}"] = Box(
                lower=np.where(np.isnan(least), given.min_weight, -np.inf)
            )
        if given.max_weight is not None:
            rules[f"max_weight {given.max_weight:g}"] = Box(
                upper=np.where(np.isnan(most), given.max_weight, np.inf)
            )
        if given.bounds:
            rules[BOUNDS] = Box(np.fmax(least, -np.inf), np.fmin(most, np.inf))
        for group, members in self._groups.items():
            floor, cap = given.group_bounds.get(group, (None, None))
            cap = given.max_group_weight if cap is None else cap
            sides = [
                f"{word} {x:g}"
                for word, x in (("at least", floor), ("at most", cap))
                if x is not None
            ]
            if sides:
                rules[f"group {group} ({', '.join(sides)})"] = Sum(
                    members[columns],
                    -np.inf if floor is None else floor,
                    np.inf if cap is None else cap,
                )
        if given.max_leverage is not None and not given.long_only:
            rules[f"max_leverage {given.max_leverage:g}"] = Distance(
                np.zeros(count), given.max_leverage
            )
        return rules


def _memberships(constraints: Constraints, assets: Names) -> dict[Hashable, Vector]:
    """1 for each group's members. Under a cap on groups, the assets without one form another."""
    members = constraints.members
    places = match_list((asset for each in members.values() for asset in each), assets, "groups")
    groups = {group: np.zeros(len(assets)) for group in members}
    for group, names in members.items():
        groups[group][[places[name] for name in names if name in places]] = 1
    loose = ~np.any([*groups.values()], axis=0)
    if constraints.max_group_weight is not None and loose.any():
        logging.getLogger(__name__).warning(
            "These have no group, so they are capped together as one: %s.",
            listing(assets[loose], 12),
        )
        groups[UNGROUPED] = loose.astype(float)
    return groups
