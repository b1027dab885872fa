"""Read every dated table alike: signals, exposures, benchmarks, rates, costs, volumes, weights.

`as_numbers` reads a table from a file or from any kind of frame. `Dated` then puts it on the rows
of the prices, by these rules.

When a row became known
    A row is known at the close of its date, and a period, such as a month, at its end. A day is
    not known during that day, so among finer prices it first counts on the next.
Its zone
    A stamp at midnight names a day, in its own zone. Any other is an instant. A stamp without a
    zone is on the prices' clock, and prices without one are in UTC.
Its bar length
    This is the usual time between the rows that are known so far.
Its age
    A row is out of date after three bar lengths.
"""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from schurfolio.config.names import match_list
from schurfolio.data import stamps
from schurfolio.data.dated.files import load_values
from schurfolio.data.dated.timeline import Timeline
from schurfolio.data.frames import to_pandas, widened
from schurfolio.data.quality.calendar import bar_days, show
from schurfolio.data.readers.text import about, advising
from schurfolio.data.readers.values import read_frame_values, read_text_cells
from schurfolio.errors import InputError, listing
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Names, Vector

Numbers: TypeAlias = pd.DataFrame | pd.Series
_DAY = np.timedelta64(1, "D")
_STALE_AFTER = 3  # a row is out of date after this many of the table's usual intervals
_RECENT_INTERVALS = 21  # the usual interval is the median of this many
_UNKNOWN_INTERVAL = 366  # days; the interval that is assumed until a table has a second row
_SAME_BAR_RATIO = 1.5  # two lengths of bar within this ratio count as the same


def as_numbers(given: Any, usual: Sequence[str] = ()) -> Numbers:
    """Convert a table to floats by date and asset, or to a Series, with any dates in order.

    Parameters
    ----------
    given
        A file, a mapping, or a pandas or Polars table that is wide or long.
    usual
        Headings that tell the values from a long table's other numbers.
    """
    if isinstance(given, str | PathLike):
        with advising("Read it with schurfolio.data.load_table(..., {})."):
            given = load_values(given, usual=usual)
    table = to_pandas(given)
    table = table if isinstance(table, pd.DataFrame | pd.Series) else pd.Series(table)
    with advising("Convert the frame's text first, as pd.to_datetime and pd.to_numeric do."):
        table = _with_dates(table, usual)
        try:
            table = table.astype(float)
        except (TypeError, ValueError):
            table = read_text_cells(table)
    values = table.to_numpy().reshape(len(table), -1 if table.size else 0)
    if np.isinf(values).any():
        raise InputError("It has an infinite value. Leave that cell empty.")
    if (empty := np.isnan(values).all(axis=1)).all():
        raise InputError("It has no numbers.")
    table = table[~empty] if empty.any() else table
    for axis in table.axes:
        if axis.has_duplicates:
            raise InputError(f"It has {axis[axis.duplicated()][0]} twice.")
    is_dated = isinstance(table.index, pd.DatetimeIndex)
    return table.sort_index() if is_dated and not table.index.is_monotonic_increasing else table


def _with_dates(table: Numbers, usual: Sequence[str]) -> Numbers:
    """Move a table's dates, wherever they are, into its index, and keep its assets' labels."""
    table = widened(table)
    # Only a long table mixes numbers with text, which names its assets.
    plain = table.ndim == 1 or (
        table.columns.nlevels == 1 and len({*map(is_numeric_dtype, {*table.dtypes})}) < 2
    )
    if plain and stamps.are_dates(table.index):
        return table.set_axis(stamps.as_dates(table.index))
    if table.ndim == 1:
        return read_frame_values(table.to_frame("value")) if table.index.nlevels > 2 else table
    if stamps.are_dates(table.columns):
        return table.T.set_axis(stamps.as_dates(table.columns))
    return read_frame_values(table, usual)


