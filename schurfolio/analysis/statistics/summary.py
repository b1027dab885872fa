"""This module computes each strategy's performance metrics, for the summary."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from schurfolio.analysis.learned import is_learned
from schurfolio.numerics.arrays import Mask, Matrix, Vector

_TAIL = 0.05
ROUNDING = 1e-10  # a yearly deviation below this is rounding error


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

    def per_risk(gain: Vector, risk: Vector) -> Vector:
        return gain / np.where(risk > ROUNDING, risk, np.nan)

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
            "sharpe": per_risk(premium, np.sqrt(covariance(excess, excess))),
            "sortino": per_risk(premium, downside),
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
            "information_ratio": per_risk(gain, error),
            "active_return": gain,
            "relative_drawdown": drawdowns((1 + returns) / (1 + benchmark) - 1).min(axis=0),
        }
