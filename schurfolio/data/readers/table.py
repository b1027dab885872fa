"""Find a table of prices or a list among a file's titles, footers and other tables."""

import itertools
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from schurfolio.data import stamps
from schurfolio.data.readers import numbers
from schurfolio.data.readers.fields import SYMBOL_WORDS
from schurfolio.data.readers.text import SEPARATORS, cells, word
from schurfolio.errors import InputError, unknown
from schurfolio.files import unprotect

Row = list[str]
UNNAMED = ("", "Unnamed: 0")  # the headings of a column without a name, such as pandas' row numbers
_UNIT_SEPARATOR = "\x1f"  # a separator that no cell holds
# The first entry is looked for in so many lines, or in fewer if they exceed so many characters.
HEAD_LINES, HEAD_SIZE = 200, 200_000
_LEAST_HEAD_LINES = 12  # however long they are
_BLOCK_BYTES = 1 << 24  # Arrow's default of 1 MB cuts a wide table into too many pieces
_TELLING_CELLS = 3  # a column is parsed as numbers if this many of its first cells are plain ones


@dataclass(frozen=True)
class Table:
    """A table holds entries under headings. Columns go by position; `key` is the date or asset."""

    above: list[Row]  # titles and headings, each as wide as the body
    body: pd.DataFrame  # numbers, or text that may yet be numbers
    key: int
    decimal: str = "point"

    @cached_property
    def header(self) -> Row:
        """Return the row that names the most columns, which a title or a row of units does not."""
        numbered = [f"column {column + 1}" for column in range(self.body.columns.max() + 1)]
        others = self.body.columns.drop(self.key).tolist()
        rows = [
            row for row in self.above[::-1] if 2 * sum(bool(row[c]) for c in others) >= len(others)
        ]
        found = max(rows, key=lambda row: len({row[c] for c in others} - {""}), default=numbered)
        return [*map(unprotect, found)]


@dataclass(frozen=True)
class TableStart:
    """This says where a table's entries begin in a file, and how to recognise further ones."""

    line: int
    key: int
    width: int
    is_entry: Callable[[Row], bool]


def find_table(
    text: str,
    locate: Callable[[list[Row]], TableStart | None],
    decimal: str | None,
    dated: bool = False,
) -> Table | None:
    """Return the first table in delimited `text`, or None if there is none.

    Parameters
    ----------
    locate
        A function that finds where the table starts, given the cells of the first lines.
    decimal
        The decimal mark. By default it is told from the first entries.
    dated
        Whether every entry has a date. Such a table may be huge, so its plain numbers are parsed at
        once. Any other is left as text, by line number.
    """
    lines = [*_first_lines(text)]
    for separator in (mark for mark in SEPARATORS if any(mark in line[0] for line in lines)):
        head = [next(cells(line[0], separator), []) for line in lines]
        if start := locate(head):
            break
    else:
        return None
    above = [row for row in head[: start.line] if any(row)]
    if above and any(above[-1][start.width :]):
        raise _wrong_width_error(start.line + 1, head[start.line], len(above[-1]))
    above = [(row + [""] * start.width)[: start.width] for row in above]
    early = [row for row in head[start.line :] if any(row) and start.is_entry(row)]
    offset, telling = lines[start.line].start(), early
    if dated and not any(_has_numbers(row[start.key + 1 :]) for row in early):  # they come later
        later = (row for row in cells(text[offset:], separator) if _has_numbers(row[1:]))
        telling = [*itertools.islice(filter(start.is_entry, later), HEAD_LINES)]
    # A date such as 2024.01 says nothing of how the numbers are written.
    beside_key = [[*row[: start.key], *row[start.key + 1 :]] for row in telling]
    mark = numbers.decimal_mark(beside_key, separator, decimal)
    table = Table(above, pd.DataFrame(), start.key, mark)
    # Most files have only entries from here on. Any other is tidied line by line first.
    body = _parse(_encoded(text, offset), separator, table, early) if dated else None
    if body is None:
        entries = dict(_entries(cells(text[offset:], separator), start, above, dated))
        tidy = "\n".join(map(_UNIT_SEPARATOR.join, entries.values()))
        body = _parse(_encoded(tidy), _UNIT_SEPARATOR, table, early) if dated else None
    if body is None:
        body = pd.DataFrame([*entries.values()], [*entries], range(start.width), dtype=object)
    return replace(table, body=body)


def _first_lines(text: str) -> Iterator[re.Match[str]]:
    """Yield the lines in which a table's first entry is looked for."""
    for count, line in enumerate(re.finditer(r"[^\r\n]*(?:\r\n?|\n|$)", text)):
        if count == HEAD_LINES or (count >= _LEAST_HEAD_LINES and line.start() >= HEAD_SIZE):
            return
        yield line


