"""Turn a file of any supported kind into delimited text, and that text into cells."""

import bz2
import codecs
import csv
import gzip
import io
import json
import lzma
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from schurfolio.errors import InputError

SEPARATORS = "\t;|,"  # the comma last, since it may be a decimal mark
MOST_BYTES = 2_000_000_000
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = (".csv", ".tsv", ".txt", ".zip", ".feather", *_PARQUET, *_WORKBOOKS, *_OPENERS)
JSON = ".json"  # read from a folder only if it has none of those, as it may be other data


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put a file's name in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


@contextmanager
def advising(cure: str) -> Iterator[None]:
    """Replace advice to pass `date_order` or `decimal`, for a caller that takes neither.

    Any `{}` in the `cure` is filled with the keyword and its choices.
    """
    try:
        yield
    except InputError as error:
        advice = r"Pass (`(?:date_order|decimal)=.*`)\."
        message = re.sub(advice, lambda found: cure.format(found[1].replace("`", "")), str(error))
        raise (error if message == str(error) else InputError(message)) from None


def split_sheet(source: str | Path) -> tuple[Path, str | None]:
    """Split `book.xlsx#Prices` into a path and a sheet, which is None for any other source."""
    book, _, sheet = str(source).rpartition("#")
    if book.lower().endswith(_WORKBOOKS):
        return Path(book).expanduser(), sheet
    return Path(source).expanduser(), None


def stem(path: Path) -> str:
    """Return a file's name without the endings of its format, so that BRK.B.csv.gz is BRK.B."""
    while path.suffix.lower() in (*SUFFIXES, JSON):
        path = path.with_suffix("")
    return path.name


def load(path: Path, sheet: str | None = None, encoding: str | None = None) -> str | pd.DataFrame:
    """Load a Parquet or Feather file as a frame, and any other as text. A sheet becomes TSV."""
    if not path.exists():
        raise InputError("There is no such file.")
    kind = path.suffix.lower()
    try:
        if kind in _PARQUET:
            from pyarrow.parquet import ParquetFile  # pandas would import Arrow's datasets too

            return ParquetFile(path).read().to_pandas()
        if kind in _WORKBOOKS:
            return _sheet_text(path, sheet)
        if kind == ".feather":
            return pd.read_feather(path)
        with _only_member(path) if kind == ".zip" else _OPENERS.get(kind, open)(path, "rb") as file:
            text = decode(file.read(MOST_BYTES + 1), encoding and codecs.lookup(encoding).name)
        return _json_text(text) if ".json" in map(str.lower, path.suffixes) else text
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(f"Cannot read it as a {path.suffix or 'text'} file: {error}") from error


def decode(raw: bytes, encoding: str | None = None) -> str:
    """Decode bytes by their byte order mark, or else as `encoding`, UTF-8 or Windows-1252."""
    if len(raw) > MOST_BYTES:
        raise InputError(f"It is past the limit of {MOST_BYTES:,} bytes of text. Use Parquet.")
    from bs4 import UnicodeDammit  # slow to import, and Parquet needs none

    encodings = [encoding or "utf-8", "utf-8", "cp1252"]
    return UnicodeDammit(raw, user_encodings=encodings).unicode_markup or ""


def _json_text(text: str) -> str:
    """Convert a JSON list of rows, in which exchanges and trading bots keep candles, to TSV."""
    rows = json.loads(text)
    if not isinstance(rows, list) or not rows or not isinstance(rows[0], list | dict):
        raise InputError("JSON must be a list of rows. Save anything else as CSV.")
    return pd.DataFrame(rows).to_csv(sep="\t", header=isinstance(rows[0], dict), index=False)


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"^__MACOSX/|/$", name)]
        if len(names) != 1:
            raise InputError(f"It holds {len(names)} files. Unpack it, and name the folder.")
        return archive.open(names[0])


def _sheet_text(path: Path, sheet: str | None) -> str:
    """Return a workbook's named `sheet`, or its only table, as TSV."""
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, na_filter=False, engine="calamine"
    )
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
    """Yield each line's cells, without the spaces around them."""
    lines = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for row in lines:
            yield [cell.strip() for cell in row]
    except csv.Error as error:
        raise InputError(f"Line {lines.line_num} is not a row of a table: {error}.") from None


@lru_cache(1 << 14)
def word(cell: str) -> str:
    """Normalise a heading by removing its letter case, spacing, punctuation and bracketed unit."""
    return re.sub(r"\(.*\)$|[\W_]", "", unicodedata.normalize("NFKC", cell).casefold())
