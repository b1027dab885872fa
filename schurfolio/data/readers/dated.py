"""Find the dates in a table, and parse them."""

import itertools
import logging
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from schurfolio.config.loading import Column
from schurfolio.data import stamps
from schurfolio.data.quality.calendar import show
from schurfolio.data.readers import numbers
from schurfolio.data.readers.long import is_crowded
from schurfolio.data.readers.table import (
    HEAD_SIZE,
    Row,
    Table,
    TableStart,
    column_named,
    find_table,
    is_heading,
)
from schurfolio.data.readers.text import SEPARATORS, cells, word
from schurfolio.errors import InputError

# Best first. A bar is named after its opening time.
DATE_WORDS = (
    "date", "dates", "datetime", "dateandtime", "tradedate", "pricedate", "opentime", "timeopen",
    "timestamp", "time", "snappedat", "datum", "data", "fecha", "day", "month", "unix",
    "period", "year",
)  # fmt: skip
_SAMPLE = 20  # rows, or cells, by which dates are recognised
_FUTURE_EVENT = re.compile(r"(?i)matur|expir|next")
_LEAST_YYYYMMDD, _MOST_YYYYMMDD = 1.9e7, 2.2e7
_NEAR = pd.Timedelta(days=731)  # the most by which a table's other dates lie outside its own
_CLOCK = r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?"


def locate(head: list[Row], named: Column) -> TableStart | None:
    """Find the first row with a date beside a number, passing over titles above the headings."""
    filled = [(line, row) for line, row in enumerate(head) if len(row) > 1 and any(row)]
    for at, (line, row) in enumerate(filled):
        above = [each for _, each in filled[:at] if is_heading(each) or each is filled[at - 1][1]]
        ranks = {
            column: DATE_WORDS.index(word(cell))
            for each in above
            for column, cell in enumerate(each)
            if word(cell) in DATE_WORDS
        }
        written = [column for column, cell in enumerate(row) if stamps.is_written_date(cell)]
        counted = [
            column
            for column, cell in enumerate(row[:9])
            if stamps.is_numeric_date(cell)
            and (column in ranks or named or _are_numeric_dates(column, above, filled[at:]))
        ]
        dates = sorted(written + counted, key=lambda column: ranks.get(column, len(DATE_WORDS)))
        if not dates or any(is_heading(each) for _, each in filled[at + 1 : at + 2]):
            continue
        key = dates[0] if named is None else column_named(named, above, len(row))
        others = [cell for c, cell in enumerate(row) if c != key]
        # Rows may begin empty, as a signal's do until it has enough history.
        headed = above and len(above[-1]) == len(row) and all(above[-1][1:])
        empty = written == [0] and headed and numbers.BLANKS.issuperset(others)
        flags = any(cell.lower() in numbers.BOOLEANS for cell in others)
        if key in ranks or empty or flags or any(map(numbers.marks, others)):
            return TableStart(line, key, len(row), partial(_is_dated, {key, *written}))
    return None


def _are_numeric_dates(column: int, above: list[Row], rows: list[tuple[int, Row]]) -> bool:
    """Tell whether numbers without a date's heading are dates, rather than amounts of money."""
    texts = [row[column] for _, row in rows[:_SAMPLE] if column < len(row)]
    heading = above[-1][column] if above and column < len(above[-1]) else ""
    first = float(texts[0])
    if column == 0:  # here, a small number may be a price or a stock's code instead
        return first > 1e5 or (bool(above) and not heading and stamps.are_dates(pd.Index(texts)))
    if first < _LEAST_YYYYMMDD or re.search("(?i)date|time|^ts?$", heading):
        return first >= _LEAST_YYYYMMDD
    counts = [float(cell) for cell in texts if stamps.is_numeric_date(cell)]
    days = first < 1e8 and stamps.are_dates(pd.Index([texts[0], *texts]))
    minutes = (
        first > 1e8 and all(count % 60 == 0 for count in counts) and np.ptp(counts) < 0.1 * first
    )
    return len(counts) > 0.9 * len(texts) and bool(days or minutes)


def _is_dated(keys: set[int], row: Row) -> bool:
    """Tell whether a row has a date or the start of one, so that a typo is no footer."""
    texts = (row[key] for key in keys if key < len(row))
    return any(stamps.is_date(text) or (text[:1].isdigit() and " " not in text) for text in texts)


