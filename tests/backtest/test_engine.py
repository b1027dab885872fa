import numpy as np
import pandas as pd
import pytest
from conftest import OF_RISK_ALONE, ROW_ESTIMATORS, panel
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.covariance import OAS

import schurfolio as sf
from schurfolio.data import periods_per_year
from schurfolio.strategies import ALLOCATORS

every_estimator = pytest.mark.parametrize("estimator", ROW_ESTIMATORS)


def run(prices, estimators, allocators=OF_RISK_ALONE, **settings):
    return sf.walk_forward(prices, estimators, allocators, **{"window": 60} | settings)


def all_weights(result):
    return pd.concat({name: result.weights(*name) for name in result.returns.columns}, axis=1)


@every_estimator
@pytest.mark.parametrize("cut", [110, 202, 284])
def test_the_future_changes_nothing(market, estimator, cut):
    altered = market.copy()
    altered.iloc[cut:] *= np.random.default_rng(0).uniform(0.5, 2, altered.iloc[cut:].shape)
    altered.iloc[cut:, 2] = np.nan
    last = market.index[cut - 1]
    full = run(market, estimator)
    assert (full.summary["availability"] == 1).all()
    for changed in (run(altered, estimator), run(market[:cut], estimator)):
        assert_frame_equal(all_weights(changed)[:last], all_weights(full)[:last], check_exact=True)
        assert_frame_equal(changed.returns[:last], full.returns[:last], check_exact=True)


@every_estimator
@pytest.mark.parametrize("long_only", [True, False])
def test_order_names_and_scale_change_nothing(market, estimator, long_only):
    random, book = np.random.default_rng(0), sf.Constraints(long_only, max_weight=0.3)
    order = random.permutation(12)
    disguised = (market.iloc[:, order] * 10 ** random.uniform(-6, 6, 12)).set_axis(
        range(12), axis=1
    )
    plain, other = (run(prices, estimator, constraints=book) for prices in (market, disguised))
    for name in plain.returns.columns:
        assert_allclose(other.weights(*name), plain.weights(*name).iloc[:, order], atol=1e-9)
    assert_allclose(other.returns, plain.returns, atol=1e-11)


@every_estimator
def test_a_decision_does_not_depend_on_the_schedule(market, estimator):
    allocators = OF_RISK_ALONE if estimator == "oas" else ["equal", "schur", "min-variance"]
    monthly, daily = (
        all_weights(run(market, estimator, allocators, rebalance=n)) for n in ("monthly", 1)
    )
    assert_allclose(monthly, daily.loc[monthly.index], atol=1e-9)


@every_estimator
def test_a_late_listing_changes_nothing_before_it_is_eligible(market, estimator):
    with_it, without = run(market, estimator), run(market.iloc[:, :-1], estimator)
    eligible = market.index[140 + 60]
    assert_allclose(with_it.returns[:eligible], without.returns[:eligible], atol=1e-14)
    assert with_it.weights(estimator, "equal")[eligible:].iloc[:, -1].min() > 0


@pytest.mark.parametrize("estimator", ["oas", "ew-lw", "adaptive"])
@pytest.mark.parametrize("benchmark", ["equal", "FUEL1"])
def test_every_allocator_is_causal_and_blind_to_order_and_scale(market, estimator, benchmark):
    def weights(prices):
        book = sf.Constraints(
            max_tracking_error=0.25, max_weight=0.4, exposure_bounds={"beta": (0, 2)}
        )
        signals = {"trend": prices.pct_change(20, fill_method=None).clip(-0.2, 0.2) + 0.3}
        result = run(
            prices,
            estimator,
            [*ALLOCATORS.classes],
            constraints=book,
            benchmark=benchmark,
            signals=signals,
            mix=dict.fromkeys(market.dropna(axis=1).columns[:5], 0.2),
        )
        return all_weights(result)

    full, altered, last = weights(market), market.copy(), market.index[283]
    assert full.notna().all(axis=1).mean() > 0.5
    altered.iloc[284:] *= np.random.default_rng(0).uniform(0.7, 1.4, altered.iloc[284:].shape)
    assert_frame_equal(weights(altered)[:last], full[:last], check_exact=True)
    disguised = market.iloc[:, ::-1] * np.geomspace(1e-4, 1e4, 12)
    assert_allclose(weights(disguised)[full.columns], full, atol=1e-4)


