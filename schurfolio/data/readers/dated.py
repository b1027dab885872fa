"""Where a price table's dates are, and which asset each row is about."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from schurfolio.data.panel import period_stamps
from schurfolio.data.readers import numbers, stamps
from schurfolio.data.readers.table import Row, Start, Table, column_named, is_heading
from schurfolio.data.readers.text import word
from schurfolio.settings.loading import Column

# Best first. A bar is named after its opening time.
DATE_WORDS = (
    "date", "dates", "datetime", "dateandtime", "tradedate", "pricedate", "opentime", "timeopen",
    "timestamp", "time", "snappedat", "datum", "data", "fecha", "day", "month", "unix",
)  # fmt: skip
_CLOCK = r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?"


def locate(head: list[Row], named: Column) -> Start | None:
    """The first row with a date beside a number, unless it is a title: a heading follows those."""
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
        # A number is a date only under such a heading, or where it is too large for a price.
        counted = [
            column
            for column, cell in enumerate(row[:9])
            if stamps.is_counted_date(cell)
            and (column in ranks or named or float(cell) > 1e5 * (1 if column == 0 else 190))
        ]
        dates = sorted(written + counted, key=lambda column: ranks.get(column, len(DATE_WORDS)))
        if not dates or any(is_heading(each) for _, each in filled[at + 1 : at + 2]):
            continue
        key = dates[0] if named is None else column_named(named, above, len(row))
        others = [cell for c, cell in enumerate(row) if c != key]
        # Rows may begin empty, as a signal's do until it has enough history.
        headed = above and len(above[-1]) == len(row) and all(above[-1][1:])
        empty = written == [0] and headed and numbers.BLANKS.issuperset(others)
        if key in ranks or empty or any(map(numbers.marks, others)):
            keys = {key, *written}
            return Start(line, key, len(row), lambda row: _is_dated(row, keys))  # noqa: B023
    return None


def _is_dated(row: Row, keys: set[int]) -> bool:
    """A cell that starts as a date does is one, so that a mistyped last date is not a footer."""
    texts = (row[key] for key in keys if key < len(row))
    return any(stamps.is_date(text) or (text[:1].isdigit() and " " not in text) for text in texts)


def from_frame(frame: pd.DataFrame, named: Column) -> Table | None:
    """The table in a Parquet file or a DataFrame."""
    body, levels = frame.set_axis(range(frame.shape[1]), axis=1), range(frame.columns.nlevels)
    above = [[*map(str, frame.columns.get_level_values(level))] for level in levels]
    if not isinstance(frame.index, pd.RangeIndex):
        index = period_stamps(frame.index)
        body = pd.concat(
            [index.to_frame(False), body.reset_index(drop=True)], axis=1, ignore_index=True
        )
        above = [[str(name or "") for name in index.names] + row for row in above]
    start = locate([*above, *body.head(5).to_numpy(object).astype(str).tolist()], named)
    return Table(above, body[body[start.key].notna()], start.key) if start else None


def blocks(table: Table, name: str) -> list[tuple[Table, str]]:
    """The table; or its series, if they stand side by side, each after its own column of dates.

    Each has a name, for an asset under a heading such as PX_LAST: the title over it, or `name`.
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
    return [
        (
            replace(
                table, key=span[0], body=table.body.loc[numbers.filled(table.body[span[0]]), span]
            ),
            next((row[c] for row in table.above[-2::-1] for c in span if row[c]), name),
        )
        for span in spans
    ]


def _are_series(table: Table, spans: list[list[int]]) -> bool:
    """Not if the other dates are the same rows' own, such as times of closing or settlement."""
    head = table.body.head(999)
    filled = np.sum(~np.isnan(numbers.to_numbers(head, table.decimal)), axis=0) > 0
    widths = {filled[span[1:]].sum() for span in spans}
    agreement = (head[spans[0][0]] == head[spans[1][0]]).mean()
    return 0 not in widths and (len(widths) == 1 or 0 < agreement < 1)


def take_dates(table: Table, order: str | None) -> tuple[Table, pd.DatetimeIndex, pd.DatetimeIndex]:
    """The table without any column of times of day, and its rows' stamps: local, and in UTC."""
    cells, beside = table.body[table.key], table.key + 1
    if beside in table.body and (
        word(table.header[beside]) == "time"
        or re.fullmatch(_CLOCK, str(table.body[beside].iloc[0]).strip())
    ):
        times = table.body[beside].astype(str).str.strip().str.removesuffix(".0")
        times = times.mask(
            times.str.isdigit(), times.str.zfill(6).str.replace(r"^(..)(..)", r"\1:\2:", regex=True)
        )
        if times.str.fullmatch(_CLOCK).all():
            days = (
                cells.astype(str)
                .str.strip()
                .str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", regex=True)
            )
            cells, table = days + " " + times, replace(table, body=table.body.drop(columns=beside))
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    local, utc = stamps.parse(pd.Series(distinct), order)
    return table, local[codes], utc[codes]
