"""Load files that describe each asset: costs, bounds, groups, and index membership."""

from collections.abc import Mapping, Sequence
from os import PathLike

import pandas as pd

from schurfolio.config.loading import DateOrder, DecimalMark
from schurfolio.data import stamps
from schurfolio.data.readers import ReadOptions, numbers, read_records
from schurfolio.data.readers.dated import DATE_WORDS
from schurfolio.data.readers.text import about, word
from schurfolio.data.readers.values import (
    choose_column,
    is_funds_cash,
    split_column,
    under_either_mark,
)
from schurfolio.errors import InputError

Source = str | PathLike[str]
_RANGE = {
    "min": ("min", "least", "lower", "minimum", "minweight"),
    "max": ("max", "most", "upper", "maximum", "maxweight"),
}
_GROUP = {"group": ("group", "sector", "gicssector", "industry", "country")}
COST_WORDS = ("costbps", "bps", "cost")
BORROW_WORDS = ("borrowrate", "feerate", "borrowfee", "fee", "rate")
WEIGHT_WORDS = (
    "weight", "weights", "targetweight", "indexweight", "portfolioweight", "weighting",
    "offunds", "offund", "ofnetassets", "ofassets", "ofportfolio",  # each after a percent sign
)  # fmt: skip
_TILT_WORDS = ("budget", "riskbudget", "view")
_DATED = "It has dates that cannot be read, or dates where one number for each asset is wanted."
_SPAN = {
    "from": ("from", "start", "added", "startdate", "fromdate", "dateadded"),
    "to": ("to", "end", "until", "removed", "enddate", "todate", "dateremoved"),
}


def load_costs(
    source: Source, decimal: DecimalMark | None = None, encoding: str | None = None
) -> dict[str, float]:
    """Load each asset's cost of trading, in basis points.

    Parameters
    ----------
    source
        A file with the columns asset and cost_bps.
    decimal, encoding
        As for `load_quotes`.
    """
    options = ReadOptions(decimal=decimal, encoding=encoding)
    costs = _numeric(source, {"cost_bps": COST_WORDS}, options)["cost_bps"]
    if len(empty := costs.index[costs.isna()]):
        raise InputError(f"{source}: {empty[0]} has no cost_bps. Fill it in, or remove the line.")
    return costs.to_dict()


def load_numbers(
    source: Source, decimal: DecimalMark | None = None, encoding: str | None = None
) -> pd.Series:
    """Load one number for each asset or group.

    Parameters
    ----------
    source
        A file with one column of numbers, or FILE#COLUMN for one of several.
    decimal, encoding
        As for `load_quotes`.
    """
    return read_numbers(source, ReadOptions(decimal=decimal, encoding=encoding), _TILT_WORDS)


def read_numbers(source: Source, options: ReadOptions, usual: Sequence[str] = ()) -> pd.Series:
    """Read a number for each asset that has one. `usual` headings tell it from other numbers."""
    file, named = split_column(source)

    def read(options: ReadOptions) -> pd.Series:
        # No heading is taken for the value's here, since "value" may be one factor among several.
        records = read_records(file, {"value": ()}, options)
        header, decimal = records.attrs["header"], records.attrs["decimal"]
        key = [*records].index("asset") if "asset" in records else 0
        records = records.set_axis(range(len(header)), axis=1)
        if {*map(word, header)} & {*DATE_WORDS} or records[key].map(stamps.is_written_date).any():
            raise InputError(_DATED)
        fields = {
            at: heading
            for at, heading in enumerate(header)
            if at != key and heading and any(map(numbers.marks, records[at]))
        }
        if not fields:
            raise InputError("It has no numbers.")
        records = records[~is_funds_cash(records, key)]
        chosen = records[[key, choose_column(fields, named, usual)]]
        listed = _listed(chosen.set_axis(["asset", "value"], axis=1))
        values = _by_asset(listed, decimal)
        values.attrs = numbers.percent_signs(listed[["value"]], values.to_numpy())
        return values["value"].dropna()

    with about(file):
        return under_either_mark(read, options)


