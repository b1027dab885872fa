"""Read an account's positions from a broker's export."""

import itertools
import logging
import re
from collections.abc import Iterable
from os import PathLike
from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.config.loading import Column, DecimalMark
from schurfolio.config.names import match
from schurfolio.data import stamps
from schurfolio.data.readers import ReadOptions, numbers, read_records
from schurfolio.data.readers.balances import TOTAL, Balance, find_balances
from schurfolio.data.readers.text import about, word
from schurfolio.errors import InputError, listing

_QUANTITY_WORDS = ("quantity", "qty", "shares", "units")
_VAGUE_QUANTITY_WORDS = ("position", "balance", "holding", "amount", "total")  # or these are money
_NOT_A_COUNT = r"weight|percent|%|value|price|cost|usd|eur|gbp"
_PRODUCT_TOLERANCE = 1e-3  # relative: quantity x price misses a rounded value by less
_SUM_DECIMALS = 12  # beyond them, a sum of lots has only rounding error
_log = logging.getLogger(__name__)


class Statement(NamedTuple):
    """A statement holds what a broker's export says: quantities by asset, and cash balances."""

    holdings: dict[str, float]
    balances: list[Balance]


def load_holdings(
    source: str | PathLike[str],
    decimal: DecimalMark | None = None,
    *,
    encoding: str | None = None,
    asset_column: Column = None,
    quantity_column: Column = None,
    assets: Iterable[object] = (),
) -> dict[str, float]:
    """Read quantities by asset from a broker's file. An asset's tax lots add up.

    Parameters
    ----------
    source
        A file with a column of assets and one of quantities.
    decimal, encoding
        As for `load_quotes`.
    asset_column, quantity_column
        A heading, or a number from 1, for a file that leaves them in doubt.
    assets
        The names in the prices, by which the column of assets can be told in any language.

    Returns
    -------
    dict
        Shares or coins by asset, negative for a short.
    """
    options = ReadOptions(decimal=decimal, encoding=encoding)
    return read_statement(source, options, asset_column, quantity_column, assets).holdings


def read_statement(
    source: str | PathLike[str],
    options: ReadOptions,
    asset_column: Column,
    quantity_column: Column,
    assets: Iterable[object],
) -> Statement:
    """Read the positions and cash in a broker's file. `load_holdings` explains the arguments."""
    known, named = np.array([*assets], object), {"asset": asset_column, "quantity": quantity_column}
    with about(source):
        rows = read_records(
            source, {"quantity": _QUANTITY_WORDS + _VAGUE_QUANTITY_WORDS}, options, named
        )
        mark = rows.attrs["decimal"]
        values = pd.DataFrame(numbers.to_numbers(rows, mark), rows.index)
        names = rows.iloc[:, _asset_column(rows, values, known, asset_column is not None)]
        column = _quantity_column(
            rows, values.mask(names.eq(""), axis=0), quantity_column is not None
        )
        # Some brokers list a holding's lots under it, each by the date on which it was bought.
        names = names.mask(names.map(stamps.is_written_date).astype(bool), "")
        priced = names.isin(match({*names} - {""}, known, "holdings"))
        kept = priced | ~names.str.contains(TOTAL)
        rows, names, priced = rows[kept], names[kept], priced[kept]
        quantities = pd.Series(
            numbers.to_numbers(
                rows.iloc[:, [column]],
                mark,
                lambda at, _: f"Line {rows.index[at]}: {names.iloc[at]}",
            )[:, 0],
            rows.index,
        )
        balances = find_balances(rows, names, quantities, priced)
        rest = ~rows.index.isin([balance.line for balance in balances])
        rows, names, quantities = rows[rest], names[rest], quantities[rest]
        held = _positions(names, quantities, values.notna().any(axis=1), priced)
        rows = rows[held].rename(columns=word)
        return Statement(_add_up(rows, names[held], _signed(rows, quantities[held])), balances)


def _asset_column(rows: pd.DataFrame, values: pd.DataFrame, known: np.ndarray, named: bool) -> int:
    """Find the column of assets: by the prices' names, or else by its symbols or its heading."""
    headings = rows.columns.tolist()
    by_heading = [headings.index("asset")] if "asset" in headings else []
    matches = [len(match({*cells} - {""}, known, "holdings")) for _, cells in rows.items()]
    if not named and max(matches) > max((matches[at] for at in by_heading), default=0):
        return int(np.argmax(matches))
    texts = [at for at in values if values[at].isna().all() and rows.iloc[:, at].any()]
    symbols = [at for at in texts if _has_symbols(rows.iloc[:, at])]
    if len(symbols) == 1 and not named and not (by_heading and _has_symbols(rows["asset"], 0)):
        return symbols[0]
    texts = by_heading or texts
    if len(texts) != 1:
        raise InputError(f"Which of {_headings(rows)} names the assets? Pass `asset_column`.")
    return texts[0]


def _headings(rows: pd.DataFrame) -> str:
    return listing(rows.attrs["header"], 12)


def _has_symbols(cells: pd.Series, variety: float = 0.5) -> bool:
    """Tell whether most cells look like tickers, of which over the share `variety` are distinct."""
    symbols = cells[
        cells.str.fullmatch(r"[A-Z0-9][A-Z0-9./:-]*") & cells.str.contains("[A-Z]|^[0-9]+$")
    ]
    return bool(
        len(symbols) >= cells.ne("").sum() / 2 and symbols.nunique() > variety * len(symbols)
    )


