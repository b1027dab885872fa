"""The ranked table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from schurfolio.arrays import Vector
from schurfolio.backtest.books import RUINED
from schurfolio.backtest.record import LEVELS, Record, Strategy
from schurfolio.data.calendar import show


def max_drawdown(returns: Vector) -> float:
    """The worst fall from a peak, the starting value included. Zero or negative."""
    growth = np.cumprod(1 + returns)
    return float((growth / np.maximum(np.maximum.accumulate(growth), 1)).min() - 1)


def summarise(
    records: Mapping[Strategy, Record], dates: pd.DatetimeIndex, periods_per_year: float
) -> pd.DataFrame:
    """One row per strategy, least variance first. Those with a `reason` are last, and unranked."""
    rows = {name: _figures(record, dates, periods_per_year) for name, record in records.items()}
    table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=LEVELS))
    # Strategies that differ only by rounding, such as `equal` on two estimators, share a rank.
    comparable = table["variance"].astype(np.float32).where(table["reason"] == "")
    table.insert(0, "rank", comparable.rank(method="min").astype("Int64"))
    return table.iloc[np.argsort(comparable.to_numpy(), kind="stable")]


def _figures(
    record: Record, dates: pd.DatetimeIndex, periods_per_year: float
) -> dict[str, float | str]:
    returns, turnover = record.ledger.returns, record.ledger.turnover
    trades = turnover[~np.isnan(turnover)]
    if not len(trades):  # a book that never left cash has no risk to report, least of all zero
        returns = np.full(len(returns), np.nan)
    variance = returns.var(ddof=1) * periods_per_year if len(returns) > 1 else np.nan
    with np.errstate(over="ignore"):
        annual_return = np.prod(1 + returns) ** (periods_per_year / len(returns)) - 1
    return {
        "variance": variance,
        "volatility": np.sqrt(variance),
        "turnover": trades[1:].mean() if len(trades) > 1 else np.nan,
        "availability": 1 - len(record.decisions.failures) / len(record.decisions.targets),
        "annual_return": annual_return,
        "max_drawdown": max_drawdown(returns),
        "realised_over_forecast": _realised_over_forecast(record),
        "reason": _reason_unranked(record, dates),
    }


def _realised_over_forecast(record: Record) -> float:
    """The mean over holding periods of the mean squared return over the variance forecast."""
    returns, starts = record.ledger.returns, record.ledger.starts
    lengths = np.diff(starts, append=len(returns))
    forecasts = record.decisions.forecasts[: len(starts)]
    known = forecasts > 0
    realised = np.add.reduceat(returns**2, starts) / lengths
    return float(np.mean(realised[known] / forecasts[known])) if known.any() else np.nan


def _reason_unranked(record: Record, dates: pd.DatetimeIndex) -> str:
    reasons = [
        f"Its value reached zero on {show(dates[row])}."
        for kind, row, _, _ in record.ledger.incidents
        if kind == RUINED
    ]
    if failures := record.decisions.failures:
        first = min(failures)
        reasons.append(
            f"No answer on {len(failures)} of {len(record.decisions.targets)} dates, "
            f"first on {show(dates[first])}: {failures[first]}"
        )
    return " ".join(reasons)
