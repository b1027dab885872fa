"""This module tests differences between strategies, for the stars, p-values and verdict.

Every pair of strategies is compared by its log variance ratio, or by its difference of Sharpe
ratios (Ledoit and Wolf 2011 and 2008), with a delta-method standard error from blocks of rows.
Romano and Wolf's (2005) step-down then corrects for the number of pairs. Its studentised bootstrap
flips the signs of whole blocks, for all pairs at once, so it keeps their correlation and their
fat tails.
"""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import TINY, Indices, Matrix, Vector

LEVEL = 0.05
LEAST_ROWS = 30
SHORT_RUN = 500  # with fewer rows than this, only a very large difference can be detected
DEFAULT_BASELINE = ("ledoit-wolf", "min-variance")
GAP_COLUMNS = ["gap", "gap_low", "gap_high"]
RATIO_COLUMNS = ["variance_ratio", "ratio_low", "ratio_high"]
P_COLUMNS = ["p_value", "p_value_alone"]

_BLOCKS = 16
_DRAWS = 4000
_MOST_PAIRS = 20_000  # which are all those of 200 strategies
_PAIRS_AT_ONCE = 32  # few enough that their draws stay in cache
_NON_BASELINE_WEIGHT = 0.7  # the weight of a pair without the baseline, which is of less interest
_CLUSTER_ROWS = 12  # blocks about this short cannot be independent, whatever the data show
_LONGEST_MEMORY = 150  # in rows, of the most persistent volatility that markets show
_ROUNDING = 1e-7  # strategies whose variances agree this closely differ only by rounding
_MOST_PERSISTENCE = 0.9  # the cap on the autocorrelation between blocks


def compare(
    returns: pd.DataFrame, baseline: Any = None, seed: int = 0, of_ratio: bool = False
) -> pd.DataFrame:
    """Test each column's loss against the baseline's, and find the confidence set.

    The loss is the log of the variance; or if `of_ratio`, minus the Sharpe ratio per period.
    Each row has the `gap` in loss to the baseline, its 95% interval, the p-values with and without
    the correction for multiple tests, and `in_confidence_set`.
    """
    values, names = _centred(returns), [*returns.columns]
    if baseline is None:
        baseline = DEFAULT_BASELINE if DEFAULT_BASELINE in names else names[0]
    if baseline not in names:
        raise unknown("baseline", baseline, names)
    base, count = names.index(baseline), len(names)
    starts = np.linspace(0, len(values), _BLOCKS, endpoint=False).astype(int)
    squares = np.add.reduceat(values**2, starts)
    variances = squares.sum(axis=0)
    shares, losses, inflation = squares / variances, np.log(variances), 1.0
    if of_ratio:  # each block's influence on the estimate
        deviations = np.sqrt(variances / len(values))
        losses = -returns.mean().to_numpy() / deviations
        expected = np.diff(starts, append=len(values))[:, None] / len(values)
        sums = np.add.reduceat(values, starts) / len(values)
        shares = -sums / deviations - losses / 2 * (shares - expected)
    else:
        inflation = _serial_correlation_factor(values, starts)

    first, second = _pairs(count, [base, int(losses.argmin())], seed)
    differences = shares[:, first] - shares[:, second]
    errors = np.linalg.norm(differences, axis=0) * np.sqrt(_BLOCKS / (_BLOCKS - 1))
    errors = errors * inflation + TINY
    gaps = np.abs(losses[first] - losses[second])
    scores = np.where(gaps > _ROUNDING, gaps / errors, 0.0)
    uncorrected = 2 * stdtr(_BLOCKS - 1, -scores)
    weights = np.where((first == base) | (second == base), 1.0, _NON_BASELINE_WEIGHT)
    corrected = np.maximum(_step_down(scores, differences, weights, seed), uncorrected)

    def by_pair(figures: Vector, with_itself: float) -> Matrix:
        """Arrange one figure for each pair as a symmetric matrix."""
        square = np.full((count, count), with_itself)
        square[first, second] = square[second, first] = figures
        return square

    p_values, gap = by_pair(corrected, 1.0), losses - losses[base]
    against_best = p_values[losses.argmin()]
    # Nothing loses to a rival unless it loses to the best too, so stars and p-values agree.
    p_value = np.maximum(p_values[base], np.where(gap > 0, against_best, against_best[base]))
    p_value[base] = np.nan
    half_width = stdtrit(_BLOCKS - 1, 1 - LEVEL / 2) * by_pair(errors, 0.0)[base]
    table = {
        "gap": gap,
        "gap_low": gap - half_width,
        "gap_high": gap + half_width,
        "p_value": p_value,
        "p_value_alone": by_pair(uncorrected, np.nan)[base],
        "in_confidence_set": against_best >= LEVEL,
    }
    return pd.DataFrame(table, returns.columns)


