"""Parse dates and times in their common written forms."""

import re
from contextlib import suppress
from datetime import timezone, tzinfo
from typing import Any, get_args

import numpy as np
import pandas as pd

from schurfolio.config.loading import DateOrder
from schurfolio.errors import InputError, listing

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:T|,? +)\d{1,2}:\d\d.*)?"
_THREE_PARTS = r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d)"
# Each names a span of time, and stands for its last day: a month, a quarter or a week.
_PERIODS = (
    r"(?P<year>\d{4})(?:[-/](?=\d\d)|[- ]?M)(?P<month>\d\d?)",
    r"(?P<month>\d\d?)[-/](?P<year>\d{4})",
    rf"(?P<month>{_MONTH})[- ](?P<year>\d{{4}})",
    rf"(?P<month>{_MONTH})-(?P<year>\d\d)",  # as spreadsheets write a month
    rf"(?P<year>\d{{4}})[- ](?P<month>{_MONTH})",
    r"(?P<year>\d{4})[年년] ?(?P<month>\d\d?)[月월]",
    r"(?P<quarter>[1-4])Q ?(?P<year>\d{4}|\d\d)",
    r"(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])",
    r"Q(?P<quarter>[1-4])[- /]?(?P<year>\d{4})",
    r"(?P<year>\d{4})-?W(?P<week>\d\d)",
    r"\d{4}-\d\d-\d\d/(?P<last>\d{4}-\d\d-\d\d)",  # as pandas writes a week
)
_PERIOD = "|".join(re.sub(r"\?P<\w+>", "?:", pattern) for pattern in _PERIODS)
_FISCAL = r"(?:Q[1-4][- ]?)?FY[- ]?\d{4}(?:[- ]?Q[1-4])?"
_DOTTED_MONTH = r"(?:19|20)\d\d\.(?:0[1-9]|1[0-2]?)"  # as a number, October is 2024.1
_WRITTEN_DATE = re.compile(
    rf"{_PERIOD}|{_FISCAL}|(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|{_THREE_PARTS}|"
    r"\d{8}[ T]\d\d:?\d\d(?::?\d\d)?|"
    r"(?:[a-z]+,? )?"
    rf"(?:\d\d?[- /]?{_MONTH}[- /,]*\d{{2,4}}|{_MONTH}[- ](?:\d\d?,? )?\d{{4}})){_TIME}",
    re.IGNORECASE,
)
# Spreadsheet serials, 2024, 2024.01, 202401, 20240131, and seconds to nanoseconds since 1970.
_NUMERIC_DATE = re.compile(
    r"\d{5}(\.\d+)?|(19|20)\d\d([01]\d([0-3]\d)?)?(\.0+)?|\d{9,19}(\.0+)?|" + _DOTTED_MONTH
)
_ISO_WITHOUT_ZONE = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?"
_ZONED_TIME = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"  # the group omits the zone
# As in 2-Jan-62. The groups are the text up to the year, and the year.
_SHORT_YEAR = re.compile(rf"^((?:[a-z]+,? )?\d\d?[- /]?{_MONTH}[- /,]*)(\d\d)\b", re.IGNORECASE)
_CENTURY_PIVOT = 60  # a year of two digits from here on is in the 1900s
_ZONES = (
    "America/New_York", "America/Chicago", "America/Los_Angeles", "America/Denver", "Europe/London",
    "Europe/Berlin", "Europe/Helsinki", "Australia/Sydney", "Pacific/Auckland", "America/Sao_Paulo",
)  # fmt: skip


def is_written_date(cell: str) -> bool:
    """Tell whether text is spelled as a date or a period, and so cannot be a mere number."""
    return bool(_WRITTEN_DATE.fullmatch(cell))


def is_period(cell: str) -> bool:
    """Tell whether text names a span of time, such as 2024Q1, rather than a day or an instant."""
    return bool(re.fullmatch(f"{_PERIOD}|{_FISCAL}", cell, re.IGNORECASE))


def is_numeric_date(cell: str) -> bool:
    """Tell whether a number could be a date. Only its column's name or place can say that it is."""
    return bool(_NUMERIC_DATE.fullmatch(cell))


def is_date(cell: str) -> bool:
    return is_written_date(cell) or is_numeric_date(cell)