def test_jobs_and_company_change_nothing():
    prices = sf.simulated_market(assets=90, rows=330)
    estimators, allocators = ["nls", "online", "oas"], ["schur", "min-variance"]
    serial, parallel = (run(prices, estimators, allocators, jobs=jobs) for jobs in (1, 3))
    assert_frame_equal(serial.returns, parallel.returns, check_exact=True)
    alone = run(prices, "online", "min-variance").returns
    assert_frame_equal(alone, serial.returns[alone.columns], check_exact=True)


@pytest.mark.parametrize(
    ("spec", "rows"),
    [
        ("nls", 60),
        ("sample:window=25", 25),
        ("oas:window=90", 90),
        ("online", 999),
        ("adaptive", 999),
    ],
)
def test_an_estimator_gets_its_window_or_the_whole_past(spec, rows):
    prices = sf.simulated_market(assets=8, rows=300, complete=True)
    for date, weights in run(prices, spec, "min-variance").weights(spec, "min-variance").iterrows():
        fitted = sf.estimator(spec).fit(prices[:date].pct_change()[1:].tail(rows))
        assert_allclose(
            weights, sf.allocator("min-variance").allocate(fitted.covariance_), atol=1e-9
        )


@pytest.mark.parametrize(
    ("rebalance", "expected"),
    [
        ("monthly", ["2015-04-01", "2015-05-01", "2015-06-01"]),
        ("quarterly", ["2015-04-01", "2015-07-01", "2015-10-01"]),
        ("weekly", ["2015-03-30", "2015-04-06", "2015-04-13"]),
        (10, ["2015-03-26", "2015-04-09", "2015-04-23"]),
    ],
)
def test_schedules(market, rebalance, expected):
    result = run(market, "sample", "equal", rebalance=rebalance)
    assert result.decision_dates[:3].astype(str).tolist() == expected
    assert result.returns.index[-1] == market.index[-1]


@pytest.mark.parametrize(
    ("frequency", "expected"),
    [("B", 252), ("D", 365), ("W-FRI", 52), ("BME", 12), ("QS", 4), ("h", 8760), ("bh", 252 * 8)],
)
def test_periods_per_year(frequency, expected):
    dates = pd.date_range("2020-01-01", periods=400, freq=frequency, tz="Europe/Berlin")
    assert periods_per_year(dates.delete([50, 51, 170])) == expected


@pytest.mark.parametrize(
    ("frequency", "given", "expected"), [("D", None, 0.191), ("B", None, 0.159), ("B", 100, 0.1)]
)
def test_one_percent_a_day(frequency, given, expected):
    prices = panel(A=np.cumprod(np.tile([1.01, 0.99], 500)))
    prices.index = pd.date_range("2020-01-01", periods=1000, freq=frequency)
    result = run(prices, "sample", "equal", cost_bps=0, periods_per_year=given)
    assert result.summary["volatility"].item() == pytest.approx(expected, abs=5e-4)


def test_who_is_left_out_and_why():
    prices = sf.simulated_market(assets=11, rows=130, complete=True)
    prices.columns = [*"ABCDEFGHIJK"]
    prices.iloc[90:, 0] = prices.iloc[90, 0]  # ten zero returns
    prices.iloc[91:, 1] = prices.iloc[91, 1]  # nine
    prices.iloc[1::2, 2] = prices.iloc[::2, 2].to_numpy()
    prices["D"] = 1.001 ** np.arange(130)
    prices.iloc[10:21, 4] = prices.iloc[10:20, 5] = prices.iloc[0, 6] = prices.iloc[100, 7] = np.nan
    result = run(prices, "sample", "equal", window=100, rebalance=99)

    reasons = dict(zip(result.events["asset"], result.events["detail"], strict=True))
    assert reasons == {
        "A": "stale", "C": "stale", "D": "cash-like", "E": "gaps", "G": "short history",
    }  # fmt: skip
    assert result.weights("sample", "equal").iloc[0][[*"BFHIJK"]].tolist() == [1 / 6] * 6
    assert result.exclusions.loc[("cash-like", "D"), "dates"] == 1
    kept = run(prices, "sample", "equal", window=100, rebalance=99, keep=["A", "D"])
    assert set(kept.events["asset"]) == {*"CEG"}


class FailsAfterAFall:
    def fit(self, X):
        if X[-1].mean() < 0:
            raise ZeroDivisionError("not today")
        self.covariance_ = np.cov(X, rowvar=False)


