"""A factor model's table is kept as it was given, and is served one date's sheet at a time."""

import hashlib
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest.model.layouts import Layout, read_rows
from schurfolio.data.dated.table import Dated
from schurfolio.data.dated.timeline import Timeline
from schurfolio.data.quality.calendar import show
from schurfolio.data.readers.text import about, advising
from schurfolio.errors import InputError

_SHEET = "sheet"


class Sheets:
    """This holds a table that has a whole sheet of numbers for each of its dates, or only one.

    Attributes
    ----------
    names
        The labels of the rows, over all the sheets.
    dated
        The number of the sheet that is known on each row of the prices. So the rules of every
        dated table say when a sheet arrives, and when it is out of date.
    """

    def __init__(self, what: str, given: Any, layout: Layout, timeline: Timeline) -> None:
        source = given if isinstance(given, str | PathLike) else f"The {what}"
        with about(source), advising("Write dates as 2024-01-31, and numbers as 1234.5."):
            dates, table = read_rows(given, layout)
            self.names: pd.Index = table.index.unique(0)
            if "" in self.names:
                raise InputError("A row names no asset or factor.")
        if dates is None:
            numbers, sheets = np.zeros(len(table), int), pd.Series({_SHEET: 0})
        else:
            numbers, stamps = pd.factorize(dates, sort=True)
            sheets = pd.DataFrame({_SHEET: range(len(stamps))}, stamps)
        self._table, self._order = table, np.argsort(numbers, kind="stable")
        self._edges = np.append(0, np.bincount(numbers).cumsum())
        self.dated = Dated(what, sheets, timeline, np.array([_SHEET]))

    def number(self, row: int) -> int:
        """Return the number of the sheet in force on a `row` of the prices, which must have one."""
        return int(self.dated.on(row)[0])

    def on(self, row: int, absent: float = np.nan) -> pd.DataFrame:
        """Return the sheet in force on a `row`. A pair that a long table leaves out is `absent`."""
        at = self.number(row)
        sheet = self._table.iloc[self._order[self._edges[at] : self._edges[at + 1]]]
        if sheet.index.has_duplicates:
            twice = sheet.index[sheet.index.duplicated()][0]
            raise InputError(f"{self.describe(row)} has {twice} twice.")
        if sheet.ndim == 1:
            return sheet.unstack(fill_value=absent)
        # A column is empty on the dates before its factor joins the model, or after it leaves.
        return sheet.dropna(axis=1, how="all")

    def describe(self, row: int) -> str:
        """Name the sheet in force on a `row`, at the start of a sentence."""
        is_dated = self.dated.stamps is not None
        return f"The {self.dated.what}" + (
            f" for {show(self.dated.last_date(row))}" if is_dated else ""
        )

    def fingerprint(self) -> str:
        """Return a hash of the labels, the numbers, and the rows on which they arrive."""
        rows = pd.util.hash_pandas_object(self._table).to_numpy()[self._order]
        digest = hashlib.sha256(rows.tobytes() + self._edges.tobytes())
        digest.update(repr([*self._table.columns] if self._table.ndim == 2 else "").encode())
        digest.update(self.dated.arrivals.tobytes())
        return digest.hexdigest()
