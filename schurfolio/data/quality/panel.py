"""A table is checked here, and turned into a panel of prices."""

import logging
from typing import Any, get_args

import numpy as np
import pandas as pd

from schurfolio.config.loading import Calendar
from schurfolio.data.frames import by_date
from schurfolio.data.quality.calendar import has_rows_within_a_day, show
from schurfolio.data.quality.open_days import common_rows, moves_on_saturdays
from schurfolio.data.stamps import as_dates
from schurfolio.errors import InputError, require_choice, require_distinct


def as_panel(table: Any, calendar: str | None = None) -> pd.DataFrame:
    """Check a table of prices, and put it in the form that backtests use.

    Rows without any price are dropped, so that a return spans a holiday instead of being lost.

    Parameters
    ----------
    table : DataFrame
        Dates by assets. A Polars frame has its dates in a column.
    calendar
        "all" keeps weekends. "weekdays" drops them, and "auto" does so if some assets do not trade
        then. By default it is the one that the table was loaded with, or else "auto".

    Returns
    -------
    DataFrame
        Ascending unique dates by assets: positive float64 prices, and NaN where there is none.
    """
    if not isinstance(table := by_date(table), pd.DataFrame):
        raise InputError(
            f"Prices must be a DataFrame of dates by assets, not a {type(table).__name__}. "
            "load_prices() reads one from a file."
        )
    if table.columns.nlevels > 1:
        raise InputError("Prices need one column per asset. Select one field, such as ['Close'].")
    require_distinct(table.columns.tolist())
    calendar = table.attrs.get("calendar", "auto") if calendar is None else calendar
    require_choice("calendar", calendar, get_args(Calendar))
    dates = as_dates(table.index)
    try:
        values = table.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Prices must be numbers, with the dates in the index: {error}.") from None
    panel = pd.DataFrame(values, dates, table.columns, copy=False)
    _require_positive(panel)
    priced = values > 0
    if not priced.any():
        raise InputError("There are no prices.")
    filled = priced.any(axis=1)
    if not (filled.all() and dates.is_unique and dates.is_monotonic_increasing):
        panel = merge_repeats(panel[filled])
        priced = panel.to_numpy() > 0
    if has_rows_within_a_day(panel.index) and has_daily_bars(panel):
        panel = merge_repeats(panel.set_axis(panel.index.normalize()))
        priced = panel.to_numpy() > 0
    found: dict[str, Any] = {"calendar": calendar}
    common = common_rows(panel.index, priced, calendar)
    if not common.all():
        logging.getLogger(__name__).warning(
            "%d rows of weekends and holidays are left out, so that all assets share one calendar.",
            np.sum(~common),
        )
        found["seven_day"] = panel.columns[moves_on_saturdays(panel)].tolist()
        panel = panel[common]
    panel.attrs = table.attrs | found
    return panel


def has_daily_bars(table: pd.DataFrame) -> bool:
    """Return whether each asset has about one price a day at most, whatever its hour."""
    days = table.index.normalize()
    if days.nunique() == table.index.nunique():
        return True
    priced = table.notna()
    if not priced.index.is_unique:
        priced = priced.groupby(level=0).any()
    days_priced = priced.groupby(priced.index.normalize()).any()
    return bool(np.count_nonzero(priced) < 1.1 * np.count_nonzero(days_priced))


def merge_repeats(table: pd.DataFrame, what: str = "prices") -> pd.DataFrame:
    """Sort a table by date and merge the rows of each date, raising if they disagree."""
    if table.index.is_unique:
        return table if table.index.is_monotonic_increasing else table.sort_index()
    repeats = table.groupby(level=0)
    lowest, highest = repeats.min(), repeats.max()
    rows, columns = np.nonzero((lowest < highest).to_numpy())
    if len(rows):
        at = rows[0], columns[0]
        raise InputError(
            f"{table.columns[at[1]]} has two {what} on {show(lowest.index[at[0]])}: "
            f"{lowest.iat[at]} and {highest.iat[at]}. Remove the wrong row."
        )
    return lowest


def _require_positive(panel: pd.DataFrame) -> None:
    """Refuse a price that is zero, negative or infinite, naming the first."""
    values = panel.to_numpy()
    least, most = (extreme.reduce(values, None, initial=1) for extreme in (np.fmin, np.fmax))
    if least <= 0 or most == np.inf:
        impossible = (values <= 0) | (values == np.inf)
        row, column = np.unravel_index(impossible.argmax(), values.shape)
        cure = "Correct it, leave the cell empty, or leave the asset out with `exclude`."
        if np.mean(values < 0) > 0.1 * np.mean(~np.isnan(values)):
            cure = "If these are returns, pass `returns=True`; if it is no asset, pass `exclude`."
        raise InputError(
            f"{panel.columns[column]} is {values[row, column]:g} on {show(panel.index[row])}, "
            f"which is not a price. {cure}"
        )
