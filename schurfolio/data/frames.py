"""Convert Polars and long frames to wide pandas ones, without importing the optional Polars."""

import sys
from typing import Any

import pandas as pd

from schurfolio.data.stamps import are_dates
from schurfolio.errors import InputError, listing


def to_pandas(table: Any) -> Any:
    """Convert a Polars frame to pandas, and return anything else as it is."""
    polars = sys.modules.get("polars")
    if not (polars and isinstance(table, polars.DataFrame | polars.LazyFrame)):
        return table
    return table.lazy().collect().to_pandas()


def widened(table: Any) -> Any:
    """Pivot a column that is indexed by date and asset, in either order, to dates by assets."""
    is_long = isinstance(table, pd.Series | pd.DataFrame) and table.index.nlevels == 2
    if not is_long or table.size != len(table):
        return table
    series = table if table.ndim == 1 else table.iloc[:, 0]
    if series.index.has_duplicates:
        raise InputError(f"It has {series.index[series.index.duplicated()][0]} twice.")
    return series.unstack(1 if are_dates(series.index.unique(0)) else 0).rename_axis(columns=None)


def by_date(table: Any) -> Any:
    """Return a pandas frame indexed by date, from a Polars frame or a long pandas one."""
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