def _quantity_column(rows: pd.DataFrame, values: pd.DataFrame, named: bool) -> int:
    """Find the column of quantities: by its heading, or else as q in q x price = value."""
    headings, numeric = rows.columns.tolist(), [at for at in values if values[at].notna().any()]
    products = [
        (count, value)
        for count, price, value in itertools.permutations(numeric[:20], 3)
        if ((values[count] * values[price] / values[value]).abs() - 1).abs().median()
        < _PRODUCT_TOLERANCE
        and values[count].abs().ne(1).any() and values[price].abs().median() != 1
    ]  # fmt: skip
    counts = {count for count, _ in products}
    if "quantity" in headings:
        by_heading = headings.index("quantity")
        is_money = by_heading not in counts and any(by_heading == value for _, value in products)
        if named or not is_money:
            return by_heading
    if len(counts) > 1:  # of a count and a price, the count is whole and the price has cents
        counts = {at for at in counts if not rows.iloc[:, at].str.contains(r"[.,]\d\d?\D*$").any()}
    if (
        not products
        and len(numeric) == 1
        and not re.search(_NOT_A_COUNT, headings[numeric[0]].lower())
    ):
        counts = {*numeric}
    if len(counts) != 1:
        raise InputError(
            f"It needs the columns asset, quantity. If one of {_headings(rows)} holds the "
            "quantities, pass `quantity_column`."
        )
    return counts.pop()


def _positions(
    names: pd.Series, quantities: pd.Series, has_figures: pd.Series, priced: pd.Series
) -> pd.Series:
    """Mark the rows that are holdings, rather than titles, totals or a holding's own lots."""
    uncounted = names[quantities.isna() & names.ne("")]
    for line, name in uncounted.items():
        is_ticker = re.fullmatch(r"[A-Z0-9./-]+", name) and "CASH" not in name
        if priced[line] or (is_ticker and not has_figures[line]):
            raise InputError(
                f"Line {line}: {name} has no quantity. Fill it in, or remove the line."
            )
    if len(uncounted):
        _log.warning("These have no quantity, and are not counted: %s.", listing(uncounted))
    held = quantities.notna() & names.ne("")
    # Nameless rows must add up to the holding above them, as its lots, or to all so far, or both.
    for owner, its in quantities[~held].dropna().groupby(held.cumsum()):
        totals = quantities[held].iloc[owner - 1 : owner].sum(), quantities[held].iloc[:owner].sum()
        if not np.isclose(its.sum(), [*totals, sum(totals)]).any():
            raise InputError(f"Line {its.index[0]} names no asset.")
    return held


def _signed(rows: pd.DataFrame, quantities: pd.Series) -> pd.Series:
    """Return the quantities with shorts negative. A column of sides is recognised by its cells."""
    for heading, cells in rows.items():
        sides = cells.str.casefold()
        if heading in ("side", "longshort", "direction", "ls"):
            sides = sides.replace({"l": "long", "s": "short"})
        if (
            sides.isin(["sell", "sold"]).any()
            and sides.isin(["buy", "bought", "sell", "sold", ""]).all()
        ):
            raise InputError(
                f"Its {heading} has sales. Is it a list of trades? If they are shorts, write short."
            )
        # Tax lots are long and short too.
        if sides.isin(["long", "short", ""]).all() and not re.search(
            "term|period|tax|gain", heading
        ):
            quantities = quantities.mask(sides == "short", -quantities.abs())
    return quantities


def _add_up(rows: pd.DataFrame, names: pd.Series, quantities: pd.Series) -> dict[str, float]:
    """Sum the quantities by asset. A row that subtotals an asset's lots replaces them."""
    repeated = names.duplicated(keep=False)
    by_asset = quantities.groupby(names, sort=False)
    # A subtotal is half of its asset's sum. So is one of two equal lots, which proves nothing.
    halves = repeated & np.isclose(2 * quantities, by_asset.transform("sum")) & quantities.ne(0)
    proven = (halves & by_asset.transform("size").gt(2)).any()
    for _, cells in rows.items():
        for label in cells[halves].unique():
            marked = cells.eq(label)
            is_labelled = cells.str.contains(r"(?i)\b(?:lots?|summary|total)\b").any()
            once = marked[repeated].groupby(names).sum().eq(1).all()
            apart = label == "" or (cells[repeated].nunique() == 2 and (proven or is_labelled))
            if once and apart and halves[marked & repeated].all() and not numbers.marks(label):
                return quantities[marked | ~repeated].groupby(names, sort=False).sum().to_dict()
    # Rows that differ in an account or a date are lots, unless several assets fit the pattern.
    texts = rows.loc[repeated, ~rows.map(numbers.marks).map(bool).any()]
    alike = all(cells.groupby(names).nunique().le(1).all() for _, cells in texts.items())
    if proven and halves[repeated].groupby(names).any().all() and (alike or halves.sum() > 1):
        line = halves.idxmax()
        raise InputError(
            f"Line {line} is as much of {names[line]} as its other rows together. If it sums them "
            "up, remove it; if it is a lot of its own, add them into one row."
        )
    for date in rows.columns.intersection(["date", "asof", "asofdate", "reportdate"]):
        if repeated.any() and rows[date].nunique() > 1:
            raise InputError(
                f"{names[repeated].iloc[0]} is listed on several dates. Keep only the latest, "
                "or remove the column of dates if they are lots to be added up."
            )
    if repeated.any():
        _log.warning("The rows of %s are added up.", listing(names[repeated].unique()))
    return by_asset.sum().round(_SUM_DECIMALS).to_dict()
