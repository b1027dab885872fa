"""The settings that all the strategies of a run share. A saved run records them."""

from typing import Annotated, Any, Literal

from annotated_types import Ge

from schurfolio.declared import PYTHON_ONLY, AssetNames, Flag
from schurfolio.errors import InputError
from schurfolio.settings.loading import Calendar
from schurfolio.strategies.optimisation.terms import Constraints, Costs


class Bookkeeping(Costs):
    """How targets are traded and valued."""

    lag: Annotated[int, Ge(0), "Rows from a decision to the close at which it trades."] = 1
    trade_on: Annotated[
        Literal["1d"] | None,
        "Trade finer bars at their daily closes, so that rows are days. Adds intraday to the "
        "default estimators.",
    ] = None
    calendar: Annotated[
        Calendar | None, "Which rows count; by default as when the prices were loaded."
    ] = None
    prices_as_given: Annotated[bool, "Believe even prices that jump and come straight back."] = (
        False
    )
    periods_per_year: Annotated[
        float | None, Ge(1), "For yearly figures; by default read off the dates."
    ] = None


class Settings(Bookkeeping):
    """When decisions are taken, from what, and among which assets."""

    window: Annotated[int, Ge(2), "Returns behind each decision."] = 252
    rebalance: Annotated[
        Literal["daily", "weekly", "monthly", "quarterly", "yearly"] | Annotated[int, Ge(1)],
        Flag("WHEN"),
        "One of daily, weekly, monthly, quarterly and yearly; or every so many rows.",
    ] = "monthly"
    constraints: Annotated[Constraints, PYTHON_ONLY, "Limits on the weights."] = Constraints()
    keep: Annotated[AssetNames, "Assets to hold even while stale, cash-like or pinned."] = ()
    exclude: Annotated[AssetNames, "Assets never to hold."] = ()
    top: Annotated[
        int | None, Ge(1), "Hold only this many assets, the most traded over each window."
    ] = None
    members: Annotated[
        Any,
        Flag("FILE", reader="load_members"),
        "Hold only members: a table or file with the columns asset, from and to.",
    ] = None
    scores: Annotated[bool, "Also score each estimate on the rows that follow it."] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["constraints"] = self.constraints or Constraints()
        if not isinstance(self.constraints, Constraints):
            raise InputError(f"constraints must be a Constraints object, not {self.constraints!r}.")
