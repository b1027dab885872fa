"""This module declares the arguments of `portfolio_risk`."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any

from annotated_types import Ge

from schurfolio.config.arguments import Prices, TargetArguments
from schurfolio.config.constraints import Constraints
from schurfolio.config.declared import AssetNames, Flag
from schurfolio.config.loading import DATE
from schurfolio.config.settings import Reading


class RiskArguments(Reading):
    """This class declares the book, its shocks, and the settings that an estimate depends on."""

    prices: Prices = field(kw_only=False)
    weights: Annotated[
        Any,
        Flag("FILE", ("--weights", "--targets"), reader="load_weights"),
        "The book: weights by asset, or a table by date, of which the latest row counts. In "
        "Python it may also be an `Account`.",
    ] = field(default=None, kw_only=False)
    estimator: Annotated[
        Any,
        Flag("SPEC", ("-e", "--estimator"), repeats=True),
        "A spec or an object; by default adaptive, or intraday with finer bars.",
    ] = field(default=None, kw_only=False)
    benchmark: Annotated[
        Any,
        Flag("ASSET|FILE"),
        "What to measure active risk against: an asset; equal; a series of prices (FILE, "
        "FILE#ASSET or yahoo:SPY); or a table of weights by date.",
    ] = None
    shocks: Annotated[
        Mapping[Any, Annotated[float, Ge(-1)]],
        Flag("ASSET=RETURN", ("--shocks", "--shock")),
        "Returns to suppose all at once, such as -0.2, of any assets or of the benchmark.",
    ] = field(default_factory=dict)
    groups: Annotated[
        Mapping[Any, Any],
        Flag("FILE|ASSET=GROUP", reader="load_groups"),
        "Each asset's group, or each group's list of assets. An asset in several is split equally.",
    ] = field(default_factory=dict)
    exposures: Annotated[
        Mapping[str, Any],
        Flag("NAME=FILE", ("--exposures", "--exposure"), reader="load_values"),
        "Characteristics by asset, or by date and asset. Each is a factor.",
    ] = field(default_factory=dict)
    as_of: Annotated[Any, DATE, "The date of the forecast; by default the last full row."] = None
    allow_stale: Annotated[bool, "Accept prices and tables that are out of date."] = False
    window: Annotated[int, Ge(2), "Returns behind the estimate."] = TargetArguments.window
    min_history: Annotated[
        int | None, Ge(3), "Returns that make a young asset eligible; by default `window`."
    ] = None
    keep: Annotated[AssetNames, "Assets that are eligible even while stale or quiet."] = ()
    exclude: Annotated[AssetNames, "Assets to leave out of the estimate, unless held."] = ()
    top: Annotated[int | None, Ge(1), "Only this many assets are eligible, the most traded."] = None
    members: Annotated[
        Any,
        Flag("FILE", reader="load_members"),
        "Only members are eligible: a table or file with the columns asset, from and to.",
    ] = None
    confirm_prices: Annotated[
        AssetNames,
        Flag(names=("--confirm-price",)),
        "Assets whose last price is right, however far it jumped.",
    ] = ()

    def for_targets(self) -> TargetArguments:
        """Return the arguments under which `target_weights` makes the same estimate."""
        constraints = Constraints(groups=self.groups)
        return TargetArguments(**self.values(TargetArguments), constraints=constraints)
