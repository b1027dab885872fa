"""Paging through an exchange's candles. ccxt's own paging silently drops the oldest ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

_SAFE_WINDOW = 90  # bars that every exchange searches in full; Bitget's contracts allow no more


@dataclass(frozen=True)
class Pager:
    """Finds every candle, whichever way the exchange reads a start and a limit.

    Some send the first candles after the start. Some search a window, which may be shorter than
    the limit, and send its first or its last candles. Some send their latest, whatever the start.

    Parameters
    ----------
    request
        Gives the candles from a time on, up to a number of them, by opening time.
    bar
        The length of a candle.
    limit
        The most candles to ask for.
    full_window
        The exchange is known to search all the bars that are asked of it.
    """

    request: Callable[[pd.Timestamp, int], pd.DataFrame]
    bar: pd.Timedelta
    limit: int
    full_window: bool

    def pages(
        self, since: pd.Timestamp, until: pd.Timestamp
    ) -> Iterator[tuple[pd.DataFrame, pd.Timestamp]]:
        """Candles from `since` to at least `until`, each page with the time that it reaches."""
        window = self.limit if self.full_window else min(self.limit, _SAFE_WINDOW)
        # A window with both its ends holds one candle too many, and some drop the first.
        overlap = self.bar * int(not self.full_window)
        count = self.limit
        while since < until:
            candles = self.request(since - overlap, count).loc[since:]
            if len(candles):  # a short page proves nothing, so go on from its end
                first, last = candles.index[[0, -1]].floor(self.bar)
                if count > window and since < first < since + count * self.bar:
                    # A listing, a halt, or only the end of the window: narrow requests tell.
                    earlier = [page for page, _ in replace(self, limit=window).pages(since, first)]
                    candles = pd.concat([candles, *earlier]).sort_index(kind="stable")
                    candles = candles[candles.index < last + self.bar]
                since, count = last + self.bar, self.limit
            elif count > window:
                count = window
                continue
            else:  # one bar short, since a window may end on its last bar's opening time
                since += (window - 1) * self.bar - overlap
            yield candles, since
