"""The rows on which decisions are taken."""

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices


def decision_rows(dates: pd.DatetimeIndex, window: int, rebalance: str | int) -> Indices:
    """Every scheduled row with `window` returns behind it.

    Calendar schedules take a period's first row: unlike its last, it is known when it comes.
    """
    if not isinstance(rebalance, str):
        return np.arange(window, len(dates), rebalance)
    # pandas knows each of these periods by its initial.
    periods = dates.tz_localize(None).to_period(rebalance[0].upper()).asi8
    firsts = 1 + np.flatnonzero(np.diff(periods))
    return firsts[firsts >= window]
