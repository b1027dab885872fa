"""Choose one asset's price and volume columns, by their numbers first and headings second."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from schurfolio.data.readers import bars
from schurfolio.data.readers.text import word
from schurfolio.errors import InputError, listing

SYMBOL_WORDS = (
    "asset", "symbol", "ticker", "symbols", "tickers", "pair", "instrument", "code", "coin",
    "stock", "security", "isin", "tic", "permno", "id",
)  # fmt: skip
# Best first: adjusted prices include dividends. The vague ones may be part of an asset's name.
_ADJUSTED = ("adjclose", "adjustedclose", "closeadj", "adjcloseprice", "adjusted")
_CLOSES = (
    "close", "closelast", "closeprice", "closingprice", "pxlast", "prc", "dlyprc", "prccd",
    "settle", "navpershare", "netassetvalue",
)  # fmt: skip
_VAGUE_PRICES = ("last", "price", "nav")
_PRICES = (*_ADJUSTED, *_CLOSES, *_VAGUE_PRICES)
RETURN_WORDS = ("return", "returns", "ret", "dlyret")
_UNIT_VOLUMES = ("volume", "vol", "totalvolume", "pxvolume")
_MONEY_VOLUMES = ("quoteassetvolume", "quotevolume", "volumeusdt", "volumeusd")
VOLUME_WORDS = (*_MONEY_VOLUMES, "dollarvolume", "traded", "amount", "turnover", *_UNIT_VOLUMES)
_OTHER_FIELDS = ("open", "high", "low", "marketcap")
FIELD_WORDS = {*_PRICES, *RETURN_WORDS, *_UNIT_VOLUMES, *_MONEY_VOLUMES, *_OTHER_FIELDS}
NOT_ASSET_WORDS = {*_ADJUSTED, *_CLOSES, "adj", "volume", ""}
LAYOUT_ADVICE = "Pass `price_column` for one asset, or `wide=True` if every column is one."
_USUAL_TURNOVER = 0.03  # the share of a coin's market value that trades in a day
Fields = dict[int, str]  # headings, by column


@dataclass(frozen=True)
class AssetColumns:
    """These are the columns of one asset. Its traded value is the product of those in `traded`.

    If the `price` is adjusted for dividends, `close` is the one at which the asset traded.
    """

    price: int
    traded: tuple[int, ...] = ()
    close: int | None = None
    scale: float = 1.0  # multiplies that product, where a column is in thousands


def find_heading(fields: Fields, words: tuple[str, ...]) -> int | None:
    """Return the column whose heading comes earliest among `words`, or None if none is there."""
    columns = {word(name): column for column, name in reversed(fields.items())}
    return next((columns[name] for name in words if name in columns), None)


def price_column(values: pd.DataFrame, fields: Fields, certain: bool, returns: bool) -> int | None:
    """Choose the price among one asset's fields, or return None if they have none.

    None is also returned if the fields look like several assets, unless they are `certain` to be
    one. With `returns`, a column of returns is preferred.
    """
    by_heading = find_heading(fields, (*RETURN_WORDS, *_PRICES) if returns else _PRICES)
    words = [*map(word, fields.values())]
    # Returns, or very few rows, cannot be recognised by their numbers.
    headings_decide = returns or len(values) < bars.MIN_ROWS
    may_be_bars = not returns and (by_heading is None or not headings_decide)
    if may_be_bars and (found := bars.find_bars(values)):
        return _close(values, fields, found)
    if by_heading is not None and certain:
        return by_heading
    known = sum(name in FIELD_WORDS for name in words)
    if headings_decide:
        if by_heading is None and {"open", "high", "low"} <= {*words}:
            raise InputError("There is no Close or Price column.")
        return by_heading if 2 * known > min(5, len(words)) else None

    like = bars.price_like(values)
    if by_heading is not None:  # beside a price, large whole numbers are counts
        like &= ~bars.count_like(values) | (values.columns == by_heading)
    # A code that never changes is no price beside one that does.
    prices, extras = [*like.index[like & (values.nunique() > 1)]], like.index[~like]
    # A lone price is an asset's if a volume or its own changes stand beside it.
    explained = any(values[c].min() >= 0 or bars.is_change(values, c, prices) for c in extras)
    is_lone = len(prices) == 1 and by_heading in (None, *prices)
    if is_lone and (explained or (certain and len(fields) > 1)):
        return prices[0]
    is_clearly_named = by_heading is not None and word(fields[by_heading]) not in _VAGUE_PRICES
    if by_heading is not None and (
        bars.moves_with(values, by_heading)[prices].all() or (is_clearly_named and len(extras))
    ):
        return by_heading
    if (is_clearly_named and 2 * known >= len(words)) or (
        not certain and bars.are_one_price(values[prices])
    ):
        raise InputError(f"Are {listing(fields.values())} one asset's, or several? {LAYOUT_ADVICE}")
    return None


def is_loosely_named(fields: Fields) -> bool:
    """Tell whether only a vague word suggests one asset, as in Gold Price beside Gold Miners."""
    unknown = {*map(word, fields.values())} - FIELD_WORDS
    return (
        bool(unknown)
        and find_heading(fields, _PRICES) == find_heading(fields, _VAGUE_PRICES) is not None
    )


def with_volume(
    values: pd.DataFrame, fields: Fields, price: int, named: int | None, name: str
) -> AssetColumns:
    """Return an asset's columns, including those of its traded value. A `named` volume is used."""
    close = _unadjusted(values, fields, price)
    raw = close  # the price at which units traded
    if raw is None:
        is_return = word(fields[price]) in RETURN_WORDS
        raw = find_heading(fields, _CLOSES + _VAGUE_PRICES) if is_return else price
    # `value` is a column of volumes in money, and `units` one in shares or coins.
    value, units, market_cap = (
        find_heading(fields, words) for words in (_MONEY_VOLUMES, _UNIT_VOLUMES, ("marketcap",))
    )
    scale = 1.0
    if raw is not None and len(values) >= bars.MIN_ROWS:
        volumes = bars.volume_like(values, raw)
        value, scale = bars.traded_value(values[volumes], values[raw]) or (value, 1.0)
        # Bars without a header are in the usual order, with the volume just after the prices.
        headless = fields[price] == f"column {price + 1}" and price + 1 in volumes
        if units is None and (len(volumes) == 1 or headless):
            units = price + 1 if headless else volumes[0]
    if named is not None and named != value:
        value, units = None, named
    if value is None and None not in (units, raw, market_cap):
        # Aggregators count volume in money, unless only coins make a plausible day's trading.
        share = values[units] / values[market_cap] / _USUAL_TURNOVER
        share = share.where(share > 0)
        as_money, as_coins = (abs(np.log(each).median()) for each in (share, share * values[raw]))
        value = None if as_money > as_coins + 2 else units
    elif value is None and units is not None and name.upper().endswith("-USD"):
        value = None if (values[units] % 1 > 0).any() else units  # Yahoo's coins, in whole dollars
    if value is not None:
        return AssetColumns(price, (value,), close, scale)
    return AssetColumns(price, () if units is None or raw is None else (units, raw), close)


