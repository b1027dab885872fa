"""One file's prices."""

import logging
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from schurfolio.arrays import Vector
from schurfolio.data.calendar import show
from schurfolio.data.panel import merge_repeats
from schurfolio.data.quotes import Quotes, require_size
from schurfolio.data.reader import numbers, stamps, table, text
from schurfolio.data.reader.layout import SYMBOL_WORDS, recognise
from schurfolio.data.reader.options import ReadOptions
from schurfolio.data.reader.returns import compound, french_table
from schurfolio.errors import InputError, listing
from schurfolio.files import unprotect

_MONTHLY_PART = r"-\d+[smhdw]-\d{4}-\d\d(-\d\d)?$"  # BTCUSDT-1h-2024-01 is a part of BTCUSDT


def read_prices(source: str | Path, options: ReadOptions) -> Quotes:
    """Any supported file. An asset that the file does not name takes the file's name."""
    path, sheet = text.split_sheet(source)
    name = re.sub(_MONTHLY_PART, "", text.stem(path))
    with text.about(source):
        content = text.load(path, sheet)
        if isinstance(content, str):
            return replace(read_text_prices(content, name, options), files=(path,))
        return replace(read_frame(content, name, options), files=(path,))


def read_frame(frame: pd.DataFrame, name: str, options: ReadOptions) -> Quotes:
    return _quotes(table.from_frame(frame), name, options)


def read_text_prices(content: str, name: str, options: ReadOptions) -> Quotes:
    if french := french_table(content):
        content, options = french, replace(options, percent=True)
    return _quotes(table.from_text(content, options.decimal, SYMBOL_WORDS), name, options)


def _quotes(found: table.Table, name: str, options: ReadOptions) -> Quotes:
    returns = options.returns or options.percent
    layout, body = recognise(found, name, returns), found.body
    dates = stamps.to_bar_dates(_date_cells(found), options.date_order)
    symbols = None if layout.symbol_column is None else _symbols(body[layout.symbol_column], dates)

    def column(position: int, asset: str) -> Vector:
        def place(row: int) -> str:
            return f"{asset if symbols is None else symbols[row]} on {show(dates[row])}"

        return numbers.to_numbers(body[position], found.decimal, place)

    def widen(columns: dict[str, Vector]) -> pd.DataFrame:
        if symbols is None:
            return pd.DataFrame(np.array([*columns.values()]).T, dates, [*columns], copy=False)
        return _pivot(*columns.values(), dates=dates, symbols=symbols)

    positions = [of.price for of in layout.assets.values()]
    if symbols is None and found.parsed.issuperset(positions):  # a clean wide file, in one step
        prices = body[positions].set_axis([*layout.assets], axis=1).set_axis(dates)
    else:
        prices = widen({asset: column(of.price, asset) for asset, of in layout.assets.items()})
    prices = merge_repeats(prices)
    if returns:
        signed = body[positions[0]].astype(str).str.contains("%").any()
        prices = compound(prices, options.percent and not signed)
    try:
        values = {
            asset: np.prod([column(position, asset) for position in of.traded], axis=0)
            for asset, of in layout.assets.items()
            if of.traded
        }
        return Quotes(
            prices, widen(values).groupby(level=0).max() if values else None, from_returns=returns
        )
    except InputError as error:  # only --top needs volumes, and it says so when they are missing
        logging.getLogger(__name__).warning("%s: its volumes are left out. %s", name, error)
        return Quotes(prices, from_returns=returns)


def _date_cells(found: table.Table) -> pd.Series:
    """The column of dates, with the time of day if that has the next column to itself."""
    cells = found.body[found.date_column]
    beside = found.body.get(found.date_column + 1, pd.Series([""]))
    if len(beside) and re.fullmatch(r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?", str(beside.iloc[0]).strip()):
        return cells.astype(str).str.strip() + " " + beside.astype(str).str.strip()
    return cells


def _symbols(column: pd.Series, dates: pd.DatetimeIndex) -> pd.Index:
    codes, names = pd.factorize(column.astype("string").fillna(""))
    names = pd.Index([unprotect(name.strip()) for name in names])
    # AAPL and aapl are one asset, unless both are ever priced at once, as BACpL and BACPL may be.
    folded = names.str.normalize("NFKC").str.casefold()
    if folded.nunique() < names.nunique():
        rows = pd.DataFrame({"date": dates, "name": names[codes], "folded": folded[codes]})
        if not rows.drop_duplicates().duplicated(["date", "folded"]).any():
            usual = rows.groupby("folded")["name"].agg(lambda spellings: spellings.mode()[0])
            names = pd.Index(usual[folded].to_numpy())
    symbols = names[codes]
    if (symbols == "").any():
        raise InputError(f"A row on {listing(map(show, dates[symbols == ''][:1]))} names no asset.")
    return symbols


def _pivot(values: Vector, *, dates: pd.DatetimeIndex, symbols: pd.Index) -> pd.DataFrame:
    """A column per symbol. A symbol's repeated date gets a row of its own, to be merged later."""
    columns, names = pd.factorize(symbols)
    keys = pd.DataFrame({"date": dates, "column": columns})
    keys["repeat"] = keys.groupby(["date", "column"]).cumcount()
    rows = keys.groupby(["date", "repeat"]).ngroup().to_numpy()
    require_size(rows.max() + 1, len(names))
    wide, first = np.full((rows.max() + 1, len(names)), np.nan), np.empty(rows.max() + 1, int)
    wide[rows, columns], first[rows] = values, np.arange(len(rows))
    return pd.DataFrame(wide, dates[first], names)