def from_text(content: str, named: Column, decimal: str | None) -> Table | None:
    """Find the dated table in delimited text, or return None if it has no dates."""
    return find_table(with_dates_down(content), partial(locate, named=named), decimal, dated=True)


def from_frame(frame: pd.DataFrame, named: Column) -> Table | None:
    """Find the dated table in a DataFrame, or return None if it has no dates."""
    body, levels = frame.set_axis(range(frame.shape[1]), axis=1), range(frame.columns.nlevels)
    above = [[*map(str, frame.columns.get_level_values(level))] for level in levels]
    if not isinstance(frame.index, pd.RangeIndex):
        index = frame.index
        body = pd.concat(
            [index.to_frame(False), body.reset_index(drop=True)], axis=1, ignore_index=True
        )
        above = [[str(name or "") for name in index.names] + row for row in above]
    for column in body.columns[[isinstance(kind, pd.PeriodDtype) for kind in body.dtypes]]:
        body[column] = stamps.as_dates(pd.PeriodIndex(body[column]))
    start = locate([*above, *body.head(5).to_numpy(object).astype(str).tolist()], named)
    return Table(above, body[body[start.key].notna()], start.key) if start else None


def with_dates_down(content: str) -> str:
    """Transpose text that has its dates across the top, and return any other text as it is."""
    head = content[:HEAD_SIZE].splitlines()[:_SAMPLE]
    for separator in SEPARATORS:
        for at, line in enumerate(head):
            row = line.split(separator, _SAMPLE)[1:_SAMPLE]
            if len(row) > 1 and all(stamps.is_written_date(cell.strip(' "')) for cell in row):
                rows = [*filter(any, cells("\n".join(content.splitlines()[at:]), separator))]
                if len(rows) > 1 and not any(map(stamps.is_written_date, rows[0][:1] + rows[1])):
                    turned = pd.DataFrame([["date", *rows[0][1:]], *rows[1:]]).T.dropna(subset=0)
                    return turned.to_csv(sep=separator, header=False, index=False)
    return content


def blocks(table: Table, name: str) -> list[tuple[Table, str]]:
    """Split a table into series that stand side by side, each after its own column of dates.

    Each comes with a name for its asset: the title over it, or else `name`. A table with one
    column of dates is returned whole.
    """
    heading = [row[table.key] for row in table.above if word(row[table.key]) in DATE_WORDS]
    keys = [
        column
        for column, cell in enumerate(table.body.head(1).to_numpy(object)[0].tolist())
        if isinstance(cell, pd.Timestamp)
        or (isinstance(cell, str) and stamps.is_written_date(cell))
        or any(row[column] in heading for row in table.above)
    ]
    spans = [[*range(*ends)] for ends in itertools.pairwise([*keys, table.body.shape[1]])]
    if len(spans) < 2 or not _are_series(table, spans):
        return [(table, name)]
    series = []
    for span in spans:
        body = table.body.loc[numbers.filled(table.body[span[0]]), span]
        title = next((row[c] for row in table.above[-2::-1] for c in span if row[c]), name)
        series.append((replace(table, key=span[0], body=body), title))
    return series


def _are_series(table: Table, spans: list[list[int]]) -> bool:
    """Tell whether the spans are separate series, rather than one whose rows have several dates."""
    head = table.body.head(999)
    filled = np.sum(~np.isnan(numbers.to_numbers(head, table.decimal)), axis=0) > 0
    widths = {filled[span[1:]].sum() for span in spans}
    agreement = (head[spans[0][0]] == head[spans[1][0]]).mean()
    first_dates = head[spans[0][0]]
    is_long = is_crowded(first_dates[numbers.filled(first_dates)])
    return not is_long and 0 not in widths and (len(widths) == 1 or 0 < agreement < 1)


def _with_calendar_columns_joined(table: Table) -> Table:
    """Join a column of years with those of months and days, or of quarters or weeks."""
    if word(table.header[table.key]) != "year":
        return table
    columns = {word(table.header[column]): column for column in table.body}

    def part(name: str) -> pd.Series:
        cells = table.body[columns[name]].astype(str).str.strip()
        return cells.str.replace(r"(?i)^[QWM](?=\d)|\.0$", "", regex=True)

    if "month" in columns:
        dates = part("year") + "-" + part("month").str.zfill(2)
        dates = dates + "-" + part("day").str.zfill(2) if "day" in columns else dates
    elif "week" in columns:
        dates = part("year") + "-W" + part("week").str.zfill(2)
    elif "quarter" in columns:
        dates = part("year") + "Q" + part("quarter")
    else:
        return table
    used = [columns[name] for name in ("month", "day", "week", "quarter") if name in columns]
    body = table.body.drop(columns=used)
    body[table.key] = dates
    return replace(table, body=body)


