"""A run as a folder of files."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from schurfolio.backtest.provenance import to_json
from schurfolio.backtest.record import Record, Strategy
from schurfolio.errors import InputError, listing
from schurfolio.files import digest, protect, replacing

FORMAT, FORMAT_VERSION = "schurfolio-run", 1
MANIFEST, REPORT = "run.json", "report.html"
OUR_FILE = r"(weights/)?\w[\w.=+-]*\.csv"
_ALWAYS = ("summary.csv", "returns.csv", "events.csv")


def check_destination(folder: Path, also: Iterable[str] = ()) -> set[str]:
    """The files of an earlier run in `folder`. Refuses if saving would replace any other file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    earlier = _earlier_files(folder)
    wanted = dict.fromkeys((MANIFEST, REPORT, *_ALWAYS, *also))
    if foreign := [name for name in wanted if name not in earlier and (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {listing(foreign)}, which schurfolio did not write. "
            "Choose another folder, or move them."
        )
    return earlier


def _earlier_files(folder: Path) -> set[str]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            return set()
        ours = {MANIFEST, *(name for name in manifest["files"] if re.fullmatch(OUR_FILE, name))}
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return set()
    report = folder / REPORT
    signed = report.is_file() and b'"generator" content="schurfolio"' in report.read_bytes()[:500]
    return ours | {REPORT} if signed else ours


def seal(manifest: Mapping[str, Any]) -> str:
    """A hash of the manifest's content, whatever its layout."""
    return hashlib.sha256(to_json(manifest).encode()).hexdigest()


def save(
    folder: Path,
    record: Record,
    tables: Mapping[str, pd.DataFrame],
    about: Mapping[str, Any],
    report: str | None,
) -> None:
    """Every file is drafted before any is replaced, so a full disk leaves the earlier run whole."""
    weights = _file_names(record.strategies)
    files = [*(f"{name}.csv" for name in tables), *weights.values()]
    earlier = check_destination(folder, files)
    with ExitStack() as stack:
        # The manifest goes in first, so that files left by a kill are still known to be ours.
        names = [*[REPORT] * bool(report), *files, MANIFEST]
        drafts = {name: stack.enter_context(replacing(folder / name)) for name in names}
        for name, table in tables.items():
            write_table(table, drafts[f"{name}.csv"])
        for strategy, name in weights.items():
            _write_weights(record.weights(strategy), drafts[name])
        if report:
            drafts[REPORT].write_text(report, encoding="utf-8")
        strategies = [
            {"estimator": estimator, "allocator": allocator, "weights": name, "reason": reason}
            for ((estimator, allocator), name), reason in zip(
                weights.items(), record.reasons, strict=True
            )
        ]
        manifest = {
            "format": FORMAT, "format_version": FORMAT_VERSION, **about, **record.provenance,
            "strategies": strategies, "files": {name: digest(drafts[name]) for name in files},
        }  # fmt: skip
        drafts[MANIFEST].write_text(
            to_json(manifest | {"sha256": seal(manifest)}), encoding="utf-8"
        )
    for name in earlier - {*names}:
        (folder / name).unlink(missing_ok=True)


def write_table(table: pd.DataFrame, path: Path, **options: Any) -> None:
    """A CSV in which no text can pass for a formula."""

    def safe(cell: object) -> object:
        return f"{cell:f}" if isinstance(cell, Decimal) else protect(cell)

    texts = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    table = table.assign(**{name: texts[name].map(safe, na_action="ignore") for name in texts})
    table.rename(columns=protect).to_csv(path, index=False, **options)


def _write_weights(weights: pd.DataFrame, path: Path) -> None:
    """Held assets only. These files can run to millions of lines, hence Arrow's writer."""
    values = weights.to_numpy()
    dates, assets = np.nonzero(np.abs(values) > 0)
    table = pa.table({
        "date": pa.array(weights.index.astype(str).tolist()).take(dates),
        "asset": pa.array([protect(asset) for asset in weights.columns]).take(assets),
        "weight": values[dates, assets],
    })  # fmt: skip
    with path.open("wb") as file:
        file.write(b"date,asset,weight\n")
        pa.csv.write_csv(table, file, pa.csv.WriteOptions(include_header=False))


def _file_names(strategies: list[Strategy]) -> dict[Strategy, str]:
    """Names that are legal everywhere, and distinct even where letter case is not."""
    names: dict[Strategy, str] = {}
    taken: set[str] = set()
    for number, strategy in enumerate(strategies, start=1):
        parts = (re.sub(r"^\W|[^\w.=-]+", "_", label, flags=re.ASCII)[:80] for label in strategy)
        stem = "__".join(parts)
        stem += f"+{number}" if stem.lower() in taken else ""
        taken.add(stem.lower())
        names[strategy] = f"weights/{stem}.csv"
    return names
