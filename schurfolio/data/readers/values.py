"""Read numbers other than prices, such as weights or a signal, by date and asset."""

import logging
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from schurfolio.config.loading import ReadOptions
from schurfolio.data import stamps
from schurfolio.data.quality.calendar import show
from schurfolio.data.quality.panel import merge_repeats
from schurfolio.data.readers import bars, dated, long, numbers, text
from schurfolio.data.readers.fields import SYMBOL_WORDS, Fields, find_heading
from schurfolio.data.readers.layout import numeric_columns
from schurfolio.data.readers.returns import french_table
from schurfolio.data.readers.table import UNNAMED, Table, column_named
from schurfolio.errors import InputError, listing, require_distinct
from schurfolio.numerics.arrays import Mask

NO_DATE_COLUMN = (
    "It has no column of dates beside numbers. Give each date a row, as in date,AAA,BBB or "
    "date,asset,value, and write dates as 2024-01-31."
)
_FUNDS_CASH = re.compile(
    r"(?i)cash|\b(?:dollars?|euros?|sterling|yen|currency|money market|futures?|other assets)\b"
)
_PAID_OUT = re.compile(r"(?i)withdr|redemption|payout|\bout\b|^debit$")
_ROUNDING = 0.01  # the share by which a total may miss the sum of its parts


def split_column(source: object) -> tuple[str, str | None]:
    """Split `factors.csv#size` into a file and a column, unless it names a file or a sheet."""
    file, _, column = str(source).rpartition("#")
    named = file and not text.split_sheet(str(source))[0].exists()
    return (file, column) if named and text.split_sheet(file)[0].exists() else (str(source), None)


def choose_column(fields: Fields, named: str | None, usual: Sequence[str]) -> int:
    """Choose the column of values: the `named` one, the only one, or one with a `usual` heading."""
    if named is not None:
        return [*fields][column_named(named, [[*fields.values()]], 0)]
    found = find_heading(fields, (*usual,)) if len(fields) > 1 else next(iter(fields))
    if found is None:
        raise InputError(
            f"It has numbers under {listing(fields.values())}. "
            f"Name one after the file, as in FILE#{[*fields.values()][-1]}."
        )
    return found


def read_values(
    source: object, options: ReadOptions, usual: Sequence[str] = (), adds_up: bool = False
) -> pd.DataFrame:
    """Read a wide or long file. `usual` headings tell a long file's values from other numbers.

    The rows of one date must agree, unless they are amounts that it `adds_up`.
    """
    file, column = split_column(source)
    path, sheet = text.split_sheet(file)

    def read(options: ReadOptions) -> pd.DataFrame:
        content = text.load(path, sheet, options.encoding)
        if isinstance(content, str):
            table = dated.from_text(french_table(content) or content, None, options.decimal)
        else:
            table = dated.from_frame(content, None)
        return _read_table(table, options, column, usual, adds_up)

    with text.about(file):
        values = under_either_mark(read, options)
    if path.parent.name == "weights" and (path.parents[1] / "run.json").exists():
        return stamps.on_bars(values)  # a saved run's weights are dated by the prices' own stamps
    return values


def under_either_mark(
    read: Callable[[ReadOptions], pd.DataFrame | pd.Series], options: ReadOptions
) -> pd.DataFrame | pd.Series:
    """Call `read`, and let the decimal mark stay in doubt if the result does not depend on it."""
    try:
        return read(options)
    except numbers.DecimalMarkError:
        with_point = read(replace(options, decimal="point"))
        if with_point.equals(read(replace(options, decimal="comma"))):
            return with_point
        raise


