"""Turn files of returns, such as Ken French's, into prices."""

import re

import numpy as np
import pandas as pd

from schurfolio.data.quality.calendar import bar_days, periods_per_year, show
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Matrix

# Returns that are less volatile than this, in a year, were fractions and not percentages.
_MIN_VOLATILITY = 0.015
_MIN_ROWS = 20  # with fewer rows, their volatility is not judged
_MIN_GROWTH = 1e-12  # a total loss still needs a positive price


def french_table(text: str) -> str | None:
    """Return the first table of a file from Ken French's library, or None for any other file."""
    if not re.search(
        r"CRSP database|Bloomberg database|Kenneth R\. French", text[:500] + text[-500:]
    ):
        return None
    first = re.search(r"[\r\n][ \"]*[,;\t].*?[\r\n]+(?:[ \"]*\d{6,8}\b[^\r\n]*[\r\n,;]*\s*)+", text)
    # The library writes a missing return as -99.99 or -999.
    return first and re.sub(r"-99\.990*\b|-999(\.0*)?\b", "", first[0])


def compound(returns: pd.DataFrame, percent: bool) -> pd.DataFrame:
    """Compound returns into prices that stand at 1 on the row before each asset's first return."""
    values = returns.to_numpy() / (100 if percent else 1)
    known = ~np.isnan(values)
    if len(returns) < 2 or not known.any():
        raise InputError("It has fewer than two rows of returns.")
    if np.median(values[known]) > 0.5 and values[known].min() >= 0:
        raise InputError("These look like prices, not returns. Leave out `returns`.")
    if values[known].min() < -1 or np.median(np.abs(values[known])) > 0.25:
        row, column = np.unravel_index(np.nanargmin(values), values.shape)
        cure = "Correct it." if percent else "If these are percentages, pass `percent=True`."
        raise InputError(
            f"{returns.columns[column]} returns {values[row, column]:.0%} on "
            f"{show(returns.index[row])}. {cure}"
        )
    if percent and _high_volatility(values, returns.index) < _MIN_VOLATILITY:
        raise InputError(
            f"As percentages, no asset would have {_MIN_VOLATILITY:.1%} of volatility a year, "
            "so these look like fractions. Pass `returns=True` in place of `percent`."
        )
    growth = np.where(known, np.maximum(1 + values, _MIN_GROWTH), 1)
    prices = np.full((len(values) + 1, values.shape[1]), np.nan)
    prices[1:] = np.where(known, growth.cumprod(axis=0), np.nan)
    columns = np.flatnonzero(known.any(axis=0))
    prices[known.argmax(axis=0)[columns], columns] = 1
    dates = returns.index.insert(0, _row_before(returns.index))
    return pd.DataFrame(prices, dates, returns.columns)


def _high_volatility(returns: Matrix, dates: pd.DatetimeIndex) -> float:
    """Estimate the yearly volatility of the most volatile assets, ignoring their largest moves."""
    sizes = pd.DataFrame(np.abs(returns)).quantile(0.68)
    enough = len(returns) >= _MIN_ROWS
    return float(sizes.quantile(0.9) * np.sqrt(periods_per_year(dates))) if enough else np.inf


def _row_before(dates: pd.DatetimeIndex) -> pd.Timestamp:
    """Return the date that a row before the first would have."""
    bar = bar_days(dates)
    if bar > 27 and dates.is_month_end.all():
        return dates[0] - pd.offsets.MonthEnd(round(bar / 30.4))
    if bar == 1 and (dates.day_of_week < 5).all():
        return dates[0] - pd.offsets.BDay()
    return dates[0] - pd.Timedelta(days=bar).round("s")
