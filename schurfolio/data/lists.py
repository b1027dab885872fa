"""Files that say something about each asset: holdings, costs, bounds, groups."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from schurfolio.data.reader import numbers, read_records
from schurfolio.data.reader.text import about
from schurfolio.errors import InputError

Source = str | PathLike[str]
_QUANTITY = ("quantity", "qty", "shares", "units", "position", "balance", "holding", "amount")
_RANGE = {
    "min": ("min", "least", "lower", "minweight", "minimum"),
    "max": ("max", "most", "upper", "maxweight", "maximum"),
}


def load_holdings(source: Source, decimal: str | None = None) -> dict[str, float]:
    """Columns asset and quantity. An asset's rows, such as tax lots, add up."""
    table = _numeric(source, {"quantity": _QUANTITY}, decimal, required=True, once=False)
    return table["quantity"].groupby(level=0, sort=False).sum().round(12).to_dict()


def load_costs(source: Source, decimal: str | None = None) -> dict[str, float]:
    """Columns asset and cost_bps."""
    fields = {"cost_bps": ("costbps", "bps", "cost")}
    return _numeric(source, fields, decimal, required=True)["cost_bps"].to_dict()


def load_bounds(
    source: Source, decimal: str | None = None
) -> dict[str, tuple[float | None, float | None]]:
    """Columns asset (or group), min and max. An empty cell sets no bound."""
    table = _numeric(source, _RANGE, decimal, required=False).astype(object)
    return {
        name: (least, most) for name, least, most in table.where(table.notna(), None).itertuples()
    }


def load_groups(source: Source) -> dict[str, list[str]]:
    """Each group's assets, from columns asset and group. An asset may be in several."""
    with about(source):
        records = read_records(
            Path(source), {"group": ("group", "sector", "gicssector", "industry", "country")}
        )
    placed = records[records["group"] != ""]
    # Tech and TECH are one group, whose cap must not be doubled.
    spellings = placed.groupby(placed["group"].str.casefold(), sort=False)
    return {rows["group"].mode()[0]: rows["asset"].unique().tolist() for _, rows in spellings}


def _numeric(
    source: Source,
    fields: Mapping[str, tuple[str, ...]],
    decimal: str | None,
    required: bool,
    once: bool = True,
) -> pd.DataFrame:
    with about(source):
        records = read_records(Path(source), fields)
        records = records[records["asset"].str.casefold() != "total"]
        names = pd.Index(records["asset"])
        mark = decimal or numbers.decimal_mark(
            records[[*fields]].to_numpy().flat, records.attrs["separator"]
        )

        def place(row: int) -> str:
            return f"Line {records.index[row]}: {names[row]}"

        table = pd.DataFrame(
            {field: numbers.to_numbers(records[field], mark, place) for field in fields}, names
        )
        for row in np.flatnonzero(table.isna().any(axis=1) & required).tolist():
            raise InputError(f"{place(row)} has no {next(iter(fields))}.")
        for row in np.flatnonzero(names.duplicated() & once).tolist():
            raise InputError(f"{place(row)} is listed twice.")
    return table
