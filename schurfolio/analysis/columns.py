"""This module says how the summary's columns are shown in the terminal and in the report."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from schurfolio.analysis.statistics.criteria import CRITERIA, VARIANCE
from schurfolio.analysis.verdict import p_text
from schurfolio.config.settings import Settings


class Column(NamedTuple):
    """A column has a heading for the report and a function that formats its values."""

    heading: str
    form: Callable[[float], str]
    brief: str = ""  # its heading in the terminal


COLUMNS = {
    "total_return": Column("Total return", "{:.1%}".format, "return"),
    "benchmark_return": Column("Benchmark", "{:.1%}".format, "benchmark"),
    "volatility": Column("Volatility", "{:.2%}".format, "vol"),
    "forecast_volatility": Column("Forecast volatility", "{:.2%}".format, "vol fcst"),
    "availability": Column("Available", "{:.1%}".format, "avail"),
    "variance_ratio": Column("Variance ratio", "{:.3f}".format, "ratio"),
    "p_value": Column("p", p_text, "p"),
    "turnover": Column("Turnover", "{:.0%}".format, "turnover"),
    "cost_drag": Column("Cost", "{:.2%}".format, "cost"),
    "annual_return": Column("Return", "{:.1%}".format, "return"),
    "sharpe": Column("Sharpe", "{:.2f}".format, "Sharpe"),
    "max_drawdown": Column("Drawdown", "{:.0%}".format, "drawdown"),
    "expected_shortfall": Column("Shortfall", "{:.1%}".format, "shortfall"),
    "leverage": Column("Leverage", "{:.2f}".format),
    "effective_holdings": Column("Holdings", "{:.0f}".format),
    "realised_over_forecast": Column("Realised / forecast", "{:.2f}".format),
}
ACTIVE_COLUMNS = {
    "tracking_error": Column("Tracking error", "{:.2%}".format, "TE"),
    "forecast_tracking_error": Column("Forecast", "{:.2%}".format, "TE fcst"),
    "beta": Column("Beta", "{:.2f}".format, "beta"),
    "active_return": Column("Active return", "{:.2%}".format, "active"),
    "information_ratio": Column("Information ratio", "{:.2f}".format, "IR"),
    "relative_drawdown": Column("Relative drawdown", "{:.0%}".format),
}
ALL_COLUMNS = COLUMNS | ACTIVE_COLUMNS


def essential(summary: pd.DataFrame, settings: Settings) -> list[str]:
    """Return the few columns of the summary that matter most, given the run's settings."""
    criterion = CRITERIA[settings.rank_by]
    names = [criterion.column, "volatility", "annual_return", "forecast_volatility"]
    names += ["expected_shortfall"] * any("cvar" in allocator for _, allocator, *_ in summary.index)
    names += ["tracking_error", "forecast_tracking_error", "beta", "information_ratio"]
    if settings.signals or criterion.is_ratio or "capital" in summary.index.names:
        names += ["sharpe"] * ("tracking_error" not in summary)
    names += ["variance_ratio"] * (criterion is VARIANCE)
    names += ["p_value", "turnover", "cost_drag", "availability"]
    return [name for name in dict.fromkeys(names) if name in summary]
