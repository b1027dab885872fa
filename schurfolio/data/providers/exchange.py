"""This provider reads the candles and markets of any exchange that ccxt knows."""

import json
import logging
import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from schurfolio.data.providers import quirks
from schurfolio.data.providers.base import (
    BlockedError,
    NotServedError,
    Page,
    RateLimitError,
    RefusedError,
    brief,
    with_retries,
)
from schurfolio.data.providers.cache import FORMAT_VERSION
from schurfolio.data.providers.candles import BARS, candle_span, on_utc_grid
from schurfolio.data.providers.paging import Pager
from schurfolio.data.quality.calendar import now
from schurfolio.errors import InputError, ProviderError, unknown
from schurfolio.files import replacing

_RATE_LIMIT = re.compile(r"rate.?limit", re.IGNORECASE)  # Bitfinex says so only in the text
_REGIONAL_BLOCK = re.compile(r"restricted location|your country|\b451\b Unavail", re.IGNORECASE)
_DEFAULT_STEP = 1e-8  # units of a coin, where the exchange states no lot size


def lots_file(folder: Path, exchange: str) -> Path:
    """Return the path of the file that caches an exchange's lot sizes."""
    return folder / quote(exchange, safe="") / "lots.json"


class Exchange:
    """This provider wraps one ccxt client.

    It makes one request at a time, since ccxt's rate limiter is per client and has no lock.
    """

    workers, lateness = 1, pd.Timedelta(0)

    def __init__(self, name: str, interval: str, folder: Path) -> None:
        self.name, self.interval, self._bar = name, interval, BARS[interval]
        self._folder, self._warned_of_close_time = folder, False

    @cached_property
    def client(self) -> Any:
        import ccxt

        if self.name not in ccxt.exchanges:
            others = ["yahoo", "french", "binance-archive"]
            raise unknown("provider", self.name, [*others, *ccxt.exchanges])
        client = getattr(ccxt, self.name)()
        fetch = client.fetch

        def fetch_json(*request: Any) -> Any:
            # ccxt would read a web page with status 200 as an empty list of candles.
            if isinstance(reply := fetch(*request), str):
                raise ccxt.BadResponse(f"a web page in place of data: {reply[:500]}")
            return reply

        client.fetch = fetch_json
        return client

    def ask(self, request: Callable[..., Any], *arguments: Any) -> Any:
        """Call the client, retrying while the exchange is busy or out of reach.

        ccxt's errors are raised as ours.
        """
        import ccxt

        def attempt() -> Any:
            try:
                return request(*arguments)
            except ccxt.BadSymbol as error:
                raise NotServedError("it has no such market; write pairs as BTC/USDT") from error
            except ccxt.BaseError as error:
                if _REGIONAL_BLOCK.search(str(error)):  # ccxt reports it as a passing fault
                    raise BlockedError(
                        f"{self.name} does not serve your region. Use another exchange, or "
                        "`offline` for what is cached."
                    ) from error
                limited = isinstance(error, ccxt.RateLimitExceeded | ccxt.DDoSProtection)
                if limited or _RATE_LIMIT.search(str(error)):
                    raise RateLimitError(brief(error)) from error
                transient = isinstance(error, ccxt.OperationFailed)
                raise (ProviderError if transient else RefusedError)(brief(error)) from error

        return with_retries(attempt)

    def load_markets(self) -> dict[str, Any]:
        """Return today's markets, and cache their lot sizes for orders that are planned offline."""
        import ccxt

        if self.client.markets:
            return self.client.markets
        markets, lots = self.ask(self.client.load_markets), {}
        for pair, market in markets.items():
            step = market["precision"]["amount"]
            if step is None:
                step = _DEFAULT_STEP
            elif self.client.precisionMode != ccxt.TICK_SIZE:
                # Where prices go by significant digits, amounts still go by decimal places.
                step = 10.0**-step
            if market["spot"]:
                least = (market["limits"][kind]["min"] or 0 for kind in ("amount", "cost"))
                lots[pair] = [step, *least]
        with replacing(lots_file(self._folder, self.name)) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "lots": lots}))
        return markets

    def market(self, symbol: str) -> dict[str, Any]:
        """Return ccxt's description of the market for `symbol`."""
        self.load_markets()
        return self.ask(self.client.market, symbol)

    def span(
        self, start: pd.Timestamp | None, end: pd.Timestamp | None
    ) -> tuple[pd.Timestamp, pd.Timestamp]:
        return candle_span(self.interval, start, end)

    def pages(self, symbol: str, since: pd.Timestamp, until: pd.Timestamp) -> Iterator[Page]:
        client, bar = self.client, self._bar
        if not client.has["fetchOHLCV"] or self.interval not in (client.timeframes or ()):
            raise InputError(f"{self.name} has no {self.interval} candles.")
        market = self.market(symbol)
        features = ((client.features or {}).get("spot") or {}).get("fetchOHLCV") or {}
        limit = min(features.get("limit") or 100, 1000)
        full = quirks.searches_full_window(self.name, market["symbol"])
        pager = Pager(partial(self._candles, market), bar, limit, full)

        unfinished = now().floor(bar)
        first = since - bar  # a candle that is off the grid opens before its bar
        if self.name in quirks.GATE:  # keep 3 bars inside its limit, for overlap and delay
            first = max(first, unfinished - (quirks.LATEST_BARS[self.name] - 3) * bar)
        for candles, reached in pager.pages(first, max(until, first + bar)):
            bars = on_utc_grid(candles, bar).loc[since : unfinished - bar]
            yield Page(bars, since, min(reached, unfinished), market["quote"], self.name)
            since = reached

    def _candles(self, market: dict[str, Any], since: pd.Timestamp, count: int) -> pd.DataFrame:
        """Fetch up to `count` candles from `since`, as close and traded value by opening time."""
        milliseconds = since.value // 10**6
        rows = self.ask(
            self.client.fetch_ohlcv, market["symbol"], self.interval, milliseconds, count
        )
        table = pd.DataFrame([row[:6] for row in rows], columns=range(6), dtype=float)
        table.index = opens = pd.DatetimeIndex(table[0].to_numpy("int64").astype("M8[ms]"))
        if self.interval == "1d" and not opens.is_normalized and not self._warned_of_close_time:
            self._warned_of_close_time = True
            logging.getLogger(__name__).warning(
                "%s's days close at %s UTC, which lowers their correlations with other sources.",
                self.name, f"{opens[-1]:%H:%M}",
            )  # fmt: skip
        traded = quirks.traded_value(self.name, market, table[4], table[5])
        return pd.DataFrame({"close": table[4], "traded": traded}).sort_index()
