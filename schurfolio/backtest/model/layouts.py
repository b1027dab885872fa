"""Each of a factor model's three tables is brought here from its many layouts to one or two."""

import re
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from schurfolio.backtest.model.cells import Cells, names_assets, names_factors, read_cells
from schurfolio.data import stamps
from schurfolio.data.dated.table import Numbers
from schurfolio.data.frames import to_pandas
from schurfolio.data.quality.calendar import show
from schurfolio.data.readers.text import about, word
from schurfolio.errors import InputError, listing

Rows: TypeAlias = tuple[pd.DatetimeIndex | None, Numbers]  # the date of each row, and the rows
Layout: TypeAlias = Callable[[Cells], Rows]
_VOLATILITY = re.compile("risk|vol|std|deviation|sigma|^sd|sd$")
_VARIANCE = re.compile("variance|var$")


def read_rows(given: Any, layout: Layout) -> Rows:
    """Read a table in a `layout`, from a file, a frame, or a mapping from dates to either."""
    given = to_pandas(given)
    if isinstance(given, Mapping):
        if not stamps.are_dates(keys := pd.Index([*given])):
            by_asset = all(map(np.isscalar, given.values()))
            return read_rows(pd.Series(given) if by_asset else pd.DataFrame(given).T, layout)
        dates = stamps.as_dates(keys)
        tables: list[Numbers] = []
        for date, part in zip(dates, given.values(), strict=True):
            with about(show(date)):
                own_dates, table = read_rows(part, layout)
                if own_dates is not None or (tables and table.ndim != tables[0].ndim):
                    raise InputError("Each date needs a table in the same layout, without dates.")
            tables.append(table)
        return dates.repeat([*map(len, tables)]), pd.concat(tables)
    cells = read_cells(given)
    if cells.values.isna().all(axis=None):
        raise InputError("It has no numbers.")
    if np.isinf(cells.values.to_numpy()).any():
        raise InputError("It has an infinite value.")
    if (headings := cells.values.columns).has_duplicates:
        raise InputError(f"It has {headings[headings.duplicated()][0]} twice.")
    return layout(cells)


def loadings(cells: Cells) -> Rows:
    """Return assets by factors, or a Series by asset and factor if the table is long."""
    named = [each for each in cells.labels if names_factors(each.name)]
    others = [each for each in cells.labels if not names_factors(each.name)]
    assets, *others = _assets_first(others)
    if named or (others and cells.values.shape[1] == 1):
        return cells.dates, _long(cells.values, assets, [*named, *others][0])
    return cells.dates, cells.values.set_axis(assets)


def factor_covariance(cells: Cells) -> Rows:
    """Return factors by factors, or a Series by pair of factors if the table is long."""
    labels = [each for each in cells.labels if names_factors(each.name)]
    labels = labels if len(labels) > 1 else cells.labels
    is_long = len(labels) == 2
    if not (is_long or (len(labels) == 1 and labels[0].isin(cells.values.columns).any())):
        raise InputError(
            "It needs the factors' names down its side and across its top, or the columns "
            "factor1, factor2 and value."
        )
    rows = _long(cells.values, *labels) if is_long else cells.values.set_axis(labels[0])
    return cells.dates, rows


def specific_variance(cells: Cells) -> Rows:
    """Return one column by asset, and refuse one that is headed as volatilities."""
    dates, labels, values = cells
    if dates is not None and not labels:  # a column for each asset
        by_asset = pd.DataFrame({"value": values.to_numpy().ravel()})
        return dates.repeat(values.shape[1]), by_asset.set_axis(np.tile(values.columns, len(dates)))
    if dates is None and stamps.are_dates(values.columns):  # a column for each date
        turned = values.set_axis(_assets_first(labels)[0]).T
        return specific_variance(Cells(stamps.as_dates(values.columns), [], turned))
    variances = [heading for heading in values if _VARIANCE.search(word(heading))]
    column = _only_column(values[variances] if variances else values)
    # Squaring is not safe, since a pandas column keeps its name when it has been squared already.
    if not variances and _VOLATILITY.search(word(str(column.name))):
        raise InputError(
            f"It is headed {column.name}, which means volatilities. Square them, as fractions, so "
            "that 20% becomes 0.04, and head the column specific_variance."
        )
    return dates, column.set_axis(_assets_first(labels)[0]).to_frame("value")


def _assets_first(labels: list[pd.Index]) -> list[pd.Index]:
    if not labels:
        raise InputError("It needs a column that names each row's asset. Head it asset.")
    return sorted(labels, key=lambda each: not names_assets(each.name))


def _long(values: pd.DataFrame, rows: pd.Index, columns: pd.Index) -> pd.Series:
    return _only_column(values).set_axis(pd.MultiIndex.from_arrays([rows, columns], names=[0, 1]))


def _only_column(values: pd.DataFrame) -> pd.Series:
    if values.shape[1] > 1:
        raise InputError(f"It has numbers under {listing(values)}. Keep one such column.")
    return values.iloc[:, 0]
