"""This module computes each strategy's performance metrics, and ranks the strategies."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.learned import is_learned
from schurfolio.analysis.record import Strategy
from schurfolio.analysis.statistics.criteria import VARIANCE, Criterion
from schurfolio.analysis.statistics.significance import (
    DEFAULT_BASELINE,
    LEAST_ROWS,
    TEST_COLUMNS,
    compare,
)
from schurfolio.numerics.arrays import Mask, Matrix, Vector

_TAIL = 0.05
_ROUNDING = 1e-10  # a yearly deviation below this is rounding error
DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high"]


def drawdowns(returns: Matrix) -> Matrix:
    """Return the fall from the running peak, as zero or less. The start counts as a peak."""
    growth = np.cumprod(1 + returns, axis=0)
    return growth / np.maximum(np.maximum.accumulate(growth), 1) - 1


def performance_metrics(
    returns: Matrix, cash: Matrix, benchmark: Matrix | None, rebalances: Mapping[str, Matrix],
    traded: Mask, periods: float,
) -> dict[str, Vector]:  # fmt: skip
    """Compute each strategy's metrics from rows of returns and of rebalances.

    `periods` is the number of rows in a year. The metrics of returns are NaN for a strategy that
    never `traded`.
    """
    rows = len(returns)
    returns = np.where(traded, returns, np.nan)

    def covariance(first: Matrix, second: Matrix) -> Vector:
        products = (first - first.mean(axis=0)) * (second - second.mean(axis=0))
        return products.sum(axis=0) / (rows - 1) * periods

    def mean(values: Matrix) -> Vector:
        return np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)

    def capture(chosen: Mask, of: Matrix) -> Vector:
        return (returns * chosen).sum(axis=0) / (of * chosen).sum(axis=0)

    with np.errstate(all="ignore"):
        variance, excess = covariance(returns, returns), returns - cash
        premium, losses = excess.mean(axis=0) * periods, np.minimum(excess, 0)
        downside = np.sqrt(np.einsum("ij,ij->j", losses, losses) / rows * periods)
        worst = np.sort(returns, axis=0)[: max(round(_TAIL * rows), 1)]
        forecast = np.where(rebalances["forecast"] > 0, rebalances["forecast"], np.nan)
        table = {
            "variance": variance,
            "volatility": np.sqrt(variance),
            "turnover": mean(rebalances["turnover"]),
            "availability": mean(rebalances["available"]),
            "annual_return": np.prod(1 + returns, axis=0) ** (periods / rows) - 1,
            "sharpe": premium / np.sqrt(covariance(excess, excess)),
            "sortino": premium / np.where(downside > _ROUNDING, downside, np.nan),
            "max_drawdown": drawdowns(returns).min(axis=0),
            "expected_shortfall": worst.mean(axis=0),
            "cost_drag": np.nansum(rebalances["cost"], axis=0) * periods / rows,
            "leverage": mean(rebalances["leverage"]),
            "effective_holdings": mean(rebalances["effective_holdings"]),
            "realised_over_forecast": mean(rebalances["realised"] / forecast),
        }
        if "exposure:net" in rebalances:
            table["forecast_volatility"] = np.sqrt(mean(forecast) * periods)
        for name in filter(is_learned, rebalances):  # as they were at the last decision
            table[name] = pd.DataFrame(rebalances[name]).ffill().tail(1).max().to_numpy()
        if benchmark is None:
            return table
        active = returns - benchmark
        error, gain = np.sqrt(covariance(active, active)), active.mean(axis=0) * periods
        market = benchmark - cash
        explained = covariance(excess, market) / covariance(market, market) * market.mean(axis=0)
        return table | {
            "tracking_error": error,
            "forecast_tracking_error": np.sqrt(mean(rebalances["active_forecast"]) * periods),
            "beta": covariance(returns, benchmark) / covariance(benchmark, benchmark),
            "alpha": premium - explained * periods,
            "up_capture": capture(benchmark > 0, benchmark),
            "down_capture": capture(benchmark < 0, benchmark),
            "information_ratio": gain / np.where(error > _ROUNDING, error, np.nan),
            "active_return": gain,
            "relative_drawdown": drawdowns((1 + returns) / (1 + benchmark) - 1).min(axis=0),
        }


def default_baseline(strategies: Sequence[Strategy], reasons: Sequence[str]) -> Strategy:
    """Return `DEFAULT_BASELINE` if it is ranked, or else the first ranked strategy.

    If none is ranked, return the first strategy.
    """
    ranked = [strategy for strategy, reason in zip(strategies, reasons, strict=True) if not reason]
    usual = (strategy for strategy in ranked if strategy[:2] == DEFAULT_BASELINE)
    return next(usual, [*ranked, *strategies][0])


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

    tests = {name: np.full(len(reasons), np.nan) for name in TEST_COLUMNS}
    if criterion is not VARIANCE:
        tests |= {name: np.full(len(reasons), np.nan) for name in DIFFERENCE_COLUMNS}
    in_set = rankable & (comparable == comparable.min())
    testable = rankable & (excess.to_numpy().std(axis=0) > _ROUNDING / periods)
    if len(excess) < LEAST_ROWS:
        in_set = rankable  # too few rows to rule any out
    elif testable.sum() > 1:
        against = baseline if testable[base] else None
        compared = compare(excess.loc[:, testable], against, of_ratio=criterion.is_ratio)
        # One without any risk cannot be tested, and if it is the best, no other comes near.
        in_set[testable] = compared["in_confidence_set"] & (in_set <= testable).all()
        if testable[base]:
            gaps = compared[["gap", "gap_low", "gap_high"]].to_numpy().T
            if criterion is VARIANCE:
                found = dict(zip(TEST_COLUMNS, np.exp(gaps), strict=False))
            elif criterion.is_ratio:  # in losses per period, so a yearly gain has the other sign
                yearly = -(periods**0.5) * gaps[[0, 2, 1]]
                found = dict(zip(DIFFERENCE_COLUMNS, yearly, strict=True))
            else:
                found = dict(
                    zip(DIFFERENCE_COLUMNS, measure[base] * np.expm1(gaps / 2), strict=True)
                )
            for name, values in (found | dict(compared[["p_value", "p_value_alone"]])).items():
                tests[name][testable] = values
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
