"""Upgrading histories from version 1 of the cache. No bar is lost."""

import re
from dataclasses import replace

import pandas as pd

from schurfolio.data.providers.base import Provider
from schurfolio.data.providers.cache import FORMAT_VERSION, History
from schurfolio.data.providers.exchange import Exchange
from schurfolio.data.providers.quirks import searches_full_window, traded_value
from schurfolio.data.providers.yahoo import is_exchange_rate


def upgraded(provider: Provider, symbol: str, history: History) -> History:
    """A symbol's `history` in today's format, or as it is if only its `provider` can mend it."""
    if not history.outdated:
        return history
    bars, spans = history.bars, history.spans
    if isinstance(provider, Exchange):
        if not searches_full_window(provider.name, symbol):  # pages may have been skipped
            return history
    elif is_exchange_rate(symbol):  # each close was that of the day before
        dates = bars.index
        bars = bars.set_axis(dates[:-1].insert(0, dates[0] - pd.offsets.BDay()))
        spans = ((spans[0][0], dates[-1]),)
    elif re.search(r"-[A-Z]{3,}$", symbol) and (bars.index.day_of_week > 4).any():
        bars = bars.assign(traded=bars["traded"] / bars["close"])  # a coin's volume was money
    return replace(history, bars=bars, spans=spans, format_version=FORMAT_VERSION)


def revalued(provider: Provider, symbol: str, history: History) -> History:
    """An outdated `history` with its contracts at the size that the `provider` gives today."""
    if not isinstance(provider, Exchange):
        return history
    close, traded = history.bars["close"], history.bars["traded"]
    traded = traded_value(provider.name, provider.market(symbol), close, traded / close)
    return replace(history, bars=history.bars.assign(traded=traded))
