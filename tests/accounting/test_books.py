import numpy as np
import pandas as pd
import pytest
from conftest import panel
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.accounting.books import Book
from schurfolio.accounting.schedule import CostSchedule
from schurfolio.analysis.statistics.summary import drawdowns

NAN = np.nan


class Fixed:
    def __init__(self, *weights):
        self.weights = weights

    def allocate(self, covariance, constraints):
        return np.array(self.weights)


def flat_rates(cost, prices):
    rows, assets = prices.shape
    costs, none = np.full((1, assets), float(cost)), np.zeros(rows)
    return CostSchedule(costs, 0 * costs, 0.0, 0 * costs, none, none, 0.0)


def run(a, b, allocator="equal", **settings):
    """Two warm-up rows, then a first decision and trade on the first price given."""
    prices = panel(A=[a[0] * 0.9, a[0] * 1.2, *a], B=[b[0] * 1.1, b[0] * 0.8, *b])
    settings = {"window": 2, "rebalance": 99, "lag": 0, "cost_bps": 0} | settings
    return sf.walk_forward(prices, "sample", allocator, **settings)


def earned(result):
    return result.returns.iloc[:, 0].to_numpy()


def value(result):
    return np.prod(1 + earned(result))


def test_weights_drift_between_trades():
    assert_allclose(earned(run([100, 110, 121], [100, 90, 81])), [0, 0.01], atol=1e-15)


def test_a_cost_is_paid_once_out_of_the_portfolio():
    result = run([10] * 4, [10] * 4, cost_bps=10)
    assert 1000 * value(result) == pytest.approx(999.001, abs=1e-3)
    assert_allclose(earned(result), [1 / 1.001 - 1, 0, 0], atol=1e-15)


def test_a_lagged_trade_misses_the_move_in_between():
    assert_allclose(earned(run([10, 20, 22], [10, 20, 22], lag=1)), [0.1])


@pytest.mark.parametrize(("delisting_return", "expected"), [(0, 1.0), (-1, 0.5), (-0.3, 0.85)])
def test_a_delisting(delisting_return, expected):
    result = run([10] * 14, [10, 10] + [NAN] * 12, delisting_return=delisting_return)
    assert value(result) == pytest.approx(expected)
    event = result.events.query("event == 'delisted'").squeeze()
    assert (event["asset"], event["weight"]) == ("B", 0.5)
    assert event["date"] == result.returns.index[10]


def test_a_halted_asset_takes_the_whole_move_when_it_returns():
    result = run([10] * 11, [10] + [NAN] * 9 + [6])
    assert_allclose(earned(result), [0] * 9 + [-0.2], atol=1e-15)
    assert result.events["event"].tolist() == ["halted"]


def test_a_halted_holding_cannot_be_sold():
    # On the second decision B has no price, so the target is all A; but half the book is stuck.
    result = run([10, 11, 10, 12], [10, 11, NAN, 5.5], rebalance=2)
    assert result.weights("sample", "equal").iloc[1].tolist() == [1, 0]
    assert value(result) == pytest.approx(0.5 * 1.2 + 0.5 * 0.55)


def test_a_purchase_that_cannot_be_filled_is_made_at_the_next_price_with_its_own_money():
    result = run([10, 10, 12, 12], [10, NAN, 30, 33], lag=1)
    assert_allclose(earned(result), [0.1, 0.05 / 1.1])
    assert result.events[["event", "asset", "weight"]].to_numpy().tolist() == [
        ["unfilled", "B", 0.5]
    ]


def test_a_sale_that_cannot_be_filled_is_made_at_the_next_price_and_pays_for_the_purchases():
    prices, targets = (
        np.array([[10, 10], [10, NAN], [10, 8], [12, 4]]),
        np.array([[0.5, 0.5], [1, 0]]),
    )
    ledger = Book(prices, np.arange(2), targets, None, flat_rates(0, prices)).close()
    assert_allclose(ledger.returns, [0, -0.1, 0.2], atol=1e-15)
    assert ledger.trades[1, 0] == pytest.approx(0.8 / 0.9)


def test_a_halt_that_outlasts_a_delisting_is_still_booked():
    result = run([10] * 17, [10] + [NAN] * 14 + [2, 4], delisting_return=-0.3)
    assert value(result) == pytest.approx(0.5 + 0.5 * 0.2)
    assert result.events["event"].tolist() == ["halted", "delisted", "resumed"]
    assert value(run([10] * 17, [10] + [NAN] * 14 + [900, 900])) == pytest.approx(1)
    short = {"allocator": Fixed(1.1, -0.1), "constraints": sf.Constraints(long_only=False)}
    assert value(
        run([10] * 17, [10] + [NAN] * 14 + [40, 40], prices_as_given=True, **short)
    ) == pytest.approx(0.7)


