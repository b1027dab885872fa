"""Whether a difference in variance is more than luck."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from schurfolio.arrays import Matrix, Vector
from schurfolio.errors import InputError
from schurfolio.tapering import long_run_covariance, taper

LEAST_ROWS = 30
LEVEL = 0.05
_SAME = 1e-7  # strategies whose squared returns agree this closely differ only by rounding


def variance_test(returns: pd.DataFrame, baseline: Any) -> pd.DataFrame:
    """Each column's variance over the baseline column's: Ledoit and Wolf's (2011) paired test.

    Gives the ratio, its 95% interval, its p-value alone, and that corrected by Holm's method.
    Volatility clusters for months, so the one bandwidth is long: a third of the rows. Student's
    t then allows for the noise which that leaves in the standard error.
    """
    losses, base = _losses(returns), returns.columns.get_loc(baseline)
    rows, variances = len(losses), losses.mean(axis=0)
    influence = losses / variances - losses[:, [base]] / variances[base]
    distinct = np.abs(influence).max(axis=0) > _SAME

    lags = rows // 3
    weights = taper(lags, "parzen")
    lost_to_the_mean = (2 * weights.sum() - 1) / rows
    freedom = rows / (2 * weights @ weights - 1)
    long_run = long_run_covariance(influence, lags, "parzen").diagonal()
    error = np.sqrt(np.maximum(long_run, 1e-300) / (rows * (1 - lost_to_the_mean)))
    log_ratio = np.log(variances / variances[base])
    reach = stdtrit(freedom, 1 - LEVEL / 2) * error
    alone = 2 * stdtr(freedom, -np.abs(log_ratio) / error)
    alone[np.abs(log_ratio) < _SAME] = 1.0
    alone[base] = np.nan
    table = {
        "variance_ratio": np.exp(log_ratio),
        "ratio_low": np.exp(log_ratio - reach * distinct),
        "ratio_high": np.exp(log_ratio + reach * distinct),
        "p_value": _holm(alone),
        "p_value_alone": alone,
    }
    return pd.DataFrame(table, returns.columns)


def confidence_set(returns: pd.DataFrame, seed: int = 0) -> pd.Series:
    """True for the columns that cannot be told from the least variance (Hansen et al., 2011)."""
    losses = _losses(returns)
    losses /= losses.mean()
    # arch cannot compare a strategy with its copy, so one stands for both.
    means = losses.mean(axis=0)
    order = np.argsort(means, kind="stable")
    fresh = np.append(True, np.diff(means[order]) > _SAME)
    included = [0]
    if fresh.sum() > 1:
        from arch.bootstrap import MCS  # slow to import

        test = MCS(
            losses[:, order[fresh]], LEVEL, block_size=len(losses) // 16, method="max", seed=seed
        )
        test.compute()
        included = [*map(int, test.included)]
    members = np.empty(len(order), bool)
    members[order] = np.isin(fresh.cumsum() - 1, included)
    return pd.Series(members, returns.columns, name="in_confidence_set")


def _losses(returns: pd.DataFrame) -> Matrix:
    values = returns.dropna(how="all").to_numpy(float)
    losses = (values - values.mean(axis=0)) ** 2
    if len(values) < LEAST_ROWS or not (losses.sum(axis=0) > 0).all():
        raise InputError(
            f"A test takes {LEAST_ROWS} or more rows of returns that vary and have no gaps."
        )
    return losses


def _holm(p_values: Vector) -> Vector:
    order = np.argsort(p_values)[: np.sum(~np.isnan(p_values))]
    corrected = p_values.copy()
    corrected[order] = np.minimum(
        np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1
    )
    return corrected
