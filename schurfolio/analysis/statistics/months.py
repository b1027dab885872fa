"""This module compounds returns by calendar month."""

import numpy as np
import pandas as pd

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]


def monthly_returns(returns: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each strategy and year, with each month's return and the year's `total`.

    A month without any row of returns is NaN.
    """
    dates, strategies = returns.index, returns.columns
    places, years = pd.factorize(dates.year)
    months, starts = np.unique(places * len(MONTHS) + dates.month - 1, return_index=True)
    growth = np.full((len(strategies), len(years) * len(MONTHS)), np.nan)
    growth[:, months] = np.multiply.reduceat(1 + returns.to_numpy(), starts).T
    by_year = growth.reshape(-1, len(MONTHS))
    labels = strategies.repeat(len(years))
    index = pd.MultiIndex.from_arrays(
        [*map(labels.get_level_values, labels.names), np.tile(years, len(strategies))],
        names=[*labels.names, "year"],
    )
    return pd.DataFrame(by_year - 1, index, MONTHS).assign(total=np.nanprod(by_year, axis=1) - 1)
