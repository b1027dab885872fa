"""The settings that all strategies of a run share."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from schurfolio.backtest.schedule import PERIODS
from schurfolio.errors import InputError, require_choice, require_integer, require_number
from schurfolio.strategies import Constraints


@dataclass(frozen=True)
class Settings:
    """See `walk_forward` for what each one means."""

    window: int
    rebalance: str | int
    lag: int
    cost_bps: float
    constraints: Constraints
    keep: tuple[Hashable, ...]
    top: int | None
    members: pd.DataFrame | None
    delisting_return: float
    periods_per_year: float | None

    def __post_init__(self) -> None:
        require_integer("window", self.window, 2)
        if isinstance(self.rebalance, str):
            require_choice("rebalance", self.rebalance, PERIODS)
        else:
            require_integer("rebalance", self.rebalance, 1)
        require_integer("lag", self.lag, 0)
        if self.top is not None:
            require_integer("top", self.top, 1)
        require_number("cost_bps", self.cost_bps, 0, 1000)
        require_number("delisting_return", self.delisting_return, -1)
        if self.periods_per_year is not None:
            require_number("periods_per_year", self.periods_per_year, 1)
        if not isinstance(self.constraints, Constraints):
            raise InputError(f"constraints must be a Constraints object, not {self.constraints!r}.")
