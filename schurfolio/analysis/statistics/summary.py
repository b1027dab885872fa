"""The figures of each strategy, and the ranked table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.record import Strategy
from schurfolio.analysis.statistics.criteria import VARIANCE, Criterion
from schurfolio.analysis.statistics.significance import DEFAULT_BASELINE, LEAST_ROWS, TESTS, compare
from schurfolio.numerics.arrays import Mask, Matrix, Vector

_TAIL = 0.05
_ROUNDING = 1e-10  # a yearly tracking error that is none at all
DIFFERENCES = ["difference", "difference_low", "difference_high"]


def drawdowns(returns: Matrix) -> Matrix:
    """The fall from the last peak, the starting value included. Zero or negative."""
    growth = np.cumprod(1 + returns, axis=0)
    return growth / np.maximum(np.maximum.accumulate(growth), 1) - 1


def performance_metrics(
    returns: Matrix, cash: Matrix, benchmark: Matrix | None, rebalances: Mapping[str, Matrix],
    traded: Mask, periods: float,
) -> dict[str, Vector]:  # fmt: skip
    """By strategy, from rows of returns and of rebalances. A book that never `traded` has none."""
    rows = len(returns)
    returns = np.where(traded, returns, np.nan)

    def covariance(first: Matrix, second: Matrix) -> Vector:
        products = (first - first.mean(axis=0)) * (second - second.mean(axis=0))
        return products.sum(axis=0) / (rows - 1) * periods

    def mean(values: Matrix) -> Vector:
        return np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)

    with np.errstate(all="ignore"):
        variance, excess = covariance(returns, returns), returns - cash
        worst = np.sort(returns, axis=0)[: max(round(_TAIL * rows), 1)]
        forecast = np.where(rebalances["forecast"] > 0, rebalances["forecast"], np.nan)
        table = {
            "variance": variance,
            "volatility": np.sqrt(variance),
            "turnover": mean(rebalances["turnover"]),
            "availability": mean(rebalances["available"]),
            "annual_return": np.prod(1 + returns, axis=0) ** (periods / rows) - 1,
            "sharpe": excess.mean(axis=0) * periods / np.sqrt(covariance(excess, excess)),
            "max_drawdown": drawdowns(returns).min(axis=0),
            "expected_shortfall": worst.mean(axis=0),
            "cost_drag": np.nansum(rebalances["cost"], axis=0) * periods / rows,
            "leverage": mean(rebalances["leverage"]),
            "effective_holdings": mean(rebalances["effective_holdings"]),
            "realised_over_forecast": mean(rebalances["realised"] / forecast),
        }
        if "exposure:net" in rebalances:
            table["forecast_volatility"] = np.sqrt(mean(forecast) * periods)
        if benchmark is None:
            return table
        active = returns - benchmark
        error, gain = np.sqrt(covariance(active, active)), active.mean(axis=0) * periods
        return table | {
            "tracking_error": error,
            "forecast_tracking_error": np.sqrt(mean(rebalances["active_forecast"]) * periods),
            "beta": covariance(returns, benchmark) / covariance(benchmark, benchmark),
            "information_ratio": gain / np.where(error > _ROUNDING, error, np.nan),
            "active_return": gain,
            "relative_drawdown": drawdowns((1 + returns) / (1 + benchmark) - 1).min(axis=0),
        }


def default_baseline(strategies: Sequence[Strategy], reasons: Sequence[str]) -> Strategy:
    ranked = [strategy for strategy, reason in zip(strategies, reasons, strict=True) if not reason]
    usual = (strategy for strategy in ranked if strategy[:2] == DEFAULT_BASELINE)
    return next(usual, [*ranked, *strategies][0])


def ranked_table(
    columns: dict[str, Any], judged: pd.DataFrame, reasons: Sequence[str], baseline: Strategy,
    criterion: Criterion, periods: float,
) -> pd.DataFrame:  # fmt: skip
    """The best first, by its `judged` returns. Those with a reason come last, untested."""
    variance, base = columns["variance"], [*judged.columns].index(baseline)
    measure = variance if criterion is VARIANCE else columns[criterion.column]
    fair = np.array([not reason for reason in reasons]) & np.isfinite(variance)
    # Strategies that differ only by rounding, such as `equal` on two estimators, share a rank.
    loss = -np.nan_to_num(measure) if criterion.is_ratio else measure
    comparable = np.where(fair, loss, np.inf).astype(np.float32)
    ranks = pd.arrays.IntegerArray(1 + np.sort(comparable).searchsorted(comparable), ~fair)

    tests = {name: np.full(len(reasons), np.nan) for name in TESTS}
    if criterion is not VARIANCE:
        tests |= {name: np.full(len(reasons), np.nan) for name in DIFFERENCES}
    in_set = fair & (comparable == comparable.min())
    testable = fair & (judged.to_numpy().std(axis=0) > _ROUNDING / periods)
    if len(judged) < LEAST_ROWS:
        in_set = fair  # too few rows to rule any out
    elif testable.sum() > 1:
        against = baseline if testable[base] else None
        compared = compare(judged.loc[:, testable], against, of_ratio=criterion.is_ratio)
        # One without any risk cannot be tested, and if it is the best, no other comes near.
        in_set[testable] = compared["in_confidence_set"] & (in_set <= testable).all()
        if testable[base]:
            spreads = compared[["gap", "gap_low", "gap_high"]].to_numpy().T
            if criterion is VARIANCE:
                found = dict(zip(TESTS, np.exp(spreads), strict=False))
            elif criterion.is_ratio:  # in losses per period, so a yearly gain has the other sign
                yearly = -(periods**0.5) * spreads[[0, 2, 1]]
                found = dict(zip(DIFFERENCES, yearly, strict=True))
            else:
                found = dict(zip(DIFFERENCES, measure[base] * np.expm1(spreads / 2), strict=True))
            for name, values in (found | dict(compared[["p_value", "p_value_alone"]])).items():
                tests[name][testable] = values
    if fair[base] and variance[base] > 0:
        tests["variance_ratio"] = np.where(fair & (variance > 0), variance / variance[base], np.nan)
    table = {
        "rank": ranks, **columns, **tests, "in_confidence_set": in_set,
        "reason": np.array(reasons, object),
    }  # fmt: skip
    order = np.argsort(comparable, kind="stable")
    return pd.DataFrame(
        {name: column[order] for name, column in table.items()}, judged.columns[order]
    )
