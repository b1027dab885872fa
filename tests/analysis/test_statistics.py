import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import schurfolio as sf
from schurfolio.analysis.statistics import significance


def garch(rows, draws, strategies, correlation, alpha, beta, seed=0):
    """Simulate strategies of equal true variance, each with its own GARCH and t(5) shocks."""
    random = np.random.default_rng(seed)
    variance, paths = np.ones((draws, strategies)), np.empty((rows + 300, draws, strategies))
    mix = np.linalg.cholesky(correlation + (1 - correlation) * np.eye(strategies))
    for row in range(len(paths)):
        shocks = random.standard_normal((draws, strategies)) @ mix.T
        paths[row] = np.sqrt(variance * 3 / random.chisquare(5, (draws, 1))) * shocks
        variance = 1 - alpha - beta + alpha * paths[row] ** 2 + beta * variance
    return paths[300:].swapaxes(0, 1)


def rejections(draws):
    """Return how often the last column differs from the first, any does, and any loses its star."""
    tables = [significance.compare(pd.DataFrame(draw), 0) for draw in draws]
    rates = np.mean(
        [[t["p_value"].iloc[-1] < 0.05, t["p_value"].min() < 0.05, not t["in_confidence_set"].all()] for t in tables],
        axis=0,
    )  # fmt: skip
    print(draws.shape, rates)  # for docs/statistics.md, with -s
    return rates


@pytest.mark.parametrize(
    ("rows", "strategies", "correlation", "alpha", "beta"),
    [
        (250, 2, 0.9, 0.08, 0.9), (750, 2, 0.5, 0, 0), (2500, 2, 0.5, 0.05, 0.9),
        (250, 15, 0.9, 0.08, 0.9), (500, 15, 0.9, 0.08, 0.9), (1000, 15, 0.9, 0.08, 0.9),
        (1000, 15, 0.9, 0.05, 0.9),
    ],
)  # fmt: skip
def test_equals_are_seldom_told_apart(rows, strategies, correlation, alpha, beta):
    rates = rejections(garch(rows, 600, strategies, correlation, alpha, beta))
    assert 0.01 <= rates.max() <= 0.08


@pytest.mark.parametrize(("rows", "strategies", "power"), [(1000, 15, 0.3), (2500, 2, 0.8)])
def test_it_finds_a_real_difference(rows, strategies, power):
    draws = garch(rows, 600, strategies, 0.9, 0.05, 0.9)
    draws[:, :, -1] *= 0.9
    assert rejections(draws)[0] >= power


