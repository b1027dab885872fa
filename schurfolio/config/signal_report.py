"""This module declares the arguments of `signal_report`."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import Annotated, Any

from annotated_types import Ge, Interval

from schurfolio.config.arguments import Prices
from schurfolio.config.constraints import Constraints
from schurfolio.config.costs import BasisPoints
from schurfolio.config.declared import PYTHON_ONLY, AssetNames, Flag, Table
from schurfolio.config.settings import Reading, Settings
from schurfolio.errors import InputError, require_integer


class SignalArguments(Reading):
    """This class declares the arguments of `signal_report`. They mean what a backtest's do."""

    prices: Prices = field(kw_only=False)
    signal: Annotated[
        Any,
        Flag("NAME|FILE"),
        "Scores by date and asset, each known at the close of its date: a table or a file. Or a "
        "built-in signal, such as momentum or reversal.",
    ] = field(kw_only=False)
    horizons: Annotated[Any, PYTHON_ONLY, "The rows over which returns are measured."] = field(
        default=(1, 5, 21, 63), kw_only=False
    )
    lag: Annotated[int, Ge(0), "Rows from a signal to the close at which its return begins."] = 1
    quantiles: Annotated[
        int, Interval(ge=2, le=100), "The number of equal parts that the assets are sorted into."
    ] = 5
    groups: Annotated[
        Mapping[Any, Any],
        Flag("FILE|ASSET=GROUP", reader="load_groups"),
        "Each asset's group, or each group's list of assets, to report net of as well.",
    ] = field(default_factory=dict)
    exposures: Annotated[
        Mapping[str, Any],
        Flag("NAME=FILE", ("--exposures", "--exposure"), reader="load_values"),
        "Characteristics by asset, or by date and asset, to report net of as well.",
    ] = field(default_factory=dict)
    cost_bps: Annotated[BasisPoints, "The cost of a trade, in basis points of its value."] = 5
    costs: Annotated[
        Mapping[Any, BasisPoints] | Table,
        Flag("FILE|ASSET=BPS", reader="load_dated_costs"),
        "An asset's own cost, in its place; or a table of them by date and asset.",
    ] = field(default_factory=dict)
    delisting_return: Annotated[
        float, Ge(-1), "What an asset returns when it is closed for want of a price."
    ] = 0.0
    window: Annotated[int, Ge(2), "Returns before the first date, over which to screen."] = 252
    min_history: Annotated[
        int | None, Ge(3), "Returns that make a young asset eligible; by default `window`."
    ] = None
    keep: Annotated[AssetNames, "Assets to count even while stale, cash-like or pinned."] = ()
    exclude: Annotated[AssetNames, "Assets never to count."] = ()
    top: Annotated[
        int | None, Ge(1), "Count only this many assets, the most traded over each window."
    ] = None
    members: Annotated[
        Any,
        Flag("FILE", reader="load_members"),
        "Count only members: a table or file with the columns asset, from and to.",
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        is_several = isinstance(self.horizons, Iterable) and not isinstance(self.horizons, str)
        horizons = [*self.horizons] if is_several else [self.horizons]
        if not horizons:
            raise InputError("`horizons` is empty. Give one or more numbers of rows.")
        for horizon in horizons:
            require_integer("horizons", horizon, 1)
        vars(self)["horizons"] = tuple(sorted({*map(int, horizons)}))

    def as_settings(self, signals: Mapping[str, Any]) -> Settings:
        """Return the settings of a backtest that reads these assets and the `signals` alike."""
        constraints = Constraints(groups=self.groups)
        return Settings(**self.values(Settings), signals=signals, constraints=constraints)
