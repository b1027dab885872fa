"""These signals are computed from the window's own returns."""

import numpy as np
import pandas as pd

from schurfolio.numerics.arrays import TINY, Matrix, Vector
from schurfolio.strategies.snapshot import Snapshot


def shrunk_mean(now: Snapshot) -> Vector:
    """The window's mean returns, shrunk to that of minimum variance (Jorion, 1986)."""
    returns, risk = now.window.filled, now.risk
    (rows, assets), means = returns.shape, returns.mean(axis=0)
    if (direction := risk.solve(np.ones(assets))) is None:
        raise risk.singular()
    deviations = means - (common := direction @ means / direction.sum())
    solved = risk.solve(deviations)
    assert solved is not None  # the same matrix has just been solved
    intensity = (assets + 2) / (assets + 2 + rows * deviations @ solved)
    return now.periods_per_year * (common + (1 - intensity) * deviations)


def momentum(now: Snapshot) -> Vector:
    """The log return over a year without its last month. A shorter window stands for the year."""
    return _log_return(_year_and_month(now)[0])


def reversal(now: Snapshot) -> Vector:
    """Minus the log return over the last month, which momentum leaves out."""
    return -_log_return(_year_and_month(now)[1])


def past_means(returns: pd.DataFrame, window: int, periods_per_year: float) -> pd.DataFrame:
    return _trailing_mean(returns, window)


def past_momentum(returns: pd.DataFrame, window: int, periods_per_year: float) -> pd.DataFrame:
    year, month = _lengths(window, periods_per_year)
    return _trailing_mean(np.log1p(returns), year - month).shift(month)


def past_reversal(returns: pd.DataFrame, window: int, periods_per_year: float) -> pd.DataFrame:
    return -_trailing_mean(np.log1p(returns), _lengths(window, periods_per_year)[1])


def _trailing_mean(returns: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Average over `rows`, or over half as many at first, so that a first decision has a past."""
    return returns.rolling(rows, (rows + 1) // 2).mean()


def _lengths(window: int, periods_per_year: float) -> tuple[int, int]:
    """Return the rows in a year, or in a shorter `window`, and those in a twelfth of that."""
    year = min(max(round(periods_per_year), 2), window)
    return year, max(round(year / 12), 1)


def _year_and_month(now: Snapshot) -> tuple[Matrix, Matrix]:
    """Split the last year of returns into its first eleven twelfths and its last twelfth."""
    returns = now.window.filled
    year, month = _lengths(len(returns), now.periods_per_year)
    return returns[-year:-month], returns[-month:]


def _log_return(returns: Matrix) -> Vector:
    return np.log(np.maximum(np.prod(1 + returns, axis=0), TINY))
