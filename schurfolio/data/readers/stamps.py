"""Parsing dates and times in their common written forms."""

import re
from typing import get_args

import numpy as np
import pandas as pd

from schurfolio.errors import InputError
from schurfolio.settings.loading import DateOrder

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:T|,? +)\d{1,2}:\d\d.*)?"
_THREE_PARTS = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)"
_WRITTEN = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_THREE_PARTS}|\d{{4}}-\d\d|"
    r"\d{8}[ T]\d\d:?\d\d(?::?\d\d)?|"
    r"(?:[a-z]+,? )?"
    rf"(?:\d\d?[- /]?{_MONTH}[- /,]*\d{{2,4}}|{_MONTH}[- ](?:\d\d?,? )?\d{{4}})){_TIME}",
    re.IGNORECASE,
)
# Spreadsheet serials, 202401, 20240131, and seconds to nanoseconds since 1970.
_COUNTED = re.compile(r"\d{5}(\.\d+)?|(19|20)\d\d[01]\d([0-3]\d)?(\.0+)?|\d{9,19}(\.0+)?")
_ZONE = r"(?<=:\d\d)(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"


def is_written_date(cell: str) -> bool:
    return bool(_WRITTEN.fullmatch(cell))


def is_counted_date(cell: str) -> bool:
    """Whether a number could be a date. Only its column's name or place can say that it is."""
    return bool(_COUNTED.fullmatch(cell))


def is_date(cell: str) -> bool:
    return is_written_date(cell) or is_counted_date(cell)


def parse(
    cells: pd.Series, order: str | None, in_order: bool = True
) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
    """Stamps on the local clock and in UTC. `in_order`: they are expected to rise or to fall."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        stamps = pd.DatetimeIndex(cells)
        return stamps.tz_localize(None), stamps.tz_convert(None) if stamps.tz else stamps
    text = cells.astype(str).str.strip()
    if text.str.fullmatch(r"\d{4}-\d\d-\d\d").all():  # the usual form, at no cost per cell
        stamps = _checked(_from_text(text), text)
        return stamps, stamps
    text = text.astype(object)
    if all(map(is_counted_date, text)):
        stamps = _checked(_from_counts(text), text)
        return stamps, stamps
    for cell in text:
        if not is_written_date(cell):
            raise InputError(f"Cannot read {cell!r} as a date. Write dates as 2024-01-31.")
    if text.str.match(rf"{_THREE_PARTS}\b").any():
        text = _year_first(text, order, in_order)
    utc = _checked(_from_text(text), text)
    if in_order and text.str.fullmatch(rf"(?i)\d{{4}}-\d\d|{_MONTH}[- ]\d{{4}}").all():
        utc += pd.offsets.MonthEnd(0)  # as for 202401
    local = text.str.replace(_ZONE, "", regex=True)
    return utc if local.equals(text) else _from_text(local), utc


def _from_text(text: pd.Series) -> pd.DatetimeIndex:
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if stamps.hasnans:
        stamps = pd.to_datetime(text, format="mixed", errors="coerce", utc=True)
    return pd.DatetimeIndex(stamps).tz_localize(None)


def _from_counts(text: pd.Series) -> pd.DatetimeIndex:
    counts, text = text.astype(float).to_numpy(), text.str.replace(r"\.0+$", "", regex=True)
    if (text.str.len() == 6).all():  # a month's figure is known at its end
        months = pd.to_datetime(text, format="%Y%m", errors="coerce")
        return pd.DatetimeIndex(months) + pd.offsets.MonthEnd(0)
    if counts.max() < 1e5:
        return pd.to_datetime(counts, unit="D", origin="1899-12-30").round("s")
    if counts.min() < 1e8:
        return pd.DatetimeIndex(pd.to_datetime(text, format="%Y%m%d", errors="coerce"))
    # Row by row, since Binance moved from milliseconds to microseconds in mid-history.
    seconds = counts / 1000 ** np.searchsorted([1e10, 1e13, 1e16], counts)
    return pd.to_datetime(np.floor(seconds).astype(np.int64), unit="s")


def _checked(stamps: pd.DatetimeIndex, text: pd.Series) -> pd.DatetimeIndex:
    wrong = ~((stamps.year > 1700) & (stamps.year < 2200))
    if wrong.any():
        raise InputError(f"{text.iloc[wrong.argmax()]!r} is not a date.")
    return stamps


def _year_first(text: pd.Series, order: str | None, in_order: bool) -> pd.Series:
    """Rewrite 03/04/24 as 2024-..., in the one order that fits the whole column."""
    parts = text.str.extract(rf"^{_THREE_PARTS}\b(.*)").dropna()
    short_year = (parts[2].str.len() == 2).all()
    readings: dict[str, tuple[pd.Series, pd.Series]] = {}
    for candidate in [order] if order else get_args(DateOrder)[: 3 if short_year else 2]:
        year, month, day = (parts[candidate.index(field)].astype(int) for field in "ymd")
        year = year.where(year > 99, year + np.where(year < 60, 2000, 1900))
        dates = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce")
        if not dates.hasnans and not any(dates.equals(other) for other, _ in readings.values()):
            readings[candidate] = dates, dates.drop_duplicates().diff().dropna().dt.days
    if not readings:
        raise InputError(
            f"No {order or 'one'} order of day, month and year fits every date, "
            f"from {text.iloc[0]!r} to {text.iloc[-1]!r}. Write dates as 2024-01-31."
        )
    # Prefer a reading under which the rows are in order, and then one that is not yearly.
    merits = {
        name: (bool((steps > 0).all() or (steps < 0).all()), bool(steps.abs().median() < 360))
        for name, (_, steps) in readings.items()
    }
    best = [name for name, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1 or (len(readings) > 1 and not (in_order and merits[best[0]][0])):
        choices = " or ".join(f"`date_order={name!r}`" for name in readings)
        raise InputError(f"Day and month cannot be told apart in {text.iloc[0]!r}. Pass {choices}.")
    rewritten = readings[best[0]][0].dt.strftime("%Y-%m-%d").astype(object) + parts[3].astype(
        object
    )
    return rewritten.reindex(text.index).fillna(text).astype(object)
