"""This module declares the limits on the weights, and checks that they make sense together.

`schurfolio.strategies.constraints` turns them into a list of objects, which state the limits.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from math import inf
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from annotated_types import Ge, Gt, Interval, Le

from schurfolio.config.declared import PYTHON_ONLY, Declared, Flag, Fraction, Range, documented
from schurfolio.errors import InputError, as_tuple, unknown

MOST_BUDGET = 20  # past which it is likelier to be in percent
AssetGroups: TypeAlias = Annotated[
    Mapping[Any, Any],
    Flag("FILE|ASSET=GROUP", reader="load_groups"),
    "Each asset's group; or each group's list of assets, in which case groups may overlap.",
]


class Bounds(NamedTuple):
    """Bounds are the least and the most of some quantity. A side that is open is infinite."""

    least: float
    most: float

    def __str__(self) -> str:
        if self.least == self.most:
            return f"exactly {self.least:g}"
        sides = {"at least": self.least, "at most": self.most}
        return ", ".join(f"{words} {side:g}" for words, side in sides.items() if abs(side) < inf)


def as_bounds(name: object, pair: Sequence[Any]) -> Bounds:
    """Read a user's `pair` of least and most, in which None is an open side."""
    least = -inf if pair[0] is None else float(pair[0])
    most = inf if pair[1] is None else float(pair[1])
    if least > most:
        raise InputError(f"The least of {name}, {least:g}, is above its most, {most:g}.")
    return Bounds(least, most)


def quoted(name: str, value: object) -> str:
    """Write a setting with its value, as messages show it."""
    return f"`{name}={value:g}`" if isinstance(value, float) else f"`{name}={value}`"


