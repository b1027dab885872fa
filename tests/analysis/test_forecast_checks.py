import json
from math import log
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import schurfolio as sf
from schurfolio.analysis.statistics.forecast_checks import coverage_figures
from schurfolio.estimators import WindowEstimator
from schurfolio.strategies import Allocator

FORMATS = Path(__file__).parents[1] / "formats"
COVARIANCE = 1e-4 * (0.3 + np.diag([0.4, 0.7, 1.0, 2.0]))


class Truth(WindowEstimator):
    def estimate(self, returns):
        return COVARIANCE.copy()


class Moody(WindowEstimator):
    def estimate(self, returns):
        if returns[-1, 0] > 0.008:
            raise ValueError("not today")
        return np.cov(returns, rowvar=False)


class Geared(Allocator):
    def ideal(self, risk):
        return np.array([5.0, -4.0, 0.0, 0.0])


def gaussian_prices(rows):
    returns = np.random.default_rng(1).multivariate_normal(np.zeros(4), COVARIANCE, rows)
    dates = pd.bdate_range("2000-01-03", periods=rows)
    return pd.DataFrame(100 * np.cumprod(1 + returns, axis=0), dates, [*"ABCD"])


def plainly_standardised(result, strategy, dates, lag):
    rows = result.rebalances.xs(strategy)
    volatility = pd.Series(np.nan, dates)
    for date, row in rows.iterrows():
        volatility.iloc[dates.get_loc(date) + lag + 1 :] = row["forecast"] ** 0.5
    return result.returns[strategy] / volatility[result.returns.index]


def assert_matches(result, strategy, ratios):
    row = result.coverage.loc[strategy]
    assert (row["rows"], row["exceptions"]) == (ratios.count(), (ratios < -2.326348).sum())
    assert row["bias"] == pytest.approx(ratios.std())
    rolling = ratios.rolling(result.bias_band.rows).std()
    np.testing.assert_allclose(result.bias[strategy], rolling, rtol=1e-7)


def test_each_return_meets_the_forecast_in_force_in_a_sweep_and_after_loading(tmp_path):
    prices = gaussian_prices(150)
    vary = {"lag": [0, 3], "rebalance": [1, 7, "monthly"], "window": [30, 45]}
    result = sf.walk_forward(prices, {"moody": Moody(), "oas": "oas"}, "min-variance", vary=vary)
    assert result.summary["availability"].min() < 1
    for strategy in result.strategies:
        lag = strategy[result.levels.index("lag")]
        assert_matches(result, strategy, plainly_standardised(result, strategy, prices.index, lag))
    result.save(tmp_path, report=False)
    np.testing.assert_allclose(sf.load_result(tmp_path).coverage, result.coverage)


def test_the_tests_match_their_plain_transcriptions():
    ratios = np.random.default_rng(0).standard_t(3, 600)
    ratios[100:130] = np.nan
    found = {name: values[0] for name, values in coverage_figures(ratios[:, None]).items()}

    def likelihood(hits, rate=None):
        rate = rate or np.mean(hits)
        return sum(log(rate if hit else 1 - rate) for hit in hits)

    limit = stats.norm.ppf(0.01)
    hits = ratios[~np.isnan(ratios)] < limit
    kupiec = 2 * (likelihood(hits) - likelihood(hits, 0.01))
    pairs = pd.DataFrame({"before": ratios[:-1], "after": ratios[1:]}).dropna() < limit
    apart = sum(likelihood(after) for _, after in pairs.groupby("before")["after"])
    christoffersen = 2 * (apart - likelihood(pairs["after"]))
    assert found["p_coverage"] == pytest.approx(stats.chi2.sf(kupiec, 1))
    assert found["p_independence"] == pytest.approx(stats.chi2.sf(christoffersen, 1))
    assert found["band_high"] == pytest.approx((stats.chi2.ppf(0.975, 569) / 569) ** 0.5)


