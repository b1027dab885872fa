import numpy as np
import pandas as pd
import pytest
from conftest import OF_RISK_ALONE, factor_returns
from numpy.testing import assert_allclose
from sklearn.covariance import OAS

import schurfolio as sf
from schurfolio.estimators import Blend, Calibrated, VolatilityScaled
from schurfolio.estimators.spectral.power_law import fading_weights

FRICTIONLESS = {"rebalance": 21, "lag": 0, "cost_bps": 0}
LONG_SHORT = sf.Constraints(long_only=False)


def fit(spec, returns):
    return sf.estimator(spec).fit(returns).covariance_


@pytest.mark.parametrize("shape", [(300, 40), (40, 120)])
def test_with_equal_weights_the_cleaner_is_nls(shape):
    returns = factor_returns(*shape)
    assert_allclose(fit("nls-power:onset=1e12", returns), fit("nls", returns), atol=1e-10)


def test_the_weighted_cleaner_finds_each_directions_true_variance():
    truth = np.repeat([1.0, 3, 10], [30, 60, 60])
    returns = np.random.default_rng(0).standard_normal((1000, 150)) * truth**0.5
    cleaned, vectors = np.linalg.eigh(fit("nls-power:onset=30", returns))
    raw = fading_weights(1000, 30) @ (returns @ vectors) ** 2
    by_fifth = [values.reshape(5, -1).mean(axis=1) for values in (cleaned, truth @ vectors**2, raw)]
    assert_allclose(by_fifth[0], by_fifth[1], rtol=0.06)
    assert by_fifth[2][0] < 0.5 * by_fifth[1][0]


def test_the_volatility_model_is_its_formula():
    x = factor_returns(200, 5)
    x[100, 0] = 1
    x -= x.mean(axis=0)
    weights = fading_weights(200, 25)
    fast = slow = np.mean(x[:126] ** 2, axis=0)
    z, tamed = np.empty_like(x), np.empty_like(x)
    for t, row in enumerate(x):
        level = np.sqrt(0.75 * fast + 0.25 * slow)
        score = np.clip(row / level, -6, 6)
        for out, kept in ((z, score), (tamed, score * level)):
            out[t] = kept * (kept @ kept) ** -0.15
        fast, slow = (v + (1 - 0.5 ** (1 / h)) * (row**2 - v) for v, h in ((fast, 21), (slow, 250)))
    today = np.sqrt(0.75 * fast + 0.25 * slow)
    scale = (
        today
        * np.maximum(today / np.exp(np.log(today).mean()), 0.4) ** 0.2
        / np.sqrt(weights @ z**2)
    )
    assert_allclose(
        fit("tamed:inner=sample", x),
        np.cov(tamed.T) * np.sum(weights @ x**2) / np.sum(weights @ tamed**2),
    )
    assert_allclose(fit("vol-scaled:inner=sample", x), np.cov(z.T) * np.outer(scale, scale))


def test_a_blend_gives_each_part_the_same_minimum_variance():
    returns = factor_returns(100, 6)
    parts = [fit(spec, returns) for spec in ("oas", "diagonal")]
    least = [1 / np.linalg.inv(part).sum() for part in parts]
    expected = np.sqrt(np.prod(least)) * (parts[0] / least[0] + parts[1] / least[1]) / 2
    assert_allclose(fit("blend:parts=oas+diagonal", returns), expected)


@pytest.mark.parametrize("name", OF_RISK_ALONE)
@pytest.mark.parametrize("book", [sf.Constraints(max_weight=0.1), LONG_SHORT])
def test_calibration_moves_no_weight(name, book):
    returns, allocator = factor_returns(100, 40), sf.allocator(name)
    fitted = sf.estimator("calibrated:inner=oas").fit(returns)
    assert fitted.optimism_ > 0
    assert_allclose(
        allocator.allocate(fitted.covariance_, book),
        allocator.allocate(fit("oas", returns), book),
        atol=1e-9,
    )


def test_calibration_mends_the_forecast_of_a_hedged_book_and_meets_a_target():
    prices = sf.simulated_market(assets=100, rows=1500, complete=True)
    book = sf.Constraints(long_only=False, target_volatility=0.05)
    result = sf.walk_forward(
        prices, ["calibrated:inner=oas", "oas"], "min-variance", window=150, constraints=book
    )
    misses = result.summary["realised_over_forecast"].droplevel("allocator")
    assert 1 < misses["calibrated:inner=oas"] < 0.7 * misses["oas"]
    assert result.rebalances["forecast"].max() * 252 == pytest.approx(0.05**2)


@pytest.mark.parametrize("name", ["uk_large", "us_100", "us_industries"])
def test_single_assets_are_forecast_too(shared, name):
    returns = sf.load_prices(shared / "panels" / f"{name}.parquet").pct_change().to_numpy()[1:]
    ratios = [
        np.mean(returns[row : row + 21] ** 2, axis=0) / fit("adaptive", returns[:row]).diagonal()
        for row in range(252, len(returns) - 21, 42)
    ]
    assert 0.8 < np.mean(ratios) < 1.2


