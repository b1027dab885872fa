"""This module declares the arguments of `signal_report`."""

from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import Annotated, Any

from annotated_types import Interval

from schurfolio.config.arguments import Prices
from schurfolio.config.constraints import AssetGroups, Constraints
from schurfolio.config.costs import Frictions
from schurfolio.config.declared import PYTHON_ONLY, Flag
from schurfolio.config.settings import Eligibility, Execution, Exposures, Settings
from schurfolio.errors import InputError, require_integer


class SignalArguments(Eligibility, Execution, Frictions):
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
    quantiles: Annotated[
        int, Interval(ge=2, le=100), "The number of equal parts that the assets are sorted into."
    ] = 5
    groups: AssetGroups = field(default_factory=dict)
    exposures: Exposures = field(default_factory=dict)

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
