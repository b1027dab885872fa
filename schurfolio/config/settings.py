"""This module declares the settings that a run's strategies share. A saved run records them."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any, Literal, TypeAlias

from annotated_types import Ge, Gt, Interval

from schurfolio.config.constraints import Constraints, as_constraints
from schurfolio.config.costs import Costs
from schurfolio.config.declared import (
    PYTHON_ONLY,
    AssetNames,
    Declared,
    Flag,
    Fraction,
    MayBeInfinite,
)
from schurfolio.config.loading import Calendar

Exposures: TypeAlias = Annotated[
    Mapping[str, Any],
    Flag("NAME=FILE", ("--exposures", "--exposure"), reader="load_values"),
    "Characteristics by asset, or by date and asset. Each is a factor, to report on or to bound.",
]


class Reading(Declared):
    """These settings say which rows of the prices count, and how far they are believed."""

    trade_on: Annotated[
        Literal["1d"] | None,
        "Take finer bars at their daily closes, so that rows are days. Adds intraday to any "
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


class Execution(Reading):
    """This setting adds how long it takes to act on what a row of the prices shows."""

    lag: Annotated[int, Ge(0), "Rows from a decision to the close at which it trades."] = 1


class Bookkeeping(Execution, Costs):
    """These settings say how targets are traded, valued and judged."""

    drift: Annotated[
        Fraction | None,
        "Rebalance only if some weight is this far from its target, and then all the way. New "
        "money is invested regardless.",
    ] = None
    benchmark: Annotated[
        Any,
        Flag("ASSET|FILE"),
        "What to measure against: an asset, which is then not held; equal; a series of prices "
        "(FILE, FILE#ASSET or yahoo:SPY); or a table of weights by date.",
    ] = None
    rank_by: Annotated[
        Literal["variance", "sharpe", "tracking_error", "information_ratio"],
        "What the ranking, its test and the verdict go by.",
    ] = "variance"
    periods: Annotated[
        Mapping[str, Any], Flag("NAME=FIRST:LAST"), "Named spans of dates to report on as well."
    ] = field(default_factory=dict)


class Eligibility(Declared):
    """These settings say which assets are eligible on a date: to be estimated, ranked or held."""

    window: Annotated[int, Ge(2), "Returns behind each estimate and each screen of assets."] = 252
    min_history: Annotated[
        int | None,
        Ge(3),
        "Returns that make a young asset eligible; by default `window`. Until it has a full "
        "window, its risk borrows from the other assets'.",
    ] = None
    keep: Annotated[
        AssetNames, "Assets that are eligible even while stale, cash-like or pinned."
    ] = ()
    exclude: Annotated[AssetNames, "Assets that are never eligible."] = ()
    top: Annotated[
        int | None, Ge(1), "Only this many assets are eligible, the most traded over each window."
    ] = None
    members: Annotated[
        Any,
        Flag("FILE", reader="load_members"),
        "Only members are eligible: a table or file with the columns asset, from and to.",
    ] = None


class Settings(Eligibility, Bookkeeping):
    """These settings add when decisions are taken, under what limits, and from what data."""

    rebalance: Annotated[
        Literal["daily", "weekly", "monthly", "quarterly", "yearly", "never"]
        | Annotated[int, Ge(1)],
        Flag("WHEN"),
        "One of daily, weekly, monthly, quarterly, yearly and never; or every so many rows.",
    ] = "monthly"
    offset: Annotated[int, Ge(0), "Rows by which each rebalance is put off."] = 0
    constraints: Annotated[
        Constraints,
        PYTHON_ONLY,
        "Limits on the weights: a `Constraints`, or a list of one and of constraints of your own.",
    ] = Constraints()
    mix: Annotated[
        Mapping[Any, float],
        Flag("FILE|ASSET=X", reader="load_weights"),
        "The weights that the allocator fixed holds. What they leave of 1 is cash.",
    ] = field(default_factory=dict)
    signals: Annotated[
        Mapping[str, Any],
        Flag("NAME=FILE", ("--signals", "--signal"), reader="load_values"),
        "Yearly expected returns by date and asset, each known at the close of its date.",
    ] = field(default_factory=dict)
    ic: Annotated[
        Annotated[float, Interval(gt=0, le=1)] | Literal["auto"] | None,
        Flag("X|auto"),
        "Signals are scores with this information coefficient, and not returns; try 0.05. auto "
        "learns it from each signal's record so far.",
    ] = None
    ic_horizon: Annotated[
        int | None,
        Ge(1),
        "Rows of the return that `ic` is the correlation with. By default a year, or for auto the "
        "rows between rebalances.",
    ] = None
    half_lives: Annotated[
        Mapping[str, Annotated[float, MayBeInfinite(), Gt(0)]],
        Flag("NAME=ROWS", ("--half-lives", "--half-life")),
        "Rows in which a signal loses half its value, or inf if it never does. By default it is "
        "measured from the signal's own past.",
    ] = field(default_factory=dict)
    views: Annotated[
        Mapping[Any, Annotated[float, Interval(ge=-2, le=2)]],
        Flag("FILE|ASSET=X", reader="load_numbers"),
        "Yearly returns to tilt any signal towards: of an asset, a group, or A>B.",
    ] = field(default_factory=dict)
    exposures: Exposures = field(default_factory=dict)
    risk_budgets: Annotated[
        Mapping[Any, Annotated[float, Ge(0)]],
        Flag("FILE|ASSET=SHARE", reader="load_numbers"),
        "An asset's or a group's share of risk in risk-parity. The others share what is left of 1.",
    ] = field(default_factory=dict)
    scores: Annotated[bool, "Also score each estimate on the rows that follow it."] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["constraints"] = as_constraints(self.constraints)
