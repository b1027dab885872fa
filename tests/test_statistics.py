import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import toeplitz
from statsmodels.stats.multitest import multipletests

import schurfolio as sf
from schurfolio.tapering import taper


def garch_pairs(rows, draws, correlation, alpha, beta, seed=0):
    """Pairs of equal true variance, each with its own GARCH, under t(5) shocks."""
    random = np.random.default_rng(seed)
    variance, paths = np.ones((draws, 2)), np.empty((rows + 300, draws, 2))
    mix = np.linalg.cholesky([[1, correlation], [correlation, 1]])
    for row in range(len(paths)):
        shocks = (
            random.standard_normal((draws, 2))
            @ mix.T
            * np.sqrt(3 / random.chisquare(5, (draws, 1)))
        )
        paths[row] = np.sqrt(variance) * shocks
        variance = 1 - alpha - beta + alpha * paths[row] ** 2 + beta * variance
    return paths[300:].swapaxes(0, 1)


@pytest.mark.parametrize(
    ("rows", "correlation", "alpha", "beta"),
    [(2500, 0.9, 0.08, 0.9), (2500, 0.5, 0.05, 0.9), (750, 0.9, 0.05, 0.9), (750, 0.5, 0, 0)],
)
def test_the_test_is_honest(rows, correlation, alpha, beta):
    p_values = [
        sf.variance_test(pd.DataFrame(pair), 0)["p_value"][1]
        for pair in garch_pairs(rows, 1000, correlation, alpha, beta)
    ]
    print(rows, correlation, alpha, beta, np.mean(np.array(p_values) < 0.05))
    assert 0.03 <= np.mean(np.array(p_values) < 0.05) <= 0.08


def test_it_finds_a_real_difference():
    pairs = garch_pairs(2500, 100, 0.9, 0.05, 0.9) * [1, 0.9]
    assert (
        np.mean([sf.variance_test(pd.DataFrame(pair), 0)["p_value"][1] < 0.05 for pair in pairs])
        > 0.8
    )


def test_it_is_the_delta_method_on_four_moments():
    returns = pd.DataFrame(np.random.default_rng(0).normal(0.1, [1, 1.1, 1.2, 0.9], (400, 4)))
    table, weights = sf.variance_test(returns, 0), taper(133, "parzen")
    moments = np.column_stack([returns[1], returns[0], returns[1] ** 2, returns[0] ** 2])
    a, b, c, d = moments.mean(axis=0)
    gradient = np.array([-2 * a / (c - a**2), 2 * b / (d - b**2), 1 / (c - a**2), -1 / (d - b**2)])
    series, window = (moments - [a, b, c, d]) @ gradient, np.append(weights[:0:-1], weights)
    error = np.sqrt(
        series @ toeplitz(np.append(weights, np.zeros(266))) @ series / 400 / (400 - window.sum())
    )
    t, log_ratio = stats.t(400 / np.sum(window**2)), np.log((c - a**2) / (d - b**2))
    assert table.loc[1, "p_value_alone"] == pytest.approx(2 * t.sf(abs(log_ratio) / error))
    assert table.loc[1, "ratio_high"] == pytest.approx(np.exp(log_ratio + t.ppf(0.975) * error))
    assert_allclose(
        table["p_value"][1:], multipletests(table["p_value_alone"][1:], method="holm")[1]
    )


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
