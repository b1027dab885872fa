"""Find the first row of the prices on which each row of a dated table may be used.

Loading labels daily prices by their dates alone. Their zone and closing times are kept in the
panel's `attrs`, so that a row stamped after a close still waits for the next one.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.data.quality.calendar import has_rows_within_a_day
from schurfolio.data.quality.panel import has_daily_bars

CLOSES = "closing_times"  # the key in a panel's `attrs`
_DAY, _SECOND = pd.Timedelta(days=1), pd.Timedelta(seconds=1)
# Midnight in these zones falls on the day before in UTC.
_EASTERN_ZONES = (
    "Europe/London", "Europe/Berlin", "Europe/Helsinki", "Asia/Kolkata", "Asia/Shanghai",
    "Asia/Tokyo", "Australia/Sydney", "Pacific/Auckland",
)  # fmt: skip


class Timeline(NamedTuple):
    """A timeline holds the prices' dates, and any closing times that loading took off them."""

    dates: pd.DatetimeIndex
    closes: dict[str, str] | None = None

    def known_from(self, table: pd.DataFrame, close: str = "first") -> pd.DatetimeIndex:
        """Return the earliest label of the prices that may use each row of a dated `table`.

        Where assets close at different times, `close` says whether the "first" or "last" counts.
        The result has a zone only if both the table and the prices are stamped with instants.
        """
        dates, own = self.dates, table.index
        is_dates_only = dates.is_normalized
        closes = self.closes if self.closes and is_dates_only and dates.tz is None else {}
        zone = dates.tz or closes.get("zone", "UTC")
        if own.tz is None and "time_zone" in table.attrs:  # its file gave the zone
            own = own.tz_localize(table.attrs["time_zone"])
        # The stamps name whole days if they are all at midnight in some zone that they may mean.
        views = [own] if own.tz is None else [own, own.tz_convert(zone), own.tz_convert("UTC")]
        days = next((view for view in views if view.is_normalized), None)
        if days is not None and not has_rows_within_a_day(dates):
            return days.tz_localize(None)
        if days is not None and not table.attrs.get("is_on_bars"):
            own = days + pd.DateOffset(days=1)  # among finer bars, a day is known once it is over
        instants = own if own.tz is None else own.tz_convert(zone)
        local = instants.tz_localize(None)
        if not is_dates_only:
            return local if dates.tz is None else instants
        if close in closes:
            return _next_close(local, dates, closes[close])
        if not has_daily_bars(table):
            return local.normalize()
        # No closing time is known, so take the latest date that a daily stamp could mean.
        meanings = [view.tz_localize(None).normalize() for view in views]
        if str(own.tz or "UTC") == "UTC" and _is_a_day_behind(own):
            meanings.append(own.tz_localize(None).ceil("D"))
        return pd.DatetimeIndex(np.max(meanings, axis=0))


def record_closes(stamps: Sequence[pd.Series]) -> dict[str, str]:
    """Summarise each source's stamps, by date, as a zone and each day's first and last close.

    Only changes of time are listed, and as text, since pandas copies `attrs` at every step.
    """
    timed = [each for each in stamps if not pd.DatetimeIndex(each).is_normalized]
    zone = common_zone(timed or [each for each in stamps if each.dt.tz])
    record = {"zone": zone} if zone else {}
    if timed:
        local = pd.concat(
            each.dt.tz_convert(zone or "UTC").dt.tz_localize(None) if each.dt.tz else each
            for each in timed
        )
        seconds = ((local - local.index) / _SECOND).groupby(level=0)
        for name, times in (("first", seconds.min()), ("last", seconds.max())):
            changes = times[times.diff() != 0]
            record[name] = json.dumps(dict(zip(changes.index.astype(str), changes, strict=True)))
    return record


def common_zone(stamps: Sequence[pd.Series]) -> str | None:
    """Return the name of the zone that all sources share, unless it is UTC."""
    zones = {str(each.dt.tz or "UTC") for each in stamps}
    return zones.pop() if len(zones) == 1 and zones != {"UTC"} else None


def _next_close(
    moments: pd.DatetimeIndex, dates: pd.DatetimeIndex, record: str
) -> pd.DatetimeIndex:
    """Return the date of the first close at or after each moment, counting days without prices."""
    changes = json.loads(record)
    in_force = (pd.DatetimeIndex([*changes]).searchsorted(dates, "right") - 1).clip(0)
    times = pd.to_timedelta(np.array([*changes.values()])[in_force], "s").round("us")
    rows = np.searchsorted((dates + times).to_numpy(), moments.to_numpy())
    days = (moments - times[rows.clip(max=len(dates) - 1)]).ceil("D")
    after_missed = dates[rows - 1] + _DAY  # the close before may have been an early one
    return days.where((rows == 0) | (days >= after_missed), after_missed)


def _is_a_day_behind(stamps: pd.DatetimeIndex) -> bool:
    """Tell whether stamps look like the next day's, in a zone to the east, stored as UTC."""
    clock = stamps.tz_localize(None)
    has_weekends, would_have = ((each.day_of_week >= 5).any() for each in (clock, clock.ceil("D")))
    if has_weekends != would_have:
        return bool(has_weekends)
    if stamps.tz is None and len({*clock.time}) == 1:  # a local close, such as 16:00
        return False
    return any(clock.tz_localize("UTC").tz_convert(zone).is_normalized for zone in _EASTERN_ZONES)