def variance_test(returns: pd.DataFrame, baseline: Any) -> pd.DataFrame:
    """Test each column's variance against the baseline's.

    Parameters
    ----------
    returns
        Dates by strategies: 30 or more rows, without gaps.
    baseline
        The label of one column.

    Returns
    -------
    DataFrame
        By column: `variance_ratio` to the baseline, its 95% interval (`ratio_low`, `ratio_high`),
        `p_value_alone`, and `p_value`, which is corrected for the number of strategies as in
        Romano and Wolf (2005), "Stepwise multiple testing as formalized data snooping".
    """
    table = compare(returns, baseline)
    ratios = np.exp(table[GAP_COLUMNS]).set_axis(RATIO_COLUMNS, axis=1)
    return ratios.join(table[P_COLUMNS])


def confidence_set(returns: pd.DataFrame, seed: int = 0, baseline: Any = None) -> pd.Series:
    """Find the strategies whose variance is not significantly above the least, at the 5% level.

    Parameters
    ----------
    returns
        Dates by strategies: 30 or more rows, without gaps.
    seed
        The bootstrap's seed.
    baseline
        The baseline of the `variance_test` that the set is to agree with. By default it is
        ("ledoit-wolf", "min-variance") if that is a column, else the first column.

    Returns
    -------
    Series
        By column, True for those in the set.
    """
    return compare(returns, baseline, seed)["in_confidence_set"]


def _pairs(count: int, reported: list[int], seed: int) -> tuple[Indices, Indices]:
    """Return the pairs to test: all of them, or among many strategies, as many as can be afforded.

    Those are every pair with a `reported` strategy, and a random sample of the others. The rest
    would only raise the hurdle a little, as the blocks leave them few directions to differ in.
    """
    first, second = np.triu_indices(count, 1)
    if len(first) <= _MOST_PAIRS:
        return first, second
    kept = np.isin(first, reported) | np.isin(second, reported)
    kept[np.random.default_rng(seed).choice(len(first), _MOST_PAIRS, replace=False)] = True
    return first[kept], second[kept]


def _centred(returns: pd.DataFrame) -> Matrix:
    """Return the returns less their means, and refuse any that cannot be tested."""
    values = returns.dropna(how="all").to_numpy(float)
    if len(values) < LEAST_ROWS or not (values.std(axis=0) > 0).all():
        raise InputError(
            f"A test takes {LEAST_ROWS} or more rows of returns that vary and have no gaps."
        )
    return values - values.mean(axis=0)


def _serial_correlation_factor(values: Matrix, starts: Indices) -> float:
    """Return the factor that widens standard errors for serial correlation between blocks.

    The persistence is that of the strategies' volatilities relative to each other.
    """
    relative = np.log(np.add.reduceat(np.abs(values), starts) + TINY)
    relative -= relative.mean(axis=0)
    relative -= relative.mean(axis=1, keepdims=True)
    persistence = np.sum(relative[1:] * relative[:-1]) / max(np.sum(relative**2), _ROUNDING**2)
    persistence = np.clip(persistence, 0, _MOST_PERSISTENCE)
    block = len(values) / _BLOCKS
    estimated = (1 + (_CLUSTER_ROWS / block) ** 2) * (1 + persistence) / (1 - persistence)
    return float(min(estimated, np.sqrt(1 + _LONGEST_MEMORY / block)))


def _step_down(scores: Vector, differences: Matrix, weights: Vector, seed: int) -> Vector:
    """Return each pair's p-value, corrected by Romano and Wolf's step-down.

    A pair's score is compared with the largest bootstrap score among it and all weaker pairs.
    """
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], (_DRAWS, _BLOCKS)).astype(np.float32)
    # A copy of a strategy adds no pair of its own: what is left of their difference is rounding.
    lengths = np.linalg.norm(differences, axis=0)
    directions = differences / np.where(lengths > _ROUNDING, lengths, np.inf)
    weighted = scores * weights
    weakest_first = np.argsort(weighted, kind="stable")
    p_values, largest = np.empty(len(scores)), np.zeros(_DRAWS, np.float32)
    # Squared scores order as scores do, and single precision is ample for counting them.
    hurdles = (weighted**2 / (_BLOCKS - 1)).clip(max=1 / _ROUNDING**2).astype(np.float32)
    for start in range(0, len(scores), _PAIRS_AT_ONCE):
        pairs = weakest_first[start : start + _PAIRS_AT_ONCE]
        drawn = np.square(directions[:, pairs].T.astype(np.float32) @ signs.T)
        drawn /= np.maximum(_BLOCKS - drawn, _ROUNDING)
        drawn *= np.square(weights[pairs, None], dtype=np.float32)
        for own in drawn:
            largest = np.maximum(own, largest, out=own)
        beyond = (drawn >= hurdles[pairs, None]).view(np.uint8).sum(axis=1, dtype=np.uint16)
        p_values[pairs] = (1 + beyond) / (1 + _DRAWS)
    p_values[weakest_first[::-1]] = np.maximum.accumulate(p_values[weakest_first[::-1]])
    return p_values
