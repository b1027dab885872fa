import numpy as np
import pandas as pd
import pytest

import schurfolio as sf

PANELS = [
    "crypto_binance", "crypto_bybit", "uk_large", "us_100", "us_crisis", "us_industries",
    "us_large", "us_size_value",
]  # fmt: skip
FRICTIONLESS = {"rebalance": 21, "lag": 0, "cost_bps": 0}


@pytest.mark.parametrize("name", PANELS)
@pytest.mark.parametrize("book", ["long_only", "long_short"])
def test_the_engine_reproduces_the_peers(shared, name, book):
    peers = pd.read_csv(shared / "peers.csv", index_col=["panel", "estimator", "book"])
    expected = peers.loc[name, "sklearn LedoitWolf 252", book]
    # The peers hold every asset, even the three in us_large that come under a takeover bid.
    bid_for = ["AES", "EA", "EVRG"] if name == "us_large" else []
    result = sf.walk_forward(
        sf.load_prices(shared / "panels" / f"{name}.parquet"), "ledoit-wolf", "min-variance", keep=bid_for,
        constraints=sf.Constraints(long_only=book == "long_only"), **FRICTIONLESS,
    )  # fmt: skip
    assert result.summary["variance"].item() == pytest.approx(expected["variance"], rel=1e-6)
    assert result.summary["turnover"].item() == pytest.approx(expected["turnover"], rel=1e-5)


@pytest.mark.parametrize("window", [252, 401, 420, 504])
def test_nls_survives_a_market_factor_and_near_twins(shared, window):
    variance = sf.walk_forward(
        sf.load_prices(shared / "panels" / "us_large.parquet"), ["nls", "ledoit-wolf"],
        "min-variance", window=window, constraints=sf.Constraints(long_only=False), **FRICTIONLESS,
    ).summary["variance"]  # fmt: skip
    assert variance["nls"].item() <= 0.85 * variance["ledoit-wolf"].item()


@pytest.mark.parametrize(
    ("name", "end", "expected"),
    [
        ("crypto_spot_all", None, {("cash-like", "BUSD"), ("delisted", "FTT")}),
        ("crypto_hourly", None, {("delisted", "LUNA")}),
        ("etfs", None, {("short history", "SHY")}),
        ("us_2000_2012_all", None, {("stale", "LEHMQ"), ("pinned", "GENZ"), ("delisted", "SAF")}),
        ("us_index_members", None, {("short history", "EVHC"), ("delisted", "DTV")}),
        ("us_broad", "2017-03-15", set()),
    ],
)
def test_raw_files_run_to_the_end(shared, name, end, expected):
    prices = sf.load_prices(shared / "raw" / f"{name}.parquet", end=end)
    result = sf.walk_forward(prices, ["ledoit-wolf", "nls"], ["equal", "schur", "min-variance"])
    assert result.summary["rank"].notna().all()
    assert np.isfinite(result.returns).all(axis=None)
    assert result.returns.index[-1] == prices.index[-1]
    delisted = result.events.query("event == 'delisted'")["asset"]
    reported = {*result.exclusions.index, *(("delisted", asset) for asset in delisted)}
    assert reported and expected <= reported


def test_lunas_crash_is_in_the_returns(shared):
    prices = sf.load_prices(shared / "raw" / "crypto_spot_all.parquet", end="2022-07-01")
    prices = prices[["BTC", "LUNA"]]
    result = sf.walk_forward(prices, "online", "equal", cost_bps=0)
    assert result.weights("online", "equal").loc["2022-05-01", "LUNA"] == 0.5
    growth = (1 + result.returns.loc["2022-05-03":"2022-05-13"]).prod().item()
    assert growth == pytest.approx((prices.loc["2022-05-13"] / prices.loc["2022-05-02"]).mean())
    assert growth < 0.4
