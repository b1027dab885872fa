"""Binance's public archive provides the bars of spot pairs, including those that were delisted."""

import logging
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

from schurfolio.data.coin_names import DOLLARS
from schurfolio.data.providers.archive_bucket import CONNECTIONS, Bucket
from schurfolio.data.providers.base import Page
from schurfolio.data.providers.cache import History
from schurfolio.data.providers.candles import BARS, candle_span, on_utc_grid
from schurfolio.data.quality.calendar import now
from schurfolio.errors import InputError, ProviderError

_DAY = BARS["1d"]
_PAIR = re.compile(r"\w{1,20}/\w{1,10}")  # strict, since a pair becomes part of a path and a URL
# These may end in another currency's name, as AEUR ends in EUR.
_LONG_QUOTE_CURRENCIES = (*DOLLARS, "AEUR", "BIDR")


class Archive:
    """This provider serves the archive's bars of one `interval`, for pairs such as BTC/USDT."""

    name, exchange, workers = "binance-archive", "binance", 8
    lateness = 14 * _DAY  # uploads have stalled for a week

    def __init__(self, interval: str) -> None:
        self.interval, self._bar, self._bucket = interval, BARS[interval], Bucket(interval)

    def pairs(self, quote: str) -> list[str]:
        """Return every pair that ever traded against the currency `quote`."""
        symbols = self._bucket.symbols()
        longer = tuple(name for name in _LONG_QUOTE_CURRENCIES if len(name) > len(quote))
        pairs = []
        for symbol in sorted(symbols):
            base = symbol.removesuffix(quote)
            # ADAEUR is ADA/EUR, since ADA is a coin, but BTCAEUR is not BTCA/EUR.
            known = base == "USDT" or f"{base}USDT" in symbols
            if base != symbol and (known or not symbol.endswith(longer)):
                pairs.append(f"{base}/{quote}")
        return [*filter(_PAIR.fullmatch, pairs)]

    def span(
        self, start: pd.Timestamp | None, end: pd.Timestamp | None
    ) -> tuple[pd.Timestamp, pd.Timestamp]:
        since, until = candle_span(self.interval, start, end)
        return since, min(until, now().normalize())

    def pages(self, symbol: str, since: pd.Timestamp, until: pd.Timestamp) -> Iterator[Page]:
        """Yield the bars a year at a time. There is always one page, though it may be empty."""
        if not _PAIR.fullmatch(symbol):
            raise InputError(f"Cannot read {symbol!r} as a pair. Write it as BTC/USDT.")
        base, quote = symbol.split("/")
        files = {
            period
            for unit in "MD"
            for period in self._bucket.periods(base + quote, since.to_period(unit))
        }
        # Yesterday's file is often yet to come, so its absence is no delisting.
        until = min(until, max([now().normalize() - _DAY, *((p + 1).start_time for p in files)]))
        wanted = {period for period in files if period.start_time < until}
        years = sorted({period.year for period in wanted}) or [since.year]
        for year in years:
            reached = until if year == years[-1] else pd.Timestamp(year + 1, 1, 1)
            candles = self._candles(base + quote, {p for p in wanted if p.year == year})
            bars = on_utc_grid(candles, self._bar).loc[since : reached - self._bar]
            yield Page(bars, since, max(since, reached), quote, self.exchange)
            since = reached

    def _candles(self, symbol: str, files: set[pd.Period]) -> pd.DataFrame:
        """Read the monthly files, and then the daily ones for days that those lack or cut short."""
        months, days = (sorted(p for p in files if p.freqstr == unit) for unit in "MD")
        read, nothing = partial(self._bucket.candles, symbol), History.empty().bars

        def read_month(month: pd.Period) -> pd.DataFrame:
            try:
                return read(month)
            except ProviderError as error:  # some are corrupt, or lack a checksum
                if not any(day.asfreq("M") == month for day in days):
                    raise
                logging.getLogger(__name__).warning("%s. Its daily files are used.", error)
                return nothing

        with ThreadPoolExecutor(CONNECTIONS // self.workers) as pool:
            monthly = pd.concat([*filter(len, pool.map(read_month, months))] or [nothing])
            counts = monthly.index.to_period("D").value_counts()
            whole = set(counts.index[counts >= _DAY / self._bar])
            daily = pool.map(read, (day for day in days if day not in whole))
            return pd.concat([*filter(len, [monthly, *daily])] or [nothing])