def read_text_cells(table: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """Convert a frame's text, such as 5.25%, to floats as a file's would be."""
    cells = pd.DataFrame(table)
    mark = numbers.decimal_mark(cells.to_numpy().astype(str).tolist(), ",")
    values = numbers.to_numbers(
        cells, mark, lambda row, _: f"It must be numbers, but the entry for {cells.index[row]}"
    )
    read = pd.DataFrame(values, cells.index, cells.columns)
    read.attrs = table.attrs | numbers.percent_signs(cells, values)
    return read if table.ndim == 2 else read.iloc[:, 0].rename(table.name)


def read_frame_values(frame: pd.DataFrame, usual: Sequence[str] = ()) -> pd.DataFrame | pd.Series:
    """Read a frame whose dates may be in any column. One without dates gives a Series by asset."""
    if (table := dated.from_frame(frame, None)) is None:
        headings = dict(enumerate(map(str, frame)))
        texts = {at: name for at, name in headings.items() if frame.dtypes.iloc[at].kind == "O"}
        key = find_heading(texts, SYMBOL_WORDS)
        key = next(iter(texts), None) if key is None else key
        fields = {
            at: name
            for at, name in headings.items()
            if at != key
            and (at not in texts or any(map(numbers.marks, map(str, frame.iloc[:, at]))))
        }
        names = frame.index if key is None else pd.Index(frame.iloc[:, key])
        if frame.empty or not fields or isinstance(names, pd.RangeIndex):
            raise InputError(NO_DATE_COLUMN)
        return frame.iloc[:, choose_column(fields, None, usual)].set_axis(names)
    values = _read_table(table, ReadOptions(), None, usual)
    # Headings were read as text, and the prices may have their assets under other labels.
    return values.rename(columns={str(label): label for label in frame.columns})


def _read_table(
    table: Table | None, options: ReadOptions, column: str | None, usual: Sequence[str],
    adds_up: bool = False,
) -> pd.DataFrame:  # fmt: skip
    if table is None:
        raise InputError(NO_DATE_COLUMN)
    parts = [
        _read_block(*each, options, column, usual, adds_up) for each in dated.blocks(table, "")
    ]
    values = parts[0] if len(parts) == 1 else pd.concat(parts, axis=1, sort=True)
    require_distinct(values.columns.tolist())
    return _without_total(values)


def _read_block(
    table: Table, title: str, options: ReadOptions, column: str | None, usual: Sequence[str],
    adds_up: bool,
) -> pd.DataFrame:  # fmt: skip
    """Read the numbers under one column of dates. A lone series is named by its `title`, if any."""
    table, dates = dated.take_latest_dates(table, options.date_order)
    local = dates.tz_localize(None)
    header, body = table.header, table.body.drop(columns=table.key)
    symbol = long.symbol_column(body, header, local, table.decimal)
    sample = body.drop(columns=[] if symbol is None else symbol).tail(bars.SAMPLE_ROWS)
    fields = numeric_columns(table, sample)[1]
    if not fields or column is not None:  # beside numbers, True and False are only notes
        for at in (at for at in sample if at not in fields):
            flags = body[at].astype(str).str.strip().str.lower().map(numbers.BOOLEANS)
            if (flags.notna() == numbers.filled(body[at])).all():
                body[at], fields[at] = flags, header[at]
    fields = fields or {at: header[at] for at in sample}
    notes = [at for at in sample if at not in fields and header[at] not in UNNAMED]
    if not fields:
        raise InputError("It has no column of numbers.")
    if adds_up:  # any text beside an amount only describes it
        _require_signed(
            body[[at for at in sample if at not in fields]], body[[*fields]], table.decimal
        )
        symbol, notes = None, []
    if symbol is None and notes and local.has_duplicates:  # a long table with very few dates
        named = find_heading({at: header[at] for at in notes}, SYMBOL_WORDS)
        symbol = max(notes, key=lambda at: body[at].nunique()) if named is None else named
    if symbol is not None and (cash := is_funds_cash(body, symbol)).any():
        body, local, dates = body[~cash], local[~cash], dates[~cash]
    if symbol is not None or column is not None or adds_up:
        fields = {at: fields[at] for at in [choose_column(fields, column, usual)]}
    elif notes:
        skipped = listing(header[at] for at in notes)
        logging.getLogger(__name__).warning("No numbers in %s; skipped.", skipped)

    symbols = None if symbol is None else long.symbols(body[symbol], local)
    names = [title] if title and len(fields) == 1 else [*fields.values()]

    def place(row: int, at: int) -> str:
        return f"{names[at] if symbols is None else symbols[row]} on {show(local[row])}"

    values = numbers.to_numbers(body[[*fields]], table.decimal, place)
    names_days = dates.is_normalized
    wide = long.widen(values, names, symbols, local if names_days else dates)[0]
    wide = wide.groupby(level=0).sum(min_count=1) if adds_up else merge_repeats(wide, "values")
    wide.attrs |= numbers.percent_signs(body[[*fields]], values)
    if names_days and dates.tz:
        wide.attrs["time_zone"] = str(dates.tz)
    return wide


def _require_signed(texts: pd.DataFrame, amounts: pd.DataFrame, decimal: str) -> None:
    """Refuse amounts of which none is negative, if the `texts` say that some were paid out."""
    paid_out = [cell for cell in map(str, texts.to_numpy().flat) if _PAID_OUT.search(cell)]
    if paid_out and not (numbers.to_numbers(amounts, decimal) < 0).any():
        raise InputError(f"A row says {paid_out[0]!r}, but no amount is negative. Give it a minus.")


def is_funds_cash(rows: pd.DataFrame, symbol: Hashable) -> Mask:
    """Mark the rows of a fund's holdings that have no ticker because they are cash or futures."""
    cash = np.array(~numbers.filled(rows[symbol]) & ~rows[symbol].isin(numbers.TICKER_BLANKS))
    for at in np.flatnonzero(cash):
        cash[at] = bool(_FUNDS_CASH.search(" ".join(map(str, rows.iloc[at]))))
    return cash


def _without_total(values: pd.DataFrame) -> pd.DataFrame:
    """Drop a column that sums up the others. A firm that is merely called Total is kept."""
    for name in (name for name in values if text.word(name) in ("total", "sum", "grandtotal")):
        others = values.drop(columns=name)
        if np.allclose(others.sum(axis=1), values[name].fillna(0), rtol=_ROUNDING):
            return others
    return values
