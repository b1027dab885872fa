"""These functions give the binding limits and the worst losses of weights."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from schurfolio.backtest.market.prices import Market
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Mask, Vector
from schurfolio.strategies.solvers import shapes
from schurfolio.strategies.solvers.region import Region

_AT_LIMIT = 1e-7  # a weight this near to a limit is at it
_AT_RISK_LIMIT = 0.998  # the share of a variance limit; scaling to it ends within 0.06%
_WORST = 5  # the number of days, and of months, that are listed


def binding(weights: Vector, region: Region, risk: RiskModel) -> Iterator[tuple[str, Mask | None]]:
    """Yield the name of each binding limit, with a mask of the assets at it if it is per asset."""

    def at(values: Vector | float, *sides: Vector | float) -> Mask:
        return np.any([np.abs(np.subtract(values, side)) < _AT_LIMIT for side in sides], axis=0)

    for name, limit in region.limits.items():
        assets, reached = None, False
        match limit:
            case shapes.Box(lower, upper):
                assets = at(weights, lower, upper)
            case shapes.LeastPosition(size):
                assets = at(np.abs(weights), size) & (weights != 0)
            case shapes.Band(anchor, _):
                assets = at(weights, anchor) & (anchor != 0)
            case shapes.Invested(least, most):
                reached = least < most and bool(at(weights.sum(), least, most))
            case shapes.Sum(coefficients, least, most):
                reached = bool(at(coefficients @ weights, least, most))
            case shapes.Distance(anchor, most, _, scales):
                reached = bool(at(np.sum(scales * np.abs(weights - anchor)), most))
            case shapes.Variance(most):
                reached = risk.variance(weights) > _AT_RISK_LIMIT * most
            case shapes.TrackingError(most):
                reached = risk.active_variance(weights) > _AT_RISK_LIMIT * most
            case shapes.Count(most):
                reached = np.count_nonzero(weights) == most
        if reached or (assets is not None and assets.any()):
            yield name or "no borrowing", assets


def worst_periods(weights: Vector, market: Market) -> pd.DataFrame:
    """Return the days and months with the worst returns for these weights.

    The weights are taken to be bought at the start of each day or month.
    """
    held = weights != 0
    prices = pd.DataFrame(market.prices[:, held], market.dates.tz_localize(None)).ffill()
    sizes, tables = np.abs(weights[held]), {}
    for span, unit in (("day", "D"), ("month", "M")):
        closes = prices.groupby(prices.index.to_period(unit)).last()
        returns = (closes / closes.shift() - 1)[1:]
        table = pd.DataFrame({"return": returns.fillna(0) @ weights[held]})
        table["priced"] = returns.notna() @ sizes / sizes.sum() if held.any() else 1.0
        tables[span] = table.nsmallest(_WORST, "return").rename(index=str)
    return pd.concat(tables, names=["span", "date"])
