"""Read the prices in one file or DataFrame."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from schurfolio.config.loading import ReadOptions
from schurfolio.data.frames import widened
from schurfolio.data.quality.calendar import show
from schurfolio.data.quality.panel import merge_repeats
from schurfolio.data.quotes import Quotes
from schurfolio.data.readers import bars, dated, long, numbers, text
from schurfolio.data.readers.layout import Layout, recognise
from schurfolio.data.readers.returns import compound, french_table
from schurfolio.data.readers.table import Table
from schurfolio.data.stamps import are_dates, as_dates, zoned
from schurfolio.errors import InputError, listing
from schurfolio.numerics.arrays import Matrix, Vector

_NO_DATES = "It has no rows of a date and prices, separated by commas, semicolons or tabs."
# Exchanges name a file by its bars and month too: BTCUSDT-1h-2024-01 and BTCUSDT-1d are BTCUSDT.
_BARS_SUFFIX = r"-\d+[smhdw]-\d{4}-\d\d(-\d\d)?$|-\d+[mhdw]$"


def read_prices(source: str | Path, options: ReadOptions) -> Quotes:
    """Read prices from any supported file. An unnamed asset takes the file's name."""
    path, sheet = text.split_sheet(source)
    name = re.sub(_BARS_SUFFIX, "", text.stem(path))
    with text.about(source):
        content = text.load(path, sheet, options.encoding)
        if isinstance(content, str):
            quotes = read_text_prices(content, name, options)
        else:
            quotes = _read_table(dated.from_frame(content, options.date_column), name, options)
    return replace(quotes, files=(path,), readings=(f"{path.name}: {quotes.readings[0]}",))


def read_frame(frame: pd.DataFrame, name: str, options: ReadOptions) -> Quotes:
    """Read a DataFrame. It is taken to be wide unless its numbers show another layout."""
    frame = widened(frame)
    if are_dates(frame.index) and not frame.index.hasnans:
        frame = frame.set_axis(as_dates(frame.index, options.date_order))
    numeric = frame.columns.nlevels == 1 and all(kind.kind in "fiu" for kind in frame.dtypes)
    if numeric and isinstance(frame.index, pd.DatetimeIndex) and options.price_column is None:
        values = frame.sort_index().tail(bars.SAMPLE_ROWS).set_axis(range(frame.shape[1]), axis=1)
        wide = bars.price_like(values).all() and not bars.find_bars(values.astype(float))
        options = replace(options, wide=options.wide or options.holds_returns or wide)
    return _read_table(dated.from_frame(frame, options.date_column), name, options)


def read_text_prices(content: str, name: str, options: ReadOptions) -> Quotes:
    """Read prices from delimited text. `name` is given to an asset that the text does not name."""
    if french := french_table(content):
        content, options = french, replace(options, percent=True, wide=True)
    return _read_table(
        dated.from_text(content, options.date_column, options.decimal), name, options
    )


def _read_table(table: Table | None, name: str, options: ReadOptions) -> Quotes:
    """Read a table's prices, joining any series that have columns of dates of their own."""
    if table is None:
        raise InputError(_NO_DATES)
    parts = [_read_block(*each, options) for each in dated.blocks(table, name)]
    if len(parts) == 1:
        return parts[0]
    prices = pd.concat([part.prices for part in parts], axis=1, sort=True)
    if not prices.columns.is_unique:
        raise InputError(f"Its series are named {listing(prices)}. Add a row of tickers over them.")
    beside = {
        field: pd.concat(tables, axis=1, sort=True)
        for field in ("traded", "adjustments")
        if (tables := [each for part in parts if (each := getattr(part, field)) is not None])
    }
    reading = f"{len(parts)} series side by side, each with its own dates"
    stamps = tuple(each for part in parts for each in part.stamps)
    return replace(parts[0], prices=prices, stamps=stamps, readings=(reading,), **beside)


def _read_block(table: Table, name: str, options: ReadOptions) -> Quotes:
    """Read the prices under one column of dates."""
    table, local, utc = dated.take_dates(table, options.date_order)
    layout = recognise(table, local, name, options)
    values, returns = _parse_prices(table, layout, local, options), options.holds_returns
    prices, dates = long.widen(values, [*layout.assets], layout.symbols, local, utc)
    prices, once = merge_repeats(prices), ~(utc.duplicated() & local.duplicated())
    written = zoned(local[once], utc[once], table.body[table.key])
    if returns:
        signs = numbers.percent_signs(table.body[layout.prices], values).get(numbers.PERCENT_SIGNS)
        if options.percent and signs == "some":
            raise InputError("Only some of its returns have a percent sign. Write them all alike.")
        prices = compound(prices, options.percent and not signs)
    amounts = {
        asset: np.abs(numbers.to_numbers(table.body[[*of.traded]], table.decimal).prod(axis=1))
        * of.scale
        for asset, of in layout.assets.items()
        if of.traded
    }
    ratios = {
        asset: numbers.to_numbers(table.body[[of.close]], table.decimal)[:, 0]
        / np.where(values[:, place] > 0, values[:, place], np.nan)
        for place, (asset, of) in enumerate(layout.assets.items())
        if of.close is not None and not returns
    }
    return Quotes(
        prices,
        _by_asset(amounts, layout, dates),
        from_returns=returns,
        readings=(layout.reading,),
        adjustments=_by_asset(ratios, layout, dates),
        stamps=(pd.Series(written, dates[once]),),
    )


def _by_asset(
    columns: dict[str, Vector], layout: Layout, dates: pd.DatetimeIndex
) -> pd.DataFrame | None:
    """Lay out figures that go with the prices, such as traded values, by date and asset."""
    if not columns:
        return None
    table, _ = long.widen(np.array([*columns.values()]).T, [*columns], layout.symbols, dates)
    return table.sort_index() if table.index.is_unique else table.groupby(level=0).max()


def _parse_prices(
    table: Table, layout: Layout, dates: pd.DatetimeIndex, options: ReadOptions
) -> Matrix:
    """Parse the price columns. An excluded asset's bad cells are left empty instead of refused."""
    returns = options.holds_returns
    names = pd.Index([*layout.assets]) if layout.symbols is None else layout.symbols
    is_excluded = names.isin(options.exclude)

    def place(row: int, column: int) -> str:
        asset = column if layout.symbols is None else row
        return "" if is_excluded[asset] else f"{names[asset]} on {show(dates[row])}"

    crsp = long.clean_crsp(table, layout.fields, layout.prices[0], layout.symbols, dates)
    if crsp is not None and returns:
        return crsp
    values = numbers.to_numbers(table.body[layout.prices], table.decimal, place)
    values = values if crsp is None else crsp
    if is_excluded.any() and not returns:
        cells = is_excluded if layout.symbols is None else is_excluded[:, None]
        return np.where(cells & (values <= 0), np.nan, values)
    return values
