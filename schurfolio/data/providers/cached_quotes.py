"""Cached histories become quotes here, and those that were only partly downloaded are refused."""

import logging

import pandas as pd

from schurfolio.data.providers import cache
from schurfolio.data.quality.calendar import show
from schurfolio.data.quotes import Quotes
from schurfolio.errors import InputError


def as_quotes(symbol: str, history: cache.History, span: cache.Span) -> Quotes:
    """Convert a symbol's `history` to quotes, refusing it if it has a hole within `span`."""
    known_until = history.spans[-1][1]
    if holes := history.holes(max(span[0], history.spans[0][0]), min(span[1], known_until)):
        raise _never_downloaded(symbol, *holes[0])
    values, dates, name = history.bars.to_numpy(), history.bars.index, pd.Index([symbol])
    prices, traded = (pd.DataFrame(values[:, [i]], dates, name, copy=False) for i in range(2))
    if (impossible := values[:, 0] <= 0).any():  # as Yahoo's are before some large dividends
        logging.getLogger(__name__).warning(
            "%s has %d closes of zero or less, up to %s. They are left out.",
            symbol, impossible.sum(), show(dates[impossible][-1]),
        )  # fmt: skip
        prices = prices.where(prices > 0)
    return Quotes(
        prices, traded, history.currency, history.market, None if history.gone else known_until
    )


def require_same_start(histories: dict[str, cache.History], since: pd.Timestamp) -> None:
    """Raise an `InputError` if some pairs were downloaded further back than others.

    The early years would then hold only those pairs.
    """
    starts = {pair: max(since, history.spans[0][0]) for pair, history in histories.items()}
    latest, earliest = max(starts, key=starts.__getitem__), min(starts.values())
    if starts[latest] > earliest:
        raise _never_downloaded(latest, earliest, starts[latest])


def _never_downloaded(symbol: str, since: pd.Timestamp, until: pd.Timestamp) -> InputError:
    return InputError(
        f"{symbol} was never downloaded from {show(since)} to {show(until)}. "
        "Run once without `offline`, or pass a later `start`."
    )
