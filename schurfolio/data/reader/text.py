"""From a file of any supported kind to delimited text, and from that to cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import charset_normalizer
import pandas as pd
from pandas.io.common import get_handle

from schurfolio.errors import InputError

SEPARATORS = "\t;|,"  # the comma last, since it may be a decimal mark
MOST_BYTES = 2_000_000_000
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm")
SUFFIXES = (".csv", ".tsv", ".txt", *_PARQUET, *_WORKBOOKS, *_COMPRESSED)


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put a file's name in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """`book.xlsx#Prices` names one sheet."""
    book, _, sheet = str(source).rpartition("#")
    if book.lower().endswith(_WORKBOOKS):
        return Path(book).expanduser(), sheet
    return Path(source).expanduser(), None


def stem(path: Path) -> str:
    while path.suffix.lower() in SUFFIXES:
        path = path.with_suffix("")
    return path.name


def load(path: Path, sheet: str | None = None) -> str | pd.DataFrame:
    """A Parquet file's table, or any other file's text. A workbook's is one sheet, as TSV."""
    if not path.exists():
        raise InputError("There is no such file.")
    try:
        if path.suffix.lower() in _PARQUET:
            return pd.read_parquet(path)
        if path.suffix.lower() in _WORKBOOKS:
            return _sheet_text(path, sheet)
        with get_handle(path, "rb", compression="infer", is_text=False) as opened:
            return decode(opened.handle.read(MOST_BYTES + 1))
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"Cannot read it as a {path.suffix or 'text'} file: {error}") from error


def decode(raw: bytes) -> str:
    if len(raw) > MOST_BYTES:
        raise InputError(f"It is past the limit of {MOST_BYTES:,} bytes of text. Use Parquet.")
    text = charset_normalizer.from_bytes(
        raw, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0, steps=1
    ).best()
    if text is None:
        raise InputError("It is not text. Save it as CSV in UTF-8, as xlsx, or as Parquet.")
    return str(text)


def _sheet_text(path: Path, sheet: str | None) -> str:
    sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    # A sheet of notes has one column, or no numbers and no dates.
    tables = [
        name
        for name, cells in sheets.items()
        if cells.shape[1] > 1
        and not all(isinstance(cell, str) for cell in cells.head(99).to_numpy().flat)
    ]
    chosen = [sheet] if sheet else tables or [*sheets]
    if len(chosen) > 1 or chosen[0] not in sheets:
        raise InputError(
            f"Name one of its sheets ({', '.join(sheets)}), as in {path.name}#{next(iter(sheets))}."
        )
    return sheets[chosen[0]].to_csv(sep="\t", header=False, index=False)


def cells(text: str, separator: str) -> Iterator[list[str]]:
    """Each line's cells, without the spaces around them."""
    lines = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in lines:
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"Line {lines.line_num} is not a row of a table: {error}.") from None


@lru_cache(1 << 14)
def word(cell: str) -> str:
    """A column's name without its letter case, spacing, punctuation or bracketed unit."""
    return re.sub(r"\(.*\)$|[\W_]", "", cell.casefold())
