"""This module sums a run's costs and interest rates into the arrays that the books read."""

from typing import Any, NamedTuple

import numpy as np

from schurfolio.accounting.costs import CostInputs, cost_list
from schurfolio.config.costs import Costs
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import lean_step, step

_NO_ORDER = 1e-12  # a trade that is only rounding, as a share of the first value


class CostSchedule(NamedTuple):
    """A schedule holds a whole run's costs and rates. Money is in units of the starting capital.

    A trade of size x costs x (proportional + impact sqrt(x)) + fee. Those two matrices have a row
    for each decision, or one row for them all. The rates are for one row, and are listed by the row
    of the market on which they are known; they are paid on the next.

    The books charge this schedule, and the optimiser weighs it.
    """

    proportional: Matrix
    impact: Matrix
    fee: float
    borrow_rates: Matrix  # by row and asset, or one row for them all
    cash_rates: Vector
    financing_rates: Vector
    delisting_return: float


class TradeCosts(NamedTuple):
    """These are the costs of trading each asset after one decision."""

    proportional: Vector
    impact: Vector
    fee: float


def cost_schedule(
    keywords: Costs, market: CostInputs, rows: Indices, periods: float, capital: float | None
) -> CostSchedule:
    """Sum all the costs of the decisions on `rows` into one schedule.

    `periods` is the number of rows in a year, and `capital` is the book's starting value.
    """
    charges = [cost.charges(market, rows) for cost in cost_list(keywords)]
    totals: list[Any] = [sum(parts) for parts in zip(*charges, strict=True)]
    proportional, impact, fee, borrow_rates = totals
    impact = impact + 0 * proportional[:1]  # makes it a matrix even if no cost has any impact
    if capital is None and (keywords.impact or impact.any() or fee):
        what = "fee" if fee and not keywords.impact else "impact"
        raise InputError(f"`{what}` depends on the size of the book, so pass `capital`.")

    def per_row(name: str) -> Vector:
        given = getattr(keywords, name)
        return market.known_rates(name, given, keywords.rate_unit, rows[0]) / periods

    cash = per_row("cash_rate")
    financing = cash if keywords.financing_rate is None else per_row("financing_rate")
    capital = capital or 1.0
    return CostSchedule(
        proportional, impact * capital**0.5, fee / capital, borrow_rates / periods, cash, financing,
        float(keywords.delisting_return),
    )  # fmt: skip


@step
def trade_costs(schedule: CostSchedule, decision: int) -> TradeCosts:
    """Pick one decision's costs out of the `schedule`."""
    proportional, impact = schedule.proportional, schedule.impact
    return TradeCosts(
        proportional[min(decision, len(proportional) - 1)],
        impact[min(decision, len(impact) - 1)],
        schedule.fee,
    )


def borrow_rates_on(schedule: CostSchedule, row: int) -> Vector:
    """Pick the rates on short positions that are known on a `row` out of the `schedule`."""
    return schedule.borrow_rates[min(row, len(schedule.borrow_rates) - 1)]


@lean_step
def charge(costs: TradeCosts, asset: Any, size: Any) -> Any:
    """Return the cost of trading a value of `size`, in one asset or in each of several."""
    rate = costs.proportional[asset] + costs.impact[asset] * np.sqrt(size)
    return size * rate + costs.fee * (size > _NO_ORDER)
