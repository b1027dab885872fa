"""This module declares the arguments of `portfolio_risk`."""

from collections.abc import Mapping
from dataclasses import field
from typing import Annotated, Any

from annotated_types import Ge

from schurfolio.config.arguments import Latest, Prices, TargetArguments
from schurfolio.config.constraints import AssetGroups, Constraints
from schurfolio.config.declared import Flag
from schurfolio.config.settings import Eligibility, Exposures, Reading


class RiskArguments(Latest, Eligibility, Reading):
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
    groups: AssetGroups = field(default_factory=dict)
    exposures: Exposures = field(default_factory=dict)

    def for_targets(self) -> TargetArguments:
        """Return the arguments under which `target_weights` makes the same estimate."""
        constraints = Constraints(groups=self.groups)
        return TargetArguments(**self.values(TargetArguments), constraints=constraints)
