"""A signal's report, against alphalens, plain pandas, the backtest and known truths."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import schurfolio as sf
from schurfolio.numerics.ranks import centred_ranks

PRICES = sf.simulated_market(assets=30, rows=700, complete=True)


def noise(like, seed, half_life=0.0):
    """Scores of variance 1, which keep half their value for `half_life` rows."""
    shocks = np.random.default_rng(seed).standard_normal(like.shape)
    kept = 0.5 ** (1 / half_life) if half_life else 0.0
    shocks[1:] *= (1 - kept**2) ** 0.5
    return pd.DataFrame(lfilter([1], [1, -kept], shocks, axis=0), like.index, like.columns)


def planted(signal, ic, seed=99):
    """Prices whose return, two rows after the signal, has that correlation with it."""
    returns = 0.01 * (ic * signal.shift(2).fillna(0) + noise(signal, seed))
    return 100 * (1 + returns).cumprod()


def test_ranks_are_those_of_pandas():
    values = np.random.default_rng(0).standard_normal((20, 64)).round(1)
    values[values > 1], values[3] = np.nan, np.nan
    ranks = pd.DataFrame(values).rank(axis=1)
    expected = ranks.sub(ranks.mean(axis=1), axis=0).fillna(0)
    np.testing.assert_array_equal(centred_ranks(values), expected)


def test_the_verdict_shows_no_zero_with_a_sign():
    signal = noise(PRICES, 0)
    report = sf.signal_report(planted(signal, 0.1), signal, 1)
    report.spread[["after_costs", "t"]] = -1e-6
    assert "or 0.0% after costs (t = 0.0)" in report.verdict


def test_ics_and_quantile_returns_are_those_of_alphalens():
    alphalens = pytest.importorskip("alphalens")
    prices, signal = PRICES.iloc[:160], noise(PRICES.iloc[:160], 0, 5)
    signal = signal.mask(noise(signal, 1) > 1.5)
    signal.iloc[-7:] = np.nan  # alphalens drops a date that lacks any of the horizons
    report = sf.signal_report(prices, signal.fillna({prices.columns[0]: 0}), (1, 5), window=60)
    factor = signal.fillna({prices.columns[0]: 0}).shift(1).iloc[61:-6].stack()
    with warnings.catch_warnings(action="ignore"):
        data = alphalens.utils.get_clean_factor_and_forward_returns(factor, prices, periods=(1, 5))
        ics = alphalens.performance.factor_information_coefficient(data)
        returns, _ = alphalens.performance.mean_return_by_quantile(data)
    np.testing.assert_allclose(report.ic_by_date, ics, atol=1e-12)
    np.testing.assert_allclose(report.quantiles, returns, atol=1e-12)


def test_the_spread_its_turnover_and_its_costs_are_those_of_plain_pandas():
    signal, dear = noise(PRICES, 0, 10), PRICES.columns[0]
    report = sf.signal_report(PRICES, signal, 5, lag=2, costs={dear: 80}, periods_per_year=250)
    ranks = signal.rank(axis=1).iloc[252:-3]
    weights = (ranks > 24) / 6 - (ranks <= 6) / 6
    returns = (PRICES.shift(-7) / PRICES.shift(-2) - 1).loc[weights.index]
    trades = weights.diff(5).abs().mean()
    gross = 50 * (weights * returns).sum(axis=1, min_count=1).mean()
    cost = 50 * (5e-4 * trades.sum() + 75e-4 * trades[dear])
    assert report.turnover[5] == pytest.approx(trades.sum() / 4)
    assert [*report.spread.loc[5]][:3] == pytest.approx([gross, cost, gross - cost])


@pytest.mark.parametrize("half_life", [60, np.inf])
def test_noise_is_seldom_significant(half_life):
    prices = PRICES * np.exp(np.outer(range(700), np.linspace(-1e-3, 1e-3, 30)))  # lasting winners
    reports = [
        sf.signal_report(prices, noise(prices, seed, half_life), (1, 21), window=60)
        for seed in range(60)
    ]
    assert np.mean([report.ic["t"].abs() > 1.96 for report in reports]) <= 0.08
    assert np.mean(["from noise" not in report.verdict for report in reports]) <= 0.08


def test_a_planted_signal_is_found_with_the_ic_that_a_backtest_means():
    signal = noise(sf.simulated_market(assets=60, rows=1500, complete=True), 0, 20)
    prices = planted(signal, 0.05)
    report = sf.signal_report(prices, signal, (1, 5))
    kept = np.mean(0.5 ** (np.arange(5) / 20))
    assert [*report.ic["usable"]] == pytest.approx([0.05, 0.05 * kept * 5**0.5], rel=0.15)
    assert report.half_life == pytest.approx(20, rel=0.15)
    assert report.quantiles[5].is_monotonic_increasing
    assert f"`ic={report.suggested['ic']}`" in report.verdict
    result = sf.walk_forward(
        prices, "diagonal", "mean-variance", signals={"s": signal}, jobs=1, **report.suggested
    )
    assert result.summary["half_life:s"].item() == report.half_life
    assert "rebalance every" in report.verdict
    dear = sf.signal_report(prices, signal, (1, 5), cost_bps=300).verdict
    assert "does not pay" in dear and "only with mean-variance" in dear and "rebalance" not in dear
    backwards = sf.signal_report(prices, -signal, (1, 5))
    assert "wrong way" in backwards.verdict and not backwards.suggested


def test_the_lag_keeps_a_signal_from_earning_a_return_that_it_saw():
    tomorrow = PRICES.pct_change().shift(-1)
    assert sf.signal_report(PRICES, tomorrow, 1, lag=0).ic.at[1, "mean"] == pytest.approx(1)
    assert abs(sf.signal_report(PRICES, tomorrow, 1).ic.at[1, "mean"]) < 0.05


def test_a_delisted_asset_counts_at_its_last_price_with_the_delisting_return():
    prices, signal = PRICES.iloc[:, :5].copy(), pd.Series(range(5), PRICES.columns[:5])
    prices.iloc[400:, 0] = np.nan
    whole, lost = (sf.signal_report(prices, signal, 21, delisting_return=r) for r in (0, -1))
    assert [*whole.assets.iloc[[398 - 252, 399 - 252]]] == [5, 4]
    assert whole.ic_by_date.index.equals(lost.ic_by_date.index)
    assert lost.quantiles.at[1, 21] < whole.quantiles.at[1, 21] - 0.01
    assert whole.half_life == np.inf and "no dates" in whole.notes[0]


def test_stale_signals_and_ineligible_assets_do_not_count():
    report = sf.signal_report(PRICES, noise(PRICES, 0).iloc[:400], exclude=[PRICES.columns[0]])
    assert report.assets.max() == 29 and report.assets.index[-1] < PRICES.index[405]
    assert "stale" in report.notes[0]


def test_netting_takes_out_what_groups_and_exposures_explain():
    groups = {asset: place % 6 for place, asset in enumerate(PRICES)}
    by_group = noise(PRICES, 1, 5).iloc[:, [*groups.values()]].set_axis(PRICES.columns, axis=1)
    size = noise(PRICES, 2, 5)
    prices, signal = planted(by_group + size, 0.2), by_group + size + noise(PRICES, 3)
    both = sf.signal_report(prices, signal, 1, groups=groups, exposures={"size": size})
    assert both.ic.at[1, "t"] > 5 and abs(both.net.ic.at[1, "t"]) < 2
    assert "Net of the groups and size, it cannot be told from noise" in both.verdict
    assert sf.signal_report(prices, signal, 1, groups=groups).net.ic.at[1, "t"] > 5
    assert "nothing is left" in sf.signal_report(prices, by_group, 1, groups=groups).verdict


def test_a_built_in_signal_and_one_of_two_values_are_read():
    plain = -np.log(PRICES).diff(22)
    built_in, given = (
        sf.signal_report(PRICES, s, periods_per_year=264, window=264) for s in ("reversal", plain)
    )
    pd.testing.assert_frame_equal(built_in.ic, given.ic)
    assert sf.signal_report(PRICES, plain > 0).spread.notna().all(axis=None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"signal": "momentun"}, "Did you mean 'momentum'"),
        ({"signal": np.ones(30)}, "must be a table"),
        ({"signal": 0 * PRICES}, "ranks no returns"),
        ({"horizons": ()}, "is empty"),
        ({"horizons": (1, 2.5)}, "horizons"),
        ({"horizons": 600}, "leave no return"),
        ({"quantiles": 1}, "2 or more"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(sf.InputError, match=message):
        sf.signal_report(PRICES, **{"signal": "momentum"} | arguments)


def test_the_command_prints_json_and_writes_a_page_of_its_own(cli, tmp_path):
    PRICES.to_csv("prices.csv")
    noise(PRICES, 0).to_csv("score.csv")
    noise(PRICES, 1).to_csv("size.csv")
    command = ["signal", "prices.csv", "--signal", "<b>=score.csv", "--horizons", "1,5,900"]
    code, out, _ = cli(*command, "--exposure", "<i>=size.csv", "--json", "--report", "page.html")
    document, page = json.loads(out), (tmp_path / "page.html").read_text()
    expected = sf.signal_report(PRICES, "score.csv", (1, 5)).ic["mean"]
    assert code == 0 and [row["mean"] for row in document["ic"]] == pytest.approx([*expected])
    assert document["net"]["quantiles"] and "900" in document["notes"][0]
    assert "&lt;b&gt;" in page and "<b>" not in page and "<i>" not in page
    code, out, _ = cli(*command, "--groups", f"{PRICES.columns[1]}=one")
    assert code == 0 and "Net of the groups" in out
    (tmp_path / "page.html").write_text("mine")
    assert cli(*command, "--report", "page.html")[0] == 2
    assert (tmp_path / "page.html").read_text() == "mine"