def _encoded(text: str, offset: int = 0) -> pa.Buffer:
    """Return the text from `offset` on as UTF-8. Arrow encodes it far faster than `str.encode`."""
    return pa.array([text], pa.large_string()).buffers()[-1][len(text[:offset].encode()) :]


def is_heading(row: Row) -> bool:
    """Tell whether a row could head a table: it has several cells, and no number or date."""
    return sum(map(bool, row)) > 1 and not any(numbers.marks(c) or stamps.is_date(c) for c in row)


def column_named(name: str | int, above: list[Row], width: int) -> int:
    """Return the position of the column that a user names, by heading or by number from 1."""
    for spelled in (str, str.casefold, word):
        for row in reversed(above):
            if spelled(str(name)) in (headings := [*map(spelled, row)]):
                return headings.index(spelled(str(name)))
    if str(name).isdecimal() and 0 < int(name) <= width:
        return int(name) - 1
    raise unknown("column", name, [cell for row in above for cell in row if cell])


def _entries(
    rows: Iterator[Row], start: TableStart, above: list[Row], dated: bool
) -> Iterator[tuple[int, Row]]:
    """Yield each entry with its line number, skipping notes, until another table begins."""
    stray = ""  # a complaint about a row without a date, which is a mere footer if no entry follows
    last_key, last_line, seen_numbers = "", start.line, False
    key_words = {word(row[start.key]) for row in above[-1:]} - {""}
    for line, row in enumerate(rows, start=start.line + 1):
        padded = (row + [""] * start.width)[: start.width]
        if not any(row) or padded in above:
            continue
        key, after_gap = padded[start.key], line > last_line + 1 and seen_numbers
        # After an empty line, a much shorter row is a footer, whatever figures it holds.
        footer = after_gap and not dated and 2 * len(row) < start.width
        entry = start.is_entry(row) and not footer
        apart = after_gap and not (entry and len(row) == start.width)
        if not (entry and dated) and is_heading(row) and (apart or key_words & {*map(word, row)}):
            if any(map(_has_numbers, rows)):
                logging.getLogger(__name__).warning("The table from line %d on is not read.", line)
            return
        if not entry:
            if dated and not stray and _has_numbers(row):
                stray = f"The row after {last_key} has prices, but {key!r} for a date."
        elif stray:
            raise InputError(stray)
        elif len(row) != start.width if dated else any(row[start.width :]):
            raise _wrong_width_error(line, row, start.width)
        else:
            last_key, last_line, seen_numbers = key, line, seen_numbers or _has_numbers(row)
            yield line, padded


def _has_numbers(row: Row) -> bool:
    return any(map(numbers.marks, row))


def _wrong_width_error(line: int, row: Row, expected: int) -> InputError:
    return InputError(
        f"Line {line} has {len(row)} cells where {expected} are expected. "
        "Is the file cut short, or is there a stray separator?"
    )


def _parse(data: pa.Buffer, separator: str, table: Table, early: list[Row]) -> pd.DataFrame | None:
    """Parse the text in one fast step, or return None if a row is undated or a number is odd."""
    point = "." if table.decimal == "point" else ","
    plain = re.compile(rf"-?(?:0|[1-9][0-9]*)(?:\{point}[0-9]*)?(?:[eE][+-]?[0-9]+)?")

    def is_numeric(column: int, its_cells: tuple[str, ...]) -> bool:
        is_named_as_symbols = any(word(row[column]) in SYMBOL_WORDS for row in table.above[-1:])
        if is_named_as_symbols and not any(point in cell for cell in its_cells):
            return False  # a later code may be 000001, and NA is a ticker
        filled = itertools.filterfalse(numbers.BLANKS.__contains__, its_cells)
        return all(map(plain.fullmatch, itertools.islice(filled, _TELLING_CELLS)))

    types = {
        str(at): pa.float64() if is_numeric(at, its_cells) else pa.string()
        for at, its_cells in enumerate(zip(*early, strict=False))
    }
    types[str(table.key)] = pa.string()
    with suppress(pa.ArrowException):
        body = pa.csv.read_csv(
            pa.BufferReader(data),
            pa.csv.ReadOptions(column_names=[*types], block_size=_BLOCK_BYTES),
            pa.csv.ParseOptions(delimiter=separator),
            pa.csv.ConvertOptions(
                column_types=types, null_values=numbers.BLANKS, decimal_point=point
            ),
        ).to_pandas(self_destruct=True, use_threads=False)
        body.columns = range(len(types))
        dates = body[table.key]
        if dates.str.contains(r"\d\d").all() and stamps.is_date(dates.iloc[-1]):
            return body
    return None
