"""A source such as `yahoo:AAPL,MSFT` or `kraken:top=30` becomes quotes, by way of the cache."""

import json
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from schurfolio.data.providers import cache
from schurfolio.data.providers.archive import Archive
from schurfolio.data.providers.base import Provider
from schurfolio.data.providers.cached_quotes import as_quotes, require_same_start
from schurfolio.data.providers.candles import BARS, FIRST_CANDLE
from schurfolio.data.providers.coins import rank_markets
from schurfolio.data.providers.exchange import Exchange
from schurfolio.data.providers.french import load_french
from schurfolio.data.providers.lifetimes import lifetimes
from schurfolio.data.providers.quirks import LATEST_BARS
from schurfolio.data.providers.refresh import refresh_all
from schurfolio.data.providers.upgrade import upgraded
from schurfolio.data.providers.yahoo import Yahoo
from schurfolio.data.quality.calendar import now, show
from schurfolio.data.quotes import Quotes
from schurfolio.data.readers import text
from schurfolio.errors import InputError, listing
from schurfolio.files import replacing

_LONGER_THAN_HOLIDAY = pd.Timedelta(days=7)  # a first bar that is this late earns a warning
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Downloader:
    """A downloader loads sources for one span of dates, through the cache in `folder`."""

    start: pd.Timestamp | None
    end: pd.Timestamp | None
    interval: str
    offline: bool
    folder: Path
    progress: Callable[[int, int], None] | None

    def source(self, name: str, request: str) -> list[Quotes]:
        """Return the quotes for the source `name:request`, one for each symbol or table."""
        if name in ("yahoo", "french") and self.interval != "1d":
            raise InputError(f"{name} is read in daily bars only. Leave out `interval`.")
        if name == "french":
            return [
                load_french(part.strip(), self.folder, self.offline) for part in request.split(",")
            ]
        if name == Archive.name:
            return self._archive(request)
        provider = Yahoo() if name == "yahoo" else Exchange(name, self.interval, self.folder)
        if isinstance(provider, Exchange) and "=" in request:
            symbols = self._top_pairs(provider, request)
        else:
            symbols = _parse_symbols(request)
        parts = self.symbols(provider, symbols)
        self._warn_if_short(provider, parts)
        return parts

    def symbols(self, provider: Provider, symbols: Sequence[str]) -> list[Quotes]:
        """Return the quotes of each symbol, refreshing the cache first unless offline."""
        span = provider.span(self.start, self.end)
        histories = self._histories(provider, symbols, span)
        return [as_quotes(symbol, history, span) for symbol, history in histories.items()]

    def _archive(self, request: str) -> list[Quotes]:
        """Load pairs from Binance's archive, giving each coin that used a symbol its own quotes."""
        archive = Archive(self.interval)
        span, everything = archive.span(self.start, self.end), "=" in request
        dates = f"from {show(span[0])} to {show(span[1])}"
        if span[0] >= span[1]:
            raise InputError(f"{archive.name} has no prices {dates}. It ends yesterday.")
        pairs = self._every_pair(archive, request) if everything else _parse_symbols(request)
        histories = self._histories(archive, pairs, span, allow_empty=everything)
        if everything:
            require_same_start(histories, span[0])
        parts = {
            pair: as_quotes(pair, each, span) for pair, each in histories.items() if len(each.bars)
        }
        lives = {pair: lifetimes(part, self.start, span[1]) for pair, part in parts.items()}
        coins = [coin for pair in lives for coin in lives[pair]]
        if not coins or not everything:
            if absent := [pair for pair in pairs if not lives.get(pair)]:
                raise InputError(f"{archive.name} has no prices {dates} for {listing(absent)}.")
            self._warn_if_short(archive, [*parts.values()])
        recent = max(span[0], now().normalize() - archive.lateness)
        if late := [
            pair
            for pair, history in histories.items()
            if any(recent <= day < span[1] for day in history.pending_days(archive.lateness))
        ]:
            _log.warning(
                "%s: no files for some recent days, as if halted or delisted. The archive has been "
                "a week late before, so they will be asked for again.", listing(late),
            )  # fmt: skip
        names = (coin.prices.columns[0] for coin in coins)
        if earlier := [name for name in names if name not in histories]:
            _log.warning(
                "These ended before their symbols were used again, so they have columns of their "
                "own: %s.", listing(earlier),
            )  # fmt: skip
        return coins

    def _histories(
        self,
        provider: Provider,
        symbols: Sequence[str],
        span: cache.Span,
        allow_empty: bool = False,
    ) -> dict[str, cache.History]:
        """Return each symbol's cached history, refreshing it first unless offline."""
        if not self.offline:
            refresh_all(provider, symbols, span, self.folder, self.progress, allow_empty)
        histories = {}
        for symbol in symbols:
            path = cache.entry(self.folder, provider.name, provider.interval, symbol)
            histories[symbol] = upgraded(provider, symbol, cache.read(path))
        if absent := [symbol for symbol, history in histories.items() if not history.spans]:
            raise InputError(f"{listing(absent)}: not cached. Run once without `offline`.")
        if gone := [symbol for symbol, history in histories.items() if history.gone]:
            _log.warning(
                "%s no longer serves %s; the cache's prices are used.", provider.name, listing(gone)
            )
        if outdated := [symbol for symbol, history in histories.items() if history.outdated]:
            _log.warning(
                "%s: cached by an earlier schurfolio, which could skip bars and misstate a "
                "contract's traded value.%s", listing(outdated),
                " Run once without `offline`." * self.offline,
            )  # fmt: skip
        return histories

    def _warn_if_short(self, provider: Provider, parts: list[Quotes]) -> None:
        """Warn of the symbols whose prices start more than a week later than was asked."""
        firsts = {part.prices.columns[0]: part.prices.index[0] for part in parts}
        asked, most = provider.span(self.start, self.end)[0], LATEST_BARS.get(provider.name)
        oldest = now() - most * BARS[self.interval] if most else asked
        if self.start is None and asked <= FIRST_CANDLE:
            # All that there is was asked for, so a later listing is no shortfall.
            firsts = {
                name: first
                for name, first in firsts.items()
                if first <= oldest + _LONGER_THAN_HOLIDAY
            }
        asked = self.start or asked
        if late := [
            f"{name} ({show(at)})"
            for name, at in firsts.items()
            if at > asked + _LONGER_THAN_HOLIDAY
        ]:
            why = f" It serves only its latest {most:,} bars." if most and oldest > asked else ""
            _log.warning(
                "%s's history is shorter than asked for %s.%s", provider.name, listing(late), why
            )

    def _top_pairs(self, exchange: Exchange, request: str) -> list[str]:
        """Return the most traded pairs, for a request such as `top=30,quote=EUR`."""
        asked = re.fullmatch(r"top=([1-9]\d*)(?:,quote=(\w+))?", request.replace(" ", ""))
        if not asked:
            raise InputError(f"Cannot read {request!r}. Write top=30 or top=30,quote=EUR.")
        count, currency = int(asked[1]), asked[2] and asked[2].upper()
        file = f"top-{quote(currency or 'dollars')}.json"
        ranked = self._cached_pairs(exchange, file, lambda _: rank_markets(exchange, currency))
        pairs = ranked[:count]
        _log.warning(
            "These are %s's top %d coins of today. A list chosen today favours survivors, so its "
            "past looks better than it was.", exchange.name, len(pairs),
        )  # fmt: skip
        return pairs

    def _every_pair(self, archive: Archive, request: str) -> list[str]:
        """Return every pair that the archive ever had, for a request such as `quote=USDT`."""
        asked = re.fullmatch(r"QUOTE=(\w{1,10})", request.replace(" ", "").upper())
        if not asked:
            raise InputError(
                f"Cannot read {request!r}. Write quote=USDT, and `top=50` for the most traded."
            )

        def listed(cached: list[str]) -> list[str]:
            if pairs := sorted({*cached, *archive.pairs(asked[1])}):
                return pairs
            raise InputError(f"{archive.name} has no pairs in {asked[1]}. Try quote=USDT.")

        return self._cached_pairs(archive, f"pairs-{quote(asked[1])}.json", listed)

    def _cached_pairs(
        self, provider: Provider, file: str, update: Callable[[list[str]], list[str]]
    ) -> list[str]:
        """Return a cached list of pairs. Unless offline, `update` first makes a new one from it."""
        path = self.folder / provider.name / file
        try:
            pairs = json.loads(path.read_text())["pairs"]
        except (FileNotFoundError, ValueError, KeyError):
            pairs = []
        if not self.offline:
            pairs = update(pairs)
            with replacing(path) as draft:
                draft.write_text(
                    json.dumps({"format_version": cache.FORMAT_VERSION, "pairs": pairs})
                )
        elif not pairs:
            raise InputError(
                f"{provider.name}'s list of pairs is not cached. Run once without `offline`."
            )
        return pairs


def _parse_symbols(request: str) -> list[str]:
    """Return the symbols in a comma-separated list, or in the file that `@file` names.

    The file may have several symbols on a line, and comments after a #.
    """
    if request.startswith("@"):
        with text.about(request[1:]):
            request = re.sub("#.*", "", str(text.load(Path(request[1:]).expanduser())))
    names = [name.upper() for name in re.findall(r"[^\s,;\"']+", request)]
    if names[:1] in (["SYMBOL"], ["TICKER"]):
        del names[0]
    if not names:
        raise InputError("Name some symbols after the colon, as in yahoo:AAPL,MSFT.")
    return [*dict.fromkeys(names)]
