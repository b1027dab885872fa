"""Files are replaced atomically here, and CSV cells are kept from being run as formulas."""

import glob
import hashlib
import io
import json
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

# A spreadsheet runs a cell that starts with one of these. A leading apostrophe stops it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def protect(name: object) -> str:
    """Return a name as a CSV cell that no spreadsheet takes for a formula."""
    text = str(name)
    return f"'{text}" if _FORMULA.match(text) else text


def unprotect(cell: str) -> str:
    """Undo `protect`, and return the original name."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(table: pd.DataFrame, path: Path, **options: Any) -> None:
    """Write a table as CSV, without its index, so that no text in it can pass for a formula."""

    def safe(cell: object) -> object:
        return f"{cell:f}" if isinstance(cell, Decimal) else protect(cell)

    texts = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    table = table.assign(**{name: texts[name].map(safe, na_action="ignore") for name in texts})
    table.rename(columns=protect).to_csv(path, index=False, **options)


def without_folders(word: str) -> str:
    """Cut a path in a source or an argument to its last name, so that it is safe to share.

    Only paths that are absolute, or start with `~` or `..`, are cut.
    """
    return re.sub(r"(^|=|:@)(?:[/\\~]|[A-Za-z]:[/\\]|\.\.[/\\]).*?([^/\\]+)[/\\]*$", r"\1\2", word)


def to_json(document: Mapping[str, Any]) -> str:
    """Return a document as indented JSON. A value of a type that JSON lacks becomes text."""
    return json.dumps(document, indent=2, default=str) + "\n"


def digest(path: Path) -> str:
    """Return the SHA-256 hash of a file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def flush(path: Path) -> None:
    """Wait until a file is on the disk, so that no power cut leaves it renamed but empty."""
    with path.open("rb+") as written:
        os.fsync(written.fileno())


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a draft's path, and move the draft over `path` only if the block succeeds.

    If `durable` is False the draft is not flushed to disk first, so a power cut may damage the
    file.
    """
    path = path.resolve()  # write through a link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    stem = f".{path.name[:100]}.draft-"
    for stale in path.parent.glob(f"{glob.escape(stem)}*"):
        writer = re.match(r"(\d+)-[0-9a-f]{8}\b", stale.name.removeprefix(stem))
        if writer and not psutil.pid_exists(int(writer[1])):  # its writer was killed
            stale.unlink(missing_ok=True)
    ending = "".join(path.suffixes[-2:])  # kept, since libraries choose the format by it
    draft = path.with_name(f"{stem}{os.getpid()}-{uuid.uuid4().hex[:8]}{ending}")
    try:
        yield draft
        if durable:
            flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save_arrays(path: Path, arrays: dict[str, Any], durable: bool = True) -> None:
    """Write arrays to an npz file atomically, leaving out those that are None."""
    packed = io.BytesIO()
    np.savez(packed, **{name: array for name, array in arrays.items() if array is not None})
    with replacing(path, durable) as draft:
        draft.write_bytes(packed.getbuffer())
