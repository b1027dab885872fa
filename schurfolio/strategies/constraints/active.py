"""These constraints limit departures from a benchmark, and exposures to characteristics."""

from collections.abc import Mapping
from dataclasses import dataclass

from schurfolio.config.constraints import as_bounds, quoted
from schurfolio.config.declared import Range
from schurfolio.errors import InputError, unknown
from schurfolio.strategies.constraints.base import Constraint, NamedLimits
from schurfolio.strategies.constraints.context import Context, RunSetup
from schurfolio.strategies.solvers.shapes import Box, Sum, TrackingError


@dataclass(frozen=True)
class MaxTrackingError(Constraint):
    """This constraint limits the forecast volatility of the book's return less the benchmark's."""

    max_tracking_error: float
    reads_book = False

    @property
    def is_set(self) -> bool:
        return self.max_tracking_error is not None

    def check(self, setup: RunSetup) -> None:
        if not setup.has_benchmark:
            raise InputError("`max_tracking_error` needs a `benchmark`.")

    def named_limits(self, context: Context) -> NamedLimits:
        most = self.max_tracking_error**2 / context.now.periods_per_year
        yield quoted("max_tracking_error", self.max_tracking_error), TrackingError(most)


@dataclass(frozen=True)
class ActiveWeights(Constraint):
    """This constraint limits how far each weight may be from the benchmark's."""

    max_active_weight: float
    reads_book = False

    @property
    def is_set(self) -> bool:
        return self.max_active_weight is not None

    def check(self, setup: RunSetup) -> None:
        if not setup.has_benchmark:
            raise InputError("`max_active_weight` needs a `benchmark`.")

    def named_limits(self, context: Context) -> NamedLimits:
        if (centre := context.now.risk.tracked.weights) is None:
            raise InputError(
                "`max_active_weight` needs a `benchmark` that has weights: equal, or a table."
            )
        width = self.max_active_weight
        yield quoted("max_active_weight", width), Box(centre - width, centre + width)


@dataclass(frozen=True)
class Exposures(Constraint):
    """This constraint limits exposures, each of which is the weighted sum of a characteristic."""

    exposure_bounds: Mapping[str, Range]
    reads_book = False

    @property
    def is_set(self) -> bool:
        return bool(self.exposure_bounds)

    def check(self, setup: RunSetup) -> None:
        for name in self.exposure_bounds:
            if name not in setup.exposures:
                raise unknown("exposure", name, setup.exposures)

    def named_limits(self, context: Context) -> NamedLimits:
        for name, pair in self.exposure_bounds.items():
            bounds, characteristic = as_bounds(name, pair), context.now.characteristics[name]
            yield f"the exposure to {name} ({bounds})", Sum.balanced(characteristic, *bounds)
