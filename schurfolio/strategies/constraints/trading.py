"""Limits on trading away from the drifted book."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from annotated_types import Ge

from schurfolio.config.declared import Fraction
from schurfolio.strategies.constraints.base import History, Limits, Term
from schurfolio.strategies.solvers.shapes import OPEN, Band, Distance

if TYPE_CHECKING:
    from schurfolio.strategies.constraints.scope import Scope

_ROUNDING = 1e-9
_DRIFT = 1.25  # times a turnover cap, which a lag alone can bring about


class Turnover(Term):
    """A cap and a price on turnover, and the least trade."""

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

    @property
    def needs_book(self) -> bool:
        """Whether a decision depends on what is held already."""
        return self.max_turnover is not None or bool(self.turnover_penalty or self.no_trade_band)

    def dated_limits(self, scope: "Scope") -> Limits:
        yield from super().dated_limits(scope)
        if scope.held is None:
            return
        if self.max_turnover is not None or self.turnover_penalty:
            most = OPEN if self.max_turnover is None else self.max_turnover + scope.forced
            yield self.quote("max_turnover"), Distance(scope.held, most, self.turnover_penalty or 0)
        if self.no_trade_band:
            yield self.quote("no_trade_band"), Band(scope.held, self.no_trade_band)

    def notes(self, history: History) -> Iterator[str]:
        yield from super().notes(history)
        if self.max_turnover is None:
            return
        passed = history.turnover > _DRIFT * self.max_turnover + _ROUNDING
        if passed.any():
            yield (
                f"Turnover was well over {self.quote('max_turnover')} on "
                f"{passed.any(axis=1).sum()} of {len(passed)} dates, at up to "
                f"{history.turnover[passed].max():.2g}. Forced trades are outside the cap, and so "
                "is the drift of prices between a decision and its trade."
            )
