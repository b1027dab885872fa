"""What becomes of trades that are under the smallest order."""

import numpy as np
import pytest

from schurfolio.accounting.orders import Caps, LotSizes, OrderPlanner, OrderTarget
from schurfolio.accounting.portfolio import Portfolio
from schurfolio.accounting.schedule import TradeCosts
from schurfolio.backtest.ordering import OrderRules


def planned(units, cash, weights, min_order, prices=10.0, cost=0.0, group=None, most=np.inf):
    """Returns the orders in whole shares, and the portfolio once they are filled."""
    zeros, nowhere = np.zeros(len(units)), np.zeros(len(units), bool)
    members, of_groups = ([group[0]], [group[1]]) if group else (np.zeros((0, len(units))), [])
    free = zeros + np.inf
    caps = Caps(free, free, np.array(members, float), np.array(of_groups, float), np.inf)
    start = OrderPlanner(
        Portfolio(zeros + units, float(cash), zeros + prices),
        TradeCosts(zeros + cost, zeros, 0.0),
        LotSizes(zeros + 1, zeros, ~nowhere, min_order, zeros + most),
        caps,
    )
    target = OrderTarget(zeros + weights, nowhere, nowhere)
    orders = OrderRules(caps, np.arange(len(units))).settled_orders(start, target, 0.0, False)
    return orders, start.after(orders).portfolio


def test_a_purchase_does_without_the_small_sales_that_would_have_paid_for_it():
    orders, _ = planned([1010] * 8 + [720, 1200], 0, 0.1, 500)
    assert orders.tolist() == [0] * 8 + [200, -200]


def test_so_does_a_purchase_in_a_group_that_is_at_its_cap():
    group = [1] * 9 + [0], 0.9
    orders, _ = planned([1010] * 8 + [840, 1000], 800, 0.1, 500, group=group)
    assert orders.tolist() == [0] * 8 + [80, 0]


def test_a_small_cover_of_a_short_is_dropped_too():
    orders, _ = planned([1300, -540, 200], 400, [1.5, -0.5, 0], 500)
    assert orders.tolist() == [200, 0, -200]


@pytest.mark.parametrize(
    ("need", "min_order", "cost", "count", "shares"),
    [(1000, 300, 0, 3, 100), (1000, 500, 5e-4, 2, 101), (100, 500, 0, 1, 50)],
)
def test_a_withdrawal_is_pooled_in_as_many_orders_as_it_fills(need, min_order, cost, count, shares):
    orders, _ = planned([1000] * 10, -need, 0.1, min_order, cost=cost)
    assert (np.count_nonzero(orders), -orders.sum()) == (count, shares)


def test_a_withdrawal_falls_on_what_is_most_over_and_spares_a_large_share():
    orders, _ = planned([2, 1000, 1010], -100, 1 / 3, 500, prices=[5000, 10, 10])
    assert orders.tolist() == [0, 0, -50]


def test_a_withdrawal_opens_another_order_before_it_sells_a_large_share_far_past_its_target():
    weights, prices = [0.3, 0.2, 0.3, 0.1, 0.1], [750, 105, 98, 370, 99]
    orders, filled = planned([4, 18, 33, 3, 10], -3000, weights, 500, prices)
    assert orders[0] == -1 and filled.cash >= 0
    assert np.abs(filled.weights - weights).sum() < 0.15


def test_a_withdrawal_goes_on_to_the_next_asset_when_the_market_takes_no_more():
    _, filled = planned([1000] * 10, -1400, 0.1, 500, most=60)
    assert filled.cash == 100 and sorted(filled.units)[:4] == [950, 950, 950, 1000]


def test_cash_that_is_just_under_its_target_forces_no_sale():
    assert not planned([601, 300], 990, [0.6, 0.3], 500)[0].any()


def test_nothing_is_sold_past_its_target_but_to_raise_cash():
    for seed in range(300):
        random = np.random.default_rng(seed)
        count = random.integers(4, 25)
        weights, prices = random.dirichlet(np.full(count, 5)), 10 ** random.uniform(0.7, 2.3, count)
        drifted = weights * random.lognormal(0, random.choice([0.005, 0.05, 0.2]), count)
        cash, min_order = random.choice([0, 1000, -2500]), random.choice([300, 1000])
        orders, filled = planned(np.round(1e5 * drifted / prices), cash, weights, min_order, prices)
        under_target = weights * filled.value / prices - filled.units
        assert filled.cash > -1e-9, seed
        if (under_target[orders < 0] > 1).any():
            assert cash < 0 and -orders[orders < 0] @ prices[orders < 0] < -cash + 400, seed
