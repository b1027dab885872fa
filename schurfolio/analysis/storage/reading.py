"""This module reads a run's record back from its folder."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.record import LEVELS, Strategy, strategy_index
from schurfolio.analysis.storage.books_file import SavedBooks
from schurfolio.analysis.storage.run_folder import (
    BOOKS,
    FORMAT,
    FORMAT_VERSION,
    MANIFEST,
    OUR_FILE,
    manifest_hash,
    recover,
)
from schurfolio.data.stamps import on_bars
from schurfolio.errors import InputError
from schurfolio.files import digest, unprotect
from schurfolio.numerics.arrays import Matrix

_TEXT = ("estimator", "allocator", "asset", "event", "finding", "detail", "pick")
_DATES = ("date", "first", "last")
_INDEXES = {"estimates": ["estimator", "date"], "spectra": ["estimator", "place"]}


class SavedRecord:
    """This is the `Record` of a saved run.

    All files are read at once, so that a later run into the folder cannot mix with this one.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._reading = folder, MANIFEST
        recover(folder)
        try:
            self._load(json.loads((folder / MANIFEST).read_bytes()))
        except InputError:
            raise
        except FileNotFoundError:
            raise InputError(f"{folder} is no saved run: it has no {self._reading}.") from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{folder / self._reading} was changed or damaged ({error}). Run the study again."
            ) from None

    def _load(self, manifest: dict[str, Any]) -> None:
        if manifest["format"] != FORMAT or manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self._folder} is not a run that this schurfolio can read. Upgrade it."
            )
        if manifest.pop("sha256") != manifest_hash(manifest):
            raise ValueError("it does not match its own hash")
        self.provenance = {key: manifest[key] for key in ("versions", "settings", "data")}
        self.baseline, self.command = tuple(manifest["baseline"]), manifest["command"]
        self._digests = manifest["files"]
        listed = manifest["strategies"]
        self.levels: list[str] = [*LEVELS, *manifest.get("varied", ())]
        self.strategies: list[Strategy] = [tuple(map(each.get, self.levels)) for each in listed]
        self.reasons: list[str] = [each["reason"] for each in listed]

        columns = strategy_index(self.strategies, self.levels)
        self.references = {
            name: self._read(f"{name}.csv").set_index("date").set_axis(columns, axis=1)
            for name in ("returns", "benchmark", "cash", "values", "flows")
            if f"{name}.csv" in self._digests or name == "returns"
        }
        self.returns = self.references.pop("returns")
        self.equal_returns = None
        if "equal.csv" in self._digests:  # from format 3 on
            self.equal_returns = self._read("equal.csv").set_index("date")["equal"]
        rebalances = self._read("rebalances.csv")
        dates, self.decision_dates = pd.factorize(rebalances.pop("date"), sort=True)
        self.decision_dates.name = "date"
        places = rebalances.groupby(self.levels, sort=False, dropna=False).ngroup().to_numpy()
        self.rebalances: dict[str, Matrix] = {}
        for name, values in rebalances.drop(columns=self.levels).items():
            self.rebalances[name] = np.full((len(self.decision_dates), len(columns)), np.nan)
            self.rebalances[name][dates, places] = values
        self._tables = {name: self._read(f"{name}.csv") for name in ("events", "audit", *_INDEXES)}
        # Format 1 has no notes, and does not say whose holding a finding touched.
        self.notes: list[str] = manifest.get("notes", [])
        audit = self._tables["audit"]
        self._tables["audit"] = audit.assign(**{level: audit.get(level) for level in LEVELS})
        self._weights = [self._read(each["weights"]) for each in listed]
        self.books = self._read_books() if BOOKS in self._digests else None  # from format 3 on

    def table(self, name: str) -> pd.DataFrame:
        return (
            self._tables[name].set_index(_INDEXES[name]) if name in _INDEXES else self._tables[name]
        )

    def weights(self, strategy: Strategy) -> pd.DataFrame:
        """Return a strategy's targets by date and asset, from a file that lists only holdings."""
        place, assets = self.strategies.index(strategy), pd.Index(self.provenance["data"]["assets"])
        held, wide = self._weights[place], np.zeros((len(self.decision_dates), len(assets)))
        wide[self.decision_dates.get_indexer(held["date"]), assets.get_indexer(held["asset"])] = (
            held["weight"]
        )
        available = self.rebalances["available"][:, place]
        wide[available == 0] = np.nan
        return on_bars(pd.DataFrame(wide, self.decision_dates, assets)[~np.isnan(available)])

    def _read_books(self) -> SavedBooks:
        self._reading, data = BOOKS, self.provenance["data"]
        content = (self._folder / BOOKS).read_bytes()
        if hashlib.sha256(content).hexdigest() != self._digests[BOOKS]:
            raise ValueError("it does not match run.json")
        return SavedBooks(content, data["assets"], data["time_zone"])

    def _read(self, name: str) -> pd.DataFrame:
        """Read one of the run's CSV files, after checking its hash against the manifest."""
        self._reading = name
        if not re.fullmatch(OUR_FILE, name) or digest(self._folder / name) != self._digests[name]:
            raise ValueError("it does not match run.json")
        table = pd.read_csv(
            self._folder / name,
            dtype=dict.fromkeys(_TEXT, str),
            keep_default_na=False,
            na_values=[""],
        )
        for column in table.columns.intersection(_TEXT):
            table[column] = table[column].map(unprotect, na_action="ignore").astype(object)
        for column in table.columns.intersection(_DATES):
            dates = pd.to_datetime(table[column], format="ISO8601", utc=True)
            table[column] = dates.dt.tz_convert(self.provenance["data"]["time_zone"])
        return table
