"""Which of one asset's columns are its price and its volume: by numbers first, then by words."""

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
# Best first: adjusted prices include dividends. The loose ones may be an asset's name too.
_ADJUSTED = ("adjclose", "adjustedclose", "closeadj", "adjcloseprice", "adjusted")
_CLOSES = (
    "close", "closelast", "closeprice", "closingprice", "pxlast", "prc", "dlyprc", "prccd",
    "settle", "navpershare", "netassetvalue",
)  # fmt: skip
_LOOSE = ("last", "price", "nav")
_PRICES = (*_ADJUSTED, *_CLOSES, *_LOOSE)
RETURNS = ("return", "returns", "ret", "dlyret")
_UNITS = ("volume", "vol", "totalvolume", "pxvolume")
_VALUE = ("quoteassetvolume", "quotevolume", "volumeusdt", "volumeusd")
VOLUME_WORDS = (*_VALUE, "dollarvolume", "traded", "amount", "turnover", *_UNITS)
FIELD_WORDS = {*_PRICES, *RETURNS, *_UNITS, *_VALUE, "open", "high", "low", "marketcap"}
NO_ASSET = {*_ADJUSTED, *_CLOSES, "adj", "volume", ""}
CURE = "Pass `price_column` for one asset, or `wide=True` if every column is one."
_USUAL_TRADING = 0.03  # of a coin's market value, in a day
Fields = dict[int, str]  # headings, by column


@dataclass(frozen=True)
class Asset:
    """The columns of one asset. Traded value is the product of the columns in `traded`.

    If the `price` is adjusted for dividends, `close` is the one at which the asset traded.
    """

    price: int
    traded: tuple[int, ...] = ()
    close: int | None = None
    scale: float = 1.0  # of that product, where a column is in thousands


def best(fields: Fields, words: tuple[str, ...]) -> int | None:
    """The column under the first of the words that heads one."""
    columns = {word(name): column for column, name in reversed(fields.items())}
    return next((columns[name] for name in words if name in columns), None)


def price_column(values: pd.DataFrame, fields: Fields, certain: bool, returns: bool) -> int | None:
    """None if there is none, or if they are several assets, unless they are `certain` not to be."""
    worded, words = best(fields, RETURNS * returns + _PRICES), [*map(word, fields.values())]
    few = returns or len(values) < bars.ENOUGH
    if not (returns or (few and worded is not None)) and (found := bars.find_bars(values)):
        return _close(values, fields, found)
    if worded is not None and certain:
        return worded
    known = sum(name in FIELD_WORDS for name in words)
    if few:
        if worded is None and {"open", "high", "low"} <= {*words}:
            raise InputError("There is no Close or Price column.")
        return worded if 2 * known > min(5, len(words)) else None
    like = bars.price_like(values)
    if worded is not None:  # beside a price, large whole numbers are counts
        like &= ~bars.count_like(values) | (values.columns == worded)
    # A code that never changes is no price beside one that does.
    prices, extras = [*like.index[like & (values.nunique() > 1)]], like.index[~like]
    explained = any(values[c].min() >= 0 or bars.is_change(values, c, prices) for c in extras)
    if (
        len(prices) == 1
        and worded in (None, *prices)
        and (explained or (certain and len(fields) > 1))
    ):
        return prices[0]
    firm = worded is not None and word(fields[worded]) not in _LOOSE
    if worded is not None and (
        bars.moves_with(values, worded)[prices].all() or (firm and len(extras))
    ):
        return worded
    if (firm and 2 * known >= len(words)) or (not certain and bars.are_tied(values[prices])):
        raise InputError(f"Are {listing(fields.values())} one asset's, or several? {CURE}")
    return None


def is_loosely_named(fields: Fields) -> bool:
    """Whether only a word such as Price speaks for one asset, as in Gold Price and Gold Miners."""
    unknown = {*map(word, fields.values())} - FIELD_WORDS
    return bool(unknown) and best(fields, _PRICES) == best(fields, _LOOSE) is not None


def with_volume(
    values: pd.DataFrame, fields: Fields, price: int, named: int | None, name: str
) -> Asset:
    """With the columns whose product is the traded value, by the volume `named` if one is."""
    close = _unadjusted(values, fields, price)
    raw = best(fields, _CLOSES + _LOOSE) if word(fields[price]) in RETURNS else price
    raw = raw if close is None else close
    value, units, whole = (best(fields, words) for words in (_VALUE, _UNITS, ("marketcap",)))
    scale = 1.0
    if raw is not None and len(values) >= bars.ENOUGH:
        jagged = bars.volume_like(values, raw)
        value, scale = bars.traded_value(values[jagged], values[raw]) or (value, 1.0)
        # Bars without a header are in the usual order, with the volume just after the prices.
        headless = fields[price] == f"column {price + 1}" and price + 1 in jagged
        if units is None and (len(jagged) == 1 or headless):
            units = price + 1 if headless else jagged[0]
    if named is not None and named != value:
        value, units = None, named
    if value is None and None not in (units, raw, whole):
        # Aggregators count volume in money, unless only coins make a plausible day's trading.
        share = (values[units] / values[whole] / _USUAL_TRADING).where(lambda shares: shares > 0)
        as_money, as_coins = (abs(np.log(each).median()) for each in (share, share * values[raw]))
        value = None if as_money > as_coins + 2 else units
    elif value is None and units is not None and name.upper().endswith("-USD"):
        value = None if (values[units] % 1 > 0).any() else units  # Yahoo's coins, in whole dollars
    if value is not None:
        return Asset(price, (value,), close, scale)
    return Asset(price, () if units is None or raw is None else (units, raw), close)


def _unadjusted(values: pd.DataFrame, fields: Fields, price: int) -> int | None:
    """The close of which `price` is the adjusted form, if it is one."""
    heading = word(fields[price])
    if heading in _ADJUSTED:
        return best(fields, _CLOSES + _LOOSE)
    found = None if heading in FIELD_WORDS else bars.find_bars(values)
    closes = found.closes if found else []
    return next((close for close in closes if bars.adjusted(values, close) == price), None)


def _close(values: pd.DataFrame, fields: Fields, found: bars.Bars) -> int:
    others = bars.find_bars(values.drop(columns=found.columns))
    if others and not bars.moves_with(values, found.columns[0])[others.columns[0]]:
        raise InputError("It has the bars of several assets. Add a row of tickers over them.")
    # Numbers tell an open from a close, and only words a close from a last trade or an average.
    close = best({c: fields[c] for c in found.closes} or fields, _PRICES)
    if close is None and not found.closes:
        named = listing(fields[column] for column in found.columns)
        raise InputError(f"{named} look like one asset's bars, with no clear close. {CURE}")
    close = found.closes[0] if close is None else close
    choices = best(fields, _ADJUSTED), bars.adjusted(values, close), close
    return next(column for column in choices if column is not None)
