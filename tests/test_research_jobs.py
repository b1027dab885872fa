"""What quants ask for, each as one command on real prices."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf


@pytest.fixture
def stocks(shared):
    return sf.load_prices(shared / "panels/us_100.parquet", start="2018")


@pytest.fixture
def job(cli, shared, stocks):
    """Runs a command on the stocks, beside a momentum file and an index's weights."""
    (stocks.shift(21) / stocks.shift(252) - 1).resample("ME").last().dropna().to_csv("momentum.csv")
    sizes = stocks / stocks.iloc[0] * np.random.default_rng(0).lognormal(0, 0.7, 100)
    (100 * sizes.div(sizes.sum(axis=1), axis=0)).to_csv("index.csv")

    def run(flags, prices="panels/us_100.parquet"):
        words = [word.replace("DATA", str(shared)) for word in flags.split()]
        code, out, err = cli(
            "run", shared / prices, "--start", 2018, *words, "--out", "out", "--no-report"
        )
        assert code == 0, err
        result = sf.load_result("out")
        assert (result.summary["availability"] == 1).all()
        return result, result.summary.iloc[0], result.weights(*result.summary.index[0]), out

    return run


def test_low_volatility_against_spy_with_sector_limits(job, shared):
    _, best, weights, out = job(
        "-e nls -a min-variance --benchmark DATA/raw/etfs.parquet#SPY --groups DATA/raw/us_sectors.csv --max-group-weight 0.2"
    )
    for assets in sf.data.load_groups(shared / "raw/us_sectors.csv").values():
        assert weights.filter(assets).sum(axis=1).max() < 0.2 + 1e-8
    assert 0.4 < best["beta"] < 0.8 and 0.08 < best["tracking_error"] < 0.2
    assert {"TE", "beta", "IR"} <= {*out.split()}


def test_a_momentum_file_with_costs_in_the_objective(job):
    result, *_ = job(
        "-e nls -a mean-variance --signal momentum.csv --ic 0.05 --cost-bps 0/10 --rank-by sharpe"
    )
    turnover = result.summary["turnover"]["nls"]["mean-variance"]
    assert turnover[10] < 0.5 * turnover[0]


def test_an_enhanced_index(job):
    result, best, weights, _ = job(
        "-e adaptive -a max-return:signal=momentum --benchmark index.csv --max-tracking-error 0.03 --max-active-weight 0.01"
    )
    index = pd.read_csv("index.csv", index_col=0, parse_dates=True).loc[weights.index] / 100
    assert (weights - index).abs().max().max() < 0.01 + 1e-8
    assert result.rebalances["active_forecast"].max() * 252 == pytest.approx(0.03**2)
    assert best["tracking_error"] == pytest.approx(best["forecast_tracking_error"], rel=0.15)


def test_a_neutral_book_and_its_orders(job, cli, shared):
    flags = "-a max-return:signal=momentum --long-short --budget 0 --exposure-bounds beta=0:0 --target-volatility 0.06 --borrow-rate 0.01"
    result, best, weights, _ = job(f"-e adaptive {flags}")
    assert_allclose(result.rebalances[["exposure:net", "exposure:beta"]], 0, atol=1e-8)
    assert (
        best["forecast_volatility"]
        == pytest.approx(0.06)
        == pytest.approx(best["volatility"], rel=0.15)
    )
    code, out, _ = cli(
        "weights",
        shared / "panels/us_100.parquet",
        "--start",
        2018,
        *flags.split(),
        "--as-of",
        weights.index[-1].date(),
        "--cash",
        1e7,
        "--orders",
        "o.csv",
    )
    orders = pd.read_csv("o.csv", index_col="asset")
    bought = orders["value"].where(orders["side"] == "buy", -orders["value"]) / 1e7
    assert code == 0 and "sell short" in out
    assert_allclose(bought, weights.iloc[-1][bought.index], atol=2e-4)


def test_levered_risk_parity_with_budgets(job):
    flags = "-e nls -a risk-parity --risk-budgets SPY=0.2 --risk-budgets TLT=0.2 --budget 0:10 --target-volatility 0.1 --financing-rate 0/0.03"
    result, best, weights, _ = job(flags, "raw/etfs.parquet")
    returns = result.returns["nls"]["risk-parity"].mean() * 252
    assert best["forecast_volatility"] == pytest.approx(0.1, rel=0.02)
    assert returns[0] - returns[0.03] == pytest.approx(
        0.03 * (weights.sum(axis=1).mean() - 1), rel=0.05
    )


def test_an_index_from_thirty_names(job):
    _, best, weights, _ = job(
        "-e nls -a min-tracking-error --benchmark index.csv --max-holdings 30 --max-turnover 0.1"
    )
    assert (weights != 0).sum(axis=1).max() <= 30
    assert best["turnover"] < 0.105 and best["tracking_error"] < 0.04


def test_minimum_cvar_beside_minimum_variance(job, stocks):
    result, *_, out = job("-e nls -a min-cvar -a min-variance")
    window = stocks.pct_change()[: result.decision_dates[-1]][-252:]
    cvar, variance = (
        (window @ result.weights("nls", name).iloc[-1]).nsmallest(13).mean()
        for name in ("min-cvar", "min-variance")
    )
    assert cvar > variance and "shortfall" in out
