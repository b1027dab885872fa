"""The figures of each strategy, and the ranked table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.record import Strategy
from schurfolio.analysis.significance import DEFAULT_BASELINE, LEAST_ROWS, TESTS, compare
from schurfolio.arrays import Mask, Matrix, Vector
from schurfolio.errors import unknown

_TAIL = 0.05


def drawdowns(returns: Matrix) -> Matrix:
    """The fall from the last peak, the starting value included. Zero or negative."""
    growth = np.cumprod(1 + returns, axis=0)
    return growth / np.maximum(np.maximum.accumulate(growth), 1) - 1


def figures(
    returns: Matrix,
    rebalances: Mapping[str, Matrix],
    traded: Mask,
    periods: float,
    cash_rate: float,
) -> dict[str, Vector]:
    """By strategy, from rows of returns and of rebalances. A book that never `traded` has none."""
    rows = len(returns)
    returns = np.where(traded, returns, np.nan)
    with np.errstate(all="ignore"):
        variance = np.sum((returns - returns.mean(axis=0)) ** 2, axis=0) / (rows - 1) * periods
        worst = np.sort(returns, axis=0)[: max(round(_TAIL * rows), 1)]

        def mean(values: Matrix) -> Vector:
            return np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)

        forecast = np.where(rebalances["forecast"] > 0, rebalances["forecast"], np.nan)
        return {
            "variance": variance,
            "volatility": np.sqrt(variance),
            "turnover": mean(rebalances["turnover"]),
            "availability": mean(rebalances["available"]),
            "annual_return": np.prod(1 + returns, axis=0) ** (periods / rows) - 1,
            "sharpe": (returns.mean(axis=0) * periods - cash_rate) / np.sqrt(variance),
            "max_drawdown": drawdowns(returns).min(axis=0),
            "expected_shortfall": worst.mean(axis=0),
            "cost_drag": np.nansum(rebalances["cost"], axis=0) * periods / rows,
            "leverage": mean(rebalances["leverage"]),
            "effective_holdings": mean(rebalances["effective_holdings"]),
            "realised_over_forecast": mean(rebalances["realised"] / forecast),
        }


def find_strategy(name: Any, strategies: Sequence[Strategy]) -> Strategy:
    """From a pair of labels, or from both in one text, as in "nls | hrp"."""
    for strategy in strategies:
        if name in (strategy, [*strategy], *(joint.join(strategy) for joint in (" | ", *"| /+,"))):
            return strategy
    raise unknown("strategy", name, map(" | ".join, strategies))


def default_baseline(strategies: Sequence[Strategy], reasons: Sequence[str]) -> Strategy:
    ranked = [strategy for strategy, reason in zip(strategies, reasons, strict=True) if not reason]
    return DEFAULT_BASELINE if DEFAULT_BASELINE in ranked else [*ranked, *strategies][0]


def ranked_table(
    columns: dict[str, Any], returns: pd.DataFrame, reasons: Sequence[str], baseline: Strategy
) -> pd.DataFrame:
    """Least variance first. Strategies with a reason come last, unranked and untested."""
    count, variance = len(reasons), columns["variance"]
    fair = np.array([not reason for reason in reasons]) & np.isfinite(variance)
    # Strategies that differ only by rounding, such as `equal` on two estimators, share a rank.
    comparable = np.where(fair, variance, np.inf).astype(np.float32)
    ranks = pd.arrays.IntegerArray(1 + np.sort(comparable).searchsorted(comparable), ~fair)

    tests = np.full((len(TESTS), count), np.nan)
    in_set = fair & (comparable == comparable.min())
    testable, base = fair & (variance > 0), [*returns.columns].index(baseline)
    if testable[base]:
        tests[0] = np.where(testable, variance / variance[base], np.nan)
    if len(returns) < LEAST_ROWS:
        in_set = fair  # too few rows to rule any out
    elif testable.sum() > 1:
        compared = compare(returns.loc[:, testable], baseline if testable[base] else None)
        in_set[testable] = compared["in_confidence_set"]
        if testable[base]:
            tests[:, testable] = compared[TESTS].T
    table = {
        "rank": ranks, **columns, **dict(zip(TESTS, tests, strict=True)),
        "in_confidence_set": in_set, "reason": np.array(reasons, object),
    }  # fmt: skip
    order = np.argsort(comparable, kind="stable")
    return pd.DataFrame(
        {name: column[order] for name, column in table.items()}, returns.columns[order]
    )