def load_bounds(
    source: Source, decimal: DecimalMark | None = None, encoding: str | None = None
) -> dict[str, tuple[float | None, float | None]]:
    """Load the minimum and maximum weight of each asset or group, as fractions.

    Parameters
    ----------
    source
        A file with the columns asset (or group), min and max. An empty cell sets no bound.
    decimal, encoding
        As for `load_quotes`.
    """
    table = _numeric(source, _RANGE, ReadOptions(decimal=decimal, encoding=encoding)).astype(object)
    return {
        name: (least, most) for name, least, most in table.where(table.notna(), None).itertuples()
    }


def load_groups(source: Source, encoding: str | None = None) -> dict[str, list[str]]:
    """Load the assets of each group.

    Parameters
    ----------
    source
        A file with the columns asset and group. An asset may be in several groups.
    encoding
        As for `load_quotes`.
    """
    with about(source):
        records = _read(source, _GROUP, ReadOptions(decimal="point", encoding=encoding))
    placed = records[records["group"] != ""]
    # Tech and TECH are one group, whose cap must not be doubled.
    spellings = placed.groupby(
        placed["group"].str.normalize("NFKC").str.casefold().str.rstrip("."), sort=False
    )
    return {rows["group"].mode()[0]: rows["asset"].unique().tolist() for _, rows in spellings}


def load_members(
    source: Source, date_order: DateOrder | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """Load the dates between which each asset was a member of an index.

    Parameters
    ----------
    source
        A file with the columns asset, from and to. Both dates count, and an empty one is open.
    date_order, encoding
        As for `load_quotes`.
    """
    with about(source):
        records = _read(
            source, _SPAN, ReadOptions(date_order=date_order, decimal="point", encoding=encoding)
        )
        cells = pd.Series(sorted({*records["from"], *records["to"]} - {""}), dtype=object)
        dates = stamps.parse(cells, date_order, in_order=False)[0] if len(cells) else []
        lookup = dict(zip(cells, dates, strict=True))
        members = records.assign(**{end: pd.to_datetime(records[end].map(lookup)) for end in _SPAN})
        if len(wrong := members.loc[members["from"] > members["to"], "asset"]):
            raise InputError(f"Line {wrong.index[0]}: {wrong.iloc[0]} leaves before it joins.")
    return members.reset_index(drop=True)


def _read(
    source: Source, fields: Mapping[str, tuple[str, ...]], options: ReadOptions
) -> pd.DataFrame:
    """Read the asset and the `fields` of each line as text. The file must have them all."""
    records, wanted = read_records(source, fields, options), ["asset", *fields]
    if not {*wanted} <= {*records.columns}:
        raise InputError(f"It needs a header with the columns {', '.join(wanted)}. Rename yours.")
    return _listed(records[wanted])


def _listed(records: pd.DataFrame) -> pd.DataFrame:
    """Return the records without any row of totals, and refuse one that names no asset."""
    if len(nameless := records.index[records["asset"] == ""]):
        raise InputError(f"Line {nameless[0]} names no asset.")
    return records[~records["asset"].str.contains(r"(?i)^(?:\w+ )?totals?$")]


def _numeric(
    source: Source, fields: Mapping[str, tuple[str, ...]], options: ReadOptions
) -> pd.DataFrame:
    """Read the `fields` as numbers by asset."""
    with about(source):
        records = _read(source, fields, options)
        return _by_asset(records, records.attrs["decimal"])


def _by_asset(records: pd.DataFrame, decimal: str) -> pd.DataFrame:
    """Convert the records to numbers by asset, and refuse an asset that is listed twice."""
    names, cells = pd.Index(records["asset"]), records.drop(columns="asset")

    def place(row: int, _: int = 0) -> str:
        return f"Line {records.index[row]}: {names[row]}"

    values = numbers.to_numbers(cells, decimal, place)
    if names.has_duplicates:
        raise InputError(f"{place(int(names.duplicated().argmax()))} is listed twice.")
    return pd.DataFrame(values, names, cells.columns)
