"""This module learns a score's information coefficient from its record so far."""

import numpy as np
import pandas as pd

from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.strategies.signals.decay import levels_and_scores

_FEWEST_ROWS = 21  # of record, before anything is believed
MOST_DEVIATIONS = 10  # a return is clipped at this many of its volatilities


def learned_ics(past: Matrix, surprises: Matrix, horizon: int, lag: int) -> Vector:
    """Return the IC with the return over `horizon` rows, as it could be learned by each row.

    The estimate is shrunk by 1 - 1 / t^2, where t is its t-statistic, and is never negative. So a
    score that has shown no more than chance is not bet on, and none is bet against.

    Parameters
    ----------
    past : ndarray of shape (rows, assets)
        The signal as it was known on each row, with NaN for an asset that does not count.
    surprises : ndarray of shape (rows, assets)
        Each row's return, over the volatility that was known on the row before.
    horizon, lag
        The return begins `lag` rows after the signal is known, and lasts `horizon` rows.
    """
    scores = pd.DataFrame(levels_and_scores(past)[1])
    # Each return meets the mean of the scores whose horizon it falls in. The rows' payoffs then
    # share no returns, so their standard error is the plain one.
    bets = scores.fillna(0).rolling(horizon, 1).mean().shift(lag + 1).to_numpy()
    counts = scores.count(axis=1).rolling(horizon, 1).mean().shift(lag + 1)
    earned = np.nansum(bets * surprises.clip(-MOST_DEVIATIONS, MOST_DEVIATIONS), axis=1)
    record = (earned / counts.where(counts > 0)).expanding(min(_FEWEST_ROWS, len(past)))
    mean, squared_error = record.mean(), record.var() / record.count()
    shrunk = (mean - squared_error / mean).where(mean > 0, 0).clip(lower=0).fillna(0)
    return np.sqrt(horizon) * shrunk.to_numpy()