class Dated:
    """A dated table holds a user's numbers as they were known on each row of the prices.

    A row holds from when it became known until the next one does.

    Parameters
    ----------
    what
        The table's name in a message.
    given, usual
        As for `as_numbers`.
    timeline, assets
        The prices' dates and assets. Without assets, the table is one series.
    carried
        Whether an empty cell repeats the asset's last number.

    Attributes
    ----------
    values : ndarray of shape (table's rows, assets)
        NaN where there is none.
    stamps
        The table's own dates; None if it has none.
    known
        When each became known, on the prices' clock.
    arrivals : ndarray of shape (table's rows,)
        The row of the prices on which each became known; past the last, if it never did.
    first_row
        The first row of the prices on which any of it is known.
    """

    def __init__(
        self,
        what: str,
        given: Any,
        timeline: Timeline,
        assets: Names | None = None,
        carried: bool = False,
        usual: Sequence[str] = (),
    ) -> None:
        self.what = what
        self._dates = dates = timeline.dates
        with about(what):
            table = _as_frame(as_numbers(given, usual), assets is not None)
            self.stamps = table.index if isinstance(table.index, pd.DatetimeIndex) else None
            self.arrivals = np.zeros(1, np.intp)
            if self.stamps is not None:
                # One series, such as an index, is in step with a row if any asset closes as late.
                known = timeline.known_from(table, "last" if assets is None else "first")
                self.known = known.tz_localize(None)
                labels = dates if known.tz else dates.tz_localize(None)
                self.arrivals = labels.searchsorted(known)
                if self.arrivals[0] == len(dates):
                    raise InputError(f"It begins on {show(table.index[0])}, after the last price.")
        self.first_row = int(self.arrivals[0])
        self._places = self.arrivals.searchsorted(np.arange(len(dates)), "right") - 1
        sources = _asset_columns(table.columns, assets, what)
        numbers = (table.ffill() if carried else table).to_numpy()
        self._values = np.full((len(table) + 1, len(sources)), np.nan)  # -1 finds only NaN
        self.values = self._values[:-1]
        self.values[:, sources >= 0] = numbers[:, sources[sources >= 0]]

    def on(self, rows: Indices | int | slice) -> Matrix:
        """Return the values that are known on one row of the prices, or on several."""
        return self._values[self._places[rows]]

    def changes(self, first_row: int) -> Indices:
        """Return the rows on which new values arrive, from those in force on `first_row`.

        That row must not come before the table's own `first_row`.
        """
        rows = np.flatnonzero(np.diff(self._places, prepend=-1))
        return rows[rows.searchsorted(first_row, "right") - 1 :]

    def last_date(self, row: int) -> pd.Timestamp:
        """Return the date of the table's latest row that is known on a `row` of the prices."""
        assert self.stamps is not None
        return self.stamps[self._places[row]]

    @cached_property
    def is_stale(self) -> Mask:
        """Tell, for each row of the prices, whether the latest known row is out of date."""
        if self.stamps is None:
            return np.zeros(len(self._dates), bool)
        now, known = self._dates.tz_localize(None).to_numpy(), self.known.to_numpy()
        then, gaps = known[self._places], np.diff(known) / _DAY
        age = (now - then) / _DAY
        if age.max() <= _STALE_AFTER * gaps[gaps > 0].min(initial=_UNKNOWN_INTERVAL):
            return np.zeros(len(now), bool)  # as is usual, no row is old even by the least interval
        interval = _usual_intervals(gaps)[self._places]
        # A table of weekdays does not age at weekends, nor one of bars while the market is shut.
        weekends = np.maximum.accumulate(self.stamps.day_of_week >= 5)[self._places]
        weekdays = np.busday_count(then.astype("M8[D]"), now.astype("M8[D]"))
        age = np.where(~weekends & (interval < _SAME_BAR_RATIO), np.minimum(age, weekdays), age)
        rows = np.arange(len(now)) - self.arrivals[self._places]
        waited = (rows > _STALE_AFTER) | (interval * _SAME_BAR_RATIO < bar_days(self._dates))
        return (self._places >= 0) & (age > _STALE_AFTER * interval) & waited

    def totals(self) -> Matrix:
        """Return amounts that accrue, such as traded values, for each of the prices' own bars.

        Finer ones are summed. A longer one, once it is known, is spread evenly over the bars that
        follow it, since the share of each that has passed was not known at the time.
        """
        assert self.stamps is not None
        bar, length = bar_days(self._dates), bar_days(self.stamps) if len(self.stamps) > 1 else 0
        if length > _SAME_BAR_RATIO * bar:
            arrived = self.changes(self.first_row)
            bars = pd.Series(np.diff(arrived), arrived[1:]).rolling(_RECENT_INTERVALS, 1).median()
            bars = bars.reindex(range(len(self._dates))).ffill().fillna(length / bar).to_numpy()
            return np.where(self.is_stale[:, None], np.nan, self.on(slice(None)) / bars[:, None])
        first = self._dates[0].tz_localize(None) - pd.Timedelta(days=bar)
        timely = (self.known > first) & (self.arrivals < len(self._dates))
        sums = pd.DataFrame(self.values[timely]).groupby(self.arrivals[timely]).sum(min_count=1)
        return sums.reindex(range(len(self._dates))).to_numpy()


def _usual_intervals(gaps: Vector) -> Vector:
    """Return the usual days between a table's rows, judged at each by the `gaps` before it."""
    known = pd.Series(np.append(0, gaps))
    usual = known.where(known > 0).rolling(_RECENT_INTERVALS, 1).median().ffill()
    return usual.fillna(_UNKNOWN_INTERVAL).to_numpy()


def _as_frame(table: Numbers, has_assets: bool) -> pd.DataFrame:
    """Return the table as a frame with a row for each date, or a single row if it has no dates."""
    is_dated = isinstance(table.index, pd.DatetimeIndex)
    if not has_assets:
        if not is_dated or (table.ndim == 2 and table.shape[1] > 1):
            cure = ""
            if table.ndim == 2:
                cure = f" Name one of {listing(table)}, as in FILE#{table.columns[-1]}."
            raise InputError(f"It must be one series, by date.{cure}")
        return table if table.ndim == 2 else table.to_frame()
    if table.ndim == 1 and is_dated:
        raise InputError("It needs a column for each asset.")
    return table if table.ndim == 2 else table.to_frame().T


def _asset_columns(names: pd.Index, assets: Names | None, what: str) -> Indices:
    """Return each asset's column among the table's `names`, or -1 if it has none."""
    if assets is None:
        return np.zeros(1, np.intp)
    places = {name: place for place, name in enumerate(names.tolist())}
    columns = match_list(places, assets, what)
    if len({*columns.values()}) < len(columns):
        spellings = pd.Series(columns)
        twice = spellings.index[spellings.duplicated(keep=False)]
        raise InputError(f"{what} has one asset under several names: {listing(twice)}.")
    sources = np.full(len(assets), -1)
    sources[[*columns.values()]] = [places[name] for name in columns]
    return sources
