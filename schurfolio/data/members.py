"""Who was in an index, and when."""

from os import PathLike
from pathlib import Path

import pandas as pd

from schurfolio.data.reader import ReadOptions, read_records, stamps
from schurfolio.data.reader.text import about
from schurfolio.errors import InputError

_FIELDS = {
    "from": ("from", "start", "startdate", "fromdate", "added", "dateadded"),
    "to": ("to", "end", "enddate", "todate", "until", "removed", "dateremoved"),
}


def load_members(source: str | PathLike[str], date_order: str | None = None) -> pd.DataFrame:
    """Columns asset, from and to. Both dates are included; an empty one is open-ended."""
    with about(source):
        records = read_records(Path(source), _FIELDS)[["asset", *_FIELDS]]
        cells = pd.Series(sorted({*records["from"], *records["to"]} - {""}), dtype=object)
        order = ReadOptions(date_order=date_order).date_order
        dates = stamps.parse(cells, order, in_order=False)[0] if len(cells) else []
        lookup = dict(zip(cells, dates, strict=True))
        members = records.assign(
            **{end: pd.to_datetime(records[end].map(lookup)) for end in _FIELDS}
        )
        for line, asset in members.loc[members["from"] > members["to"], "asset"].items():
            raise InputError(f"Line {line}: {asset} leaves before it joins.")
    return members.reset_index(drop=True)
