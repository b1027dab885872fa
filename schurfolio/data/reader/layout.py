"""What a table's columns mean: wide, long, one asset's bars, or fields by ticker."""

import itertools
import logging
import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from schurfolio.data.reader import numbers
from schurfolio.data.reader.table import Table
from schurfolio.data.reader.text import word
from schurfolio.errors import InputError, listing
from schurfolio.files import unprotect

SYMBOL_WORDS = frozenset({
    "symbol", "symbols", "ticker", "tickers", "asset", "pair", "instrument", "code", "permno", "id",
    "isin", "coin", "stock", "security",
})  # fmt: skip
# Best first: adjusted prices include dividends.
_RAW_PRICES = ("close", "closelast", "closeprice", "closingprice", "pxlast", "last", "price")
_PRICES = ("adjclose", "adjustedclose", "closeadj", "adjcloseprice", "adjusted", *_RAW_PRICES)
_RETURNS = ("return", "returns", "ret")
_UNITS_TRADED = ("volume", "vol")
_VALUE_TRADED = ("quoteassetvolume", "quotevolume", "volumeusdt", "volumeusd", "totalvolume")
_FIELDS = {*_PRICES, *_RETURNS, *_UNITS_TRADED, *_VALUE_TRADED, "open", "high", "low", "marketcap"}
# Exchanges dump their candles without a header.
_CANDLE = ["", "open", "high", "low", "close", "volume", "closetime", "quotevolume"]


@dataclass(frozen=True)
class Asset:
    """The columns of one asset. Traded value is the product of the columns in `traded`."""

    price: int
    traded: tuple[int, ...] = ()


@dataclass(frozen=True)
class Layout:
    """With a `symbol_column` the table is long, and its one entry in `assets` serves every row."""

    assets: dict[str, Asset]
    symbol_column: int | None = None


def recognise(table: Table, name: str, returns: bool) -> Layout:
    """`name` is for an asset that the table does not name."""
    columns = [column for column in table.body.columns if column != table.date_column]
    nearest_first = table.above[::-1] or [_candle_header(table)]
    field_row = next((row for row in nearest_first if _names_fields(row, columns)), None)
    # A title or a row of units names fewer columns than the header does.
    header = field_row or max(nearest_first, key=lambda row: len({row[c] for c in columns} - {""}))
    columns = _named_columns(table, header, columns)
    symbol = _symbol_column(table, header, columns)
    columns = [column for column in columns if column != symbol]
    if field_row:
        tickers = _ticker_row(table, field_row, columns) or dict.fromkeys(columns, name)
        labels = {column: (tickers[column], word(header[column])) for column in columns}
        return Layout(_by_asset(labels, returns), symbol)

    names = {column: unprotect(header[column]) for column in columns}
    if texts := [names.pop(column) for column in columns if not _is_numeric(table, column)]:
        logging.getLogger(__name__).warning("%s: no numbers in %s; skipped.", name, listing(texts))
    if not names:
        raise InputError("It has no column of prices.")
    if symbol is not None and len(names) > 1:
        raise InputError(f"Which of {listing(names.values())} is the price? Name that one Close.")
    labels = {column: pair for column in names if (pair := _split_name(names[column]))}
    if len(labels) == len(names):
        return Layout(_by_asset(labels, returns), symbol)
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"More than one column for {listing(repeated)}.")
    return Layout({name: Asset(column) for column, name in names.items()}, symbol)


def _symbol_column(table: Table, header: list[str], columns: list[int]) -> int | None:
    """The column that says which asset each row is about, if the table is long."""
    named = [column for column in columns if word(header[column]) in SYMBOL_WORDS]
    if table.body[table.date_column].duplicated().mean() > 0.3:
        texts = (column for column in columns if not _is_numeric(table, column))
        return next(itertools.chain(named, texts), None)
    # With one row a date, numbers under COIN or ID are that ticker's prices.
    return next((column for column in named if not _is_numeric(table, column)), None)


def _candle_header(table: Table) -> list[str]:
    body = table.body
    if (
        table.date_column == 0
        and body.shape[1] >= 5
        and all(_is_numeric(table, c) for c in range(5))
    ):
        opening, high, low, close = (
            numbers.to_numbers(body[c], table.decimal, str) for c in range(1, 5)
        )
        if ((low <= opening) & (opening <= high) & (low <= close) & (close <= high)).all():
            known = _CANDLE if body.shape[1] == 12 else _CANDLE[:6]
            return (known + ["unused"] * body.shape[1])[: body.shape[1]]
    raise InputError("It has no header. Add a first row that names the date and each asset.")


