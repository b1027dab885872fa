"""We page through candles ourselves, since ccxt's paging silently drops the oldest ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

_SAFE_WINDOW = 90  # bars that every exchange searches in full; Bitget's contracts allow no more


@dataclass(frozen=True)
class Pager:
    """A pager finds every candle, whichever way the exchange reads a start and a limit.

    Some send the first candles after the start. Some search a window, which may be shorter than
    the limit, and send its first or its last candles. Some send their latest, whatever the start.

    Parameters
    ----------
    request
        A function of (start, count) that returns up to that many candles, by opening time.
    bar
        The length of a candle.
    limit
        The most candles to ask for.
    full_window
        Whether the exchange is known to search all the bars that are asked of it.
    """

    request: Callable[[pd.Timestamp, int], pd.DataFrame]
    bar: pd.Timedelta
    limit: int
    full_window: bool

    def pages(
        self, since: pd.Timestamp, until: pd.Timestamp
    ) -> Iterator[tuple[pd.DataFrame, pd.Timestamp]]:
        """Yield pages of candles from `since` to at least `until`, each with the time reached."""
        window = self.limit if self.full_window else min(self.limit, _SAFE_WINDOW)
        # A window with both its ends holds one candle too many, and some drop the first.
        overlap = self.bar * int(not self.full_window)
        count = self.limit
        while since < until:
            candles = self.request(since - overlap, count).loc[since:]
            if len(candles):  # a short page may not be the last, so go on from its end
                first, last = candles.index[[0, -1]].floor(self.bar)
                if count > window and since < first < since + count * self.bar:
                    # The page starts late. That may be a listing or a halt, or the exchange may
                    # have sent only the end of the window. Narrower requests find any that it left.
                    earlier = [page for page, _ in replace(self, limit=window).pages(since, first)]
                    candles = pd.concat([candles, *earlier]).sort_index(kind="stable")
                    candles = candles[candles.index < last + self.bar]
                since, count = last + self.bar, self.limit
            elif count > window:
                count = window
                continue
            else:  # advance one bar less, since a window may end on its last bar's opening time
                since += (window - 1) * self.bar - overlap
            yield candles, since
