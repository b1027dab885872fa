"""Writing a panel in a form that `load_prices` reads back unchanged."""

from pathlib import Path

import pandas as pd

from schurfolio.errors import InputError
from schurfolio.files import protect, replacing

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def require_writable_kind(path: Path) -> str:
    kind = Path(path.name.lower().removesuffix(".gz")).suffix
    if kind not in _SEPARATORS and path.suffix.lower() != ".parquet":
        raise InputError(
            f"Cannot write {path.name}. End its name in .parquet, .csv, .tsv or .csv.gz."
        )
    return kind


def save_panel(panel: pd.DataFrame, path: Path) -> None:
    kind = require_writable_kind(path)
    with replacing(path) as draft:
        if kind == ".parquet":
            panel.to_parquet(draft)
        else:
            panel.rename(columns=protect).to_csv(draft, sep=_SEPARATORS[kind])
