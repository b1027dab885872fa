"""Intraday bars are reduced here to daily closes.

A bar is stamped at its open, and is known only once it closes.
"""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.data.quality import calendar
from schurfolio.data.quality.panel import as_panel
from schurfolio.data.quotes import Quotes
from schurfolio.data.stamps import date_span, intraday_zone
from schurfolio.errors import InputError

_DAY, _SECOND = pd.Timedelta(days=1), pd.Timedelta(seconds=1)
_CLOCK_CHANGE = pd.Timedelta(hours=1)
_LOOKBACK = pd.Timedelta(weeks=4)  # the recent days that show what a complete day looks like
_LEAST_WEEKS = 2  # with this many earlier weeks, a day is compared only with the same weekday


def traded_on(prices: pd.DataFrame | Quotes, trade_on: str | None, as_of: Any = None) -> Quotes:
    """Return the prices that the backtest trades at, with any finer ones kept as their `bars`.

    Parameters
    ----------
    prices
        Bars of any length. Days are those of their time zone.
    trade_on
        "1d" for each asset's last price, and its total traded value, on each finished day.
        None, or bars of a day or longer, leave the prices as they are.
    as_of
        A date or a time, by which a bar must have closed.
    """
    quotes = prices if isinstance(prices, Quotes) else Quotes(prices)
    if trade_on is None:
        return quotes
    # Which days count is settled among the closes, as it would be if only they were given.
    bars = as_panel(quotes.prices, "all")
    days = bars.index.normalize()
    if days.is_unique:
        return quotes
    bars = bars.iloc[: _finished_rows(bars, as_of)]
    if bars.empty:
        by = "" if as_of is None else f" by {as_of}"
        raise InputError(f"No day of these bars is finished{by}, so `trade_on` has no close.")
    closes = bars.groupby(days[: len(bars)]).last()
    closes.attrs = dict(quotes.prices.attrs)
    return replace(quotes, prices=closes, bars=bars)


def _finished_rows(bars: pd.DataFrame, as_of: Any) -> int:
    """Return how many of the first rows belong to days that are over."""
    stamps = bars.index.tz_localize(None)
    days, closed = stamps.normalize(), len(bars)
    moment = None if as_of is None else _cutoff(as_of, bars.index)
    if moment is not None:
        closed = int(np.sum(stamps < moment))
    if not closed:
        return 0
    today = int(days.searchsorted(days[closed - 1]))
    first = int(days.searchsorted(days[today] - _LOOKBACK))
    length = _bar_length(bars.index[first:closed])
    if moment is not None:
        # No bar outlasts its day, though one of several hours may seem to.
        is_open = min(stamps[closed - 1] + length, days[today] + _DAY) > moment
        if is_open or (closed < len(bars) and days[closed] == days[today]):
            return today
        if closed < len(bars) and moment >= days[today] + _DAY:
            return closed  # however short it was, the market went on to another day

    now = calendar.now().tz_localize("UTC" if bars.index.tz else None)
    is_open = bars.index[closed - 1] <= now < bars.index[closed - 1] + length
    if not is_open and _last_day_is_complete(stamps[first:closed], bars.iloc[first:closed], length):
        return closed
    logging.getLogger(__name__).warning(
        "%s is left out, since it is unfinished: its last bar opens at %s.",
        calendar.show(days[today]), f"{stamps[closed - 1]:%H:%M}",
    )  # fmt: skip
    return today


def _cutoff(as_of: Any, dates: pd.DatetimeIndex) -> pd.Timestamp:
    """Return `as_of` on the clock of the `dates`. A date stands for the midnight that ends it."""
    first, last = date_span(as_of, as_of, intraday_zone(dates))
    assert first is not None and last is not None
    return last + _SECOND if last + _SECOND - first >= _DAY else first


def _bar_length(dates: pd.DatetimeIndex) -> pd.Timedelta:
    """Return the median step between bars of the same day, so that nights do not count."""
    steps = (dates[1:] - dates[:-1])[dates.normalize().duplicated()[1:]]
    return steps.median() if len(steps) else _DAY


def _last_day_is_complete(
    stamps: pd.DatetimeIndex, bars: pd.DataFrame, length: pd.Timedelta
) -> bool:
    """Return whether the last day has all its bars, both for the market and for most assets."""
    priced, days = bars.notna().to_numpy(), stamps.normalize()
    starts = np.flatnonzero(~days.duplicated())
    hours = (stamps - days).to_numpy()
    market, typical = [], []
    for start, end in zip(starts, [*starts[1:], len(days)], strict=True):
        own = priced[start:end, priced[start:end].any(axis=0)]
        # One feed that is fresher than the rest does not finish the day for them.
        lasts = np.sort(end - 1 - own[::-1].argmax(axis=0))
        firsts = np.sort(start + own.argmax(axis=0))
        market.append(hours[[start, end - 1]])
        typical.append(hours[[firsts[len(firsts) // 2], lasts[(len(lasts) - 1) // 2]]])
    return all(
        _last_session_is_complete(
            pd.DataFrame(np.array(each), days[starts], ["first", "last"]), length
        )
        for each in (market, typical)
    )


def _last_session_is_complete(sessions: pd.DataFrame, length: pd.Timedelta) -> bool:
    """Return whether the last session ran as long or as late as usual. In doubt, it did not.

    `sessions` holds the time of day of each day's first and last bar.
    """
    (first, last), earlier = sessions.iloc[-1], sessions.iloc[:-1]
    if last + length >= _DAY:
        return True
    alike = earlier[earlier.index.day_of_week == sessions.index[-1].day_of_week]
    if len(alike) >= _LEAST_WEEKS:  # currencies close early on Fridays
        earlier = alike
    # A change of clocks moves both ends of a session that is stamped in UTC, and not its length.
    spans = earlier["last"] - earlier["first"]
    usual_span, usual_last = (
        each.quantile(0.5, interpolation="higher") for each in (spans, earlier["last"])
    )
    if usual_last + length >= _DAY:  # it never closes, so only midnight ends a day
        return False
    is_long = last - first >= usual_span and last >= usual_last - _CLOCK_CHANGE
    return bool(is_long or last >= usual_last + _CLOCK_CHANGE)
