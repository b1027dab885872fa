"""Recognise a price table's layout: wide, long, one asset's fields, or fields by asset."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from schurfolio.config.loading import ReadOptions
from schurfolio.data.readers import bars, long, numbers
from schurfolio.data.readers.fields import (
    FIELD_WORDS,
    LAYOUT_ADVICE,
    NOT_ASSET_WORDS,
    SYMBOL_WORDS,
    AssetColumns,
    Fields,
    is_loosely_named,
    price_column,
    with_volume,
)
from schurfolio.data.readers.table import UNNAMED, Table, column_named
from schurfolio.data.readers.text import word
from schurfolio.errors import InputError, listing, require_distinct
from schurfolio.files import unprotect

_Groups = dict[str, Fields]  # by asset


@dataclass(frozen=True)
class Layout:
    """A layout says which columns hold each asset's prices and volumes.

    A long table has `symbols`, one for each row, and its single entry in `assets` serves them all.
    """

    assets: dict[str, AssetColumns]
    fields: Fields
    symbols: pd.Index | None
    reading: str  # a line that describes the layout to the user

    @property
    def prices(self) -> list[int]:
        return [asset.price for asset in self.assets.values()]


def recognise(table: Table, dates: pd.DatetimeIndex, name: str, options: ReadOptions) -> Layout:
    """Work out a table's layout. `name` is given to an asset that the table does not name."""
    header, body = table.header, table.body.drop(columns=table.key)
    symbol, price, volume = (
        None if given is None else column_named(given, table.above, len(header))
        for given in (options.symbol_column, options.price_column, options.volume_column)
    )
    symbol = long.symbol_column(body, header, dates, table.decimal) if symbol is None else symbol
    rows, symbols = np.argsort(dates, kind="stable"), None
    if symbol is not None:  # a long table's columns are judged by the asset with the most rows
        symbols = long.symbols(body.pop(symbol), dates)
        name = symbols.value_counts().index[0]
        rows = rows[symbols[rows] == name]
    values, fields = numeric_columns(table, body.iloc[rows[-bars.SAMPLE_ROWS :]])
    if not fields or {price, volume} - {None, *fields}:
        raise InputError(f"It has no {'such ' * bool(fields)}column of prices or volumes.")

    dated = f"dates in {[header, *table.above][-1][table.key] or header[table.key] or 'column 1'}"
    long_shape = None if symbol is None else f"a row for each date and {header[symbol]}"
    ways = [*_groupings(table, fields)] if symbol is None and table.above else []
    for groups in [] if options.wide else [*ways, {name: fields}]:
        # Only a plain table of several columns could be several assets instead of one's fields.
        certain = [*groups.values()] != [fields] or symbol is not None or len(fields) == 1
        if assets := _choose_columns(values, groups, certain, options, price, volume):
            first = next(iter(assets.values()))
            shape = "one asset" if len(assets) == 1 else f"{len(assets)} assets' fields"
            reading = f"{long_shape or shape}, {dated}, prices in {header[first.price]}"
            if first.traded:
                reading += f", traded value {' x '.join(header[at] for at in first.traded)}"
            return Layout(assets, fields, symbols, reading)
    if header[table.key] == f"column {table.key + 1}" and not options.wide:
        raise InputError(
            f"It has no header. Add one that names the date and each asset. {LAYOUT_ADVICE}"
        )
    if symbol is not None and len(fields) > 1:
        raise InputError(f"Which of {listing(fields.values())} is the price? Pass `price_column`.")
    columns = _side_by_side(values, fields, options)
    if skipped := [header[c] for c in body.columns.difference([*columns.values()]) if header[c]]:
        logging.getLogger(__name__).warning("%s: no prices in %s; skipped.", name, listing(skipped))
    assets = {asset: AssetColumns(column) for asset, column in columns.items()}
    return Layout(assets, fields, symbols, f"{long_shape or 'a column for each asset'}, {dated}")


