"""This module says how the summary's columns are shown in the terminal and in the report."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from schurfolio.analysis.statistics.criteria import CRITERIA, VARIANCE
from schurfolio.analysis.verdict import p_text
from schurfolio.config.settings import Settings

_SAME_RETURN = 1e-9  # two yearly returns that are closer differ only by rounding


class Column(NamedTuple):
    """A column has a heading for the report and a function that formats its values."""

    heading: str
    form: Callable[[float], str]
    brief: str = ""  # its heading in the terminal


COLUMNS = {
    "total_return": Column("Total return", "{:z.1%}".format, "return"),
    "benchmark_return": Column("Benchmark", "{:z.1%}".format, "benchmark"),
    "volatility": Column("Volatility", "{:z.2%}".format, "vol"),
    "forecast_volatility": Column("Forecast volatility", "{:z.2%}".format, "vol fcst"),
    "availability": Column("Available", "{:z.1%}".format, "avail"),
    "variance_ratio": Column("Variance ratio", "{:z.3f}".format, "ratio"),
    "p_value": Column("p", p_text, "p"),
    "turnover": Column("Turnover", "{:z.0%}".format, "turnover"),
    "cost_drag": Column("Trading cost", "{:z.2%}".format, "cost"),
    "annual_return": Column("Return", "{:z.1%}".format, "return"),
    "sharpe": Column("Sharpe", "{:z.2f}".format, "Sharpe"),
    "sortino": Column("Sortino", "{:z.2f}".format),
    "max_drawdown": Column("Drawdown", "{:z.0%}".format, "drawdown"),
    "expected_shortfall": Column("Shortfall", "{:z.1%}".format, "shortfall"),
    "leverage": Column("Leverage", "{:z.2f}".format),
    "effective_holdings": Column("Holdings", "{:z.0f}".format),
    "realised_over_forecast": Column("Realised / forecast", "{:z.2f}".format),
}
ACTIVE_COLUMNS = {
    "tracking_error": Column("Tracking error", "{:z.2%}".format, "TE"),
    "forecast_tracking_error": Column("Forecast", "{:z.2%}".format, "TE fcst"),
    "beta": Column("Beta", "{:z.2f}".format, "beta"),
    "alpha": Column("Alpha", "{:z.2%}".format),
    "up_capture": Column("Up capture", "{:z.0%}".format),
    "down_capture": Column("Down capture", "{:z.0%}".format),
    "active_return": Column("Active return", "{:z.2%}".format, "active"),
    "information_ratio": Column("Information ratio", "{:z.2f}".format, "IR"),
    "relative_drawdown": Column("Relative drawdown", "{:z.0%}".format),
}
MONEY_COLUMNS = {
    "paid_in": Column("Paid in, net", "{:z,.0f}".format, "paid in"),
    "final_value": Column("Final value", "{:z,.0f}".format, "value"),
    "money_weighted_return": Column("Money-weighted return", "{:z.1%}".format, "MWR"),
}
COVERAGE_COLUMNS = {
    "rows": Column("Rows", "{:z,.0f}".format),
    "bias": Column("Bias", "{:z.2f}".format),
    "band_low": Column("Band from", "{:z.2f}".format),
    "band_high": Column("Band to", "{:z.2f}".format),
    "exceptions": Column("Exceptions", "{:z,.0f}".format),
    "expected": Column("Expected", "{:z.1f}".format),
    "exception_rate": Column("Rate", "{:z.1%}".format),
    "p_coverage": Column("p, coverage", p_text),
    "p_independence": Column("p, independence", p_text),
}
ALL_COLUMNS = COLUMNS | ACTIVE_COLUMNS | MONEY_COLUMNS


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
    if money := _money_columns(summary):  # they take the room of two that say less
        spare = ["variance_ratio", *["availability"] * all(summary["availability"] == 1)]
        names = [name for name in names if name not in spare]
        after = names.index("annual_return") + 1
        names[after:after] = money
    return [name for name in dict.fromkeys(names) if name in summary]


def _money_columns(summary: pd.DataFrame) -> list[str]:
    """Return the columns of money that are worth their room in a narrow table.

    Without flows the money-weighted return only repeats the return. In a sweep over `capital` the
    final value then says little more than the capital does.
    """
    if "final_value" not in summary:
        return []
    gap = summary["money_weighted_return"] - summary["annual_return"]
    if (gap.abs() > _SAME_RETURN).any():
        differs = summary["paid_in"].max() - summary["paid_in"].min() > 1
        return [*["paid_in"] * int(differs), "final_value", "money_weighted_return"]
    return ["final_value"] * ("capital" not in summary.index.names)
