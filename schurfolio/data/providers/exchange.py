"""Candles and markets of any exchange that ccxt knows."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from schurfolio.data.calendar import now
from schurfolio.data.providers.base import (
    BlockedError,
    NotServedError,
    Page,
    brief,
    with_retries,
)
from schurfolio.data.providers.cache import FORMAT_VERSION
from schurfolio.errors import InputError, ProviderError, unknown
from schurfolio.files import replacing

BARS = {"1d": pd.Timedelta(days=1), "1h": pd.Timedelta(hours=1)}
_FIRST_CANDLE = pd.Timestamp("2010-07-01")  # no exchange is older
_HOURLY_HISTORY = pd.Timedelta(days=730)  # unless a start is given
_REGIONAL_BLOCK = re.compile(r"restricted location|your country|\b451\b Unavail", re.IGNORECASE)


def lots_file(folder: Path, exchange: str) -> Path:
    return folder / quote(exchange, safe="") / "lots.json"


class Exchange:
    """One client, used serially, since ccxt's rate limiter is per client and has no lock."""

    workers = 1

    def __init__(self, name: str, interval: str, folder: Path) -> None:
        self.name, self.interval, self._bar = name, interval, BARS[interval]
        self._folder = folder

    @cached_property
    def client(self) -> Any:
        import ccxt

        if self.name not in ccxt.exchanges:
            raise unknown("provider", self.name, ["yahoo", "french", *ccxt.exchanges])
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
        """A call to the client, repeated while the exchange is busy or out of reach."""
        import ccxt

        def attempt() -> Any:
            try:
                return request(*arguments)
            except ccxt.BadSymbol as error:
                raise NotServedError("it has no such market; write pairs as BTC/USDT") from error
            except ccxt.BaseError as error:
                if _REGIONAL_BLOCK.search(str(error)):  # arrives dressed as a passing fault
                    raise BlockedError(
                        f"{self.name} does not serve your region. Use another exchange, or "
                        "--offline for what is cached."
                    ) from error
                transient = isinstance(error, ccxt.OperationFailed)
                raise (ProviderError if transient else _RefusedError)(brief(error)) from error

        return with_retries(attempt)

    def load_markets(self) -> dict[str, Any]:
        """Today's markets. Their lot sizes are kept, for orders that are planned offline."""
        import ccxt

        if self.client.markets:
            return self.client.markets
        markets, lots = self.ask(self.client.load_markets), {}
        for pair, market in markets.items():
            step = market["precision"]["amount"]
            if step is None or self.client.precisionMode == ccxt.SIGNIFICANT_DIGITS:
                step = 1e-8
            elif self.client.precisionMode == ccxt.DECIMAL_PLACES:
                step = 10.0**-step
            if market["spot"]:
                lots[pair] = [
                    step,
                    *(market["limits"][kind]["min"] or 0 for kind in ("amount", "cost")),
                ]
        with replacing(lots_file(self._folder, self.name)) as draft:
            draft.write_text(json.dumps({"format_version": FORMAT_VERSION, "lots": lots}))
        return markets

    def span(
        self, start: pd.Timestamp | None, end: pd.Timestamp | None
    ) -> tuple[pd.Timestamp, pd.Timestamp]:
        until = min(now(), now() if end is None else end + self._bar).floor(self._bar)
        if start is None:
            start = _FIRST_CANDLE if self.interval == "1d" else until - _HOURLY_HISTORY
        return max(start, _FIRST_CANDLE).floor(self._bar), until

    def pages(self, symbol: str, since: pd.Timestamp, until: pd.Timestamp) -> Iterator[Page]:
        """Paged by hand: ccxt's own paging silently drops the oldest candles."""
        client = self.client
        if not client.has["fetchOHLCV"] or self.interval not in (client.timeframes or ()):
            raise InputError(f"{self.name} has no {self.interval} candles.")
        self.load_markets()
        market = self.ask(client.market, symbol)
        features = ((client.features or {}).get("spot") or {}).get("fetchOHLCV") or {}
        limit = min(features.get("limit") or 100, 1000)
        while since < until:
            unfinished = now().floor(self._bar)
            milliseconds = since.value // 10**6
            candles = self.ask(client.fetch_ohlcv, symbol, self.interval, milliseconds, limit)
            bars = self._bars(candles)
            # A short page proves nothing, and before a listing some exchanges send empty ones.
            reached = bars.index[-1] + self._bar if len(bars) else since + limit * self._bar
            bars = bars[bars.index < unfinished]
            yield Page(bars, since, min(reached, unfinished), market["quote"], self.name)
            since = reached

    def _bars(self, candles: list[list[float]]) -> pd.DataFrame:
        table = pd.DataFrame([candle[:6] for candle in candles], columns=range(6), dtype=float)
        dates = pd.DatetimeIndex(table[0].to_numpy("int64").astype("M8[ms]"))
        if (dates != dates.floor(self._bar)).any():
            raise _RefusedError(f"its {self.interval} candles do not start on UTC boundaries")
        bars = pd.DataFrame({"close": table[4], "traded": table[4] * table[5]}).set_axis(dates)
        return bars.dropna(subset="close").groupby(level=0).last()


class _RefusedError(ProviderError):
    """A failure that a repeat will not cure."""
