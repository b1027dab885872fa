"""Limits are measured from the book as it will be, and nothing that breaks one is an answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import random_covariance
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.estimators import Blend, StreamingEstimator, WindowEstimator
from schurfolio.estimators.streaming.moments import Moments
from schurfolio.strategies import Allocator
from schurfolio.strategies.solvers import active_set, conic


@pytest.mark.parametrize("lag", [6, 11])
def test_pending_trades_count_as_made(lag):
    result = sf.walk_forward(
        sf.simulated_market(15, 500, complete=True), "sample", "min-variance", window=30,
        rebalance=5, lag=lag, constraints=sf.Constraints(max_turnover=0.02),
    )  # fmt: skip
    # What is left is the drift of prices between a decision and its trade.
    turnover = result.rebalances["turnover"]
    assert turnover.mean() == pytest.approx(0.02, rel=0.1) and turnover.max() < 0.05


@pytest.mark.parametrize("rebalance", ["monthly", 3])
def test_forced_trades_are_outside_the_cap(market, rebalance):
    book = sf.Constraints(max_turnover=0.01)
    result = sf.walk_forward(
        market, "oas", "equal", window=60, rebalance=rebalance, lag=0, constraints=book
    )
    targets, turnover = result.weights("oas", "equal"), result.rebalances["turnover"]
    assert result.summary["availability"].item() == 1
    assert_allclose(targets.sum(axis=1), 1)
    assert targets["TECH1"].iloc[-1] == 0 and (turnover > 0.0101).sum() == 1


def test_a_drift_past_another_limit_forces_no_more_than_the_way_back():
    prices = sf.simulated_market(10, 400, complete=True)
    book = sf.Constraints(max_turnover=0.001, max_weight=0.105)
    result = sf.walk_forward(prices, "oas", "equal", window=60, lag=0, cost_bps=0, constraints=book)
    targets = result.weights("oas", "equal")
    drifted = (targets / prices.loc[targets.index]).shift() * prices.loc[targets.index]
    excess = (drifted.div(drifted.sum(axis=1), axis=0) - 0.105).clip(lower=0).sum(axis=1)
    assert targets.max(axis=None) <= 0.105 + 1e-9 and excess.max() > 0.01
    assert_allclose(result.rebalances["turnover"][1:], np.maximum(2 * excess, 0.001)[1:], atol=1e-4)


def test_interest_is_no_forced_trade_and_a_cap_that_gave_way_is_pointed_out(market):
    book = sf.Constraints(max_turnover=0.02, target_volatility=0.3, long_only=False)
    settings = {"window": 60, "lag": 0, "cost_bps": 0, "cash_rate": 0.05, "borrow_rate": 0.05}
    for limits in (book, replace(book, target_volatility=None)):
        result = sf.walk_forward(
            market.dropna(axis=1), "oas", "min-variance", constraints=limits, **settings
        )
        assert result.rebalances["turnover"].max() <= 0.02 + 1e-9
    result = sf.walk_forward(market, "oas", "equal", constraints=limits, **settings)
    assert "Turnover was well over `max_turnover=0.02` on 1 of" in result.notes[-1]


def test_an_accounts_forced_trades_are_outside_the_cap(market):
    prices = market.iloc[-1]
    account = sf.Account({"FUEL1": 500 / prices["FUEL1"], "CARE1": 300 / prices["CARE1"]}, 200)
    weights = sf.target_weights(
        market, "oas", "equal", account=account, exclude="CARE1", allow_stale=True,
        constraints=sf.Constraints(max_turnover=0.02),
    ).weights  # fmt: skip
    assert weights["FUEL1"] == pytest.approx(0.49) and weights.sum() == pytest.approx(1)


def test_assets_without_a_group_are_capped_together_and_named(caplog):
    book = sf.Constraints(groups=pd.Series(["a", "b", np.nan, np.nan]), max_group_weight=0.4)
    assert_allclose(sf.allocator("equal").allocate(np.eye(4), book), [0.3, 0.3, 0.2, 0.2])
    assert "capped together as one: 2, 3" in caplog.text


def test_a_real_sector_file_that_lacks_the_utilities(cli, shared):
    sectors = sf.data.load_groups(shared / "raw" / "us_sectors.csv")
    utilities = sectors.pop("Utilities")
    rows = [(asset, group) for group, assets in sectors.items() for asset in assets]
    pd.DataFrame(rows, columns=["asset", "group"]).to_csv("s.csv", index=False)
    code, _, err = cli(
        "weights", shared / "panels" / "us_100.parquet", "--groups", "s.csv",
        "--max-group-weight", 0.12, "--allow-stale", "--out", "w.csv",
    )  # fmt: skip
    weights = pd.read_csv("w.csv").set_index("asset")["weight"]
    assert code == 0 and "capped together" in err and "not in the prices" in err
    assert 0 < weights.reindex(utilities).sum() <= 0.12 + 1e-9


def test_lists_may_be_wider_than_the_prices_and_spelled_otherwise(market, caplog):
    def targets(costs=None, **limits):
        return sf.target_weights(
            market,
            "oas",
            "equal",
            allow_stale=True,
            costs=costs,
            constraints=sf.Constraints(**limits),
        )

    assert targets(bounds={"fuel1": (None, 0.01), "GONE": (0, 1)}).weights["FUEL1"] == 0.01
    grouped = targets(
        groups={"x": ["Fuel-1", "GONE"], "y": ["LOST"]}, group_bounds={"x": (0, 0.02)}
    )
    assert grouped.weights["FUEL1"] == pytest.approx(0.02) and "ignored: GONE, LOST" in caplog.text
    assert (
        targets({"FUEL1": 30, "GONE": 1}).study.cost_schedule(np.array([0])).proportional[0, 2]
        == 0.003
    )
    with pytest.raises(sf.InputError, match="Unknown asset in groups 'GONE'"):
        targets(groups={"GONE": "x"}, max_group_weight=0.5)
    with pytest.raises(sf.InputError, match="GONE has no prices, but its bounds require"):
        targets(bounds={"FUEL1": (0, 1), "GONE": (0.1, 1)})


@pytest.mark.parametrize("name", ["min-variance", "hrp", "equal"])
def test_badly_scaled_problems_get_a_right_answer_or_none(name):
    answered = 0
    for seed in range(120):
        random = np.random.default_rng(seed)
        scale = np.exp(random.uniform(0, np.log(31_000), 9)) / 1000
        most, cap = int(random.integers(2, 6)), random.uniform(0.25, 0.6)
        book = sf.Constraints(
            groups={i: i % 3 for i in range(9)}, max_group_weight=cap, max_holdings=most,
            bounds={0: (None, 0.02)},
        )  # fmt: skip
        try:
            w = sf.allocator(name).allocate(
                random_covariance(9, seed) * np.outer(scale, scale), book
            )
        except sf.NoAnswerError:
            assert min(most, 3) * cap < 1
            continue
        answered += 1
        assert abs(w.sum() - 1) < 1e-8 and w.min() > -1e-8 and w[0] < 0.02 + 1e-8
        assert np.count_nonzero(w) <= most and w.reshape(3, 3).sum(axis=0).max() < cap + 1e-8
    assert 40 < answered < 120


@pytest.mark.parametrize("wrong", [[np.nan] * 3, [0.01, 0.01, 0], [0.6, 0.2, 0.2]])
def test_no_solver_is_taken_at_its_word(monkeypatch, wrong):
    def solve():
        return sf.allocator("min-variance").allocate(np.eye(3), sf.Constraints(max_weight=0.5))

    monkeypatch.setattr(
        active_set, "minimise", lambda *_: (np.array(wrong), active_set.SOLVED, None)
    )
    assert_allclose(solve(), 1 / 3, atol=1e-6)
    monkeypatch.setattr(conic, "minimise", lambda *_: np.array(wrong))
    with pytest.raises(sf.NoAnswerError, match="No solver"):
        solve()


def test_rounding_to_lots_passes_no_cap(market):
    book, account = sf.Constraints(max_weight=0.12), sf.Account(cash=9000)
    orders = sf.plan_orders(sf.target_weights(market, constraints=book, allow_stale=True), account)
    assert 0.11 < orders.weights.max() <= 0.12 * (1 + 5e-4)


def test_settings_mean_what_they_say_or_are_refused(cli, market):
    for make in (
        lambda: sf.Constraints(long_only="false"),
        lambda: sf.walk_forward(market, scores="no"),
        lambda: sf.target_weights(market, allow_stale="false"),
        lambda: sf.load_prices(market, returns="false"),
    ):
        with pytest.raises(sf.InputError, match="must be True or False"):
            make()
    with pytest.raises(sf.InputError, match="costs must be a mapping"):
        sf.walk_forward(market, costs=5)
    assert (
        sf.walk_forward(market, "oas", "hrp", costs=None, keep=None, exclude=None).settings.costs
        == {}
    )
    code, _, err = cli("run", "--window", 126, "--window", 504)
    assert code == 2 and "--window is given twice, as 126 and as 504" in err


def test_other_peoples_code_gets_copies():
    prices, reach = sf.simulated_market(5, 120, complete=True), []

    def look(returns):
        while returns.base is not None:
            returns = returns.base
        reach.append(len(returns))

    class Window(WindowEstimator):
        def estimate(self, returns):
            look(returns)
            return np.cov(returns, rowvar=False)

    class Stream(StreamingEstimator):
        def _new_moments(self, count):
            return Moments(0, 0)

        def _learn(self, returns):
            look(returns)

        def _estimate(self):
            return np.eye(5)

    class Vandal(Allocator):
        learns = True

        def observe(self, returns):
            look(returns)

        def ideal(self, risk):
            risk.covariance[:] = np.eye(5)
            return np.full(5, 0.2)

    estimators = [Window(), Stream(), Blend(parts=[Window(), "oas"])]
    result = sf.walk_forward(prices, estimators, [Vandal(), "hrp"], window=30, rebalance=10)
    assert result.summary["rank"].notna().all() and max(reach) == 30
    alone = sf.walk_forward(prices, "sample", "hrp", window=30, rebalance=10)
    assert_allclose(result.weights("Window", "hrp"), alone.weights("sample", "hrp"))
