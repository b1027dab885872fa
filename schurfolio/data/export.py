"""A panel is written here in a form that `load_prices` reads back unchanged."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from schurfolio.data.receipts import remembering, require_replaceable
from schurfolio.errors import InputError
from schurfolio.files import protect

_MARK = "schurfolio_format_version"
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_destination(path: Path) -> str:
    """Return the suffix that gives the file's format, or raise if it may not be written.

    An existing file is replaced only if schurfolio wrote it.
    """
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind not in _SEPARATORS and path.suffix.lower() != ".parquet":
        raise InputError(
            f"Cannot write {path.name}. End its name in .parquet, .csv, .tsv or .csv.gz."
        )
    require_replaceable(path, "prices", _is_marked)
    return kind


def save_panel(panel: pd.DataFrame, path: Path) -> None:
    """Write a panel to `path`, in the format that its name ends in."""
    kind = check_destination(path)
    with remembering(path, "prices") as draft:
        if kind == ".parquet":
            marked = panel.copy(deep=False)
            marked.attrs = {_MARK: 1}
            marked.to_parquet(draft)
        else:
            panel.rename(columns=protect).to_csv(draft, sep=_SEPARATORS[kind])


def _is_marked(path: Path) -> bool:
    """Return whether a Parquet file carries the mark that `save_panel` puts in its metadata."""
    return _MARK.encode() in pa.parquet.read_schema(path).metadata[b"PANDAS_ATTRS"]
