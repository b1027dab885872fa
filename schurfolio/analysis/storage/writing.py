"""This module writes a run as a folder of files."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from schurfolio import forks
from schurfolio.analysis.record import Strategy, joined
from schurfolio.analysis.storage import run_folder
from schurfolio.analysis.storage.books_file import write_books
from schurfolio.analysis.storage.run_folder import BOOKS, FORMAT, FORMAT_VERSION, MANIFEST, REPORT
from schurfolio.analysis.tables import Tables
from schurfolio.errors import NoAnswerError
from schurfolio.files import digest, flush, protect, to_json, write_table

TABLES = (
    "summary", "by_year", "returns", "equal", "rebalances", "events", "audit", "estimates",
    "spectra",
)  # fmt: skip


def file_names(strategies: Sequence[Strategy], report: bool, extra: Iterable[str]) -> list[str]:
    """Return the names of all the files that a run will write. `extra` names further tables."""
    tables = (f"{name}.csv" for name in (*TABLES, *extra))
    return [MANIFEST, BOOKS, *[REPORT] * report, *tables, *_weight_files(strategies).values()]


def save(
    folder: Path, tables: Tables, command: str | None, report: Callable[[], str] | None
) -> None:
    """Write a run in place of the folder's earlier one: all of it, or nothing.

    `report` renders the page, if there is to be one.
    """
    record, csv_tables = tables.record, _csv_tables(tables)
    weights = _weight_files(record.strategies)
    files = [*(f"{name}.csv" for name in csv_tables), *weights.values()]
    files += [BOOKS] if record.books else []
    with run_folder.drafting(folder, [MANIFEST, *[REPORT] * bool(report), *files]) as draft:
        earlier = run_folder.read_manifest(folder)
        if earlier and all(record.reasons) and not all(s["reason"] for s in earlier["strategies"]):
            raise NoAnswerError(
                f"No strategy can be ranked, so the earlier run in {folder} is kept. "
                "To save this one, choose another folder."
            )

        def write_data() -> None:
            for name, table in csv_tables.items():
                write_table(table, draft / f"{name}.csv")
            for strategy, name in weights.items():
                _write_weights(record.weights(strategy), draft / name)
            if record.books:
                write_books(record.books, len(record.strategies), draft / BOOKS)
            for name in files:  # now, rather than after the report, so as to wait for both at once
                flush(draft / name)
            manifest = _manifest(tables, command, {name: digest(draft / name) for name in files})
            (draft / MANIFEST).write_text(to_json(manifest), encoding="utf-8")

        jobs = [write_data]
        if report:  # it begins by importing matplotlib, which leaves the other cores idle
            jobs.append(lambda: _write_report(report(), draft / REPORT))
        dict(forks.spread(lambda at: jobs[at](), len(jobs), forks.available_cores()))


def _manifest(tables: Tables, command: str | None, digests: dict[str, str]) -> dict[str, Any]:
    """Return the content of run.json, given the hash of each of the run's other files."""
    record = tables.record
    weights = _weight_files(record.strategies)
    strategies = [
        dict(zip(record.levels, strategy, strict=True)) | {"weights": name, "reason": reason}
        for (strategy, name), reason in zip(weights.items(), record.reasons, strict=True)
    ]
    manifest = {
        "format": FORMAT, "format_version": FORMAT_VERSION, "command": command,
        "baseline": tables.baseline, **record.provenance, "varied": tables.varied,
        "strategies": strategies, "notes": record.notes, "files": digests,
    }  # fmt: skip
    return manifest | {"sha256": run_folder.manifest_hash(manifest)}


def _write_report(page: str, path: Path) -> None:
    path.write_bytes(run_folder.sealed_report(page))


def _csv_tables(tables: Tables) -> dict[str, pd.DataFrame]:
    """Return the tables to write, by file stem, with their indexes turned into columns."""
    dated = {"returns": tables.returns} | tables.record.references
    if tables.has_values:
        dated["values"] = tables.money.values
    flat = {
        name: table.set_axis([*map(joined, tables.strategies)], axis=1).reset_index()
        for name, table in dated.items()
    } | {
        "summary": tables.summary.reset_index(),
        "by_year": tables.by_year.reset_index(),
        "rebalances": tables.rebalances.reset_index(),
        "events": tables.events,
        "audit": tables.findings,
        "estimates": tables.estimates.reset_index(),
        "spectra": tables.spectra.reset_index(),
    }
    if (equal := tables.record.equal_returns) is not None:
        flat["equal"] = equal.reset_index()
    if tables.settings.scores:
        flat["scores"] = tables.scores.reset_index()
    if tables.settings.periods:
        flat["periods"] = tables.periods().reset_index()
    return flat


def _write_weights(weights: pd.DataFrame, path: Path) -> None:
    """Write a line for each date and held asset. Arrow is used, as there can be millions."""
    values = weights.to_numpy()
    listed = np.abs(values) > 0
    listed[:, 0] |= (values == 0).all(axis=1)  # all in cash, as opposed to no decision
    dates, assets = np.nonzero(listed)
    table = pa.table({
        "date": pa.array(weights.index.astype(str).tolist()).take(dates),
        "asset": pa.array([protect(asset) for asset in weights.columns]).take(assets),
        "weight": values[dates, assets],
    })  # fmt: skip
    with path.open("wb") as file:
        file.write(b"date,asset,weight\n")
        pa.csv.write_csv(table, file, pa.csv.WriteOptions(include_header=False))


def _weight_files(strategies: Iterable[Strategy]) -> dict[Strategy, str]:
    """Return a file name for each strategy that is legal and unique on any file system.

    The names differ even where upper and lower case count as the same.
    """
    names: dict[Strategy, str] = {}
    taken: set[str] = set()
    for number, strategy in enumerate(strategies, start=1):
        parts = (
            re.sub(r"^\W|[^\w.=-]+", "_", str(label), flags=re.ASCII)[:80] for label in strategy
        )
        stem = "__".join(parts)[:200]
        stem += f"+{number}" if stem.lower() in taken else ""
        taken.add(stem.lower())
        names[strategy] = f"weights/{stem}.csv"
    return names