def test_a_bond_fund_among_stocks_is_forecast_too(shared):
    prices = sf.load_prices(shared / "raw" / "etfs.parquet", start="2007")
    returns = prices[["SHY", "SPY", "EFA", "EEM", "VNQ", "TLT", "GLD"]].pct_change()[1:].to_numpy()
    ratios = [
        np.mean(returns[row : row + 21, 0] ** 2) / fit("adaptive", returns[:row])[0, 0]
        for row in range(252, len(returns) - 21, 42)
    ]
    assert 0.7 < np.mean(ratios) < 1.4


def test_it_helps_all_along_the_bridge(shared):
    allocators = ["inverse-variance", "hrp", "schur:gamma=0.5/0.9", "min-variance"]
    ratios = []
    for path in (shared / "panels").glob("*.parquet"):
        variance = sf.walk_forward(
            sf.load_prices(path), ["adaptive", "ledoit-wolf"], allocators, **FRICTIONLESS
        ).returns.var()
        ratios.append(np.log(variance["adaptive"] / variance["ledoit-wolf"]))
    assert len(ratios) == 8 and np.exp(np.mean(ratios, axis=0)).max() <= 0.97


def test_the_parts_go_around_other_estimators(market):
    wrapped = Calibrated(inner=Blend(parts=[VolatilityScaled(inner=OAS()), "ew-lw"]))
    assert (
        sf.walk_forward(market, wrapped, "min-variance", window=60).summary["availability"].item()
        == 1
    )


def test_uncorrelated_assets_keep_their_variance():
    returns = 0.01 * np.random.default_rng(0).standard_normal((1500, 30))
    assert fit("adaptive", returns).diagonal().mean() == pytest.approx(1e-4, rel=0.3)


def compared(prices, **settings):
    summary = sf.walk_forward(
        prices,
        ["adaptive", "ledoit-wolf"],
        "min-variance",
        constraints=LONG_SHORT,
        **FRICTIONLESS | settings,
    ).summary
    assert summary["rank"].notna().all()
    return summary.loc["adaptive", "min-variance"]


@pytest.mark.parametrize(
    "name",
    ["crypto_binance", "crypto_bybit", "uk_large", "us_100", "us_industries", "us_size_value"],
)
def test_it_beats_the_best_peer_long_short(shared, name):
    peers = pd.read_csv(shared / "peers.csv").query("panel == @name and book == 'long_short'")
    assert (
        compared(sf.load_prices(shared / "panels" / f"{name}.parquet"))["variance"]
        < peers["variance"].min()
    )


@pytest.mark.parametrize(
    ("path", "cut", "settings"),
    [
        ("raw/crypto_spot_all", np.s_[:, :], {}),
        ("raw/etfs", np.s_[:, :], {"rebalance": 63}),
        ("raw/crypto_hourly", np.s_[:, :], {"rebalance": 48}),
        ("panels/us_100", np.s_[:, :5], {}),
        ("panels/us_100", np.s_[::5, :], {"window": 104, "rebalance": 4}),
        ("panels/us_large", np.s_[-200:, :], {"window": 60}),
    ],
    ids=[
        "ragged coins",
        "ragged funds",
        "hourly",
        "five assets",
        "weekly",
        "more assets than rows",
    ],
)
def test_it_holds_up_away_from_the_scoreboard(shared, path, cut, settings):
    row = compared(sf.load_prices(shared / f"{path}.parquet").iloc[cut], **settings)
    print(f"{path} {settings}: {row['variance_ratio']:.2f}")  # for docs/adaptive.md, with -s
    assert row["variance_ratio"] < 1


def test_auto_gamma_learns_from_the_past_alone_and_smoothly():
    prices = sf.simulated_market(assets=40, rows=900)
    specs = "schur:gamma=auto/0/0.5/0.8/1"

    def run(rows):
        return sf.walk_forward(
            prices[:rows], "sample", specs, window=45, constraints=LONG_SHORT, **FRICTIONLESS
        )

    full, auto = run(900), ("sample", "schur:gamma=auto")
    fixed = full.summary.drop([auto])
    assert (
        full.summary.loc[auto, "variance"]
        < 1.1 * fixed["variance"].min()
        < 0.5 * fixed["variance"].max()
    )
    assert full.summary.loc[auto, "turnover"] < fixed.loc[("sample", "schur:gamma=0.8"), "turnover"]
    cut = run(500).weights(*auto)
    pd.testing.assert_frame_equal(cut, full.weights(*auto)[: len(cut)], check_exact=True)
    today = sf.target_weights(
        prices, *auto, as_of=cut.index[-1], window=45, constraints=LONG_SHORT, **FRICTIONLESS
    )
    assert_allclose(today.weights, cut.iloc[-1], atol=1e-9)
