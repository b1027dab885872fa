"""Files that say something about each asset: costs, bounds, groups, and index membership."""

from collections.abc import Mapping
from os import PathLike

import pandas as pd

from schurfolio.data.readers import ReadOptions, numbers, read_records, stamps
from schurfolio.data.readers.text import about, word
from schurfolio.errors import InputError
from schurfolio.settings.loading import DateOrder, DecimalMark

Source = str | PathLike[str]
_RANGE = {
    "min": ("min", "least", "lower", "minimum", "minweight"),
    "max": ("max", "most", "upper", "maximum", "maxweight"),
}
_GROUP = {"group": ("group", "sector", "gicssector", "industry", "country")}
_VALUE = ("weight", "share", "value", "exposure", "signal", "score", "budget", "riskbudget")
_SPAN = {
    "from": ("from", "start", "added", "startdate", "fromdate", "dateadded"),
    "to": ("to", "end", "until", "removed", "enddate", "todate", "dateremoved"),
}


def load_costs(
    source: Source, decimal: DecimalMark | None = None, encoding: str | None = None
) -> dict[str, float]:
    """Each asset's cost of trading, in basis points.

    Parameters
    ----------
    source
        A file with the columns asset and cost_bps.
    decimal, encoding
        As for `load_quotes`.
    """
    options = ReadOptions(decimal=decimal, encoding=encoding)
    costs = _numeric(source, {"cost_bps": ("costbps", "bps", "cost")}, options)["cost_bps"]
    if len(empty := costs.index[costs.isna()]):
        raise InputError(f"{source}: {empty[0]} has no cost_bps. Fill it in, or remove the line.")
    return costs.to_dict()


def load_numbers(
    source: Source, decimal: DecimalMark | None = None, encoding: str | None = None
) -> pd.Series:
    """One number for each asset, from a column such as weight, or from the only other one."""
    options = ReadOptions(decimal=decimal, encoding=encoding)
    with about(source):
        others = read_records(source, {}, options).columns.drop("asset", errors="ignore")
    words = (word(others[0]),) if len(others) == 1 else _VALUE
    return _numeric(source, {"value": words}, options)["value"]


def load_bounds(
    source: Source, decimal: DecimalMark | None = None, encoding: str | None = None
) -> dict[str, tuple[float | None, float | None]]:
    """The least and the most weight of each asset or group, as fractions.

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
    """Each group's assets.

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
    """When each asset was a member of an index.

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
    records, wanted = read_records(source, fields, options), ["asset", *fields]
    if not {*wanted} <= {*records.columns}:
        raise InputError(f"It needs a header with the columns {', '.join(wanted)}. Rename yours.")
    if len(nameless := records.index[records["asset"] == ""]):
        raise InputError(f"Line {nameless[0]} names no asset.")
    return records.loc[~records["asset"].str.contains(r"(?i)^(?:\w+ )?totals?$"), wanted]


def _numeric(
    source: Source, fields: Mapping[str, tuple[str, ...]], options: ReadOptions
) -> pd.DataFrame:
    with about(source):
        records = _read(source, fields, options)
        names = pd.Index(records["asset"])

        def place(row: int, _: int = 0) -> str:
            return f"Line {records.index[row]}: {names[row]}"

        values = numbers.to_numbers(records[[*fields]], records.attrs["decimal"], place)
        if names.has_duplicates:
            raise InputError(f"{place(int(names.duplicated().argmax()))} is listed twice.")
    return pd.DataFrame(values, names, [*fields])