def numeric_columns(table: Table, sample: pd.DataFrame) -> tuple[pd.DataFrame, Fields]:
    """Return a sample as floats, and its columns' headings, without notes and row numbers."""
    values = numbers.to_numbers(sample, table.decimal)
    values = pd.DataFrame(np.where(values < np.inf, values, np.nan), columns=sample.columns)
    empty, fields = {*values.columns[values.isna().all()]}, {}
    # A wrong cell among numbers is reported later; a column with no number at all is of notes.
    numberless = sample[[*empty]].dropna(axis=1, how="all")
    notes = {column for column, cells in numberless.items() if numbers.filled(cells).any()}
    for column in (column for column in sample.columns.tolist() if column not in notes):
        if table.header[column] not in UNNAMED:
            fields[column] = table.header[column]
        elif column > table.key and column not in empty:
            raise InputError(f"Column {column + 1} has values but no name.")
    return values, fields


def _choose_columns(
    values: pd.DataFrame, groups: _Groups, certain: bool, options: ReadOptions, *named: int | None
) -> dict[str, AssetColumns]:
    """Choose each group's price and volume columns, or return nothing if a group has no price.

    A `named` price or volume column serves for every group.
    """
    headings = {column: field for fields in groups.values() for column, field in fields.items()}
    assets = {}
    for asset, fields in groups.items():
        columns, its = {field: column for column, field in fields.items()}, values[[*fields]]
        price, volume = (None if at is None else columns.get(headings[at]) for at in named)
        if named[0] is None and len(fields) <= bars.MAX_FIELDS:
            price = price_column(its, fields, certain, options.holds_returns)
        if price is None:
            return {}
        assets[unprotect(asset)] = with_volume(its, fields, price, volume, asset)
    return assets


def _side_by_side(values: pd.DataFrame, fields: Fields, options: ReadOptions) -> dict[str, int]:
    """Take every column as an asset, except those that hold another column's changes."""
    names = pd.Series(fields)
    require_distinct(fields.values())
    if not (options.wide or options.holds_returns) and len(values) >= bars.MIN_ROWS:
        like = bars.price_like(values[names.index[~names.isin(options.exclude)]])
        for column in like.index[~like] if like.any() else ():
            if bars.is_change(values, column, like.index[like].tolist()):
                del names[column]
            elif values[column].min() >= 0 and values[column].median() > 0:
                raise InputError(
                    f"{names[column]} zigzags as a volume does. `exclude` leaves it out. "
                    + LAYOUT_ADVICE
                )
    return {name: column for column, name in names.items()}


def _groupings(table: Table, fields: Fields) -> Iterator[_Groups]:
    """Yield each way in which the headings may name assets' fields: in two rows, or joined."""
    ways, rows = [], table.above[-3:]
    for names, tickers in ((a, b) for a in rows for b in rows if a is not b):
        # Merged cells in a spreadsheet leave a ticker over its first column only.
        assets = pd.Series({column: tickers[column] or None for column in fields}).ffill()
        repeated = len({names[column] for column in fields}) < len(fields)
        labelled = word(tickers[table.key]) in SYMBOL_WORDS and all(tickers[c] for c in fields)
        if (repeated or labelled) and assets.notna().all() and all(names[c] for c in fields):
            ways.append({column: (assets[column], names[column]) for column in fields})
    joined = (
        re.search(r"[ _.:|-]", name) and word(name) not in FIELD_WORDS for name in fields.values()
    )
    cuts = {column: _heading_splits(name) for column, name in fields.items()} if all(joined) else {}
    joined_ways = [{column: cuts[column][way] for column in cuts} for way in range(3) if cuts]
    for pairs in ways + joined_ways:
        groups: _Groups = {}
        for column, (asset, field) in pairs.items():
            groups.setdefault(asset, {})[column] = field
        distinct = all(len({*its.values()}) == len(its) for its in groups.values())
        distinct &= all(field for _, field in pairs.values())
        loose = pairs in joined_ways and any(map(is_loosely_named, groups.values()))
        if distinct and not loose and not {*map(word, groups)} & NOT_ASSET_WORDS:
            yield groups


def _heading_splits(name: str) -> list[tuple[str, str]]:
    """Split a heading into (asset, field): at a known field, at its first gap, and at its last."""
    cuts = [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer(r"[ _.:|-]+", name)]
    pairs = cuts + [(asset, field) for field, asset in reversed(cuts)]
    known = next((pair for pair in pairs if word(pair[1]) in FIELD_WORDS), (name, ""))
    return [known, cuts[0], pairs[len(cuts)]]