def parse(
    cells: pd.Series, order: str | None, in_order: bool = True
) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
    """Parse cells as timestamps, and return them both on the local clock and in UTC.

    `order` is that of day, month and year, if known. `in_order` says that the dates are expected
    to rise or fall, which helps to tell days from months.
    """
    if pd.api.types.is_datetime64_any_dtype(cells):
        stamps = pd.DatetimeIndex(cells)
        return stamps.tz_localize(None), stamps.tz_convert(None) if stamps.tz else stamps
    text = cells.astype(str).str.strip()
    if text.str.fullmatch(_ISO_WITHOUT_ZONE).all():  # the usual form, at no cost per cell
        stamps = _require_valid(_from_text(text), text)
        return stamps, stamps
    text = text.astype(object)
    if all(map(is_numeric_date, text)):
        stamps = _require_valid(_from_numbers(text), text)
        return stamps, stamps
    for cell in text:
        if not is_written_date(cell):
            raise InputError(f"Cannot read {cell!r} as a date. Write dates as 2024-01-31.")
    if (fiscal := text.str.fullmatch(f"(?i){_FISCAL}")).any():
        raise InputError(
            f"{text[fiscal].iloc[0]!r} is a fiscal period, which may end in any month. "
            "Write the date on which each row became known, as 2024-01-31."
        )
    if in_order and text.str.fullmatch(f"(?i){_PERIOD}").all():
        stamps = _require_valid(pd.DatetimeIndex([*map(_period_end, text)]), text)
        return stamps, stamps
    if text.str.match(rf"{_THREE_PARTS}\b").any():
        text = _year_first(text, order, in_order)
    # pandas would put a short year within 50 years of today, and so 1962 in the future.
    text = text.str.replace(_SHORT_YEAR, lambda cut: f"{cut[1]}{_full_year(cut[2])}", regex=True)
    utc = _require_valid(_from_text(text), text)
    local = text.str.replace(_ZONED_TIME, r"\1", regex=True)
    return utc if local.equals(text) else _from_text(local), utc


def are_dates(labels: pd.Index) -> bool:
    """Tell whether a frame's labels are dates or periods, in any spelling, rather than assets."""
    if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex):
        return True
    is_row_numbers = isinstance(labels, pd.RangeIndex) and labels.start < 1900
    if labels.nlevels > 1 or is_row_numbers or not len(labels):
        return False
    texts = [str(label).strip() for label in labels]
    if all(map(is_written_date, texts)):
        return True
    # Some exchanges name their stocks by numbers, which do not come at a calendar's steady pace.
    if not all(is_numeric_date(text) and len(text) != 5 for text in texts):
        return False
    try:
        dates = _from_numbers(pd.Series(texts, dtype=object))
    except ValueError:
        return False
    steps = np.abs(np.diff(dates) / np.timedelta64(1, "D"))
    return bool(len(steps) and np.median(steps) < 367)


def as_dates(labels: pd.Index, order: str | None = None) -> pd.DatetimeIndex:
    """Read a frame's labels as a file's dates are read. A zone is kept; mixed ones become UTC."""
    if isinstance(labels, pd.PeriodIndex):
        # What is said of a month is known at its end, while a shorter bar is named by its open.
        starts, last_days = labels.to_timestamp(), labels.to_timestamp(how="end").floor("D")
        labels = starts.where(starts > last_days, last_days)
    elif not isinstance(labels, pd.DatetimeIndex):
        if (labels.dropna().size and not are_dates(labels.dropna())) or not len(labels):
            shown = listing(labels[:3].tolist()) or "nothing"
            raise InputError(f"The table needs dates as its index, not {shown}.")
        if not labels.hasnans:
            cells = pd.Series(labels.astype(str))
            labels = zoned(*parse(cells, order), cells)
    if labels.hasnans:
        raise InputError(f"Row {labels.isna().argmax() + 1} has no date.")
    return labels.rename("date")


def on_bars(table: pd.DataFrame) -> pd.DataFrame:
    """Mark a table's dates as the prices' own stamps, so that midnight names no whole day."""
    table.attrs["is_on_bars"] = True
    return table


def zoned(local: pd.DatetimeIndex, utc: pd.DatetimeIndex, cells: pd.Series) -> pd.DatetimeIndex:
    """Combine the two results of `parse` into timestamps with a zone, if the `cells` had one.

    Offsets are matched to a common named zone where one fits, so that days end at local midnight.
    """
    instants, own = utc.tz_localize("UTC"), getattr(cells.dtype, "tz", None)
    if name := getattr(own, "key", None) or getattr(own, "zone", None):
        return instants.tz_convert(name)
    if local.equals(utc):
        says_utc = re.search(rf"{_ZONED_TIME}|^\d{{9,19}}(\.0+)?$", str(cells.iloc[0]).strip())
        return instants if says_utc and not local.is_normalized else local
    offsets = (local - utc).unique()
    zones = [timezone(offsets[0])] if len(offsets) == 1 else _ZONES
    for stamps in (instants.tz_convert(zone) for zone in zones):
        if stamps.tz_localize(None).equals(local):
            return stamps
    # The latest of the offsets lets nothing be known early.
    return local.tz_localize(timezone(offsets.min())) if local.is_normalized else instants