def _unadjusted(values: pd.DataFrame, fields: Fields, price: int) -> int | None:
    """Return the close of which `price` is the adjusted form, or None if it is not adjusted."""
    heading = word(fields[price])
    if heading in _ADJUSTED:
        return find_heading(fields, _CLOSES + _VAGUE_PRICES)
    found = None if heading in FIELD_WORDS else bars.find_bars(values)
    closes = found.closes if found else []
    return next((close for close in closes if bars.adjusted_close(values, close) == price), None)


def _close(values: pd.DataFrame, fields: Fields, found: bars.Bars) -> int:
    """Return the close of the bars that were `found`, or its adjusted form if there is one."""
    others = bars.find_bars(values.drop(columns=found.columns))
    if others and not bars.moves_with(values, found.columns[0])[others.columns[0]]:
        raise InputError("It has the bars of several assets. Add a row of tickers over them.")
    # Numbers tell an open from a close, and only words a close from a last trade or an average.
    close = find_heading({c: fields[c] for c in found.closes} or fields, _PRICES)
    if close is None and not found.closes:
        named = listing(fields[column] for column in found.columns)
        raise InputError(
            f"{named} look like one asset's bars, with no clear close. {LAYOUT_ADVICE}"
        )
    close = found.closes[0] if close is None else close
    choices = find_heading(fields, _ADJUSTED), bars.adjusted_close(values, close), close
    return next(column for column in choices if column is not None)
