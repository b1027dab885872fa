"""Read long tables, which have a row for each date and asset."""

import numpy as np
import pandas as pd

from schurfolio.data.quality.calendar import show
from schurfolio.data.quality.panel import has_daily_bars
from schurfolio.data.quotes import require_size
from schurfolio.data.readers import numbers
from schurfolio.data.readers.fields import RETURN_WORDS, SYMBOL_WORDS, Fields, find_heading
from schurfolio.data.readers.table import Table
from schurfolio.data.readers.text import word
from schurfolio.errors import InputError
from schurfolio.files import unprotect
from schurfolio.numerics.arrays import Matrix, Vector

_FIRST_DAYS = 100  # by which the column of symbols is judged
_LEAST_REPEATS = 0.3  # the share of rows that repeat an earlier date in a long table
_CORPORATE_ACTION = 1e-4  # the least gap between a return and its price's change


def symbol_column(
    body: pd.DataFrame, header: list[str], dates: pd.DatetimeIndex, decimal: str
) -> int | None:
    """Find the column that names each row's asset, which is one that tells a day's rows apart."""
    named = [column for column in body.columns if word(header[column]) in SYMBOL_WORDS]
    days = dates if (crowded := is_crowded(dates)) else dates.normalize()
    if not (crowded := crowded or is_crowded(days)) and not named:
        return None
    # The candidates are named as symbols, or hold text, or whole numbers that may be codes.
    head = pd.DataFrame(numbers.to_numbers(body.head(50), decimal), columns=body.columns)
    texts = [
        c for c in head.columns[head.isna().all()] if any(body[c].head(50).dropna().map(_is_name))
    ]
    codes = head.columns[(head % 1 == 0).all() & dates.has_duplicates].tolist()
    # Only the first days are judged, since a table can be very long.
    rows = body.assign(day=days)[days.isin(days.unique()[:_FIRST_DAYS])].drop_duplicates()
    keys = [
        column
        for column in dict.fromkeys([*named, *texts, *codes] if crowded else ())
        if 1 < rows[column].nunique() <= len(rows) / 2
        and rows.duplicated(["day", column]).mean() < 0.05
    ]
    # A ticker reads better than a code, but only the code stays with a firm that changes its name.
    for column in (column for column in keys[1:] if column in texts and keys[0] not in texts):
        pairs = body[[column, keys[0]]].drop_duplicates().astype(str).fillna("").map(word)
        if all(pairs.drop_duplicates().iloc[:, side].is_unique for side in (0, 1)):
            return column
    # With one row a date, numbers under COIN or ID are that ticker's prices.
    return next(iter(keys + [c for c in named if c in texts or not dates.is_unique]), None)


def is_crowded(dates: pd.Index | pd.Series) -> bool:
    """Tell whether so many rows repeat a date that they must be those of several assets."""
    return bool(dates.duplicated().mean() > _LEAST_REPEATS)


def symbols(column: pd.Series, dates: pd.DatetimeIndex) -> pd.Index:
    """Return the name of each row's asset, with one spelling for each asset."""
    codes, found = pd.factorize(column, use_na_sentinel=False)
    texts = (
        "" if pd.isna(each) else f"{each:.0f}" if isinstance(each, float) else str(each)
        for each in found
    )
    names = pd.Index([unprotect(text.strip()) for text in texts])
    # AAPL and aapl are one asset, unless both are ever priced at once, as BACpL and BACPL may be.
    folded = names.str.normalize("NFKC").str.casefold().str.rstrip(".")
    if folded.nunique() < names.nunique():
        rows = pd.DataFrame({"date": dates, "name": names[codes], "folded": folded[codes]})
        if not rows.drop_duplicates().duplicated(["date", "folded"]).any():
            usual = rows.groupby("folded")["name"].agg(lambda spellings: spellings.mode()[0])
            names = pd.Index(usual[folded].to_numpy())
    if "" in names:
        raise InputError(f"A row on {show(dates[names[codes] == ''][0])} names no asset.")
    # Millions of rows are compared and counted far faster by their codes than by their text.
    places, distinct = pd.factorize(names)
    return pd.CategoricalIndex(pd.Categorical.from_codes(places[codes], distinct))