def take_latest_dates(table: Table, order: str | None) -> tuple[Table, pd.DatetimeIndex]:
    """Date each row by the latest of its dates, such as a period's end or a day of release.

    Returns the table without its other columns of dates, and the stamps with any zone.
    """
    table, local, utc = take_dates(table, order)
    latest = stamps.zoned(local, utc, table.body[table.key])
    for column in _other_date_columns(table, local):
        heading, cells = table.header[column], table.body[column]
        if not (filled := numbers.filled(cells).to_numpy()).all():
            raise InputError(
                f"A row of {show(local[filled.argmin()])} has no {heading}, and a row is known at "
                "the latest of its dates. Fill it in, or remove the row or that column."
            )
        rest, *clocks = take_dates(replace(table, key=column), order)
        table = replace(table, body=rest.body.drop(columns=column))
        other = stamps.zoned(clocks[0], clocks[1], cells)
        if zone := latest.tz or other.tz:
            latest, other = (
                each.tz_convert(zone) if each.tz else each.tz_localize(zone, True, "shift_forward")
                for each in (latest, other)
            )
        if (is_later := other > latest).any():
            logging.getLogger(__name__).warning(
                "Rows count from their %s, if it is later.", heading
            )
            latest = other.where(is_later, latest)
    return table, latest


def _other_date_columns(table: Table, dates: pd.DatetimeIndex) -> list[int]:
    """Find further columns of days or instants, except those that announce a future event."""
    others, found = table.body.drop(columns=table.key), []
    # Most columns are plain numbers, and a table may have thousands, so those are screened at once.
    numeric = others.select_dtypes("number")
    values = numeric.to_numpy(float, na_value=np.nan)
    firsts = values[np.isfinite(values).argmax(axis=0), np.arange(values.shape[1])]
    amounts = numeric.columns[~((firsts > _LEAST_YYYYMMDD) & (firsts < _MOST_YYYYMMDD))]
    for column in others.columns.drop(amounts).tolist():
        cells = table.body[column].dropna().head(999)
        cells = cells[numbers.filled(cells)].head(_SAMPLE)
        texts = cells.astype(str).str.strip().str.removesuffix(".0")
        if texts.empty or _FUTURE_EVENT.search(table.header[column]):
            continue
        if texts.str.fullmatch(r"\d{8}").all():  # an amount could look so, but not stay so near
            days = pd.to_datetime(texts, format="%Y%m%d", errors="coerce")
            is_dates = days.between(dates.min() - _NEAR, dates.max() + _NEAR).all()
        else:
            is_dates = all(stamps.is_written_date(t) and not stamps.is_period(t) for t in texts)
        if is_dates:
            found.append(column)
    return found


def take_dates(table: Table, order: str | None) -> tuple[Table, pd.DatetimeIndex, pd.DatetimeIndex]:
    """Parse the table's dates, joined with any column of times of day beside them.

    Returns the table without that column, and its stamps both on the local clock and in UTC.
    """
    table = _with_calendar_columns_joined(table)
    dates, beside = table.body[table.key], table.key + 1
    if beside in table.body and (
        word(table.header[beside]) == "time"
        or re.fullmatch(_CLOCK, str(table.body[beside].iloc[0]).strip())
    ):
        times = table.body[beside].astype(str).str.strip().str.removesuffix(".0")
        as_clock = times.str.zfill(6).str.replace(r"^(..)(..)", r"\1:\2:", regex=True)
        times = times.mask(times.str.isdigit(), as_clock)  # 93000 is 09:30:00
        if times.str.fullmatch(_CLOCK).all():
            days = dates.astype(str).str.strip()
            days = days.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
            dates, table = days + " " + times, replace(table, body=table.body.drop(columns=beside))
    codes, distinct = pd.factorize(dates, use_na_sentinel=False)
    local, utc = stamps.parse(pd.Series(distinct), order)
    return table, local[codes], utc[codes]
