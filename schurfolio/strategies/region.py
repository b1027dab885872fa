"""Constraints as arrays over one date's assets, each keeping its name for explanations."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np

from schurfolio.arrays import Indices, Matrix, Names, Vector
from schurfolio.errors import InfeasibleError, unknown
from schurfolio.strategies.active_set import Programme
from schurfolio.strategies.constraints import Constraints

SLACK = 1e-12  # lets ten caps of 0.1 add up to 1
BOUNDS = "bounds"  # the name of the rule that holds every asset's own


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
        positions = {asset: position for position, asset in enumerate(assets.tolist())}

        def find(asset: Hashable) -> int:
            if asset not in positions:
                raise unknown("asset in the bounds or groups", asset, assets)
            return positions[asset]

        self._least, self._most = np.full((2, len(assets)), np.nan)
        for asset, limits in constraints.bounds.items():
            self._least[find(asset)], self._most[find(asset)] = np.array(limits, float)
        self._groups = {
            group: np.isin(np.arange(len(assets)), [*map(find, members)]).astype(float)
            for group, members in constraints.members.items()
        }
        self._last: tuple[bytes, Region] | None = None

    def region(self, columns: Indices, held: Vector | None = None) -> Region:
        """The region of some assets. `held` covers them all, since the others must be sold."""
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
            forced = np.abs(np.delete(held, columns)).sum()
            name = f"max_turnover {cap}" + f" ({forced:.3g} goes on forced sales)" * bool(forced)
            if (idle := 1 - held.sum()) > 1e-3:
                name += f" ({idle:.3g} is cash to invest)"
            most = np.inf if cap is None else cap - forced
            rules[name] = Distance(book, most, penalty or 0.0)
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