def widen(
    values: Matrix,
    names: list[str],
    symbols: pd.Index | None,
    dates: pd.DatetimeIndex,
    utc: pd.DatetimeIndex | None = None,
) -> tuple[pd.DataFrame, pd.DatetimeIndex]:
    """Return a table with a column for each asset, and the date under which each input row went.

    The assets are `names`, or a long table's `symbols`. If times in `utc` are given too, daily
    values are dated by their local days, and finer ones by UTC.
    """
    index = dates.as_unit("us").rename("date")
    if symbols is None:
        table = pd.DataFrame(values, index, names, copy=False)
    else:
        table = _pivot(values[:, 0], index, symbols)
    settled = dates if utc is None else dates.normalize() if has_daily_bars(table) else utc
    return (table, dates) if settled.equals(dates) else widen(values, names, symbols, settled)


def _pivot(values: Vector, dates: pd.DatetimeIndex, symbols: pd.Index) -> pd.DataFrame:
    """Pivot to a column per symbol. A repeated date gets a row of its own, to be merged later."""
    columns, names = pd.factorize(symbols)
    rows = pd.factorize(dates, sort=True)[0]
    require_size(rows.max() + 1, len(names))
    cells, is_taken = rows * len(names) + columns, np.zeros((rows.max() + 1) * len(names), bool)
    is_taken[cells] = True
    if np.count_nonzero(is_taken) < len(cells):
        repeats = pd.Series(cells).groupby(cells).cumcount()
        rows = pd.factorize(rows * len(rows) + repeats, sort=True)[0]
        require_size(rows.max() + 1, len(names))
    wide, first = np.full((rows.max() + 1, len(names)), np.nan), np.empty(rows.max() + 1, int)
    wide[rows, columns], first[rows] = values, np.arange(len(rows))
    return pd.DataFrame(wide, dates[first], names.tolist())


def clean_crsp(
    table: Table,
    fields: Fields,
    chosen: int,
    symbols: pd.Index | None,
    dates: pd.DatetimeIndex,
) -> Matrix | None:
    """Clean and adjust CRSP's or Compustat's prices or returns. Return None for other tables.

    In those databases a negative price is a midpoint. A price of 0 is missing, and so is a return
    that is a letter or is under -1. Their prices are not adjusted, so earlier ones are scaled
    wherever the return, or failing that the factor for splits, shows a split or a dividend.
    `chosen` is the column that is being read.
    """
    price = find_heading(fields, ("prc", "dlyprc", "prccd"))
    given = find_heading(fields, RETURN_WORDS)
    if price is None or chosen not in (price, given):
        return None

    def column(at: int | None) -> Vector:
        if at is None:
            return np.full(len(dates), np.nan)
        return numbers.to_numbers(table.body[[at]], table.decimal)[:, 0]

    returns = column(given)
    returns = np.where(returns >= -1, returns, np.nan)
    if chosen == given:
        return returns[:, None]
    rows = pd.DataFrame({
        "price": np.abs(column(price)),
        "return": returns,
        "factor": column(find_heading(fields, ("ajexdi", "cfacpr"))),
        "asset": 0 if symbols is None else pd.factorize(symbols)[0],
    })  # fmt: skip
    rows = rows.iloc[np.argsort(dates, kind="stable")].query("price > 0")
    before = rows.groupby("asset").shift()
    # A step is the factor by which a split or a dividend moved the price on that row.
    if given is None:
        steps = rows["factor"] / before["factor"]
    else:
        steps = rows["price"] / before["price"] / (1 + rows["return"])
    steps = steps.where((steps - 1).abs() > _CORPORATE_ACTION, 1)
    scale = steps.groupby(rows["asset"]).transform("prod") / steps.groupby(rows["asset"]).cumprod()
    return (rows["price"] * scale).reindex(range(len(dates))).to_numpy()[:, None]


def _is_name(cell: object) -> bool:
    """Tell whether a cell could be a ticker. NA, ND and NAN are tickers as well as blanks."""
    return isinstance(cell, str) and cell not in numbers.BLANKS - {*numbers.TICKER_BLANKS, "NAN"}
