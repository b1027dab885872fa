"""The candles of every coin exchange share these intervals, spans and this grid of UTC bars."""

import pandas as pd

from schurfolio.data.quality.calendar import now

BARS = {"1d": pd.Timedelta(days=1), "1h": pd.Timedelta(hours=1)}
FIRST_CANDLE = pd.Timestamp("2010-07-01")  # no exchange is older
_HOURLY_HISTORY = pd.Timedelta(days=730)  # how far back hourly bars go, unless a start is given


def candle_span(
    interval: str, start: pd.Timestamp | None, end: pd.Timestamp | None
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """Return the span of the finished bars from `start` to `end`, with an exclusive end."""
    bar = BARS[interval]
    until = min(now(), now() if end is None else end + bar).floor(bar)
    if start is None:
        start = FIRST_CANDLE if interval == "1d" else until - _HOURLY_HISTORY
    return max(start, FIRST_CANDLE).floor(bar), until


def on_utc_grid(candles: pd.DataFrame, bar: pd.Timedelta) -> pd.DataFrame:
    """Put each candle under the UTC bar in which it closes, so that no price is dated early.

    Parameters
    ----------
    candles
        Close and traded value, by opening time. Of two with one time, the first counts.
    bar
        The length of a candle.
    """
    candles = candles.dropna(subset="close")
    candles = candles[~candles.index.duplicated()].sort_index()
    by_bar = candles.groupby(candles.index.ceil(bar))
    return by_bar.last().assign(traded=by_bar["traded"].sum(min_count=1))
