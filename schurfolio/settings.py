"""The settings that all strategies of a run share."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import pandas as pd

from schurfolio.data import load_members
from schurfolio.errors import (
    InputError,
    as_mapping,
    as_names,
    require_choice,
    require_integer,
    require_number,
    require_switches,
)
from schurfolio.strategies import Constraints

PERIODS = {"daily": "D", "weekly": "W", "monthly": "M", "quarterly": "Q", "yearly": "Y"}


@dataclass(frozen=True)
class Settings:
    """The keywords of `walk_forward` and `target_weights`.

    Parameters
    ----------
    window
        Returns behind each decision.
    rebalance
        "daily", "weekly", "monthly", "quarterly", "yearly", or a number of rows.
    lag
        Rows from a decision to the close at which it trades.
    cost_bps, costs
        Cost of a trade, in basis points of the value traded; and the same by asset, in its place.
    borrow_rate, cash_rate
        Yearly rates, paid on short positions and earned on cash.
    constraints
        Long-only by default.
    keep, exclude
        Assets to hold even while they look stale, cash-like or pinned; and assets never to hold.
    top
        Hold only this many assets, the most traded over each window. Needs `Quotes` as the prices.
    members
        A table or file with the columns asset, from and to. Only members are held.
    delisting_return
        What a held asset returns when it is closed for want of a price.
    calendar
        "auto", "weekdays", or "all" to keep every row that has a price. By default the one that
        the prices were loaded with.
    prices_as_given
        Believe every price, even one that jumps severalfold and comes straight back.
    periods_per_year
        For annualising; read off the dates by default.
    scores
        Also score each estimate on the rows that follow it.
    """

    window: int = 252
    rebalance: str | int = "monthly"
    lag: int = 1
    cost_bps: float = 5
    costs: Mapping[Any, float] = field(default_factory=dict)
    borrow_rate: float = 0.0
    cash_rate: float = 0.0
    constraints: Constraints = field(default_factory=Constraints)
    keep: Iterable[Hashable] = ()
    exclude: Iterable[Hashable] = ()
    top: int | None = None
    members: pd.DataFrame | str | PathLike[str] | None = None
    delisting_return: float = 0.0
    periods_per_year: float | None = None
    scores: bool = False
    calendar: str | None = None
    prices_as_given: bool = False

    def __post_init__(self) -> None:
        require_integer("window", self.window, 2)
        if isinstance(self.rebalance, str):
            require_choice("rebalance", self.rebalance, PERIODS)
        else:
            require_integer("rebalance", self.rebalance, 1)
        require_integer("lag", self.lag, 0)
        require_number("cost_bps", self.cost_bps, 0, 1000)
        require_switches(scores=self.scores, prices_as_given=self.prices_as_given)
        costs = as_mapping("costs", self.costs)
        for asset, cost in costs.items():
            require_number(f"The cost of {asset}", cost, 0, 1000)
        require_number("borrow_rate", self.borrow_rate, 0, 1)  # so that 2 is not taken for 2%
        require_number("cash_rate", self.cash_rate, -1, 1)
        require_number("delisting_return", self.delisting_return, -1)
        if self.top is not None:
            require_integer("top", self.top, 1)
        if self.periods_per_year is not None:
            require_number("periods_per_year", self.periods_per_year, 1)
        plain = {
            "constraints": Constraints() if self.constraints is None else self.constraints,
            "costs": costs,
            "keep": as_names("keep", self.keep),
            "exclude": as_names("exclude", self.exclude),
            "members": load_members(self.members)
            if isinstance(self.members, str | PathLike)
            else self.members,
        }
        vars(self).update(plain)
        if not isinstance(self.constraints, Constraints):
            raise InputError(f"constraints must be a Constraints object, not {self.constraints!r}.")
