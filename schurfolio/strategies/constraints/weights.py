"""These constraints limit the weights of single assets."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from schurfolio.config.asset_index import AssetIndex
from schurfolio.config.constraints import Bounds, as_bounds, quoted
from schurfolio.config.declared import Range
from schurfolio.errors import InfeasibleError, listing
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.constraints.base import REACHED, NamedLimits, StaticConstraint
from schurfolio.strategies.constraints.context import Context, RunSetup, RunSummary
from schurfolio.strategies.solvers.region import LONG_ONLY
from schurfolio.strategies.solvers.shapes import OPEN, SLACK, Box, Count, LeastPosition

AUTOMATIC_CAP = "`max_weight='auto'`"
_USUAL_CAP = 0.25
_TIMES_EQUAL = 2  # the cap is at least this many equal weights, so few assets still leave a choice
_LEAST, _MOST = 0, 1  # the sides of a pair of bounds
Cap = float | Literal["auto"] | None


@dataclass(frozen=True)
class LongOnly(StaticConstraint):
    """This constraint forbids negative weights."""

    long_only: bool

    @property
    def is_set(self) -> bool:
        return self.long_only

    def named_limits(self, context: Context) -> NamedLimits:
        yield LONG_ONLY, Box(lower=0.0)


@dataclass(frozen=True)
class WeightBounds(StaticConstraint):
    """This constraint limits each weight, by the asset's own bounds or by those for all assets."""

    max_weight: Cap
    min_weight: float | None
    bounds: Mapping[Hashable, Range]
    max_holdings: int | None
    budget: object
    invested: Bounds

    def check(self, setup: RunSetup) -> None:
        if setup.top:
            self._require_room(setup.top, "`top`")

    def named_limits(self, context: Context) -> NamedLimits:
        index, columns = context.asset_index, context.columns
        lower = _side(self.bounds, index, _LEAST, -OPEN)
        upper = _side(self.bounds, index, _MOST, OPEN)
        self._require_eligible(context)
        if self.max_holdings is not None and self.max_holdings < context.count:
            self._require_room(self.max_holdings, "`max_holdings`")
        self._require_room(context.count, "the number of assets")
        if self.min_weight is not None:
            floors = _side(self.bounds, index, _LEAST, self.min_weight)
            floors[lower > -OPEN] = -OPEN
            yield quoted("min_weight", self.min_weight), Box(lower=floors[columns])
        if self.max_weight is not None:
            is_automatic = self.max_weight == "auto"
            cap = self._automatic_cap(context.count) if is_automatic else _fixed(self.max_weight)
            caps = _side(self.bounds, index, _MOST, cap)
            caps[(upper < OPEN) | (is_automatic & (lower > cap))] = OPEN
            name = AUTOMATIC_CAP if is_automatic else quoted("max_weight", self.max_weight)
            yield name, Box(upper=caps[columns])
        if self.bounds:
            bounded = columns[((lower > -OPEN) | (upper < OPEN))[columns]]
            name = f"the bounds of {listing(index.assets[bounded])}"
            yield name, Box(lower[columns], upper[columns])

    def notes(self, run: RunSummary) -> Iterator[str]:
        if self.max_weight == "auto":
            cap = self._automatic_cap(run.assets)
            passed = any((each[-1] * REACHED > cap).any() for each in run.targets.values())
            yield (
                f"Each weight is capped at {cap:.0%}{' where the other limits allow' * passed}, "
                f"since no cap was named: {AUTOMATIC_CAP} is max({_USUAL_CAP}, {_TIMES_EQUAL} / "
                "assets). To choose another, pass `max_weight`; a named allocator has none."
            )
        elif self.max_weight is not None:
            largest = max(each[each > 0].max(initial=0) for each in run.targets.values())
            if 0 < largest < REACHED * self.max_weight:
                name = quoted("max_weight", self.max_weight)
                yield f"{name} had no effect: no weight passed {largest:.3g}."

    def _automatic_cap(self, assets: int) -> float:
        """Return the cap that "auto" stands for, given the number of eligible `assets`."""
        holdings = min(assets, self.max_holdings or assets)
        return max(_USUAL_CAP, _TIMES_EQUAL / holdings) * max(self.invested.most, 1)

    def _require_room(self, holdings: int, limit: str) -> None:
        """Refuse a cap that is too low for this number of `holdings` to fill the budget."""
        cap, budget = _fixed(self.max_weight), 1.0 if self.budget is None else self.invested.least
        own_caps = any(most is not None for _, most in self.bounds.values())
        if not own_caps and holdings * cap < budget - SLACK:
            raise InfeasibleError(
                f"`max_weight` conflicts with {limit}: {holdings} x {cap:g} < {budget:g}."
            )

    def _require_eligible(self, context: Context) -> None:
        """Refuse bounds that require a position in an asset which may not be held."""
        known = context.asset_index.columns("bounds", self.bounds)
        for asset, pair in self.bounds.items():
            least, most = as_bounds(asset, pair)
            if (least > 0 or most < 0) and known.get(asset) not in context.columns:
                lack = "is not eligible" if asset in known else "has no prices"
                raise InfeasibleError(f"{asset} {lack}, but its bounds require a position.")


@dataclass(frozen=True)
class Positions(StaticConstraint):
    """This constraint limits how many positions there may be, and how small each may be."""

    max_holdings: int | None
    min_position: float | None
    max_weight: Cap
    bounds: Mapping[Hashable, Range]

    def named_limits(self, context: Context) -> NamedLimits:
        if self.max_holdings is not None and self.max_holdings < context.count:
            yield quoted("max_holdings", self.max_holdings), Count(self.max_holdings)
        if self.min_position:
            name = quoted("min_position", self.min_position)
            caps = _side(self.bounds, context.asset_index, _MOST, _fixed(self.max_weight))
            if self.min_position > caps.max():
                raise InfeasibleError(f"{name} is above {quoted('max_weight', self.max_weight)}.")
            yield name, LeastPosition(self.min_position)


def _fixed(cap: Cap) -> float:
    """Return the `cap` if it is a number, and infinity if it is None or "auto"."""
    return OPEN if cap is None or cap == "auto" else cap


def _side(bounds: Mapping[Hashable, Range], index: AssetIndex, side: int, others: float) -> Vector:
    """Return one `side` of the assets' own bounds as an array, with `others` for the rest."""
    return index.vector("bounds", {asset: pair[side] for asset, pair in bounds.items()}, others)
