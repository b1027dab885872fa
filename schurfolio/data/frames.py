"""Frames of other shapes as pandas ones by date. Polars is no dependency, so it is not imported."""

import sys
from typing import Any

import pandas as pd

from schurfolio.data.stamps import are_dates
from schurfolio.errors import InputError, listing


def to_pandas(table: Any) -> Any:
    """A Polars frame with the same columns. Anything else is given back as it is."""
    polars = sys.modules.get("polars")
    if not (polars and isinstance(table, polars.DataFrame | polars.LazyFrame)):
        return table
    return table.lazy().collect().to_pandas()


def widened(table: Any) -> Any:
    """A column of numbers that is indexed by date and asset, in either order, made wide."""
    is_long = isinstance(table, pd.Series | pd.DataFrame) and table.index.nlevels == 2
    if not is_long or table.size != len(table):
        return table
    series = table if table.ndim == 1 else table.iloc[:, 0]
    if series.index.has_duplicates:
        raise InputError(f"It has {series.index[series.index.duplicated()][0]} twice.")
    return series.unstack(1 if are_dates(series.index.unique(0)) else 0).rename_axis(columns=None)


def by_date(table: Any) -> Any:
    """Likewise, with the frame's column of dates as its index. A long one is made wide."""
    if (frame := to_pandas(table)) is table:
        return widened(table)
    dates = [name for name, kind in frame.dtypes.items() if kind.kind == "M"]
    dates = dates or [name for name, kind in frame.dtypes.items() if kind.kind == "O"][:1]
    if len(dates) != 1:
        raise InputError(
            "A Polars frame needs one column of dates beside its assets, and this one has "
            f"{listing(dates) or 'none'}."
        )
    return frame.set_index(dates[0])
