"""This provider reads adjusted daily closes from Yahoo, through yfinance."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import pandas as pd

from schurfolio.data.providers.base import (
    BEGINNING,
    NotServedError,
    Page,
    RateLimitError,
    brief,
    with_retries,
)
from schurfolio.data.quality.calendar import now
from schurfolio.errors import ProviderError

_DAY = pd.Timedelta(days=1)
_NO_SUCH_DATA = re.compile(r"delisted|no data found|not found|doesn't exist", re.IGNORECASE)
_ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d")
# yfinance remembers its replies, errors included, by their arguments. It has no public way to
# forget them, so no two attempts have quite the same timeout.
_TIMEOUTS = itertools.count(10, 1e-6)


def is_exchange_rate(symbol: str) -> bool:
    return symbol.endswith("=X")


class Yahoo:
    """This provider uses one `Ticker` a symbol, since `yfinance.download` hides failures as NaN."""

    name, interval, workers, lateness = "yahoo", "1d", 4, pd.Timedelta(0)

    def span(
        self, start: pd.Timestamp | None, end: pd.Timestamp | None
    ) -> tuple[pd.Timestamp, pd.Timestamp]:
        # A whole history is one request, and any later dividend restates all of it.
        return BEGINNING, now() + 2 * _DAY

    def pages(self, symbol: str, since: pd.Timestamp, until: pd.Timestamp) -> Iterator[Page]:
        yield with_retries(lambda: _request(symbol, since))


def _request(symbol: str, since: pd.Timestamp) -> Page:
    """Download a symbol's bars from `since` on, raising yfinance's errors as ours."""
    import yfinance

    yfinance.config.debug.hide_exceptions = False
    timeout = next(_TIMEOUTS)
    period = {"period": "max"} if since == BEGINNING else {"start": f"{since:%Y-%m-%d}"}
    try:
        ticker = yfinance.Ticker(_look_up(symbol, timeout) if _ISIN.fullmatch(symbol) else symbol)
        try:
            table = ticker.history(auto_adjust=False, timeout=timeout, **period)
        except yfinance.exceptions.YFTzMissingError:
            # Any error reply ends up here; this raises Yahoo's reason.
            ticker.history(period="5d", timeout=timeout)
            raise
        return _page(symbol, table, ticker.history_metadata, since)
    except NotServedError:
        raise
    except Exception as error:  # the transport's errors pass through yfinance unwrapped
        # Only Yahoo's own word counts as a missing symbol. Anything unclear is a fault, to be
        # retried, since a missing symbol ends its history as a delisting would.
        if isinstance(error, yfinance.exceptions.YFPricesMissingError):
            reason = error.yahoo_reason
            if reason and _NO_SUCH_DATA.search(reason):
                raise NotServedError(reason) from error
            if not reason and "exchangeTimezoneName" in ticker.history_metadata:
                raise NotServedError("it has no prices") from error
        limited = isinstance(error, yfinance.exceptions.YFRateLimitError)
        raise (RateLimitError if limited else ProviderError)(brief(error)) from error


def _look_up(isin: str, timeout: float) -> str:
    """Return an ISIN's ticker. yfinance's own look-up cannot tell an unknown ISIN from a fault."""
    import yfinance

    search = yfinance.Search(isin, max_results=1, timeout=timeout)
    if "quotes" not in search.response:
        raise ValueError(f"the search for {isin} failed")
    if not search.quotes:
        raise NotServedError("it knows no such ISIN; try the ticker")
    return search.quotes[0]["symbol"]


def _page(symbol: str, table: pd.DataFrame, metadata: Any, since: pd.Timestamp) -> Page:
    """Convert yfinance's table to a page of finished bars, dated in the market's time zone."""
    zone = metadata["exchangeTimezoneName"]
    moment = now().tz_localize("UTC").tz_convert(zone)
    today = moment.tz_localize(None).normalize()
    # Today's bar is sent unflagged while it is still forming.
    close = metadata.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    closed = close is not None and close.date() == moment.date() and close <= moment
    table = table.set_axis(table.index.tz_localize(None).normalize())
    until = today + _DAY if closed and today in table.index else today

    actions = table.filter(["Dividends", "Stock Splits", "Capital Gains"]).fillna(0).any(axis=1)
    last_action = table.index[actions].max() if actions.any() else None
    in_money = metadata.get("instrumentType") == "CRYPTOCURRENCY"
    traded = table["Volume"] * (1.0 if in_money else table["Close"])
    bars = pd.DataFrame({"close": table["Adj Close"], "traded": traded})
    if is_exchange_rate(symbol):
        # Yahoo's close of a past day is about that day's open, so the next open stands for it.
        opens = table["Open"].where(table["Open"] > 0, table["Close"]).groupby(level=0).first()
        latest = metadata.get("regularMarketPrice")
        bars["close"] = opens.shift(-1, fill_value=latest or float("nan"))
        until = until if latest else min(until, opens.index[-1])
    bars = bars[bars.index < until].dropna(subset="close").groupby(level=0).last()
    return Page(bars, since, until, metadata.get("currency"), zone, last_action)
