"""Load a benchmark's prices or weights from a file, a frame or a download."""

from pathlib import Path
from typing import Any

import pandas as pd

from schurfolio.data.dated.files import read_dated_or_list
from schurfolio.data.dated.table import as_numbers
from schurfolio.data.quality.calendar import show
from schurfolio.data.readers import ReadOptions
from schurfolio.data.readers.fields import FIELD_WORDS
from schurfolio.data.readers.lists import WEIGHT_WORDS, Source, read_numbers
from schurfolio.data.readers.text import advising, split_sheet, word
from schurfolio.data.readers.values import split_column
from schurfolio.data.sources import load_prices
from schurfolio.errors import InputError, listing, unknown


def load_benchmark(source: Source, **loading: Any) -> pd.DataFrame | pd.Series:
    """Load a benchmark's prices by date, or its weights by asset or by date and asset.

    Parameters
    ----------
    source
        A file of one asset's prices, FILE#ASSET for one of several, the likes of yahoo:SPY, or a
        file of weights.
    **loading
        The keywords of `load_quotes`.
    """
    if loading:
        return _load(source, loading)
    with advising("Read it with schurfolio.data.load_benchmark(..., {})."):
        return _load(source, {})


def as_benchmark(given: Any) -> pd.DataFrame | pd.Series:
    """Convert a frame or mapping to a benchmark's numbers. One asset's bars give its prices."""
    table = as_numbers(given, WEIGHT_WORDS)
    if table.ndim == 1 or table.shape[1] == 1:
        return table
    # LOW and OPEN are tickers too, so most of the headings must be those of bars.
    is_bars = 2 * sum(word(str(name)) in FIELD_WORDS for name in table) > table.shape[1]
    if is_bars and (prices := load_prices(table)).shape[1] == 1:
        return prices.iloc[:, 0].rename(None)
    return table


def _load(source: Source, loading: dict[str, Any]) -> pd.DataFrame | pd.Series:
    """Read a source as weights if they sum as weights do, and otherwise as one asset's prices."""
    file, asset = split_column(source)
    if asset is None and "#" in file and not split_sheet(file)[0].exists():  # as yahoo:SPY,AGG#SPY
        file, _, asset = file.rpartition("#")
    hints: dict[str, Any] = {
        name: loading.get(name) for name in ("date_order", "decimal", "encoding")
    }
    options, values, unread = ReadOptions(**hints), pd.DataFrame(), None
    if (path := split_sheet(file)[0]).suffix and path.exists():
        try:
            values = read_dated_or_list(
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
    if values.shape[1] == 1 and values.index.tz:  # its stamps are instants, and not local days
        return values.iloc[:, 0]
    try:
        prices = load_prices(file, **loading)
    except InputError as error:
        raise (unread if unread and asset is None else error) from None
    if asset is not None:
        if asset not in prices and values.shape[1] == 1:  # it is a field of one asset's bars
            return values.iloc[:, 0].dropna()
        if asset not in prices:
            raise unknown(f"asset in {Path(file).name}", asset, prices)
        return prices[asset].dropna()
    if prices.shape[1] > 1:
        raise InputError(
            f"{source} has {listing(prices, 3)}, and its rows do not sum to 1 or 100 as weights "
            f"do. For one asset's prices, write {source}#{prices.columns[0]}."
        )
    return prices.iloc[:, 0]


def _as_weights(table: pd.DataFrame, source: Source) -> pd.DataFrame | None:
    """Return the table if its rows sum to about 1 or 100, allowing for a fund's cash; else None."""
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
