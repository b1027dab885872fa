"""This module measures backtest overfitting: how much of a winner's lead is luck."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from schurfolio.analysis.statistics.criteria import Criterion
from schurfolio.numerics.arrays import Indices, Matrix

_BLOCKS = 16
LEAST_ROWS = 4 * _BLOCKS
_CELLS_AT_ONCE = 2_000_000


def probability_of_overfitting(returns: Matrix, criterion: Criterion) -> float:
    """Return how often the best in half of the rows is below the median in the other half.

    This is the combinatorially symmetric cross-validation of Bailey, Borwein, López de Prado and
    Zhu (2017), over every way of halving 16 blocks. Among equals it is about 0.5.

    Parameters
    ----------
    returns : ndarray of shape (rows, strategies)
        The trials' returns, in excess of the criterion's reference.
    criterion
        The measure that picks the best.
    """
    starts = np.linspace(0, len(returns), _BLOCKS, endpoint=False).astype(int)
    counts = np.diff(starts, append=len(returns))
    sums, squares = (np.add.reduceat(returns**power, starts) for power in (1, 2))
    halves = np.array([*combinations(range(_BLOCKS), _BLOCKS // 2)])
    chosen = np.zeros((len(halves), _BLOCKS))
    np.put_along_axis(chosen, halves, 1, axis=1)

    def losses(blocks: Matrix) -> Matrix:
        """Return the losses over each set of blocks, in single precision so that copies tie."""
        rows = (blocks @ counts)[:, None]
        mean = blocks @ sums / rows
        variance = np.maximum(blocks @ squares / rows - mean**2, 0)
        return criterion.loss(mean, variance).astype(np.float32)

    failures = 0.0
    for part in np.array_split(chosen, 1 + len(chosen) * returns.shape[1] // _CELLS_AT_ONCE):
        out_of_sample = losses(1 - part)
        winners = np.take_along_axis(out_of_sample, losses(part).argmin(axis=1)[:, None], axis=1)
        # At the median exactly, it counts as half a failure.
        failures += np.sum(1 + np.sign(np.sign(winners - out_of_sample).sum(axis=1))) / 2
    return failures / len(chosen)


def deflated_sharpe(returns: Matrix, chosen: int | None = None) -> tuple[float, float]:
    """Compute the deflated Sharpe ratio of one trial (Bailey and López de Prado, 2014).

    Parameters
    ----------
    returns : ndarray of shape (rows, strategies)
        The trials' returns, in excess of what takes no skill to earn.
    chosen
        The column to test; by default that with the highest Sharpe ratio.

    Returns
    -------
    confidence : float
        The confidence that its true ratio is above the hurdle, given its skewness and kurtosis.
    hurdle : float
        The highest ratio, per period, to expect among so many trials without skill.
    """
    ratios = returns.mean(axis=0) / returns.std(axis=0, ddof=1)
    chosen = int(ratios.argmax()) if chosen is None else chosen
    trials, best = len(ratios), returns[:, chosen]
    hurdle = 0.0
    if trials > 1:
        first, second = ndtri(1 - 1 / trials), ndtri(1 - 1 / (trials * np.e))
        hurdle = ratios.std(ddof=1) * ((1 - np.euler_gamma) * first + np.euler_gamma * second)
    z_scores, ratio = (best - best.mean()) / best.std(), ratios[chosen]
    spread = 1 - np.mean(z_scores**3) * ratio + (np.mean(z_scores**4) - 1) / 4 * ratio**2
    return float(ndtr((ratio - hurdle) * np.sqrt((len(best) - 1) / spread))), float(hurdle)


def yearly_choices(
    returns: pd.DataFrame, criterion: Criterion, least_rows: int, failures: Indices
) -> dict[int, int]:
    """Return, for each year with `least_rows` before it, the column that led until then.

    A column can be chosen until its row in `failures`, from which it is known to have failed.
    """
    years, values, choices = returns.index.year.to_numpy(), returns.to_numpy(), {}
    for row in (1 + np.flatnonzero(np.diff(years))).tolist():
        if row >= least_rows and (surviving := failures >= row).any():
            losses = criterion.loss(values[:row].mean(0), values[:row].var(0))
            choices[int(years[row])] = int(np.where(surviving, losses, np.inf).argmin())
    return choices
