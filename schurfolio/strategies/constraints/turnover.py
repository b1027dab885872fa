"""These constraints limit trading from the drifted book. None applies to the first purchase."""

from collections.abc import Iterator
from dataclasses import dataclass

from schurfolio.config.constraints import quoted
from schurfolio.strategies.constraints.base import Constraint, NamedLimits
from schurfolio.strategies.constraints.context import Context, RunSummary
from schurfolio.strategies.solvers.shapes import OPEN, Band, Distance

_ROUNDING = 1e-9
_DRIFT_ALLOWANCE = 1.25  # drift during the lag can alone take turnover to this multiple of its cap


@dataclass(frozen=True)
class Turnover(Constraint):
    """This constraint caps turnover, penalises it, or does both."""

    max_turnover: float | None
    turnover_penalty: float | None
    reads_snapshot = False

    @property
    def is_set(self) -> bool:
        return self.max_turnover is not None or bool(self.turnover_penalty)

    def named_limits(self, context: Context) -> NamedLimits:
        if context.held is not None:
            cap = self.max_turnover
            most = OPEN if cap is None else cap + context.forced_turnover
            limit = Distance(context.held, most, self.turnover_penalty or 0)
            yield quoted("max_turnover", cap), limit

    def notes(self, run: RunSummary) -> Iterator[str]:
        if self.max_turnover is None:
            return
        passed = run.turnover > _DRIFT_ALLOWANCE * self.max_turnover + _ROUNDING
        if passed.any():
            yield (
                f"Turnover was well over {quoted('max_turnover', self.max_turnover)} on "
                f"{passed.any(axis=1).sum()} of {len(passed)} dates, at up to "
                f"{run.turnover[passed].max():.2g}. Forced trades are outside the cap, and so "
                "is the drift of prices between a decision and its trade."
            )


@dataclass(frozen=True)
class NoTradeBand(Constraint):
    """This constraint holds back changes of weight that are smaller than the band."""

    no_trade_band: float
    reads_snapshot = False

    @property
    def is_set(self) -> bool:
        return bool(self.no_trade_band)

    def named_limits(self, context: Context) -> NamedLimits:
        if context.held is not None:
            width = self.no_trade_band
            yield quoted("no_trade_band", width), Band(context.held, width)
