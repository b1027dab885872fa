"""Putting a user's tables on the market's rows and columns, with nothing known before its date."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices, Matrix, Vector
from schurfolio.backtest.market import Market
from schurfolio.data import load_values
from schurfolio.data.calendar import show
from schurfolio.data.frames import by_date
from schurfolio.data.panel import as_dates
from schurfolio.data.readers.text import about
from schurfolio.errors import InputError, listing
from schurfolio.names import match_list

_GRACE = 5  # rows


def as_numbers(given: Any) -> pd.DataFrame | pd.Series:
    """From a table, a mapping or a file: floats by asset, by date, or by both."""
    table = load_values(given) if isinstance(given, str | PathLike) else by_date(given)
    if isinstance(table, pd.Series) and table.index.nlevels == 2:
        table = table.unstack()
    try:
        table = (table if isinstance(table, pd.DataFrame) else pd.Series(table)).astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"It must be numbers, with any dates in the index: {error}.") from None
    if np.isinf(table.to_numpy()).any():
        raise InputError("It has an infinite value. Leave that cell empty.")
    table = table.dropna(how="all")
    if table.empty:
        raise InputError("It has no numbers.")
    if table.ndim == 2 or isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex):
        table = table.set_axis(as_dates(table.index)).sort_index()
    for axis in table.axes:
        if axis.has_duplicates:
            raise InputError(f"It has {axis[axis.duplicated()][0]} twice.")
    return table


def on_clock(dates: pd.DatetimeIndex, market: Market) -> pd.DatetimeIndex:
    """Dates as the market counts them, without a time zone. A day is the same day in any zone."""
    if market.dates.is_normalized or (dates.is_normalized and not _is_intraday(market)):
        return dates.tz_localize(None).normalize()
    return dates.tz_convert(market.dates.tz).tz_localize(None) if dates.tz else dates


def latest(dates: pd.DatetimeIndex, market: Market) -> Indices:
    """For each of the market's rows, the last of `dates` that is known by then; -1 if none is."""
    if dates.is_normalized and _is_intraday(market):
        dates = dates + pd.Timedelta(days=1)  # a day's value is not known during the day
    return on_clock(dates, market).searchsorted(market.dates.tz_localize(None), "right") - 1


def _is_intraday(market: Market) -> bool:
    return market.dates.tz_localize(None).normalize().has_duplicates


class Dated:
    """Numbers by asset. Each row of a dated table holds from its own date until the next row's.

    Attributes
    ----------
    values : ndarray of shape (table's rows, assets)
        NaN where there is none.
    first_row
        The market's first row on which any of it is known.
    ends
        The table's last date; None if it has only one row.
    """

    def __init__(self, what: str, given: Any, market: Market, carried: bool = False) -> None:
        """If values are `carried`, an empty cell repeats the asset's last one."""
        with about(what):
            table = as_numbers(given)
            self._places = np.zeros(len(market.dates), np.intp)
            if table.ndim == 2:
                self._places = latest(table.index, market)
                if self._places[-1] < 0:
                    raise InputError(f"It begins on {show(table.index[0])}, after the last price.")
            elif isinstance(table.index, pd.DatetimeIndex):
                raise InputError("It needs a column for each asset.")
            else:
                table = table.to_frame().T
        columns = match_list(table.columns, market.assets, what)
        if len({*columns.values()}) < len(columns):
            spellings = pd.Series(columns)
            twice = spellings.index[spellings.duplicated(keep=False)]
            raise InputError(f"{what} has one asset under several names: {listing(twice)}.")
        table = table.ffill() if carried else table
        self._values = np.full((len(table) + 1, len(market.assets)), np.nan)  # -1 finds only NaN
        self.values = self._values[:-1]
        self.values[:, [*columns.values()]] = table[[*columns]]
        self.first_row = int((self._places >= 0).argmax())
        self.ends = table.index[-1] if len(table) > 1 else None

    def on(self, rows: Indices | int) -> Matrix:
        """What is known on one row, or on several."""
        return self._values[self._places[rows]]

    def changes(self, first_row: int) -> Indices:
        """The market's rows on which a new row becomes known, from that in force on `first_row`."""
        rows = np.flatnonzero(np.diff(self._places, prepend=-1))
        return rows[rows.searchsorted(first_row, "right") - 1 :]

    def is_stale(self, row: int) -> bool:
        """Whether the table ended long before `row`, by the pace at which its rows had come."""
        changes = self.changes(self.first_row)
        if self.ends is None or len(changes) < 2 or self._places[row] < len(self.values) - 1:
            return False
        return bool(row - changes[-1] > 2 * np.diff(changes).max() + _GRACE)


def by_row(what: str, given: Any, market: Market) -> Vector:
    """One series of dates, as it is known on each row. NaN before its first date."""
    with about(what):
        series = as_numbers(given)
        series = series.squeeze(axis=1) if series.ndim == 2 else series
        if series.ndim == 2 or not isinstance(series.index, pd.DatetimeIndex):
            raise InputError("It must be one series, by date.")
    return np.append(series.to_numpy(), np.nan)[latest(series.index, market)]