def test_nothing_stands_in_for_a_missing_answer():
    prices = panel(A=[10, 12, 11, 12, 9, 12], B=[10, 11, 10, 12, 6, 18])
    result = sf.walk_forward(
        prices,
        [FailsAfterAFall(), "sample"],
        "equal",
        window=2,
        rebalance=1,
        lag=0,
        cost_bps=0,
    )
    # Cash at first, then half in each, left to drift through the fall.
    assert_allclose(result.returns["FailsAfterAFall", "equal"], [0, 15 / 24 - 1, 30 / 15 - 1])
    assert result.weights("FailsAfterAFall", "equal")["A"].isna().tolist() == [True, False] * 2
    row = result.summary.loc["FailsAfterAFall", "equal"]
    assert row["availability"] == 0.5 and pd.isna(row["rank"])
    assert "ZeroDivisionError: not today" in row["reason"]
    assert result.summary.loc[("sample", "equal"), "rank"] == 1


def test_twins_stop_only_the_sample_minimum_variance(market):
    summary = run(market.assign(TWIN=3 * market["FUEL1"]), ["sample", "nls"]).summary
    assert "FUEL1 and TWIN" in summary.loc[("sample", "min-variance"), "reason"]
    assert np.isnan(summary.loc[("sample", "min-variance"), "variance"])
    assert summary.loc["nls", "rank"].notna().all()


def test_a_cap_that_fails_on_some_dates_costs_availability(market):
    result = run(market, "oas", "hrp", constraints=sf.Constraints(max_weight=0.085))
    assert 0 < result.summary["availability"].item() < 1
    assert "11 x 0.085 < 1" in result.summary["reason"].item()


def test_scikit_learn_objects_plug_in(market):
    result = run(market, ["oas", OAS(), "py:sklearn.covariance.OAS:store_precision=false"], "schur")
    assert result.returns.columns.unique("estimator")[1] == "OAS"
    assert_allclose(result.returns.iloc[:, 1:], result.returns.iloc[:, [0, 0]], atol=1e-12)


def test_an_outside_estimator_can_neither_write_nor_pass_off_a_non_covariance(market):
    class Vandal:
        def fit(self, X):
            X[:] = 0

    class Indefinite:
        def fit(self, X):
            self.covariance_ = 2 * np.eye(X.shape[1]) - 1

    reasons = run(market, [Vandal(), Indefinite()], "hrp").summary["reason"]
    assert "read-only" in reasons["Vandal"].item()
    assert "Not a covariance" in reasons["Indefinite"].item()


def test_progress_counts_every_estimate(market):
    seen = []
    result = run(market, ["oas", "ew"], progress=lambda *counts: seen.append(counts))
    total = 2 * len(result.decision_dates)
    assert seen == [(done, total) for done in range(1, total + 1)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"window": 500}, "420 rows of prices leave nothing"),
        ({"window": 1.5}, "`window` must be a whole number"),
        ({"rebalance": "montly"}, "Did you mean 'monthly'"),
        ({"rebalance": 0}, "`rebalance` must be 'daily', .* or 1 or more"),
        ({"lag": -1}, "`lag` must be 0 or more"),
        ({"cost_bps": float("nan")}, "`cost_bps` must be a number"),
        ({"jobs": 0}, "`jobs` must be 1 or more"),
        ({"keep": ["tech1"]}, "Did you mean 'TECH1'"),
        ({"constraints": sf.Constraints(max_weight=0.05)}, "12 x 0.05 < 1"),
    ],
)
def test_bad_settings_are_refused(market, settings, message):
    with pytest.raises(sf.InputError, match=message):
        run(market, "sample", **settings)


@pytest.mark.parametrize("estimator", ["ledoit-wolf", "oas"])
def test_a_sliding_window_is_a_fresh_one_whatever_the_jobs(estimator):
    prices, seen = sf.simulated_market(assets=90, rows=330, complete=True), {}
    prices.iloc[150:, 3] *= 2.5  # a row that dwarfs the others, and later leaves the window

    def rule(now):
        seen[now.date] = now.covariance, sf.estimator(estimator).fit(now.returns).covariance_
        return pd.Series(1 / 90, now.assets)

    run(prices, estimator, rule, rebalance=3)
    for slid, fresh in seen.values():
        assert_allclose(slid, fresh, rtol=0, atol=1e-16)
    serial, parallel = (run(prices, estimator, "hrp", rebalance=3, jobs=jobs) for jobs in (1, 3))
    assert_frame_equal(serial.returns, parallel.returns, check_exact=True)
