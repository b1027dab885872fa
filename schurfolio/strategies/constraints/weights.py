"""Limits on single assets' weights."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Ge, Le

from schurfolio.config.declared import Flag, Fraction, Range
from schurfolio.errors import InfeasibleError, InputError, listing
from schurfolio.strategies.constraints.base import REACHED, History, Limits, sides
from schurfolio.strategies.constraints.budget import Budget
from schurfolio.strategies.solvers.shapes import OPEN, SLACK, Box, Count, LeastPosition

if TYPE_CHECKING:
    from schurfolio.numerics.arrays import Vector
    from schurfolio.strategies.constraints.scope import AssetIndex, Scope

AUTOMATIC_CAP = "`max_weight='auto'`"
_USUAL_CAP = 0.25
_TIMES_EQUAL = 2  # so that the cap leaves a choice among few assets


class Bounds(Budget):
    """The least and the most of each weight."""

    max_weight: Annotated[
        Annotated[float, Ge(0)] | Literal["auto"] | None,
        Flag("X"),
        "The largest weight; it does not limit shorts. If no allocator is named it is auto, which "
        "is max(0.25, 2 / assets).",
    ] = None
    min_weight: Annotated[float | None, Le(1), "The least weight; negative to limit shorts."] = None
    bounds: Annotated[
        Mapping[Any, Range],
        Flag("FILE|ASSET=MIN:MAX", reader="load_bounds"),
        "An asset's own least and most, in place of those two.",
    ] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_weight != "auto":
            self.require_fraction("max_weight", self.invested.most)
        floors = [sides(asset, limits)[0] for asset, limits in self.bounds.items()]
        if self.long_only and any(-OPEN < floor < 0 for floor in [self.min_weight or 0, *floors]):
            raise InputError("A negative least weight needs `long_only=False`.")

    @property
    def fixed_cap(self) -> float:
        """`max_weight` if it is a number, and else infinite."""
        return OPEN if self.max_weight is None or self.max_weight == "auto" else self.max_weight

    def automatic_cap(self, assets: int) -> float:
        """The cap that `max_weight="auto"` stands for, when so many `assets` may be held."""
        return max(_USUAL_CAP, _TIMES_EQUAL / assets) * max(self.invested.most, 1)

    def limits(self, scope: "Scope") -> Limits:
        yield from super().limits(scope)
        asset_index, columns = scope.asset_index, scope.columns
        lower, upper = self._side(asset_index, 0, -OPEN), self._side(asset_index, 1, OPEN)
        self._require_eligible(scope)
        if self.long_only:
            yield "long_only", Box(lower=0.0)
        if self.min_weight is not None:
            floors = self._side(asset_index, 0, self.min_weight)
            floors[lower > -OPEN] = -OPEN
            yield self.quote("min_weight"), Box(lower=floors[columns])
        if self.max_weight is not None:
            is_automatic = self.max_weight == "auto"
            cap = self.automatic_cap(scope.count) if is_automatic else self.fixed_cap
            caps = self._side(asset_index, 1, cap)
            caps[(upper < OPEN) | (is_automatic & (lower > cap))] = OPEN
            yield (
                AUTOMATIC_CAP if is_automatic else self.quote("max_weight"),
                Box(upper=caps[columns]),
            )
        if self.bounds:
            bounded = columns[((lower > -OPEN) | (upper < OPEN))[columns]]
            name = f"the bounds of {listing(asset_index.assets[bounded])}"
            yield name, Box(lower[columns], upper[columns])

    def notes(self, history: History) -> Iterator[str]:
        yield from super().notes(history)
        if self.max_weight == "auto":
            cap = self.automatic_cap(history.assets)
            passed = any((each[-1] * REACHED > cap).any() for each in history.targets.values())
            yield (
                f"Each weight is capped at {cap:.0%}{' where the other limits allow' * passed}, "
                f"since no cap was named: {AUTOMATIC_CAP} is max({_USUAL_CAP}, {_TIMES_EQUAL} / "
                "assets). To choose another, pass `max_weight`; a named allocator has none."
            )
        elif self.max_weight is not None:
            largest = max(each[each > 0].max(initial=0) for each in history.targets.values())
            if 0 < largest < REACHED * self.max_weight:
                yield f"{self.quote('max_weight')} had no effect: no weight passed {largest:.3g}."

    def require_room(self, holdings: int, limit: str) -> None:
        """Refuse a cap under which so few `holdings` cannot fill the budget."""
        cap, budget = self.fixed_cap, 1.0 if self.budget is None else self.invested.least
        own_caps = any(most is not None for _, most in self.bounds.values())
        if not own_caps and holdings * cap < budget - SLACK:
            raise InfeasibleError(
                f"`max_weight` conflicts with {limit}: {holdings} x {cap:g} < {budget:g}."
            )

    def _side(self, asset_index: "AssetIndex", side: int, others: float) -> "Vector":
        own = {asset: limits[side] for asset, limits in self.bounds.items()}
        return asset_index.vector("bounds", own, others)

    def _require_eligible(self, scope: "Scope") -> None:
        known = scope.asset_index.columns("bounds", self.bounds)
        for asset, limits in self.bounds.items():
            least, most = sides(asset, limits)
            if (least > 0 or most < 0) and known.get(asset) not in scope.columns:
                lack = "is not eligible" if asset in known else "has no prices"
                raise InfeasibleError(f"{asset} {lack}, but its bounds require a position.")


class Positions(Bounds):
    """How many positions there may be, and how small."""

    max_holdings: Annotated[int | None, Ge(1), "The most assets to hold."] = None
    min_position: Annotated[Fraction | None, "The smallest absolute weight of a held asset."] = None

    def automatic_cap(self, assets: int) -> float:
        return super().automatic_cap(min(assets, self.max_holdings or assets))

    def limits(self, scope: "Scope") -> Limits:
        yield from super().limits(scope)
        if self.max_holdings is not None and self.max_holdings < scope.count:
            self.require_room(self.max_holdings, "`max_holdings`")
            yield self.quote("max_holdings"), Count(self.max_holdings)
        self.require_room(scope.count, "the number of assets")
        if self.min_position:
            if self.min_position > self._side(scope.asset_index, 1, self.fixed_cap).max():
                raise InfeasibleError(
                    f"{self.quote('min_position')} is above {self.quote('max_weight')}."
                )
            yield self.quote("min_position"), LeastPosition(self.min_position)
