"""Reading numbers that are no prices, such as weights or a signal, by date and asset."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from schurfolio.data.calendar import show
from schurfolio.data.panel import merge_repeats
from schurfolio.data.readers import bars, dated, long, numbers, text
from schurfolio.data.readers.fields import Fields, best
from schurfolio.data.readers.layout import numeric_columns
from schurfolio.data.readers.returns import french_table
from schurfolio.data.readers.table import Table, column_named, find_table
from schurfolio.errors import InputError, listing
from schurfolio.settings.loading import ReadOptions

UNDATED = (
    "It has no column of dates beside numbers. Give each date a row, as in date,AAA,BBB or "
    "date,asset,value, and write dates as 2024-01-31."
)
_ROUNDING = 0.01  # of a total


def split_column(source: object) -> tuple[str, str | None]:
    """`factors.csv#size` names one column, unless that is a file's name or a sheet's."""
    file, _, column = str(source).rpartition("#")
    named = file and not text.split_sheet(str(source))[0].exists()
    return (file, column) if named and text.split_sheet(file)[0].exists() else (str(source), None)


def choose_column(fields: Fields, named: str | None, usual: Sequence[str]) -> int:
    """Of the columns of numbers: the `named` one, the only one, or one with a `usual` heading."""
    if named is not None:
        return [*fields][column_named(named, [[*fields.values()]], 0)]
    if (found := best(fields, (*usual,)) if len(fields) > 1 else next(iter(fields))) is None:
        raise InputError(
            f"It has numbers under {listing(fields.values())}. "
            f"Name one after the file, as in FILE#{[*fields.values()][-1]}."
        )
    return found


def read_values(source: object, options: ReadOptions, usual: Sequence[str] = ()) -> pd.DataFrame:
    """A wide or a long file. `usual` headings tell the values from a long file's other numbers."""
    file, column = split_column(source)
    path, sheet = text.split_sheet(file)
    with text.about(file):
        table = _find(text.load(path, sheet, options.encoding), options)
        parts = [_part(*each, options, column, usual) for each in dated.blocks(table, "")]
        values = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1, sort=True)
        if len(twice := values.columns[values.columns.duplicated()].unique()):
            raise InputError(f"More than one column for {listing(twice)}.")
    return _without_total(values)


def _find(content: str | pd.DataFrame, options: ReadOptions) -> Table:
    if not isinstance(content, str):
        table = dated.from_frame(content, None)
    elif french_table(content):
        raise InputError("It holds Ken French's returns by period, which can only serve as prices.")
    else:
        table = find_table(content, partial(dated.locate, named=None), options.decimal, dated=True)
    if table is None:
        raise InputError(UNDATED)
    return table


def _part(
    table: Table, title: str, options: ReadOptions, column: str | None, usual: Sequence[str]
) -> pd.DataFrame:
    """The numbers under one column of dates. Series side by side go by the `title` over each."""
    table, local, utc = dated.take_dates(table, options.date_order)
    header, body = table.header, table.body.drop(columns=table.key)
    symbol = long.symbol_column(body, header, local, table.decimal)
    sample = body.drop(columns=[] if symbol is None else symbol).tail(bars.EVIDENCE)
    fields = numeric_columns(table, sample)[1] or {at: header[at] for at in sample}
    notes = [at for at in sample if at not in fields and header[at] not in ("", "Unnamed: 0")]
    if not fields:
        raise InputError("It has no column of numbers.")
    if symbol is None and notes and len(fields) == 1 and local.has_duplicates:
        symbol = notes[0]
    if symbol is not None or column is not None:
        fields = {at: fields[at] for at in [choose_column(fields, column, usual)]}
    elif notes:
        skipped = listing(header[at] for at in notes)
        logging.getLogger(__name__).warning("No numbers in %s; skipped.", skipped)

    symbols = None if symbol is None else long.symbols(body[symbol], local)
    names = [title] if title and len(fields) == 1 else [*fields.values()]

    def place(row: int, at: int) -> str:
        return f"{names[at] if symbols is None else symbols[row]} on {show(local[row])}"

    values = numbers.to_numbers(body[[*fields]], table.decimal, place)

    return merge_repeats(long.widen(values, names, symbols, local, utc)[0], "values")


def _without_total(values: pd.DataFrame) -> pd.DataFrame:
    """A column that sums up the others is no asset, though a firm may be called Total."""
    for name in (name for name in values if text.word(name) in ("total", "sum", "grandtotal")):
        others = values.drop(columns=name)
        if np.allclose(others.sum(axis=1), values[name].fillna(0), rtol=_ROUNDING):
            return others
    return values
