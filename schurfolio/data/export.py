"""Writing a panel in a form that `load_prices` reads back unchanged."""

from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from schurfolio.data.providers.cache import cache_folder
from schurfolio.errors import InputError
from schurfolio.files import digest, protect, replacing

_MARK = "schurfolio_format_version"
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def check_destination(path: Path) -> str:
    """The kind of file to write. Refuses to replace anything but an earlier one of ours."""
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind not in _SEPARATORS and path.suffix.lower() != ".parquet":
        raise InputError(
            f"Cannot write {path.name}. End its name in .parquet, .csv, .tsv or .csv.gz."
        )
    if path.exists() and path.stat().st_size and not _is_ours(path, kind):
        raise InputError(f"{path} holds something else. Choose another name, or move it.")
    return kind


def save_panel(panel: pd.DataFrame, path: Path) -> None:
    kind = check_destination(path)
    with replacing(path) as draft:
        if kind == ".parquet":
            marked = panel.copy(deep=False)
            marked.attrs = {_MARK: 1}
            marked.to_parquet(draft)
        else:
            panel.rename(columns=protect).to_csv(draft, sep=_SEPARATORS[kind])
            with suppress(OSError):  # without a receipt, the file is merely never replaced
                receipt = _receipt(draft)
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.touch()


def _is_ours(path: Path, kind: str) -> bool:
    if kind != ".parquet":
        return _receipt(path).exists()
    with suppress(ValueError, LookupError, TypeError, OSError):
        return _MARK.encode() in pa.parquet.read_schema(path).metadata[b"PANDAS_ATTRS"]
    return False


def _receipt(path: Path) -> Path:
    """A plain table has no room for a mark, so the cache remembers its hash."""
    return cache_folder() / "written" / digest(path)
