"""A function of a snapshot, or a skfolio optimiser, is an allocator like any other."""

import gc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from skfolio.optimization import InverseVolatility, MeanRisk

import schurfolio as sf


def winners(now, count=4):
    return pd.Series(1 / count, (1 + now.returns).prod().nlargest(count).index)


def run(prices, allocators, **settings):
    return sf.walk_forward(prices, "sample", allocators, **{"window": 60} | settings)


def test_a_rule_gets_the_window_the_covariance_and_the_book():
    prices, seen = sf.simulated_market(6, 200, complete=True).tz_localize("Asia/Tokyo"), []
    result = run(prices, [winners, lambda now: seen.append(now) or winners(now)], lag=0, cost_bps=0)
    assert result.strategies == [("sample", "winners"), ("sample", "lambda")]
    targets = result.weights("sample", "winners")
    drifted = (targets / prices.loc[targets.index]).shift() * prices.loc[targets.index]
    assert [now.date for now in seen] == [*targets.index] and not seen[0].held.any()
    for now in seen[1:]:
        window = prices[: now.date].pct_change().tail(60)
        assert_frame_equal(now.returns, window, check_freq=False)
        assert_frame_equal(now.covariance, window.cov())
        assert_allclose(now.held, drifted.loc[now.date] / drifted.loc[now.date].sum(), atol=1e-12)
        assert_allclose(targets.loc[now.date], winners(now).reindex(prices.columns, fill_value=0))


@pytest.mark.parametrize(
    "book",
    [sf.Constraints(max_weight=0.15), sf.Constraints(max_turnover=0.1), sf.Constraints(target_volatility=0.05, max_holdings=5)],
)  # fmt: skip
def test_constraints_apply_to_a_rule_as_to_any_allocator(market, book):
    def inverse_variance(now):
        return (precisions := 1 / np.diag(now.covariance)) / precisions.sum()

    returns = run(market, [inverse_variance, "inverse-variance"], constraints=book).returns
    assert_allclose(returns.iloc[:, 0], returns.iloc[:, 1], atol=1e-12)


def test_todays_weights_are_the_backtests_and_an_account_is_what_is_held(market):
    def slow(now):
        wanted = winners(now).add(now.held, fill_value=0)
        return wanted / wanted.sum()

    tested = run(market, slow).weights("sample", "slow")
    today = partial(sf.target_weights, market, "sample", slow, window=60, as_of=tested.index[-2])
    assert_allclose(today().weights, tested.iloc[-2], atol=1e-12)
    assert today(account=sf.Account({"FUEL1": 10})).weights["FUEL1"] >= 0.5


def test_no_route_leads_from_a_snapshot_to_a_later_row(market):
    def snoop(now):
        seen, left = set(), [now, now.returns, now.covariance, now.held, now.filled_returns]
        while left:
            item = left.pop()
            if id(item) in seen or isinstance(item, type) or callable(item):
                continue
            seen.add(id(item))
            if isinstance(item, np.ndarray):
                assert max(item.shape, default=0) <= 60 and item.size <= 60 * 12
                left.append(item.base)
            left += gc.get_referents(item)
        now.returns.iloc[:] = now.covariance.iloc[:] = 0
        return np.full(len(now.assets), 1 / len(now.assets))

    result = run(market, [snoop, "hrp"])
    assert result.summary["reason"].tolist() == ["", ""]
    assert_allclose(result.returns["sample", "hrp"], run(market, "hrp").returns.squeeze())


@pytest.mark.parametrize("rule", [winners, InverseVolatility()])
def test_the_future_changes_no_rules_decision(market, rule):
    altered = market.copy()
    altered.iloc[250:] *= np.random.default_rng(0).uniform(0.5, 2, altered.iloc[250:].shape)
    full, other = (run(prices, {"rule": rule}) for prices in (market, altered))
    assert full.summary["availability"].item() == 1
    assert_frame_equal(
        *(each.weights("sample", "rule")[: market.index[249]] for each in (full, other))
    )


def test_a_skfolio_optimiser_is_an_allocator(market):
    result = run(market, [MeanRisk(scale_objective=1e4), "min-variance"])
    assert_allclose(
        *(result.weights("sample", name) for name in ("MeanRisk", "min-variance")), atol=2e-3
    )


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        (lambda now: {"FUEL1": 60, "CARE1": 40}, "sum to 100, and not to 1"),
        (lambda now: {"GOLD": 1}, "holds GOLD, not in now.assets"),
        (lambda now: None, "must give weights by asset"),
        (lambda now: now.nothing, "AttributeError"),
    ],
)
def test_a_wrong_answer_is_no_answer(market, rule, reason):
    assert reason in run(market, rule).summary["reason"].item()


def test_a_spec_names_a_rule_and_its_settings(market):
    result = run(market, ["py:test_rules.winners:count=2/4", winners])
    assert (result.weights("sample", "py:test_rules.winners:count=2") > 0).sum(axis=1).eq(2).all()
    assert_allclose(result.returns.iloc[:, 1], result.returns.iloc[:, 2])
