"""These rules say on which rows a market counts as open, without looking at later rows.

The one exception is the first four weeks, which settle whether weekends count.
"""

import numpy as np
import pandas as pd

from schurfolio.numerics.arrays import Mask

LONGEST_HOLIDAY = 6  # rows; Chinese markets close for about a week
_LONGEST_CLOSURE = np.timedelta64(10, "D")  # the same, with its weekends
_LONG_WEEKEND = np.timedelta64(4, "D")
_FIRST_WEEKS = np.timedelta64(28, "D")
_SATURDAY, _SUNDAY = 5, 6
_RECENT_ROWS = 252
_REGULAR_ROWS = 10  # rows in a row with a price, after which a missing one is noticed


def common_rows(dates: pd.DatetimeIndex, priced: Mask, calendar: str) -> Mask:
    """Return which rows to keep, so that all assets share one calendar.

    Where some assets take weekends off and others do not, only the rows on which the former trade
    are kept. A coin's weekend move then falls in Monday's return, as a stock's does.
    """
    weekdays, everything = dates.day_of_week.to_numpy(), np.ones(len(dates), bool)
    if calendar == "all" or not (weekdays == _SATURDAY).any():
        return everything
    closed = (_SATURDAY, _SUNDAY) if calendar == "weekdays" else _days_off(dates, priced)
    if not closed:
        return everything
    trading = np.logical_or.reduce(priced & _five_day(dates, priced), axis=1)
    return ~np.isin(weekdays, closed) & (trading | ~_soon_after(dates, trading, _LONGEST_CLOSURE))


def resting(dates: pd.DatetimeIndex, priced: Mask) -> Mask | None:
    """Mark the weekend cells of assets that take weekends off in a market that stays open.

    The result is None if there are no such cells.
    """
    weekdays = dates.day_of_week.to_numpy()
    if priced[weekdays == _SATURDAY].all():
        return None
    off = (weekdays >= _SATURDAY)[:, None] & ~priced & _five_day(dates, priced)
    for column in np.flatnonzero(off.any(axis=0)):
        off[:, column] &= _soon_after(dates, priced[:, column], _LONG_WEEKEND)
    return off if off.any() else None


def moves_on_saturdays(panel: pd.DataFrame) -> Mask:
    """Return, by asset, whether its daily or finer prices move at weekends, as coins' do."""
    weekdays, prices = panel.index.day_of_week.to_numpy(), panel.to_numpy()
    # Friday's session elsewhere may run into Saturday's first hours, but not into its last.
    ends = np.flatnonzero((weekdays[1:-1] == _SATURDAY) & (weekdays[2:] == _SUNDAY)) + 1
    changes = np.abs(prices[ends] - prices[ends - 1])
    return 2 * (changes > 0).sum(axis=0) > np.maximum((changes >= 0).sum(axis=0), 2)


def holidays(trading: Mask) -> Mask:
    """Mark the rows on which a market is shut for a holiday.

    They are the first `LONGEST_HOLIDAY` rows of each spell without `trading`, once the market has
    traded at all.
    """
    rows = np.arange(len(trading))
    last = np.maximum.accumulate(np.where(trading, rows, -LONGEST_HOLIDAY - 1))
    return ~trading & (rows - last <= LONGEST_HOLIDAY)


def partial_rows(priced: Mask) -> Mask:
    """Mark the rows on which many assets lack a price at once, as on a holiday or a late feed.

    Many means most of those that were being priced, or a quarter of them and at least three. A
    spell that outlasts any holiday is real, so its later rows are not marked.
    """
    partial, reached = np.zeros(len(priced), bool), 0
    lost = np.count_nonzero(priced[:-1] & ~priced[1:], axis=1)
    for first in (1 + np.flatnonzero(lost > 1)).tolist():
        if first <= reached:
            continue
        before = slice(max(first - _REGULAR_ROWS, 0), first)
        regular = priced[before][~partial[before]].all(axis=0)
        missing = np.count_nonzero(regular & ~priced[first : first + LONGEST_HOLIDAY], axis=1)
        many = _is_most(missing, regular.sum()) | (missing >= max(3, regular.sum() / 4))
        reached = first + int(np.logical_and.accumulate(many).sum())
        partial[first:reached] = True
    return partial


def last_full_row(priced: Mask) -> int:
    """Return the last row on which at least half of the usual number of assets have a price.

    The usual number is the count before the latest lasting collapse, in which most prices stopped
    within a week. Without a collapse, it is the largest count in the last 252 rows.
    """
    counts = priced.sum(axis=1)
    later = np.maximum.accumulate(counts[::-1])[::-1][LONGEST_HOLIDAY:]
    cliffs = np.flatnonzero(_is_most(counts[: len(later)] - later, counts[: len(later)]))
    usual = counts[cliffs[-1]] if len(cliffs) else counts[-_RECENT_ROWS:].max()
    return int(np.flatnonzero(~_is_most(usual - counts, usual))[-1])


def _is_most(missing: np.ndarray, count: np.ndarray | int) -> Mask:
    """Return where `missing` is more than one, and more than half of `count`."""
    return (missing > 1) & (2 * missing > count)


def _days_off(dates: pd.DatetimeIndex, priced: Mask) -> tuple[int, ...]:
    """Return the days of the week on which some five-day market was shut in the first weeks."""
    days = dates.tz_localize(None).normalize()
    early = days < days[0] + _FIRST_WEEKS
    by_day = pd.DataFrame(priced[early]).groupby(days[early]).any()
    counts = by_day.groupby(by_day.index.day_of_week).sum().reindex(range(7), fill_value=0)
    shut = counts.to_numpy() == 0
    # A short life or a sparse history is not evidence of a calendar.
    five_day = (
        shut[_SATURDAY] & (shut.sum(axis=0) <= 2) & (counts.sum().to_numpy() >= len(by_day) / 2)
    )
    return tuple(np.flatnonzero(shut[:, five_day].any(axis=1)).tolist())


def _five_day(dates: pd.DatetimeIndex, priced: Mask) -> Mask:
    """Return, by row and asset, whether under 5% of its prices so far fell on Saturdays."""
    saturdays = priced & (dates.day_of_week == _SATURDAY)[:, None]
    return 20 * saturdays.cumsum(axis=0, dtype=np.int32) < priced.cumsum(axis=0, dtype=np.int32)


def _soon_after(dates: pd.DatetimeIndex, happened: Mask, span: np.timedelta64) -> Mask:
    """Mark the rows that are at most `span` after the latest one on which `happened` is True."""
    stamps = pd.Series(dates.tz_localize(None))
    return (stamps - stamps.where(happened).ffill() <= span).to_numpy()
