"""These signals are computed from the window's own returns."""

import numpy as np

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


def _year_and_month(now: Snapshot) -> tuple[Matrix, Matrix]:
    """Split the last year of returns into its first eleven twelfths and its last twelfth."""
    year = now.window.filled[-max(round(now.periods_per_year), 2) :]
    month = max(round(len(year) / 12), 1)
    return year[:-month], year[-month:]


def _log_return(returns: Matrix) -> Vector:
    return np.log(np.maximum(np.prod(1 + returns, axis=0), TINY))
