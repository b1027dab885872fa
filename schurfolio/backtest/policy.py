"""A policy is an allocator under a study's settings. It says what its decisions depend on."""

from typing import Literal, NamedTuple

from schurfolio.backtest.study import Study
from schurfolio.strategies import ALLOCATORS, Allocator, Fixed
from schurfolio.strategies.allocators.expected_return import MeanVariance, SignalAllocator
from schurfolio.strategies.signals.registry import blend


class Policy(NamedTuple):
    """Pairs an allocator with the constraints, costs and tables of a study."""

    study: Study
    allocator: Allocator

    @classmethod
    def of(cls, study: Study, allocator: Allocator) -> "Policy":
        """Return the policy of an `allocator`. That of a fixed mix has a universe of its own."""
        return cls(study.of_mix if isinstance(allocator, Fixed) else study, allocator)

    @property
    def runs_user_code(self) -> bool:
        """Whether a decision runs any code that is not schurfolio's."""
        settings = self.study.settings
        is_custom = settings.constraints.custom or settings.custom_costs
        return bool(is_custom) or not ALLOCATORS.owns(self.allocator)

    @property
    def weighs_costs(self) -> bool:
        """Whether the allocator weighs each trade against its cost."""
        return isinstance(self.allocator, MeanVariance) and self.study.settings.has_trading_costs

    @property
    def measures_horizon(self) -> bool:
        """Whether its horizon comes from the trading of its book, which must then be replayed."""
        return self.weighs_costs and getattr(self.allocator, "horizon", None) is None

    @property
    def measures_trades(self) -> bool:
        """Whether a limit or a cost depends on the trades, so that a weight may be left as is."""
        return self.study.regions.reads_book or self.weighs_costs

    @property
    def reads_book(self) -> bool:
        """Whether a decision may depend on what is held, and so on every earlier decision."""
        return self.measures_trades or self.allocator.reads_book

    @property
    def reads_rates(self) -> bool:
        """Whether the allocator weighs expected returns against interest or stock loans."""
        settings = self.study.settings
        has_rates = settings.has_interest or settings.has_borrowing_costs
        return isinstance(self.allocator, SignalAllocator) and has_rates

    @property
    def reads_bookkeeping(self) -> bool:
        """Whether a decision may depend on the costs, the rates, the capital or the lag.

        In whole shares it does not, but it must then record the rules of its orders.
        """
        is_rounded = self.study.settings.whole_shares
        return self.reads_book or self.reads_rates or self.ic == "auto" or is_rounded

    @property
    def signals(self) -> list[str]:
        """The names of the signals that the allocator reads."""
        study, allocator = self
        is_read = isinstance(allocator, SignalAllocator)
        return [*blend(getattr(allocator, "signal", None), study.inputs.signals)] if is_read else []

    @property
    def ic(self) -> float | Literal["auto"] | None:
        """The information coefficient of the allocator's scores: its own, or else the run's."""
        study, allocator = self
        return (
            (allocator.ic or study.settings.ic) if isinstance(allocator, SignalAllocator) else None
        )

    def check(self) -> None:
        """Refuse a signal that is unknown, or that is read as returns but plainly is not."""
        for name in self.signals:
            if name in self.study.inputs.signals and not self.ic:
                self.study.inputs.require_returns(name)
