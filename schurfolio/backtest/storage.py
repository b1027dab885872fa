"""A run as a folder of files."""

import json
import platform
import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from schurfolio import __version__
from schurfolio.backtest.record import Strategy
from schurfolio.backtest.study import Study
from schurfolio.data.calendar import show
from schurfolio.errors import InputError, listing
from schurfolio.files import protect, replacing

FORMAT = "schurfolio-run"
FORMAT_VERSION = 1
_MANIFEST = "run.json"
_ALWAYS = ("summary.csv", "returns.csv", "events.csv")
_OUR_FILE = r"(weights/)?\w[\w.=+-]*\.(csv|html)"


def check_destination(folder: Path, also: tuple[str, ...] = ()) -> set[str]:
    """The files of an earlier run in `folder`. Refuses if saving would replace any other file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    earlier = _earlier_files(folder)
    wanted = dict.fromkeys((_MANIFEST, *_ALWAYS, *also))
    if foreign := [name for name in wanted if name not in earlier and (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {listing(foreign)}, which schurfolio did not write. "
            "Choose another folder, or move them."
        )
    return earlier


def _earlier_files(folder: Path) -> set[str]:
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            return set()
        listed = manifest["files"] + [strategy["weights"] for strategy in manifest["strategies"]]
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return set()
    return {_MANIFEST, *(name for name in listed if re.fullmatch(_OUR_FILE, name))}


def save(
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    weights: Mapping[Strategy, pd.DataFrame],
    description: Mapping[str, Any],
) -> None:
    """Every file is drafted before any is replaced, so a full disk leaves the earlier run whole."""
    names = _file_names(list(weights))
    files = [f"{name}.csv" for name in tables]
    earlier = check_destination(folder, (*files, *names.values()))
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **description,
        "files": files,
        "strategies": [
            {"estimator": estimator, "allocator": allocator, "weights": name}
            for (estimator, allocator), name in names.items()
        ],
    }
    with ExitStack() as drafts:

        def draft(name: str) -> Path:
            return drafts.enter_context(replacing(folder / name))

        draft(_MANIFEST).write_text(to_json(manifest), encoding="utf-8")
        for name, table in zip(files, tables.values(), strict=True):
            write_table(table, draft(name))
        for strategy, name in names.items():
            _write_weights(weights[strategy], draft(name))
    for name in earlier - {_MANIFEST, *files, *names.values()}:
        (folder / name).unlink(missing_ok=True)


def provenance(study: Study) -> dict[str, Any]:
    """What it takes to reproduce a result."""
    market = study.market
    return {
        "versions": {"schurfolio": __version__, "python": platform.python_version()}
        | {library: version(library) for library in ("numpy", "scipy", "pandas", "numba")},
        "settings": asdict(study.settings),
        "data": {
            "source": market.source,
            "sha256": market.fingerprint(),
            "rows": len(market.dates),
            "first_date": show(market.dates[0]),
            "last_date": show(market.dates[-1]),
            "assets": [str(asset) for asset in market.assets],
        },
    }


def to_json(document: Mapping[str, Any]) -> str:
    return json.dumps(_plain(document), indent=2, default=str) + "\n"


def _plain(value: Any) -> Any:
    """Without what JSON has no form for."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, pd.DataFrame):
        return json.loads(value.to_json(orient="records", date_format="iso"))
    return value.tolist() if hasattr(value, "tolist") else value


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
