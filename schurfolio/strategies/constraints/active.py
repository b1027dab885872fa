"""Limits that are measured against a benchmark, and on exposures to characteristics."""

from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Interval

from schurfolio.config.declared import Flag, Fraction, Range
from schurfolio.errors import InputError, unknown
from schurfolio.strategies.constraints.base import Limits, Term, in_words, sides
from schurfolio.strategies.solvers.shapes import Box, Sum, TrackingError

if TYPE_CHECKING:
    from schurfolio.strategies.constraints.scope import Scope


class Active(Term):
    """How far the book may be from its benchmark."""

    max_tracking_error: Annotated[
        float | None, Interval(gt=0, le=0.99), "The most forecast tracking error a year."
    ] = None
    max_active_weight: Annotated[
        Fraction | None, "The most by which a weight may differ from the benchmark's."
    ] = None

    @property
    def reads_snapshot(self) -> bool:
        limits = self.max_tracking_error, self.max_active_weight
        return super().reads_snapshot or limits != (None, None)

    def require_no_benchmark(self) -> None:
        """Refuse what a run without a benchmark cannot meet."""
        for name in ("max_tracking_error", "max_active_weight"):
            if getattr(self, name) is not None:
                raise InputError(f"`{name}` needs a `benchmark`.")

    def dated_limits(self, scope: "Scope") -> Limits:
        yield from super().dated_limits(scope)
        if (now := scope.now) is None:
            return
        if now.risk.benchmark is None:
            self.require_no_benchmark()
        if self.max_tracking_error is not None:
            most = self.max_tracking_error**2 / now.periods_per_year
            yield self.quote("max_tracking_error"), TrackingError(most)
        if (reach := self.max_active_weight) is not None:
            if (centre := now.risk.tracked.weights) is None:
                raise InputError(
                    "`max_active_weight` needs a `benchmark` that has weights: equal, or a table."
                )
            yield self.quote("max_active_weight"), Box(centre - reach, centre + reach)


class Exposures(Term):
    """The least and the most of each exposure, which is the weighted sum of a characteristic."""

    exposure_bounds: Annotated[
        Mapping[Any, Range],
        Flag("FILE|NAME=MIN:MAX", reader="load_bounds"),
        "The least and the most of one of the exposures; or of beta, to the benchmark if there is "
        "one, and else to equal weights.",
    ] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, limits in self.exposure_bounds.items():
            sides(name, limits)

    @property
    def reads_snapshot(self) -> bool:
        return super().reads_snapshot or bool(self.exposure_bounds)

    def dated_limits(self, scope: "Scope") -> Limits:
        yield from super().dated_limits(scope)
        if (now := scope.now) is None:
            return
        for name, limits in self.exposure_bounds.items():
            if name not in now.characteristics:
                raise unknown("exposure", name, now.characteristics)
            least, most = sides(name, limits)
            label = f"the exposure to {name} ({in_words(least, most)})"
            yield label, Sum.balanced(now.characteristics[name], least, most)