def test_one_pair_is_a_t_test_on_blocks(monkeypatch):
    monkeypatch.setattr(significance, "_serial_correlation_factor", lambda *_: 1.0)
    returns = pd.DataFrame(np.random.default_rng(0).normal(0.1, [1, 1.05], (800, 2)))
    squares = (returns - returns.mean()) ** 2
    blocks = (squares / squares.mean()).groupby(returns.index // 50).mean()
    ratio = returns[1].var() / returns[0].var()
    test = stats.ttest_1samp(np.log(ratio) + blocks[1] - blocks[0], 0)
    row = sf.variance_test(returns, 0).loc[1]
    assert row["p_value_alone"] == pytest.approx(test.pvalue)
    assert_allclose(np.log(row[["ratio_low", "ratio_high"]]), test.confidence_interval())
    assert row["p_value"] == pytest.approx(test.pvalue, abs=0.02)


def test_the_step_down_is_romano_and_wolfs(monkeypatch):
    monkeypatch.setattr(significance, "_PAIRS_AT_ONCE", 3)
    random = np.random.default_rng(0)
    blocks, scores = random.standard_t(4, (16, 7)), random.uniform(0, 4, 7)
    weights = np.array([1, 1, 1, 0.7, 0.7, 0.7, 0.7])
    signs = np.random.default_rng(3).choice([-1.0, 1.0], (4000, 16, 1))
    drawn = np.abs(stats.ttest_1samp(signs * blocks, 0, axis=1).statistic) * weights
    left, expected, floor = [*np.argsort(-scores * weights)], np.empty(7), 0
    while left:
        beaten = drawn[:, left].max(axis=1) >= (scores * weights)[left[0]]
        expected[left.pop(0)] = floor = max(floor, (1 + beaten.sum()) / 4001)
    assert_allclose(significance._step_down(scores, blocks, weights, seed=3), expected)


def test_stars_and_p_values_never_disagree():
    random, seen = np.random.default_rng(0), set()
    for _ in range(150):
        own = random.normal(0, random.uniform(0.05, 0.6, 6), (900, 6))
        returns = pd.DataFrame(random.normal(size=(900, 1)) * random.uniform(0.9, 1.1, 6) + own)
        table, stars = sf.variance_test(returns, 0), sf.confidence_set(returns)
        best, clear = table["variance_ratio"].idxmin(), table["p_value"] < 0.05
        assert stars[best] and stars[0] == (not clear[best])
        assert not (stars & clear & (table["variance_ratio"] > 1)).any()
        assert not (stars[0] and (clear & (table["variance_ratio"] < 1)).any())
        assert best != 0 or stars.equals(~clear)
        seen.add((best == 0, stars[0]))
    assert len(seen) == 3


def test_the_verdict_says_when_one_day_decides_it(shared):
    def verdict(name):
        prices = sf.load_prices(shared / "panels" / f"{name}.parquet")
        estimators = ["ledoit-wolf", "schur-lw", "nls", "online"]
        return sf.walk_forward(prices, estimators, "min-variance").verdict

    assert "One day decides it: without 2024-12-03" in verdict("crypto_bybit")
    assert "online with min-variance would rank 4 of 4" in verdict("crypto_bybit")
    assert "One day" not in verdict("us_100")


def test_a_short_run_is_too_short_to_tell(market):
    for rows in (85, 300):
        result = sf.walk_forward(market[:rows], ["oas", "nls"], "hrp", window=60)
        assert "too short to tell" in result.verdict and result.summary["in_confidence_set"].all()


def test_the_confidence_set_keeps_equals_and_copies_and_drops_the_worse():
    returns = pd.DataFrame(
        np.random.default_rng(1).normal(0, [1, 1, 1.3], (2000, 3)), columns=[*"abc"]
    )
    members = sf.confidence_set(returns.assign(d=returns["a"], e=returns["c"]))
    assert members.tolist() == [True, True, False, True, False]


@pytest.fixture(scope="module")
def result():
    prices = sf.simulated_market(assets=10, rows=700, complete=True)
    book = sf.Constraints(long_only=False)
    return sf.walk_forward(
        prices,
        ["oas", "ledoit-wolf"],
        ["equal", "min-variance"],
        window=60,
        cost_bps=20,
        cash_rate=0.02,
        constraints=book,
    )


def test_each_figure_is_what_it_says(result):
    name = ("oas", "min-variance")
    returns, weights, rebalances = (
        result.returns[name],
        result.weights(*name),
        result.rebalances.xs("oas").xs("min-variance"),
    )
    growth = pd.concat([pd.Series([1.0]), (1 + returns).cumprod()])
    held_by = (
        weights.index.searchsorted(
            returns.index.to_series().shift(2).fillna(weights.index[0]), "right"
        )
        - 1
    )
    expected = {
        "annual_return": growth.iloc[-1] ** (252 / len(returns)) - 1,
        "sharpe": (252 * returns.mean() - 0.02) / (returns.std() * 252**0.5),
        "max_drawdown": (growth / growth.cummax() - 1).min(),
        "expected_shortfall": returns.nsmallest(round(0.05 * len(returns))).mean(),
        "leverage": weights.abs().sum(axis=1).mean(),
        "effective_holdings": (weights.abs().sum(axis=1) ** 2 / (weights**2).sum(axis=1)).mean(),
        "realised_over_forecast": (
            (returns**2).groupby(held_by).mean().to_numpy() / rebalances["forecast"]
        ).mean(),
        "variance_ratio": returns.var() / result.returns["ledoit-wolf", "min-variance"].var(),
    }
    assert result.summary.loc[name, [*expected]].to_dict() == pytest.approx(expected)
    traded = rebalances["turnover"].sum() + weights.iloc[0].abs().sum()
    assert result.summary.loc[name, "cost_drag"] == pytest.approx(
        0.002 * traded * 252 / len(returns), rel=0.01
    )
    assert_allclose(
        result.by_year.xs("oas").xs("min-variance")["variance"],
        252 * returns.groupby(returns.index.year).var(),
    )


def test_the_baseline_and_the_verdict(result, market):
    assert result.baseline == ("ledoit-wolf", "min-variance")
    assert result.summary["in_confidence_set"].tolist()[2:] == [False, False]
    other = sf.walk_forward(market, "oas", ["equal", "min-variance"], window=60)
    assert other.baseline == ("oas", "equal")
    assert (
        other.verdict.startswith("oas with min-variance had the least risk")
        and "is more than luck" in other.verdict
    )
    assert sf.walk_forward(
        market, "oas", ["equal", "hrp"], window=60, baseline="oas | hrp"
    ).baseline == ("oas", "hrp")
    with pytest.raises(sf.InputError, match=r"Did you mean 'oas \| hrp'"):
        sf.walk_forward(market, "oas", "hrp", baseline="oas, hpr", progress=pytest.fail)
