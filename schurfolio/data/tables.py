"""Files of numbers by date and asset: weights, signals, exposures, costs, rates and benchmarks."""

from pathlib import Path
from typing import Any

import pandas as pd

from schurfolio.data.lists import Source, load_costs, load_numbers
from schurfolio.data.readers import ReadOptions, read_prices
from schurfolio.data.readers.prices import NO_DATES
from schurfolio.data.readers.text import split_sheet
from schurfolio.data.sources import load_prices
from schurfolio.errors import InputError, listing, unknown
from schurfolio.settings.loading import DateOrder, DecimalMark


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
    date_order, decimal, encoding
        As for `load_quotes`.
    """
    options = ReadOptions(date_order=date_order, decimal=decimal, encoding=encoding, wide=True)
    return read_prices(str(source), options).prices


def load_values(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame | pd.Series:
    """`load_table`; or, from a file of asset and value that has no dates, a Series by asset."""
    try:
        return load_table(source, date_order, decimal, encoding)
    except InputError as undated:
        try:
            return load_numbers(source, decimal, encoding)
        except InputError as unlisted:
            raise (unlisted if NO_DATES in str(undated) else undated) from None


def load_dated_costs(
    source: Source,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
) -> pd.DataFrame | dict[str, float]:
    """`load_costs`; or, from a file that has dates, basis points by date and asset."""
    try:
        return load_table(source, date_order, decimal, encoding)
    except InputError:
        return load_costs(source, decimal, encoding)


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
    whole, (file, _, asset) = split_sheet(str(source))[0], str(source).rpartition("#")
    if file and not whole.exists():
        prices = load_prices(file, **loading)
        if asset not in prices:
            raise unknown(f"asset in {Path(file).name}", asset, prices)
        return prices[asset].dropna()
    if whole.suffix and whole.exists():
        hints = {name: loading.get(name) for name in ("date_order", "decimal", "encoding")}
        values = load_values(source, **hints)
        if values.ndim == 1 or _are_weights(values):
            return values
    prices = load_prices(source, **loading)
    if prices.shape[1] > 1:
        raise InputError(
            f"{source} has {listing(prices, 3)}, and its rows do not sum to 1 or 100 as weights "
            f"do. For one asset's prices, write {source}#{prices.columns[0]}."
        )
    return prices.iloc[:, 0]


def _are_weights(table: pd.DataFrame) -> bool:
    """Whether every row sums to about 1 or 100, which leaves room for a fund's cash."""
    totals = table.dropna(how="all").sum(axis=1)
    wholes = (totals.between(0.9 * whole, 1.1 * whole).all() for whole in (1, 100))
    return table.shape[1] > 1 and any(wholes)
