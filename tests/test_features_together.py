"""Places where two features meet, and an ordinary job once went wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf

PRICES = sf.simulated_market(assets=10, rows=260, seed=5, complete=True)
COVARIANCE = PRICES.pct_change().cov()


def run(allocators, prices=PRICES, **settings):
    return sf.walk_forward(prices, "ledoit-wolf", allocators, window=60, jobs=1, **settings)


@pytest.mark.parametrize("assets", [20, 90])
def test_shrinkage_gives_an_index_no_specific_risk(assets):
    prices = sf.simulated_market(assets=assets + 20, rows=500, seed=1, complete=True)
    index = (1 + prices.pct_change().mean(axis=1).fillna(0)).cumprod()
    result = run("min-tracking-error", prices.iloc[:, :assets], benchmark=index, cost_bps=0)
    figures = result.summary.iloc[0]
    assert 0.6 < figures["forecast_tracking_error"] / figures["tracking_error"] < 1.6
    assert result.by_date("exposure:beta").mean().item() == pytest.approx(figures["beta"], abs=0.1)


def test_max_sharpe_holds_the_least_variance_when_all_would_lose():
    losses = np.linspace(-0.2, -0.1, 10)
    weights = sf.allocator("max-sharpe").allocate(COVARIANCE, signal=losses, periods_per_year=252)
    assert_allclose(weights, sf.allocator("min-variance").allocate(COVARIANCE), atol=1e-10)


def test_cash_below_the_band_is_invested_without_opening_it():
    held = np.full(10, 0.0998)
    weights = sf.allocator("equal").allocate(
        COVARIANCE, sf.Constraints(no_trade_band=0.01), held=held
    )
    trades = (weights - held).abs()
    assert weights.sum() == pytest.approx(1) and trades.sum() == pytest.approx(0.002)


@pytest.mark.parametrize("target", [None, 1.0])
def test_a_range_of_budgets_is_filled_as_far_as_the_caps_go(target):
    limits = sf.Constraints(budget=(0, 1), max_weight=0.08, target_volatility=target)
    weights = sf.allocator("min-variance").allocate(COVARIANCE, limits, periods_per_year=252)
    assert_allclose(weights, 0.08)


@pytest.mark.parametrize("zone", [None, "America/New_York", "Asia/Tokyo"])
def test_a_day_in_another_zone_is_not_known_during_that_day(zone):
    hourly = PRICES.set_axis(pd.date_range("2024-01-01", periods=260, freq="h", tz="UTC"))
    days = pd.date_range("2024-01-01", periods=11, tz=zone)
    signal = pd.DataFrame(dict.fromkeys(PRICES, days.day / 100), days)
    seen = {}

    def rule(now):
        seen[now.date] = round(100 * now.signals["day"].iloc[0])
        return np.full(len(now.assets), 1 / len(now.assets))

    run(rule, hourly, signals={"day": signal}, rebalance=7)
    assert seen and all(day == date.tz_convert(zone).day - 1 for date, day in seen.items())


def test_weights_give_back_their_returns_while_trades_are_pending():
    result = run("min-variance", lag=3, rebalance=2, constraints=sf.Constraints(no_trade_band=0.02))
    again = sf.simulate(PRICES, result.weights(*result.baseline), lag=3)
    assert_allclose(again.returns, result.returns, atol=1e-12)


def test_a_saved_date_in_cash_is_a_decision(tmp_path):
    weights = pd.DataFrame(0.1, PRICES.index[10::50], PRICES.columns).mul([1, 0, 1, 1, 0], axis=0)
    result = sf.simulate(PRICES, weights)
    result.save(tmp_path, report=False)
    again = sf.simulate(PRICES, next((tmp_path / "weights").iterdir()))
    assert_allclose(again.returns, result.returns, atol=1e-12)
    assert_allclose(sf.load_result(tmp_path).weights(*result.baseline), weights)


@pytest.mark.parametrize("sizes", [{"small": 1e6, "large": 1e9}, [None, 1e6]])
def test_a_verdict_on_sizes_that_are_not_numbers(sizes):
    assert "From a book" not in run("hrp", vary={"capital": sizes}).verdict


def test_a_sweep_supplies_the_benchmark_and_is_read_by_its_own_values():
    vary = {"benchmark": ["equal", PRICES.columns[0]], "budget": [(0, 1), 1]}
    result = run("hrp", vary=vary, rank_by="tracking_error")
    assert len(result.weights("ledoit-wolf", "hrp", benchmark="equal", budget=(0, 1)))
    with pytest.raises(sf.InputError, match="needs a `benchmark`"):
        run("hrp", rank_by="tracking_error")


def test_one_row_is_not_ranked_and_says_why():
    assert "one row" in run("hrp", PRICES[:63], rebalance=1).verdict
