"""From `yahoo:AAPL,MSFT` or `kraken:top=30` to quotes, by way of the cache."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from schurfolio.data.calendar import show
from schurfolio.data.providers import cache
from schurfolio.data.providers.base import Provider
from schurfolio.data.providers.coins import rank_markets
from schurfolio.data.providers.exchange import Exchange
from schurfolio.data.providers.french import load_french
from schurfolio.data.providers.refresh import refresh_all
from schurfolio.data.providers.yahoo import Yahoo
from schurfolio.data.quotes import Quotes
from schurfolio.data.reader import text
from schurfolio.errors import InputError, listing
from schurfolio.files import replacing

_LATE = pd.Timedelta(days=7)  # a first bar later than asked by more than any holiday
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Downloader:
    start: pd.Timestamp | None
    end: pd.Timestamp | None
    interval: str
    offline: bool
    folder: Path
    progress: Callable[[int, int], None] | None

    def source(self, name: str, request: str) -> list[Quotes]:
        if name in ("yahoo", "french") and self.interval != "1d":
            raise InputError(f"{name} is read in daily bars only. Leave out --interval.")
        if name == "french":
            return [
                load_french(part.strip(), self.folder, self.offline) for part in request.split(",")
            ]
        provider = Yahoo() if name == "yahoo" else Exchange(name, self.interval, self.folder)
        if isinstance(provider, Exchange) and "=" in request:
            symbols = self._top(provider, request)
        else:
            symbols = _symbols(request)
        parts = self.symbols(provider, symbols)
        if self.start is not None:
            firsts = {part.prices.columns[0]: part.prices.index[0] for part in parts}
            late = [
                f"{s} ({show(first)})" for s, first in firsts.items() if first > self.start + _LATE
            ]
            if late:
                _log.warning("%s's history is shorter than asked for %s.", name, listing(late))
        return parts

    def symbols(self, provider: Provider, symbols: Sequence[str]) -> list[Quotes]:
        span = provider.span(self.start, self.end)
        if not self.offline:
            refresh_all(provider, symbols, span, self.folder, self.progress)
        histories = {
            symbol: cache.read(cache.entry(self.folder, provider.name, provider.interval, symbol))
            for symbol in symbols
        }
        if absent := [symbol for symbol, history in histories.items() if not len(history.bars)]:
            raise InputError(f"{listing(absent)}: not cached. Run once without --offline.")
        if gone := [symbol for symbol, history in histories.items() if history.gone]:
            _log.warning(
                "%s no longer serves %s; the cache's prices are used.", provider.name, listing(gone)
            )
        return [_quotes(symbol, history, span) for symbol, history in histories.items()]

    def _top(self, exchange: Exchange, request: str) -> list[str]:
        asked = re.fullmatch(r"top=([1-9]\d*)(?:,quote=(\w+))?", request.replace(" ", ""))
        if not asked:
            raise InputError(f"Cannot read {request!r}. Write top=30 or top=30,quote=EUR.")
        count, currency = int(asked[1]), asked[2] and asked[2].upper()
        path = self.folder / exchange.name / f"top-{quote(currency or 'dollars')}.json"
        if not self.offline:
            ranking = {
                "format_version": cache.FORMAT_VERSION,
                "pairs": rank_markets(exchange, currency),
            }
            with replacing(path) as draft:
                draft.write_text(json.dumps(ranking))
        elif not path.exists():
            raise InputError(
                f"{exchange.name}'s top list is not cached. Run once without --offline."
            )
        pairs = json.loads(path.read_text())["pairs"][:count]
        _log.warning(
            "These are %s's top %d coins of today. A list chosen today favours survivors, so its "
            "past looks better than it was.", exchange.name, len(pairs),
        )  # fmt: skip
        return pairs


def _symbols(request: str) -> list[str]:
    """From a list with commas, or from `@file`: a few to a line, with # for comments."""
    if request.startswith("@"):
        with text.about(request[1:]):
            request = re.sub("#.*", "", str(text.load(Path(request[1:]).expanduser())))
    names = [name.upper() for name in re.findall(r"[^\s,;\"']+", request)]
    if names[:1] in (["SYMBOL"], ["TICKER"]):
        del names[0]
    if not names:
        raise InputError("Name some symbols after the colon, as in yahoo:AAPL,MSFT.")
    return [*dict.fromkeys(names)]


def _quotes(symbol: str, history: cache.History, span: cache.Span) -> Quotes:
    known_until = history.spans[-1][1]
    for since, until in history.holes(max(span[0], history.spans[0][0]), min(span[1], known_until)):
        raise InputError(
            f"{symbol} was never downloaded from {show(since)} to {show(until)}. "
            "Run once without --offline, or pass a later --start."
        )
    values, dates, name = history.bars.to_numpy(), history.bars.index, pd.Index([symbol])
    prices, traded = (pd.DataFrame(values[:, [i]], dates, name, copy=False) for i in range(2))
    return Quotes(
        prices, traded, history.currency, history.market, None if history.gone else known_until
    )
