"""Signals, benchmarks and exposures: their formulas, their dates, and their refusals."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.analysis.statistics.significance import compare

PRICES = sf.simulated_market(assets=10, rows=400, seed=5, complete=True)
RETURNS, ASSETS = PRICES.pct_change(), PRICES.columns
WINDOW = RETURNS.to_numpy()[-120:]
C = 252 * sf.estimator("oas").fit(WINDOW).covariance_
FREE = sf.Constraints(long_only=False, budget=(-20, 20))


def table(seed, scale=0.05, step=20):
    values = np.random.default_rng(seed).normal(0, scale, PRICES.shape)
    return pd.DataFrame(values, PRICES.index, ASSETS)[::step]


def today(allocator, prices=PRICES, **settings):
    settings = {"window": 120, "cost_bps": 0, "allow_stale": True} | settings
    return sf.target_weights(prices, "oas", allocator, **settings)


def implied(signal, **settings):
    """The expected returns that an unconstrained mean-variance book gives away."""
    return (
        50
        * C
        @ today(f"mean-variance:risk_aversion=50,{signal}", constraints=FREE, **settings).weights
    )


def run(allocators, prices=PRICES, **settings):
    return sf.walk_forward(prices, "oas", allocators, window=120, **settings)


def test_built_in_signals_are_their_formulas():
    def scaled(score, ic):
        return ic * np.sqrt(C.diagonal()) * (score - score.mean()) / score.std()

    logs, means, precision = np.log1p(WINDOW), WINDOW.mean(axis=0), np.linalg.inv(C / 252)
    assert_allclose(implied("signal=momentum"), scaled(logs[:-10].sum(axis=0), 0.05), atol=1e-10)
    assert_allclose(
        implied("signal=reversal,ic=0.1"), scaled(-logs[-10:].sum(axis=0), 0.1), atol=1e-10
    )
    common = precision.sum(axis=0) @ means / precision.sum()
    shrinkage = 12 / (12 + 120 * (means - common) @ precision @ (means - common))
    assert_allclose(implied("signal=mean"), 252 * (shrinkage * common + (1 - shrinkage) * means))
    ranks = pd.Series(np.arange(10.0) ** 2, ASSETS)
    assert_allclose(
        implied("signal=s", signals={"s": ranks}, ic=0.03), scaled(ranks.to_numpy(), 0.03)
    )


def test_equilibrium_holds_the_benchmark_and_views_tilt_it_as_black_and_litterman_do():
    index = pd.Series(np.arange(1, 11) / 55, ASSETS)
    assert_allclose(
        today("mean-variance:signal=equilibrium", benchmark=index).weights, index, atol=1e-9
    )
    views = {ASSETS[0]: 0.1, f"{ASSETS[1]}>pair": -0.02}
    book = sf.Constraints(long_only=False, budget=(-20, 20), groups={"pair": [*ASSETS[2:4]]})
    P, q, tau = np.zeros((2, 10)), np.array([0.1, -0.02]), 0.05
    P[0, 0], P[1, 1:4] = 1, [1, -0.5, -0.5]
    prior, omega = np.linalg.inv(tau * C), np.linalg.inv(np.diag(np.diag(tau * P @ C @ P.T)))
    posterior = np.linalg.solve(prior + P.T @ omega @ P, prior @ (5 * C @ index) + P.T @ omega @ q)
    tilted = today(
        "mean-variance:signal=equilibrium", benchmark=index, views=views, constraints=book
    )
    assert_allclose(5 * C @ tilted.weights, posterior, atol=1e-9)
    assert tilted.notes == () or "borrowed" in tilted.notes[0]


@pytest.mark.parametrize("what", ["signals", "exposures", "benchmark", "costs"])
def test_a_table_counts_from_its_own_date_and_no_earlier(what):
    book = sf.Constraints(exposure_bounds={"x": (0, 0)}, max_active_weight=0.05)  # binds
    given = {
        "signals": table(0),
        "exposures": table(1),
        "benchmark": table(2).abs() + 0.05,
        "costs": 500 * table(3).abs(),
    }

    def weights(given):
        settings = given | {
            "signals": {"a": given["signals"]},
            "exposures": {"x": given["exposures"]},
        }
        return run("mean-variance", constraints=book, rebalance=1, **settings).weights(
            "oas", "mean-variance"
        )

    day, changed = PRICES.index[200], given[what].copy()
    changed.loc[day:] = changed.loc[day:].to_numpy()[:, ::-1]
    moved = (weights(given) - weights(given | {what: changed})).abs().max(axis=1)
    assert moved[: PRICES.index[199]].max() == 0 and moved[day] > 1e-4


def test_a_days_signal_is_not_known_during_that_day():
    hourly = PRICES.set_axis(pd.date_range("2024-01-01", periods=400, freq="h"))
    seen = {}

    def rule(now):
        seen[now.date] = now.signals["day"].iloc[0]
        return pd.Series(0.1, now.assets)

    days = pd.DataFrame(
        dict.fromkeys(ASSETS, range(1, 18)), pd.date_range("2024-01-01", periods=17)
    )
    run(rule, hourly, rebalance=5, signals={"day": days})
    assert all(value == date.day - 1 for date, value in seen.items())


def test_an_asset_without_a_signal_is_neutral_and_counted():
    signal = table(0) + 0.08
    lacking = today("mean-variance", signals={"a": signal.drop(columns=ASSETS[:2])})
    signal[ASSETS[0]] = signal[ASSETS[1]] = signal[ASSETS[2:]].mean(axis=1)
    assert_allclose(
        lacking.weights, today("mean-variance", signals={"a": signal}).weights, atol=1e-12
    )
    assert "2 assets lacked the signal a" in lacking.notes[0]
    notes = run("mean-variance", signals={"a": signal[8:12]}).notes
    assert "neutral on 2 of" in notes[0] and "is stale" in notes[1]


def test_costs_in_the_objective_trade_less():
    turnover = run(
        "mean-variance", signals={"a": table(0, 0.02)}, vary={"cost_bps": [0, 20]}
    ).summary["turnover"]
    assert turnover["oas", "mean-variance", 20] < 0.5 * turnover["oas", "mean-variance", 0]


Z = table(0).sub(table(0).mean(axis=1), axis=0).div(table(0).std(axis=1), axis=0)


@pytest.mark.parametrize(
    ("allocator", "settings", "message"),
    [
        ("mean-variance", {"signals": {"a": 100 * table(0)}}, "in percent"),
        ("mean-variance", {"signals": {"a": Z}}, "ic=0.05"),
        ("mean-variance", {"signals": {"a": table(0), "b": table(1)}}, "Name one of the signals"),
        ("mean-variance", {"signals": table(0)}, "mapping by name"),
        ("mean-variance", {"signals": {"a": table(0).shift(20, "365D")}}, "after the last price"),
        ("mean-variance", {"signals": {"a": table(0).add_prefix("X")}}, "Unknown asset in signal a"),
        ("mean-variance", {"signals": {"a": table(0).assign(**{ASSETS[0].lower(): 0.1})}}, "several names"),
        ("mean-variance:signal=momentom", {}, "Did you mean 'momentum'"),
        ("mean-variance:risk_aversion=0", {}, "unbounded"),
        ("max-return", {"constraints": sf.Constraints(long_only=False)}, "unbounded"),
        ("hrp", {"constraints": sf.Constraints(long_only=False, budget=0)}, "needs an allocator with a signal"),
        ("min-tracking-error", {}, "needs a `benchmark`"),
        ("hrp", {"constraints": sf.Constraints(max_tracking_error=0.02)}, "needs a `benchmark`"),
        ("hrp", {"rank_by": "information_ratio"}, "needs a `benchmark`"),
        ("hrp", {"benchmark": "SPX"}, "Unknown benchmark"),
        ("hrp", {"benchmark": RETURNS.mean(axis=1)}, "must be prices"),
        ("hrp", {"benchmark": PRICES.mean(axis=1)[:300]}, "ends on"),
        ("hrp", {"benchmark": PRICES.mean(axis=1)[::-5]}, "same bars"),
        ("hrp", {"benchmark": ASSETS[0], "constraints": sf.Constraints(max_active_weight=0.1)}, "that has weights"),
        ("hrp", {"constraints": sf.Constraints(exposure_bounds={"bta": (0, 1)})}, "Did you mean 'beta'"),
        ("hrp", {"benchmark": "equal", "constraints": sf.Constraints(max_weight=0.9, max_active_weight=0.01, exposure_bounds={"beta": (None, 0.5)})},
         r"meets `max_active_weight=0.01`, the exposure to beta \(at most 0.5\) together"),
        ("hrp", {"benchmark": "equal", "constraints": sf.Constraints(max_tracking_error=0.001, bounds={ASSETS[0]: (0, 0)})}, "the bounds of .*max_tracking_error=0.001"),
        ("risk-parity", {"risk_budgets": {ASSETS[0]: 30}}, "leaves nothing for"),
        ("hrp", {"cash_rate": pd.Series(4.0, PRICES.index)}, "rate_unit"),
    ],
)  # fmt: skip
def test_refusals_name_the_cause(allocator, settings, message):
    with pytest.raises(sf.InputError, match=message):
        run(allocator, **settings)


def test_a_benchmark_is_not_held_and_changes_no_other_weight():
    index = PRICES.mean(axis=1).rename("INDEX")
    results = (
        run("hrp"),
        run("hrp", benchmark=index),
        run("hrp", PRICES.join(index), benchmark="index"),
    )
    for result in results[1:]:
        assert_allclose(result.returns, results[0].returns, atol=1e-14)
        ours, theirs = result.returns.iloc[:, 0], index.pct_change()[result.returns.index]
        active, relative = ours - theirs, ((1 + ours) / (1 + theirs)).cumprod()
        expected = {
            "tracking_error": active.std() * 252**0.5,
            "beta": np.polyfit(theirs, ours, 1)[0],
            "active_return": active.mean() * 252,
            "information_ratio": active.mean() / active.std() * 252**0.5,
            "relative_drawdown": (relative / relative.cummax().clip(lower=1)).min() - 1,
        }
        assert_allclose(result.summary[[*expected]].iloc[0], [*expected.values()])
    assert results[2].exclusions.empty


@pytest.mark.parametrize("held_out", ["as prices", "as a member"])
def test_what_cannot_be_held_is_hedged_through_the_covariance(held_out):
    index = np.eye(10)[0] if held_out == "as prices" else np.full(10, 0.1)
    given = (
        {"benchmark": ASSETS[0]}
        if held_out == "as prices"
        else {"benchmark": pd.Series(index, ASSETS), "exclude": ASSETS[0]}
    )
    made = sf.target_weights(
        PRICES,
        "sample",
        "min-tracking-error",
        window=120,
        allow_stale=True,
        constraints=FREE,
        **given,
    )
    centred = WINDOW - WINDOW.mean(axis=0)
    slopes, (squares,), *_ = np.linalg.lstsq(centred[:, 1:], centred @ index)
    assert_allclose(made.weights[1:], slopes, atol=1e-9)
    assert made.tracking_error == pytest.approx(np.sqrt(252 * squares / 119.5), rel=0.003)


def test_a_table_of_weights_earns_what_the_index_does():
    index = PRICES.sum(axis=1)
    for rows in (1, 50):
        result = run("equal", benchmark=100 * PRICES.div(index, axis=0)[::rows])
        assert_allclose(result.benchmark, index.pct_change()[result.returns.index], atol=1e-14)
    same = run(["equal", "hrp"], benchmark="equal", cost_bps=0, rank_by="tracking_error")
    assert same.summary["tracking_error"].iloc[0] < 1e-12
    assert same.summary["in_confidence_set"].tolist() == [True, False]


def test_a_levered_book_pays_for_its_financing_and_cash_earns_its_dated_rate():
    flat = pd.DataFrame(1.0, PRICES.index[:40], ["A", "B"]) + 1e-13 * PRICES.to_numpy()[:40, :2]
    rate = pd.Series([0.02, 0.06], flat.index[[0, 20]])
    books = {
        name: pd.DataFrame({"A": [size]}, flat.index[[2]])
        for name, size in (("half", 0.5), ("triple", 3))
    }
    result = sf.simulate(flat, books, lag=0, cost_bps=0, cash_rate=rate, financing_rate=0.1)
    assert_allclose(result.returns.iloc[0], [0.5 * 0.02 / 252, -2 * 0.1 / 252], rtol=1e-6)
    assert_allclose(
        252 * result.returns["given", "half"][flat.index[20:22]], [0.01, 0.03], rtol=1e-2
    )


def test_risk_budgets_by_group_are_levered_to_the_target():
    book = sf.Constraints(groups={"first": [*ASSETS[:3]]}, budget=(0, 5), target_volatility=0.4)
    made = today("risk-parity", constraints=book, risk_budgets={"first": 0.6, ASSETS[3]: 0.1})
    assert_allclose(made.risk["share"][ASSETS], [0.2] * 3 + [0.1] + [0.05] * 6)
    assert made.volatility == pytest.approx(0.4) and made.weights.sum() > 1.5
    assert "Pass `financing_rate`" in made.notes[0]


@pytest.mark.parametrize("rank_by", ["sharpe", "tracking_error", "information_ratio"])
def test_the_ranking_its_test_and_the_verdict_go_together(rank_by, tmp_path):
    rate = pd.Series(np.linspace(0, 0.05, 400), PRICES.index)
    result = run(
        ["hrp", "min-variance", "inverse-volatility", "min-cvar"],
        benchmark="equal",
        rank_by=rank_by,
        cash_rate=rate,
    )
    summary = result.summary
    figure = summary[rank_by]
    assert (
        figure.is_monotonic_increasing
        if rank_by == "tracking_error"
        else figure.is_monotonic_decreasing
    )
    assert_allclose(summary["difference"], figure - figure[result.baseline], atol=2e-3)
    assert (summary["difference_low"] <= summary["difference"]).all()
    assert (
        result.verdict.startswith(result.label(summary.index[0]))
        and result.criterion.words in result.verdict
    )
    result.save(tmp_path / "run", report=rank_by == "information_ratio")
    pd.testing.assert_frame_equal(sf.load_result(tmp_path / "run").summary, summary)


def test_the_sharpe_test_has_its_size_and_the_delta_methods_error():
    random, rejections, widths = np.random.default_rng(0), [], []
    for _ in range(300):
        common = random.standard_t(5, (1000, 1))
        returns = pd.DataFrame((0.1 + common + random.standard_t(5, (1000, 2))) * [1, 3])
        table = compare(returns, 0, of_ratio=True)
        rejections.append(table["p_value"][1] < 0.05)
        widths.append((table["gap_high"][1] - table["gap"][1]) / 2.131)
    assert 0.02 < np.mean(rejections) < 0.085
    assert np.mean(widths) == pytest.approx(np.sqrt(2 * (1 - 0.5) / 1000), rel=0.05)  # Memmel's
    returns[1] += 0.8
    assert compare(returns, 0, of_ratio=True)["in_confidence_set"].tolist() == [False, True]


def test_intraday_measures_against_a_benchmark_in_the_same_bars():
    hourly = sf.simulated_market(assets=6, rows=24 * 70, complete=True) ** 0.2
    hourly.index = pd.date_range("2024-01-01", periods=len(hourly), freq="h")
    index, settings = hourly.iloc[:, 0], {"trade_on": "1d", "window": 40, "allow_stale": True}
    inside, outside = (
        sf.target_weights(prices, "intraday", "min-tracking-error", benchmark=benchmark, **settings)
        for prices, benchmark in ((hourly, index.name), (hourly.iloc[:, 1:], index))
    )
    assert_allclose(inside.weights[1:], outside.weights, atol=1e-4)
    with pytest.raises(sf.InputError, match="same bars"):
        sf.target_weights(hourly.iloc[:, 1:], benchmark=index.resample("D").last(), **settings)
