"""A file or a frame is split here into its dates, its columns of labels and its numbers."""

import re
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schurfolio.config.loading import ReadOptions
from schurfolio.data import stamps
from schurfolio.data.readers import dated, numbers, read_records, text
from schurfolio.data.readers.fields import SYMBOL_WORDS
from schurfolio.data.readers.table import Table
from schurfolio.errors import InputError
from schurfolio.files import unprotect

_SAMPLE = 50  # the rows that tell a column of text from one of numbers


class Cells(NamedTuple):
    """Cells hold the three kinds of column in a table, which all have the same rows."""

    dates: pd.DatetimeIndex | None
    labels: list[pd.Index]  # each is named by its heading
    values: pd.DataFrame


def read_cells(given: Any) -> Cells:
    """Read a file, or a pandas frame or Series, whether or not it has dates."""
    if isinstance(given, str | PathLike):
        content = text.load(*text.split_sheet(str(given)))
        table, levels = (
            (_from_text(content, given), 0) if isinstance(content, str) else _from_frame(content)
        )
    else:
        table, levels = _from_frame(given)
    if table.body.empty:
        raise InputError("It has no numbers.")
    dates, body = None, table.body
    header = [unprotect(heading).strip() for heading in table.above[-1]]
    if _is_dated(table):
        table, dates = dated.take_latest_dates(table, None)
        body = table.body.drop(columns=table.key)
    keys = [at for at in body if at < levels or _holds_labels(header[at], body[at])]
    if dates is None and not keys:  # the assets are numbered, under a heading of the vendor's own
        keys = [body.columns[0]]
    labels = [_as_labels(body[at], header[at]) for at in keys]
    body = body.drop(columns=keys)
    headings = [header[at] for at in body]

    def place(row: int, at: int) -> str:
        return f"The {headings[at]} of {labels[0][row] if labels else f'row {row + 1}'}"

    values = numbers.to_numbers(body, table.decimal, place)
    # A column without a heading is the row numbers that pandas writes.
    named = [at for at, heading in enumerate(headings) if heading not in ("", "Unnamed: 0")]
    return Cells(dates, labels, pd.DataFrame(values, columns=headings).iloc[:, named])


def names_factors(heading: object) -> bool:
    """Tell whether a heading is one that stands over the names of factors."""
    return bool(re.fullmatch(r"factor(name|id|code)?[12ijab]?", text.word(str(heading))))


def names_assets(heading: object) -> bool:
    """Tell whether a heading is one that stands over the names of assets."""
    return text.word(str(heading)) in (*SYMBOL_WORDS, "assetid", "cusip", "sedol")


def _from_text(content: str, file: str | PathLike[str]) -> Table:
    table = dated.from_text(content, None, None)
    if table and table.above and _is_dated(table):
        return table
    records = read_records(file, {"value": ()}, ReadOptions())
    header = records.attrs["header"]
    return Table(
        [header], records.set_axis(range(len(header)), axis=1), 0, records.attrs["decimal"]
    )


def _from_frame(given: Any) -> tuple[Table, int]:
    """Return a frame as a table, and the number of its first columns that were the index."""
    if isinstance(given, pd.Series):
        given = given.to_frame("value" if given.name is None else given.name)
    if not isinstance(given, pd.DataFrame) or given.columns.nlevels > 1:
        raise InputError(
            "It must be a file, or a frame with one row of headings, since assets and factors are "
            "matched by their labels."
        )
    index = given.index
    only_counts_rows = (index.names == [None] and index.dtype.kind == "i") and any(
        kind.kind not in "fiub" or names_assets(name) for name, kind in given.dtypes.items()
    )
    parts = [] if only_counts_rows else [index.to_frame(False, range(index.nlevels))]
    header = [str(name or "") for name in index.names] * len(parts) + [*map(str, given.columns)]
    body = pd.concat([*parts, given.reset_index(drop=True)], axis=1, ignore_index=True)
    table = dated.from_frame(body.set_axis(header, axis=1), None)
    if table and len(table.body) < len(body):
        raise InputError("A row has no date.")
    return table or Table([header], body, 0), index.nlevels * len(parts)


def _is_dated(table: Table) -> bool:
    """Tell whether a table's key is dates, and not assets whose codes look like dates."""
    heading, cells = table.above[-1][table.key], table.body[table.key]
    if text.word(heading) in dated.DATE_WORDS or stamps.is_written_date(str(cells.iloc[0])):
        return True
    return not names_assets(heading) and stamps.are_dates(pd.Index(cells.unique()))


def _holds_labels(heading: str, cells: pd.Series) -> bool:
    """Tell whether a column names assets or factors, going by its heading if it holds numbers."""
    is_numeric = cells.dtype.kind in "fiub"
    may_hold_codes = names_assets(heading) or text.word(heading) == "factor"
    if is_numeric and not may_hold_codes:
        return False
    sample = cells.head(_SAMPLE)
    sample = sample[numbers.filled(sample)].astype(str)
    is_number = [bool(numbers.marks(cell)) or cell.lower().lstrip("-") == "inf" for cell in sample]
    if not is_numeric and not all(is_number):
        # One wrong cell among numbers is reported later, and does not make them labels.
        return 2 * sum(is_number) < len(sample) or names_assets(heading)
    # COIN may be a ticker, and factor1 a factor, so only whole numbers are taken for codes.
    is_whole = len(sample) > 0 and sample.str.fullmatch(r"\d+(\.0)?").all()
    return bool(is_whole and may_hold_codes)


def _as_labels(cells: pd.Series, heading: str) -> pd.Index:
    """Return a column as text, so that a label is the same in a file, an index and a heading."""
    codes, found = pd.factorize(cells)
    names = [f"{each:.0f}" if isinstance(each, float) else str(each).strip() for each in found]
    names = [*map(unprotect, names), ""]  # an empty cell has the code -1
    return pd.Index(np.array(names, object)[codes], dtype=object, name=heading)
