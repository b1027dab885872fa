"""This module ranks the strategies, and sets each one's tests against the baseline beside it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.record import LEVELS, Strategy
from schurfolio.analysis.statistics.criteria import VARIANCE, Criterion
from schurfolio.analysis.statistics.significance import (
    DEFAULT_BASELINE,
    GAP_COLUMNS,
    LEAST_ROWS,
    P_COLUMNS,
    RATIO_COLUMNS,
    compare,
)
from schurfolio.analysis.statistics.summary import ROUNDING
from schurfolio.numerics.arrays import Matrix

_DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high"]


def default_baseline(strategies: Sequence[Strategy], reasons: Sequence[str]) -> Strategy:
    """Return `DEFAULT_BASELINE` if it is ranked, or else the first ranked strategy.

    If none is ranked, return the first strategy.
    """
    ranked = [strategy for strategy, reason in zip(strategies, reasons, strict=True) if not reason]
    usual = (strategy for strategy in ranked if strategy[: len(LEVELS)] == DEFAULT_BASELINE)
    return next(usual, [*ranked, *strategies][0])


def interval_columns(criterion: Criterion) -> list[str]:
    """Return the summary's columns for an estimate against the baseline and its interval's ends."""
    return RATIO_COLUMNS if criterion is VARIANCE else _DIFFERENCE_COLUMNS


def ranked_table(
    columns: dict[str, Any], excess: pd.DataFrame, reasons: Sequence[str], baseline: Strategy,
    criterion: Criterion, periods: float,
) -> pd.DataFrame:  # fmt: skip
    """Return the summary: the metrics in `columns` with ranks and tests, and the best first.

    The tests are run on the `excess` returns. A strategy with an entry in `reasons` comes last,
    with no rank and no test.
    """
    variance, base = columns["variance"], [*excess.columns].index(baseline)
    measure = variance if criterion is VARIANCE else columns[criterion.column]
    rankable = np.array([not reason for reason in reasons]) & np.isfinite(variance)
    # Strategies that differ only by rounding, such as `equal` on two estimators, share a rank.
    loss = -np.nan_to_num(measure) if criterion.is_ratio else measure
    comparable = np.where(rankable, loss, np.inf).astype(np.float32)
    ranks = pd.arrays.IntegerArray(1 + np.sort(comparable).searchsorted(comparable), ~rankable)

    names = [*RATIO_COLUMNS, *P_COLUMNS, *interval_columns(criterion)]
    tests = {name: np.full(len(reasons), np.nan) for name in names}
    in_set = rankable & (comparable == comparable.min())
    testable = rankable & (excess.to_numpy().std(axis=0) > ROUNDING / periods)
    if len(excess) < LEAST_ROWS:
        in_set = rankable  # too few rows to rule any out
    elif testable.sum() > 1:
        against = baseline if testable[base] else None
        compared = compare(excess.loc[:, testable], against, of_ratio=criterion.is_ratio)
        # One without any risk cannot be tested, and if it is the best, no other comes near.
        in_set[testable] = compared["in_confidence_set"] & testable[in_set].all()
        if testable[base]:
            gaps = compared[GAP_COLUMNS].to_numpy()
            compared[interval_columns(criterion)] = _shown(gaps, criterion, measure[base], periods)
            for name in (*interval_columns(criterion), *P_COLUMNS):
                tests[name][testable] = compared[name]
    if rankable[base] and variance[base] > 0:
        tests["variance_ratio"] = np.where(
            rankable & (variance > 0), variance / variance[base], np.nan
        )
    table = {
        "rank": ranks, **columns, **tests, "in_confidence_set": in_set,
        "reason": np.array(reasons, object),
    }  # fmt: skip
    order = np.argsort(comparable, kind="stable")
    return pd.DataFrame(
        {name: column[order] for name, column in table.items()}, excess.columns[order]
    )


def _shown(gaps: Matrix, criterion: Criterion, of_baseline: float, periods: float) -> Matrix:
    """Convert the tests' `GAP_COLUMNS` to the `interval_columns`, given the baseline's figure."""
    if criterion.is_ratio:  # a loss is minus the ratio of one period, so the two ends swap
        return -(periods**0.5) * gaps[:, [0, 2, 1]]
    return np.exp(gaps) if criterion is VARIANCE else of_baseline * np.expm1(gaps / 2)
