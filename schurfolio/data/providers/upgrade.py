"""Histories from version 1 of the cache are upgraded here, without losing a bar."""

import re
from dataclasses import replace

import pandas as pd

from schurfolio.data.providers.base import Provider
from schurfolio.data.providers.cache import FORMAT_VERSION, History
from schurfolio.data.providers.exchange import Exchange
from schurfolio.data.providers.quirks import searches_full_window, traded_value
from schurfolio.data.providers.yahoo import is_exchange_rate


def upgraded(provider: Provider, symbol: str, history: History) -> History:
    """Return a history in the current format, or unchanged if only a new download can mend it."""
    if not history.outdated:
        return history
    bars, spans = history.bars, history.spans
    if isinstance(provider, Exchange):
        if not searches_full_window(provider.name, symbol):  # pages may have been skipped
            return history
    elif is_exchange_rate(symbol):  # version 1 dated each close a day late
        dates = bars.index
        bars = bars.set_axis(dates[:-1].insert(0, dates[0] - pd.offsets.BDay()))
        spans = ((spans[0][0], dates[-1]),)
    elif re.search(r"-[A-Z]{3,}$", symbol) and (bars.index.day_of_week > 4).any():
        # Yahoo gives a coin's volume in money, and version 1 multiplied it by the price again.
        bars = bars.assign(traded=bars["traded"] / bars["close"])
    return replace(history, bars=bars, spans=spans, format_version=FORMAT_VERSION)


def with_contract_sizes(provider: Provider, symbol: str, history: History) -> History:
    """Recompute an outdated history's traded values, with the contract size of today's market."""
    if not isinstance(provider, Exchange):
        return history
    close, traded = history.bars["close"], history.bars["traded"]
    traded = traded_value(provider.name, provider.market(symbol), close, traded / close)
    return replace(history, bars=history.bars.assign(traded=traded))