def date_span(
    start: Any, end: Any, zone: tzinfo | str | None = None
) -> tuple[pd.Timestamp | None, pd.Timestamp | None]:
    """Return the first and last moment of a span, on the prices' clock and without a zone.

    Parameters
    ----------
    start, end
        Each is a time, a date, a period or None. An end of 2024-03 includes all of that month.
    zone
        The prices' `intraday_zone`, to which a time in another zone is converted.
    """
    first = None if start is None else _as_period(start, zone).start_time
    last = None if end is None else _as_period(end, zone).end_time.floor("s")
    if first is not None and last is not None and first > last:
        raise InputError(f"The start, {start}, is after the end, {end}.")
    return first, last


def intraday_zone(dates: pd.DatetimeIndex) -> tzinfo | str | None:
    """Return the zone of stamps with times of day, which is UTC by default, or None for days."""
    return None if dates.is_normalized else dates.tz or "UTC"


def _as_period(date: Any, zone: tzinfo | str | None) -> pd.Period:
    """Return the span of time that a date names, by the precision with which it is written."""
    written = re.sub(r"[ T]00:00:00$", "", str(date))
    with suppress(ValueError):
        if zone and (instant := _as_instant(written)):
            return pd.Period(instant.tz_convert(zone).tz_localize(None), "s")
        if re.match(r"\d{4}($|[-/\d])", written):
            return pd.Period(written)
    raise InputError(f"Cannot read {written!r} as a date. Write it as 2024-01-31.")


def _as_instant(written: str) -> pd.Timestamp | None:
    """Return the moment that a text names, if it has a time zone in any spelling."""
    with suppress(ValueError):
        if (stamp := pd.Timestamp(written.upper())).tz:
            return stamp
    return None


def _full_year(written: str | int) -> int:
    """Return a year in four digits, even if it is written in two."""
    year = int(written)
    return year if year > 99 else year + (2000 if year < _CENTURY_PIVOT else 1900)


def _period_end(text: str) -> pd.Timestamp:
    """Return the last day of a period such as 2024Q1, or NaT if there is no such period."""
    found = (re.fullmatch(pattern, text, re.IGNORECASE) for pattern in _PERIODS)
    parts = next(filter(None, found)).groupdict()
    try:
        if "last" in parts:
            return pd.Timestamp(parts["last"])
        if "week" in parts:
            return pd.Timestamp.fromisocalendar(int(parts["year"]), int(parts["week"]), 7)
        month = parts.get("month") or str(3 * int(parts["quarter"]))
        year = _full_year(parts["year"])
        return pd.Timestamp(f"{year}-{month[:3]}-01") + pd.offsets.MonthEnd(0)
    except ValueError:
        return pd.NaT


def _from_text(text: pd.Series) -> pd.DatetimeIndex:
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if stamps.hasnans:
        stamps = pd.to_datetime(text, format="mixed", errors="coerce", utc=True)
    return pd.DatetimeIndex(stamps).tz_localize(None)


def _from_numbers(text: pd.Series) -> pd.DatetimeIndex:
    """Parse numeric dates, whose form is told by their length and size."""
    counts, text = text.astype(float).to_numpy(), text.str.replace(r"\.0+$", "", regex=True)
    if (text.str.len() == 4).all():
        return pd.DatetimeIndex(pd.to_datetime(text + "-12-31"))
    if text.str.fullmatch(_DOTTED_MONTH).all():
        text = text.str.replace(".", "").str.ljust(6, "0")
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


def _require_valid(stamps: pd.DatetimeIndex, text: pd.Series) -> pd.DatetimeIndex:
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
        year = year.map(_full_year)
        dates = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce")
        if not dates.hasnans and not any(dates.equals(other) for other, _ in readings.values()):
            readings[candidate] = dates, dates.drop_duplicates().diff().dropna().dt.days
    if not readings:
        raise InputError(
            f"No {order or 'one'} order of day, month and year fits every date, "
            f"from {text.iloc[0]!r} to {text.iloc[-1]!r}. Write dates as 2024-01-31."
        )
    # Prefer a reading under which the rows are in order, and then one that is not yearly.
    scores = {
        name: (bool((steps > 0).all() or (steps < 0).all()), bool(steps.abs().median() < 360))
        for name, (_, steps) in readings.items()
    }
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 or (len(readings) > 1 and not (in_order and scores[best[0]][0])):
        choices = " or ".join(f"`date_order={name!r}`" for name in readings)
        raise InputError(f"Day and month cannot be told apart in {text.iloc[0]!r}. Pass {choices}.")
    days, times = readings[best[0]][0].dt.strftime("%Y-%m-%d"), parts[3]
    rewritten = days.astype(object) + times.astype(object)
    return rewritten.reindex(text.index).fillna(text).astype(object)