@pytest.mark.parametrize("seed", range(20))
def test_at_constant_prices_late_fills_reach_the_targets_and_cost_only_fees(seed):
    random = np.random.default_rng(seed)
    prices = np.tile(random.uniform(5, 50, 6), (60, 1))
    rows = np.arange(1, 60, 10)
    for row in rows:
        for column in np.flatnonzero(random.random(6) < 0.4):
            prices[row : row + random.integers(1, 6), column] = NAN
    targets = random.dirichlet(np.ones(6), 6) * 1.6 - 0.1 * (seed % 2)
    targets /= targets.sum(axis=1, keepdims=True)
    book = Book(prices, rows, targets, None, flat_rates(0.001, prices))
    for made, row in enumerate(rows, start=1):
        book.advance(row + 8, made)
        assert_allclose(book.portfolio(made).weights, targets[made - 1], atol=2e-3)
        assert book.idle_cash(made) < 1e-3
    ledger = book.close()
    assert np.log1p(ledger.returns).sum() == pytest.approx(-ledger.trades[:, 1].sum(), rel=0.01)


def test_ruin_is_shown_and_not_ranked():
    book = sf.Constraints(long_only=False)
    result = run([10, 10, 11], [10, 40, 5], [Fixed(2, -1), "equal"], constraints=book)
    assert earned(result).tolist() == [-1, 0]
    assert result.summary["rank"].isna().tolist() == [False, True]
    assert "reached zero on 2024-01-04" in result.summary["reason"].iloc[1]


def test_drawdown_counts_from_the_start():
    assert drawdowns(np.array([-0.1, 0.0])).min() == pytest.approx(-0.1)


@pytest.mark.parametrize("lag", [0, 1, 9])
def test_the_books_match_a_plain_loop(lag):
    prices = sf.simulated_market(assets=6, rows=150, complete=True)
    result = sf.walk_forward(
        prices, "sample", "min-variance", window=30, rebalance=7, lag=lag, cost_bps=40,
        constraints=sf.Constraints(long_only=False),
    )  # fmt: skip
    targets = (
        result.weights("sample", "min-variance").reindex(prices.index).shift(lag)[:-1].dropna()
    )
    holdings, cash, values, turnovers = pd.Series(0.0, prices.columns), 1.0, [], []
    for date, growth in (prices / prices.shift()).loc[targets.index[0] :].iterrows():
        holdings *= growth
        values.append(before := cash + holdings.sum())
        if date in targets.index:
            after, target = before, targets.loc[date]
            turnovers.append((target - holdings / before).abs().sum())
            for _ in range(20):
                after = before - 0.004 * (after * target - holdings).abs().sum()
            holdings, cash = after * target, 0.0
    expected = pd.Series(values).pct_change()[1:]

    assert_allclose(earned(result), expected, atol=1e-13)
    assert result.returns.index[0] == prices.index[30 + lag + 1]
    assert result.summary["turnover"].item() == pytest.approx(np.mean(turnovers[1:]))
    assert result.summary["variance"].item() == pytest.approx(252 * expected.var())


def test_costs_by_asset():
    result = run([10] * 3, [10] * 3, cost_bps=10, costs={"B": 50})
    assert value(result) == pytest.approx(1 / 1.003)
    with pytest.raises(sf.InputError, match="Unknown asset in costs 'C'"):
        run([10] * 3, [10] * 3, costs={"C": 1})


def test_shorts_pay_the_borrow_rate():
    book = sf.Constraints(long_only=False)
    result = run([10] * 3, [10] * 3, Fixed(1.5, -0.5), constraints=book, borrow_rate=0.252)
    assert value(result) == pytest.approx(1 - 2 * 0.5 * 0.001)


def test_cash_earns_the_cash_rate():
    book = sf.Constraints(target_volatility=0.05)
    result = run([10] * 3, [12] * 3, Fixed(1, 0), constraints=book, cash_rate=0.252)
    cash = 1 - result.weights("sample", "Fixed").iloc[0].sum()
    assert 0.5 < cash < 1
    assert value(result) == pytest.approx(1 + cash * (1.001**2 - 1))
