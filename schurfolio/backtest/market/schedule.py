"""The rebalancing schedule sets the rows on which decisions are taken."""

import numpy as np
import pandas as pd

from schurfolio.numerics.arrays import Indices

_A_YEAR = {"daily": 365, "weekly": 52, "monthly": 12, "quarterly": 4, "yearly": 1, "never": 1}


def decision_rows(
    dates: pd.DatetimeIndex, window: int, rebalance: str | int, offset: int = 0, first: int = 0
) -> Indices:
    """Return the scheduled rows, delayed by `offset` rows, that have `window` returns behind them.

    A calendar schedule takes each period's first row, because a row is not known to be a period's
    last until the next one arrives. No row comes before `first`.
    """
    if rebalance == "never":
        rows = np.array([max(window, first) + offset])
    elif not isinstance(rebalance, str):
        rows = np.arange(window + offset, len(dates), rebalance)
    else:  # pandas knows each of these periods by its initial
        periods = dates.tz_localize(None).to_period(rebalance[0].upper()).asi8
        rows = 1 + offset + np.flatnonzero(np.diff(periods))
    return rows[(max(window, first) <= rows) & (rows < len(dates))]


def rebalances_a_year(rebalance: str | int, periods_per_year: float) -> float:
    """Return how many decisions a year the schedule takes. One that never rebalances counts 1."""
    if isinstance(rebalance, str):
        return min(_A_YEAR[rebalance], periods_per_year)
    return periods_per_year / rebalance
