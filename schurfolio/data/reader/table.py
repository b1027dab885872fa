"""Finding the dated rows in a file, under whatever stands above and below them."""

import itertools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.data.reader import numbers, stamps
from schurfolio.data.reader.text import SEPARATORS, cells, word
from schurfolio.errors import InputError

# Best first. A bar is named after its opening time.
DATE_WORDS = (
    "date", "datetime", "dateandtime", "tradedate", "pricedate", "opentime", "timeopen",
    "timestamp", "time", "snappedat", "datum", "fecha", "day", "month", "unix",
)  # fmt: skip
_HEAD_LINES, _HEAD_SIZE = 60, 100_000  # where the first dated row is looked for
_Rows = list[list[str]]


@dataclass(frozen=True)
class Table:
    above: _Rows  # the rows over the data, each as wide as the body
    body: pd.DataFrame  # columns by position: numbers, or text that may yet be numbers
    date_column: int
    decimal: str = "point"

    @cached_property
    def parsed(self) -> frozenset[int]:
        """The columns that hold numbers already."""
        return frozenset(column for column, of in self.body.dtypes.items() if of.kind in "fiu")


def from_frame(frame: pd.DataFrame) -> Table:
    """The table in a Parquet file."""
    if not isinstance(frame.index, pd.RangeIndex):
        frame = pd.concat([_index_columns(frame), frame.reset_index(drop=True)], axis=1)
    levels = range(frame.columns.nlevels)
    above = [[str(name) for name in frame.columns.get_level_values(level)] for level in levels]
    body = frame.set_axis(range(frame.shape[1]), axis=1)
    found = _locate([*above, *(body.head(5).to_numpy(object).astype(str).tolist())])
    if found is None:
        raise InputError("It has no column of dates.")
    return Table(above, body[body[found[1]].notna()], found[1])


def _index_columns(frame: pd.DataFrame) -> pd.DataFrame:
    names = [name or "" for name in frame.index.names]
    columns = pd.MultiIndex.from_arrays([names] * frame.columns.nlevels)
    index = frame.index.to_frame(index=False)
    return index.set_axis(columns if frame.columns.nlevels > 1 else names, axis=1)


def from_text(text: str, decimal: str | None, name_words: frozenset[str]) -> Table:
    """The table in delimited text. Columns headed by one of `name_words` stay text."""
    lines = list(itertools.islice(re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text), _HEAD_LINES))
    lines = lines[:12] + [line for line in lines[12:] if line.start() < _HEAD_SIZE]
    for separator in (mark for mark in SEPARATORS if any(mark in line[0] for line in lines)):
        head = [next(cells(line[0], separator), []) for line in lines]
        if found := _locate(head):
            break
    else:
        raise InputError(
            "It has no rows of a date and prices, separated by commas, semicolons or tabs."
        )
    first, date_column = found
    width = len(head[first])
    above = [row for row in head[:first] if any(row)]
    if above and any(above[-1][width:]):
        raise _ragged(lines[first][0], width, len(above[-1]))
    above = [(row + [""] * width)[:width] for row in above]
    decimal = decimal or numbers.decimal_mark(itertools.chain(*head[first:]), separator)

    as_text = {date_column} | {
        column for row in above for column, cell in enumerate(row) if word(cell) in name_words
    }
    start = lines[first].start()
    source = _Chunks(text, start, separator)
    body = _parse(source, width, as_text if decimal == "point" else set(range(width)))
    # pandas pads a short row and is told to skip a long one. Either upsets this count.
    if source.separators != len(body) * (width - 1):
        _require_whole_rows(text[start:], separator, width, date_column)
    return Table(above, _dated_rows(body, date_column, above), date_column, decimal)


def _require_whole_rows(data: str, separator: str, width: int, date_column: int) -> None:
    for row in cells(data, separator):
        if len(row) != width and any(map(stamps.is_date, row[date_column : date_column + 1])):
            raise _ragged(separator.join(row), len(row), width)


def _ragged(line: str, found: int, expected: int) -> InputError:
    return InputError(
        f"The row {line.strip()[:40]!r} has {found} cells where {expected} are expected. "
        "Is the file cut short, or is there a stray separator?"
    )


def _locate(head: _Rows) -> tuple[int, int] | None:
    """The first row of data and its column of dates."""
    named = sorted(
        (DATE_WORDS.index(word(cell)), line, column)
        for line, row in enumerate(head)
        if not any(map(stamps.is_written_date, row))
        for column, cell in enumerate(row)
        if len(row) > 1 and cell[:1].isalpha() and word(cell) in DATE_WORDS
    )
    for _, header, column in named:
        for line in range(header + 1, len(head)):
            if len(head[line]) > max(column, 1) and stamps.is_date(head[line][column]):
                return line, column
    # No column says that it holds dates: take the first that does, beside a number.
    for looks_right, columns in ((stamps.is_written_date, None), (stamps.is_counted_date, 1)):
        for line, row in enumerate(head):
            for column, cell in enumerate(row[:columns]):
                others = row[:column] + row[column + 1 :]
                if looks_right(cell) and any(map(numbers.marks, others)):
                    if columns and float(cell) < 1e5:  # more likely a price than a serial date
                        return None
                    return line, column
    return None


class _Chunks:
    """Hands pandas the text a piece at a time, sparing a copy of it, and counts its separators."""

    def __init__(self, text: str, start: int, separator: str) -> None:
        self._text, self._at = text, start
        self.separator, self.separators = separator, 0

    def read(self, size: int) -> bytes:
        chunk = self._text[self._at : self._at + size].encode()
        self._at += size
        self.separators += int(np.count_nonzero(np.frombuffer(chunk, "u1") == ord(self.separator)))
        return chunk

    def __iter__(self) -> Iterator[bytes]:
        return iter(lambda: self.read(1 << 18), b"")


def _parse(source: _Chunks, width: int, as_text: set[int]) -> pd.DataFrame:
    options: dict[str, Any] = {
        "converters": dict.fromkeys(as_text, str),
        "na_values": numbers.BLANKS,
    }
    if len(as_text) > 1:  # NA is a ticker, so names need the slower, column by column settings
        blanks = {column: numbers.BLANKS for column in range(width) if column not in as_text}
        options = {"dtype": dict.fromkeys(as_text, str), "na_values": blanks}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                source, sep=source.separator, header=None, skipinitialspace=True,
                on_bad_lines="skip", keep_default_na=False, **options,
            )  # fmt: skip
    except (pd.errors.ParserError, OverflowError) as error:
        raise InputError(f"Its rows cannot be told apart; is a quote left open? {error}") from None


def _dated_rows(body: pd.DataFrame, date_column: int, above: _Rows) -> pd.DataFrame:
    """Without empty rows, repeated headers, and words such as "Total" under the last date."""
    cell = body[date_column].fillna("").str.strip()
    dated = cell.str.contains("[0-9]").to_numpy(bool)
    if dated.all():
        return body
    headers = {row[date_column] for row in above} - {""}
    last = len(dated) - dated[::-1].argmax()
    for row, cells_ in body[:last][~dated[:last] & ~cell[:last].isin(headers)].iterrows():
        if any(numbers.marks(str(value)) for value in cells_):
            before = cell[:row][dated[:row]].iloc[-1]
            raise InputError(f"The row after {before} has prices, but {cell[row]!r} for a date.")
    return body[dated]
