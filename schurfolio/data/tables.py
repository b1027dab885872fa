"""Files of numbers by date and asset: weights, signals, exposures, costs, rates and benchmarks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from schurfolio.data.calendar import show
from schurfolio.data.lists import COST_WORDS, WEIGHT_WORDS, Source, load_costs, read_numbers
from schurfolio.data.readers import ReadOptions
from schurfolio.data.readers.text import split_sheet
from schurfolio.data.readers.values import UNDATED, read_values, split_column
from schurfolio.data.sources import load_prices
from schurfolio.errors import InputError, listing, unknown
from schurfolio.settings.loading import DateOrder, DecimalMark

_Listed = TypeVar("_Listed")


def load_table(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Numbers by date and asset, such as weights or a signal. NaN where there is none.

    Parameters
    ----------
    source
        A file with a column for each asset; or with date, asset and value, as a run's weights are.
        FILE#COLUMN picks one of several columns of numbers.
    date_order, decimal, encoding
        As for `load_quotes`.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return read_values(source, options, WEIGHT_WORDS)


def load_values(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame | pd.Series:
    """`load_table`; or, from a file of asset and value that has no dates, a Series by asset."""
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return _dated_or(lambda: read_numbers(source, options), source, options)


def load_dated_costs(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame | dict[str, float]:
    """`load_costs`; or, from a file that has dates, basis points by date and asset."""
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding)
    return _dated_or(lambda: load_costs(source, decimal, encoding), source, options, COST_WORDS)


def load_benchmark(source: Source, **loading: Any) -> pd.DataFrame | pd.Series:
    """A benchmark's prices by date; or its weights, by asset or by date and asset.

    Parameters
    ----------
    source
        A file of one asset's prices, FILE#ASSET for one of several, the likes of yahoo:SPY, or a
        file of weights.
    **loading
        Those of `load_quotes`.
    """
    file, asset = split_column(source)
    if asset is None and "#" in file and not split_sheet(file)[0].exists():  # of a download
        file, _, asset = file.rpartition("#")
    hints: dict[str, Any] = {
        name: loading.get(name) for name in ("date_order", "decimal", "encoding")
    }
    options, values, unread = ReadOptions(**hints), pd.DataFrame(), None
    if (path := split_sheet(file)[0]).suffix and path.exists():
        try:
            values = _dated_or(
                lambda: read_numbers(source, options, WEIGHT_WORDS), source, options, WEIGHT_WORDS
            )
        except InputError as error:  # it may yet be prices, which come in more layouts
            unread = error
    if values.ndim == 1:
        return values
    if (weights := _as_weights(values, source)) is not None:
        return weights
    if values.shape[1] == 1 and (values < 0).any(axis=None):
        raise InputError(f"{source} has negative numbers. If they are returns, compound them.")
    try:
        prices = load_prices(file, **loading)
    except InputError as error:
        raise (unread if unread and asset is None else error) from None
    if asset is not None:
        if asset not in prices:
            raise unknown(f"asset in {Path(file).name}", asset, prices)
        return prices[asset].dropna()
    if prices.shape[1] > 1:
        raise InputError(
            f"{source} has {listing(prices, 3)}, and its rows do not sum to 1 or 100 as weights "
            f"do. For one asset's prices, write {source}#{prices.columns[0]}."
        )
    return prices.iloc[:, 0]


def _dated_or(
    listed: Callable[[], _Listed], source: Source, options: ReadOptions, usual: tuple[str, ...] = ()
) -> pd.DataFrame | _Listed:
    """A table by date, or else a list. A fault is told as of the kind that the file seems to be."""
    try:
        return read_values(source, options, usual)
    except InputError as undated:
        try:
            return listed()
        except InputError as unlisted:
            if UNDATED not in str(undated):
                raise undated from None
            raise InputError(
                f"{unlisted} If it goes by date, give each date a row, written as 2024-01-31."
            ) from None


def _as_weights(table: pd.DataFrame, source: Source) -> pd.DataFrame | None:
    """If its rows sum to about 1 or 100, which leaves room for a fund's cash."""
    if table.shape[1] < 2:
        return None
    table = table[table.fillna(0).any(axis=1)]
    totals = table.sum(axis=1)
    for whole in (1, 100):
        right = totals.between(0.9 * whole, 1.1 * whole)
        if len(right) and right.all():
            return table
        if right.mean() >= 0.5:
            raise InputError(
                f"{source}: The weights of {show(right.idxmin())} sum to "
                f"{totals[right.idxmin()]:.4g}, and not to about {whole}. Is a member missing? "
                f"If these are prices, name one, as in {source}#{table.columns[0]}."
            )
    return None