def test_the_true_covariance_has_no_bias():
    result = sf.walk_forward(gaussian_prices(5000), Truth(), ["min-variance", "equal"], window=20)
    assert result.coverage["bias"].between(0.97, 1.03).all()
    assert (result.coverage["p_coverage"] > 0.05).all()
    rows, low, high = result.bias_band
    assert rows == round(result.periods_per_year)
    assert result.bias.iloc[:, 0].dropna().between(low, high).mean() > 0.85


@pytest.mark.parametrize("rows", [250, 1000, 2500])
def test_size_and_power(rows):
    rng = np.random.default_rng(0)
    normal = rng.standard_normal((rows, 2000))
    right, low = (pd.DataFrame(coverage_figures(scale * normal)) for scale in (1, 1.2))
    outside = 1 - right["bias"].between(right["band_low"], right["band_high"]).mean()
    size, runs = (right[["p_coverage", "p_independence"]] < 0.05).mean()
    power = (low["p_coverage"] < 0.05).mean()
    print(f"{rows} rows: {outside:.1%} {size:.1%} {runs:.1%} {power:.0%}")
    assert 0.035 < outside < 0.065 and 0.03 < size < (0.11 if rows == 250 else 0.07)
    assert runs < 0.05 and power > 0.4


def test_rows_after_a_ruin_do_not_count():
    prices = gaussian_prices(200)
    prices.iloc[120:, 0] *= 0.7
    result = sf.walk_forward(
        prices, Truth(), Geared(), window=20, constraints=sf.Constraints(False)
    )
    returns = result.returns.iloc[:, 0]
    assert returns.min() == -1
    assert result.coverage["rows"].item() == returns.argmin() + 1


def test_a_strategy_whose_money_ran_out_is_tested_until_then_and_drawn():
    options = {"window": 20, "capital": 1000, "vary": {"flows": [-10, -300]}}
    result = sf.walk_forward(gaussian_prices(300), "oas", "equal", **options)
    lasting, emptied = result.strategies
    assert result.coverage["rows"][emptied] == (result.values[emptied] == 0).argmax() + 1
    assert result.coverage["rows"][lasting] == len(result.returns)
    ends = [line.get_ydata()[-1] for line in result.plot.values().axes[0].lines]
    assert 0 in ends and result.values[lasting].iloc[-1] in ends


def test_given_weights_have_no_forecast():
    prices = gaussian_prices(100)
    result = sf.simulate(prices, pd.DataFrame(0.25, prices.index[::20], prices.columns))
    assert result.coverage["rows"].item() == 0 and result.bias.isna().all(axis=None)
    assert result.coverage[["bias", "p_coverage", "p_independence"]].isna().all(axis=None)
    assert "bias" not in [*result.plot.worth_drawing()] and result.plot.bias().axes


@pytest.mark.parametrize("folder", ["run-1", "run-2"])
def test_earlier_formats(folder):
    result = sf.load_result(FORMATS / folder)
    assert (result.coverage["rows"] == len(result.returns)).all()
    assert result.bias.iloc[-1].between(0.3, 3).all()


def test_the_terminal_and_json(cli):
    gaussian_prices(300).to_csv("p.csv")
    run = ("run", "p.csv", "-e", "oas", "-a", "equal", "--window", 30)
    assert "times its forecast" in cli(*run)[1]
    document = json.loads(cli(*run, "--json")[1])
    assert document["coverage"][0]["rows"] > 200 and document["bias_band"]["low"] < 1
    assert [*document["bias"][0]] == ["estimator", "allocator", "date", "bias"]


def test_strategies_keep_distinct_colours_and_twins_are_named():
    result = sf.walk_forward(gaussian_prices(300), ["oas", "diagonal"], ["equal", "hrp"], window=30)
    seen = []
    for draw in (result.plot.bias, result.plot.growth, result.plot.rolling_volatility):
        (legend,) = draw().legends
        seen.append([line.get_color() for line in legend.legend_handles])
    assert len({*seen[0]}) == 4 and seen[0] == seen[1] == seen[2]
    assert "diagonal | equal\n(same as oas | equal)" in [text.get_text() for text in legend.texts]
