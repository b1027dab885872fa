"""Files that say something about each asset: holdings, costs, bounds, groups."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from schurfolio.data.reader import numbers, read_records
from schurfolio.data.reader.text import about
from schurfolio.errors import InputError, listing

Source = str | PathLike[str]
_QUANTITY = (
    "quantity",
    "qty",
    "shares",
    "units",
    "position",
    "balance",
    "holding",
    "amount",
    "total",
)
_RANGE = {
    "min": ("min", "least", "lower", "minweight", "minimum"),
    "max": ("max", "most", "upper", "maxweight", "maximum"),
}


def load_holdings(source: Source, decimal: str | None = None) -> dict[str, float]:
    """Columns asset and quantity, negative for a short. An asset's tax lots add up."""
    table = _numeric(source, {"quantity": _QUANTITY}, decimal, required=True, once=False)
    quantities = table["quantity"]
    for side in table.columns.intersection(["side", "longshort", "direction", "ls"]):
        short = table[side].str.casefold().isin(["short", "s"])
        if not (short | table[side].str.casefold().isin(["long", "l", ""])).all():
            raise InputError(f"{source}: its {side} must be long or short. Is it a list of trades?")
        quantities = quantities.mask(short, -quantities.abs())
    repeated = table.index[table.index.duplicated()].unique()
    for date in table.columns.intersection(["date", "asof", "asofdate", "reportdate"]):
        if len(repeated) and table[date].nunique() > 1:
            raise InputError(
                f"{source}: {repeated[0]} is listed on several dates. Keep only the latest, "
                "or remove the column of dates if they are lots to be added up."
            )
    if len(repeated):
        logging.getLogger(__name__).warning("The rows of %s are added up.", listing(repeated))
    return quantities.groupby(level=0, sort=False).sum().round(12).to_dict()


def load_costs(source: Source, decimal: str | None = None) -> dict[str, float]:
    """Columns asset and cost_bps."""
    fields = {"cost_bps": ("costbps", "bps", "cost")}
    return _numeric(source, fields, decimal, required=True)["cost_bps"].to_dict()


def load_bounds(
    source: Source, decimal: str | None = None
) -> dict[str, tuple[float | None, float | None]]:
    """Columns asset (or group), min and max. An empty cell sets no bound."""
    table = _numeric(source, _RANGE, decimal, required=False)[[*_RANGE]].astype(object)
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
    spellings = placed.groupby(
        placed["group"].str.normalize("NFKC").str.casefold().str.rstrip("."), sort=False
    )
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
        # Brokers end with totals, and with a line for cash that has no quantity.
        blank = (records[[*fields]] == "").all(axis=1)
        summary = records["asset"].str.contains(r"(?i)^(?:\w+ )?totals?$") | (
            blank & records["asset"].str.contains("(?i)cash")
        )
        records = records[~summary]
        names = pd.Index(records["asset"])
        mark = decimal or numbers.decimal_mark(
            records.iloc[:, 1:].to_numpy().flat, records.attrs["separator"]
        )

        def place(row: int) -> str:
            return f"Line {records.index[row]}: {names[row]}"

        table = records.set_index("asset")
        for field in fields:
            cells = records[field].str.replace(
                r"^\((.*)\)$", r"-\1", regex=True
            )  # an accountant's minus
            table[field] = numbers.to_numbers(cells, mark, place)
            for row in np.flatnonzero(table[field].isna() & required).tolist():
                raise InputError(f"{place(row)} has no {field}. Fill it in, or remove the line.")
        for row in np.flatnonzero(names.duplicated() & once).tolist():
            raise InputError(f"{place(row)} is listed twice.")
    return table