def _names_fields(row: list[str], columns: list[int]) -> bool:
    """Whether a row holds names such as Open and Close. LOW and OPEN are tickers too."""
    words = [word(row[column]) for column in columns if row[column]]
    known = [name for name in words if name in _FIELDS or name in SYMBOL_WORDS]
    if {*known} & {*_PRICES, *_RETURNS}:
        return len(known) >= min(3, len(words) / 2)
    return {"open", "high", "low"} <= {*known} and len(words) < 20


def _named_columns(table: Table, header: list[str], columns: list[int]) -> list[int]:
    """Without empty columns and the row numbers that pandas writes."""
    unnamed = [column for column in columns if header[column] in ("", "Unnamed: 0")]
    for column in unnamed:
        if column > table.date_column and _sample(table, column):
            raise InputError(f"Column {column + 1} has values but no name.")
    return [column for column in columns if column not in unnamed] if unnamed else columns


def _sample(table: Table, column: int) -> list[str]:
    texts = (str(cell).strip() for cell in table.body[column].dropna())
    return list(itertools.islice((text for text in texts if text not in numbers.BLANKS), 50))


def _is_numeric(table: Table, column: int) -> bool:
    """Whether a column is meant to hold numbers; a wrong cell among them is reported later."""
    if column in table.parsed:
        return True
    sample = _sample(table, column)
    return not sample or any(map(numbers.marks, sample))


def _ticker_row(table: Table, field_row: list[str], columns: list[int]) -> dict[int, str] | None:
    """Each column's ticker, from the row next to the field names, if that row holds tickers."""
    words = [word(field_row[column]) for column in columns]
    repeated = any(words.count(name) > 1 for name in {*words} & _FIELDS)
    at = table.above.index(field_row) if table.above else 0
    for row in reversed(table.above[max(at - 1, 0) : at + 2]):
        labelled = word(row[table.date_column]) in SYMBOL_WORDS and all(row[c] for c in columns)
        if row is not field_row and row[columns[0]] and (repeated or labelled):
            # Merged cells in a spreadsheet leave a ticker over its first column only.
            names = pd.Series([row[column] or None for column in columns], columns).ffill()
            return {column: unprotect(name) for column, name in names.items()}
    return None


def _split_name(name: str) -> tuple[str, str] | None:
    """(AAPL, adjclose) from "AAPL Adj Close", "AAPL.Adjusted" or "Adj Close_AAPL"."""
    cuts = [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer(r"[ _.:|-]+", name)]
    pairs = [(asset, word(rest)) for asset, rest in cuts] + [(b, word(a)) for a, b in cuts[::-1]]
    return next((pair for pair in pairs if pair[1] in _FIELDS and word(pair[0]) != "adj"), None)


def _by_asset(labels: dict[int, tuple[str, str]], returns: bool) -> dict[str, Asset]:
    fields: dict[str, dict[str, int]] = {}
    for column, (asset, name) in labels.items():
        if fields.setdefault(asset, {}).setdefault(name, column) != column and name in _PRICES:
            raise InputError(f"More than one {name} column for {asset}. Add a row of tickers.")
    assets = [asset for asset, columns in fields.items() if _FIELDS & columns.keys()]
    return {asset: _choose(asset, fields[asset], returns) for asset in assets}


def _choose(asset: str, columns: dict[str, int], returns: bool) -> Asset:
    def best(names: tuple[str, ...]) -> int | None:
        return next((columns[name] for name in names if name in columns), None)

    price = best(_RETURNS + _PRICES if returns else _PRICES)
    if price is None:
        cure = "Pass --returns to read its returns." if best(_RETURNS) is not None else ""
        raise InputError(f"There is no Close or Price column for {asset}. {cure}".strip())
    value, units, raw_price = best(_VALUE_TRADED), best(_UNITS_TRADED), best(_RAW_PRICES)
    if "marketcap" in columns and value is None:  # coin aggregators count volume in money
        value = units
    if value is not None:
        return Asset(price, (value,))
    if units is None or (returns and raw_price is None):
        return Asset(price)
    return Asset(price, (units, price if raw_price is None else raw_price))
