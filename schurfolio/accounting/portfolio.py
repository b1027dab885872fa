"""This module values positions and cash at one set of prices, and trades them.

A backtest's book and a real account are both a `Portfolio`, and both trade through `rebalance`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schurfolio.accounting.schedule import TradeCosts, charge
from schurfolio.numerics.arrays import Mask, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.numerics.compiled import kernel, step

_CONVERGED = 1e-16  # a change in the fees that is only rounding, as a share of the value
_UNMOVED = 1e-11  # a change of weight that is only rounding
_MOST_PASSES = 200  # of the fixed-point iteration that finds the fees


@dataclass(frozen=True)
class Portfolio:
    """A portfolio holds an account's cash, and its position in each of a market's assets.

    Attributes
    ----------
    units
        Shares or coins by asset, negative for a short.
    cash
        What may be spent. It is negative if money is borrowed, or must be raised.
    prices
        Each asset's last price.
    """

    units: Vector
    cash: float
    prices: Vector

    @cached_property
    def value(self) -> float:
        """The total value of the positions and the cash."""
        return float(self.cash + self.units @ self.prices)

    @property
    def weights(self) -> Vector:
        """Each position as a fraction of the value."""
        return self.units * self.prices / (self.value or np.inf)

    def after(self, orders: Vector, costs: TradeCosts) -> "Portfolio":
        """Return the portfolio once the `orders`, signed quantities, are filled and paid for."""
        cost = charge(costs, slice(None), np.abs(orders) * self.prices).sum()
        cash = self.cash - orders @ self.prices - cost
        return Portfolio(self.units + orders, cash, self.prices)

    def rebalanced(self, target: Vector, frozen: Mask, costs: TradeCosts) -> "Portfolio":
        """Return the portfolio once all but the `frozen` assets are at their `target` weights."""
        units = self.units.copy()
        cash, _, _ = rebalance(units, self.prices, frozen, target, self.value, costs)
        return Portfolio(units, cash, self.prices)


@step
def left_alone(targets: Any, held: Any) -> Any:
    """Tell which `targets` only repeat a drifted holding, which is then not traded."""
    return (np.abs(targets - held) < _UNMOVED) & (held != 0)


@kernel
def rebalance(
    units: Vector, prices: Vector, frozen: Mask, target: Vector, value: float, costs: TradeCosts
) -> tuple[float, float, float]:
    """Move the `units` that are not frozen to their targets, in place.

    Return the cash, and the turnover and the cost as shares of the `value`.

    The money for a frozen purchase stays in cash. A holding that cannot be sold ties up its value,
    and the long targets shrink in proportion to fit.
    """
    frozen_value = frozen_weight = longs = 0.0
    for i in range(len(units)):
        frozen_value += units[i] * prices[i] if frozen[i] else 0.0
        frozen_weight += target[i] if frozen[i] else 0.0
        longs += 0.0 if frozen[i] else max(target[i], 0.0)

    # Costs come out of what is invested, which in turn sets what is traded: find the fixed point.
    holdings = np.empty(len(units))
    fees = turnover = 0.0
    for attempt in range(_MOST_PASSES):
        net = max(value - fees, 0.0)
        shortfall = max(frozen_value - frozen_weight * net, 0.0)
        for_longs = max(net - shortfall / longs, 0.0) if longs else 0.0
        traded = due = 0.0
        for i in range(len(units)):
            before = units[i] * prices[i]
            holdings[i] = before if frozen[i] else target[i] * (for_longs if target[i] > 0 else net)
            traded += abs(holdings[i] - before)
            due += charge(costs, i, abs(holdings[i] - before))
        turnover = traded / value if attempt == 0 else turnover
        if abs(due - fees) <= _CONVERGED * value:
            break
        fees = due

    cash = value - fees
    for i in range(len(units)):
        units[i] = units[i] if frozen[i] else holdings[i] / prices[i]
        cash -= holdings[i]
    return cash, turnover, fees / value
