"""A policy is an allocator under a study's settings. It says what its decisions depend on."""

from typing import NamedTuple

from schurfolio.backtest.study import Study
from schurfolio.strategies import ALLOCATORS, Allocator
from schurfolio.strategies.allocators.expected_return import SignalAllocator
from schurfolio.strategies.signals import chosen


class Policy(NamedTuple):
    """Pairs an allocator with the constraints, costs and tables of a study."""

    study: Study
    allocator: Allocator

    @property
    def runs_user_code(self) -> bool:
        """Whether a decision runs any code that is not schurfolio's."""
        settings = self.study.settings
        is_custom = settings.constraints.custom or settings.custom_costs
        return bool(is_custom) or not ALLOCATORS.owns(self.allocator)

    @property
    def weighs_costs(self) -> bool:
        """Whether the allocator weighs each trade against its cost."""
        return self.allocator.weighs_costs and self.study.settings.has_proportional_costs

    @property
    def measures_trades(self) -> bool:
        """Whether a limit or a cost depends on the trades, so that a weight may be left as is."""
        return self.study.regions.reads_book or self.weighs_costs

    @property
    def reads_book(self) -> bool:
        """Whether a decision may depend on what is held, and so on every earlier decision."""
        return self.measures_trades or self.allocator.reads_book

    @property
    def reads_cash_rate(self) -> bool:
        """Whether the allocator weighs expected returns against what cash would earn."""
        rate = self.study.settings.cash_rate
        earns_nothing = isinstance(rate, int | float) and rate == 0
        return isinstance(self.allocator, SignalAllocator) and not earns_nothing

    def check(self) -> None:
        """Refuse a signal that is unknown, or that is read as returns but plainly is not."""
        study, allocator = self
        if isinstance(allocator, SignalAllocator):
            name = chosen(allocator.signal, study.inputs.signals)
            if name in study.inputs.signals and not (allocator.ic or study.settings.ic):
                study.inputs.require_returns(name)