class Constraints(Declared):
    """Constraints limit the target weights, which are fractions of the book: 0.1 is 10%."""

    long_only: Annotated[
        bool,
        Flag(names=("--long-short",), negates=True),
        "A long-only book holds no negative weight; a long-short one may.",
    ] = field(default=True, kw_only=False)
    budget: Annotated[
        float | Range | None,
        Flag("X|MIN:MAX"),
        "What weights sum to: 1, 0 for a neutral book, or a range. The rest is cash, or borrowed. "
        "By default 1; under a volatility target, 0 to 1.",
    ] = None
    target_volatility: Annotated[
        float | None,
        Interval(gt=0, le=2),
        "The most forecast volatility a year. The book is scaled to it, as far as the budget goes.",
    ] = None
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
    max_holdings: Annotated[int | None, Ge(1), "The most assets to hold."] = None
    min_position: Annotated[Fraction | None, "The smallest absolute weight of a held asset."] = None
    groups: AssetGroups = field(default_factory=dict)
    group_bounds: Annotated[
        Mapping[Any, Range],
        Flag("FILE|GROUP=MIN:MAX", reader="load_bounds"),
        "A group's least and most net weight.",
    ] = field(default_factory=dict)
    max_group_weight: Annotated[
        float | None, Ge(0), "The most for any other group. Assets without a group count as one."
    ] = None
    max_leverage: Annotated[float | None, Gt(0), "The most that absolute weights sum to."] = None
    max_tracking_error: Annotated[
        float | None, Interval(gt=0, le=0.99), "The most forecast tracking error a year."
    ] = None
    max_active_weight: Annotated[
        Fraction | None, "The most by which a weight may differ from the benchmark's."
    ] = None
    max_active_group_weight: Annotated[
        Fraction | None, "The most by which a group's net weight may differ from the benchmark's."
    ] = None
    exposure_bounds: Annotated[
        Mapping[Any, Range],
        Flag("FILE|NAME=MIN:MAX", reader="load_bounds"),
        "The least and the most of one of the exposures; or of beta, to the benchmark if there is "
        "one, and else to equal weights.",
    ] = field(default_factory=dict)
    max_turnover: Annotated[
        float | None,
        Ge(0),
        "The most that absolute changes from the drifted book sum to, forced trades aside.",
    ] = None
    turnover_penalty: Annotated[
        float | None, Ge(0), "The price of a unit of turnover, in mean variances; try 0.005."
    ] = None
    no_trade_band: Annotated[
        Fraction | None,
        "The smallest change of a weight to trade, unless cash or a limit forces it.",
    ] = None
    max_trade_volume: Annotated[
        float | None,
        Gt(0),
        "The largest trade, in days of the asset's mean traded value; try 0.1. A forced trade that "
        "is larger is spread over several rebalances.",
    ] = None
    max_position_volume: Annotated[
        float | None, Gt(0), "The largest position, long or short, in days of that traded value."
    ] = None
    custom: Annotated[
        Sequence[Any], PYTHON_ONLY, "Limits of your own, each a `schurfolio.strategies.Constraint`."
    ] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["custom"] = as_tuple(self.custom)
        self._check_budget()
        self._check_weights()
        self._check_groups()
        for name, pair in self.exposure_bounds.items():
            as_bounds(name, pair)

    @property
    def invested(self) -> Bounds:
        """These are the least and the most that the weights sum to."""
        if self.budget is None:
            return Bounds(1.0 if self.target_volatility is None else 0.0, 1.0)
        if isinstance(self.budget, int | float):
            return Bounds(float(self.budget), float(self.budget))
        return as_bounds("`budget`", self.budget)

    @cached_property
    def volume_limits(self) -> list[str]:
        """These are the names of the limits that are set in days of traded value."""
        return [name for name in ("max_trade_volume", "max_position_volume") if getattr(self, name)]

    @cached_property
    def members(self) -> dict[Hashable, list[Hashable]]:
        """These are each group's assets, whichever way round `groups` was given."""
        from pandas import isna  # `tickers.map(sectors)` leaves NaN for an unknown one

        members: dict[Hashable, list[Hashable]] = {}
        for key, value in self.groups.items():
            if isinstance(value, Iterable) and not isinstance(value, str):
                members.setdefault(key, []).extend(value)
            elif not isna(value):
                members.setdefault(value, []).append(key)
        return members

    def _check_budget(self) -> None:
        if max(map(abs, self.invested)) > MOST_BUDGET:
            raise InputError(
                f"`budget` takes a fraction, or a range of two, within {MOST_BUDGET} of 0; "
                f"not {self.budget}. 1 is fully invested."
            )
        if self.long_only and self.invested.most <= 0:
            raise InputError(f"{quoted('budget', self.budget)} needs `long_only=False`.")
        least = max(self.invested.least, -self.invested.most)
        if self.max_leverage is not None and self.max_leverage < least:
            cap = quoted("max_leverage", self.max_leverage)
            raise InputError(f"{cap} is below the budget, {least:g}.")

    def _check_weights(self) -> None:
        if self.max_weight != "auto":
            self._require_fraction("max_weight")
        floors = [as_bounds(asset, pair).least for asset, pair in self.bounds.items()]
        if self.long_only and any(-inf < floor < 0 for floor in [self.min_weight or 0, *floors]):
            raise InputError("A negative least weight needs `long_only=False`.")

    def _check_groups(self) -> None:
        self._require_fraction("max_group_weight")
        for group, pair in self.group_bounds.items():
            as_bounds(group, pair)
            if group not in self.members:
                raise unknown("group", group, self.members)
        for name in ("max_group_weight", "max_active_group_weight"):
            if getattr(self, name) is not None and not self.groups:
                raise InputError(f"`{name}` needs `groups`.")

    def _require_fraction(self, name: str) -> None:
        """Refuse a cap that is above the whole budget, since a cap of 5 is surely meant as 5%."""
        value, most = getattr(self, name) or 0, max(self.invested.most, 1)
        if self.long_only and value > most:
            raise InputError(f"`{name}` must be between 0 and {most:g}, not {value}. 0.1 is 10%.")


Constraints.__doc__ = documented(Constraints, Constraints)


def as_constraints(given: Any) -> Constraints:
    """Gather what was passed as `constraints`: a `Constraints`, a user's own objects, or a list."""
    listed = as_tuple(given)
    keywords = [each for each in listed if isinstance(each, Constraints)] or [Constraints()]
    own = [each for each in listed if not isinstance(each, Constraints)]
    if len(keywords) > 1 or not all(hasattr(each, "limits") for each in own):
        raise InputError(
            "constraints must be a Constraints object, or a list of one and of your own "
            f"Constraint objects; not {given!r}."
        )
    if hasattr(keywords[0], "limits") or hasattr(keywords[0], "dated_limits"):
        raise InputError("A limit of your own subclasses `schurfolio.strategies.Constraint`.")
    return replace(keywords[0], custom=(*keywords[0].custom, *own)) if own else keywords[0]
