"""Polars frames as pandas ones. Polars is no dependency, so it is never imported here."""

import sys
from typing import Any

from schurfolio.errors import InputError, listing


def to_pandas(table: Any) -> Any:
    """A Polars frame with the same columns. Anything else is given back as it is."""
    polars = sys.modules.get("polars")
    if not (polars and isinstance(table, polars.DataFrame | polars.LazyFrame)):
        return table
    return table.lazy().collect().to_pandas()


def by_date(table: Any) -> Any:
    """Likewise, with the frame's column of dates as its index. They may be ISO 8601 text."""
    if (frame := to_pandas(table)) is table:
        return table
    dates = [name for name, kind in frame.dtypes.items() if kind.kind == "M"]
    dates = dates or [name for name, kind in frame.dtypes.items() if kind.kind == "O"][:1]
    if len(dates) != 1:
        raise InputError(
            "A Polars frame needs one column of dates beside its assets, and this one has "
            f"{listing(dates) or 'none'}."
        )
    return frame.set_index(dates[0])
