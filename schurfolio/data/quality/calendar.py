"""The length of a bar, the periods in a year and any gaps are inferred from a panel's dates."""

import time

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from schurfolio.errors import InputError

_DAY = np.timedelta64(1, "D")
# Bars of about this many days come this many times a year.
_LONG_BARS = ((7, 52), (14, 26), (30.4, 12), (91.3, 4), (365.25, 1))
_STREAK = 7  # steps in a row, which is more than holidays can lengthen
_BAR_CHANGE_FACTOR = 4.5  # steps this many times longer are bars of another length


def bar_days(dates: pd.DatetimeIndex) -> float:
    """Return the median time from one row to the next, in days."""
    return float(np.median(np.diff(dates.tz_localize(None).to_numpy()) / _DAY))


def has_rows_within_a_day(dates: pd.DatetimeIndex) -> bool:
    """Return whether any two of the ascending `dates` fall on one day, by their own clock."""
    days = _days(dates)
    return bool((days[1:] == days[:-1]).any())


def _days(dates: pd.DatetimeIndex) -> NDArray[np.datetime64]:
    return dates.tz_localize(None).to_numpy().astype("M8[D]")  # far quicker than `normalize`


def periods_per_year(dates: pd.DatetimeIndex) -> float:
    """Return the number of rows in a year, by which returns and variances are annualised.

    Parameters
    ----------
    dates
        The rows' dates: two or more, ascending.

    Returns
    -------
    float
        252 or 365 for daily rows, 52 for weekly, 12 for monthly, else the bars in a year.
    """
    bar = bar_days(dates)
    if bar > 1.5:
        usual = (count for days, count in _LONG_BARS if abs(bar / days - 1) < 0.1)
        span = (dates[-1] - dates[0]) / _DAY
        return float(next(usual, 365.25 * (len(dates) - 1) / span))
    days, bars = np.unique(_days(dates), return_counts=True)
    # Holidays and missing days are rare, but a market with weekends breaks once in five days.
    every_day = np.sum(np.diff(days) > _DAY) < 0.1 * len(days) and not np.is_busday(days).all()
    return (365.0 if every_day else 252.0) * (1 if bar > 0.9 else float(np.median(bars)))


def describe_holes(dates: pd.DatetimeIndex) -> str | None:
    """Return a warning if some rows lie further apart than any holiday explains, or else None."""
    steps = np.diff(dates.tz_localize(None).to_numpy()) / _DAY
    holes = np.sum(steps > max(12, 3 * np.median(steps))) if len(steps) else 0
    if not holes:
        return None
    longest = steps.argmax()
    where = "once," if holes == 1 else f"{holes} times, furthest"
    return (
        f"The dates jump {where} from {show(dates[longest])} to {show(dates[longest + 1])}. "
        "A jump counts as one period, which overstates risk."
    )


def require_one_bar(dates: pd.DatetimeIndex) -> None:
    """Refuse rows whose spacing changes for good, as when monthly history precedes daily."""
    steps = np.diff(dates.tz_localize(None).to_numpy()) / _DAY
    if len(steps) < _STREAK or np.sum(steps > _BAR_CHANGE_FACTOR * steps.min()) < _STREAK:
        return
    spells = np.sort(sliding_window_view(steps, _STREAK), axis=1)
    least, usual = spells[:, 0], spells[:, _STREAK // 2]
    if least.max() > _BAR_CHANGE_FACTOR * usual.min():
        (early, first), (late, second) = sorted(
            (at, _duration(usual[at])) for at in (least.argmax(), usual.argmin())
        )
        raise InputError(
            f"The rows are {first} apart around {show(dates[early + _STREAK // 2])}, and {second} "
            f"apart around {show(dates[late + _STREAK // 2])}. Risk needs bars of one length: keep "
            "one span with `start` or `end`, or resample the prices."
        )


def _duration(days: float) -> str:
    return f"{days:.3g} day{'s' * bool(days > 1)}" if days >= 1 else f"{24 * days:.3g} hours"


def now() -> pd.Timestamp:
    """Return the present time in UTC, without a zone, as all timestamps here are."""
    return pd.Timestamp(time.time(), unit="s").floor("s")


def is_out_of_date(dates: pd.DatetimeIndex, moment: pd.Timestamp) -> bool:
    """Return whether more rows are missing by `moment` than a holiday or a slow feed explains."""
    last, bar = dates[-1].tz_localize(None), bar_days(dates)
    if bar > 1.5:
        return (moment - last) / _DAY > 2 * bar
    if (dates[-300:].day_of_week == 5).any():
        return (moment - last) / _DAY > 3 * bar
    return bool(np.busday_count(last.date(), moment.date()) > 3)


def show(date: pd.Timestamp) -> str:
    """Format a date for a message, with its time of day only if it has one."""
    return f"{date:%Y-%m-%d}" if date == date.normalize() else f"{date:%Y-%m-%d %H:%M}"
