"""Money among coins and pinned stocks are left out; a quiet fund stays; nothing flips."""

import numpy as np
import pandas as pd
import pytest

import schurfolio as sf
from schurfolio.data.coin_names import split_pair


def left_out(prices, **settings):
    result = sf.walk_forward(prices, "diagonal", "equal", **{"rebalance": 5} | settings)
    excluded = result.events.query("event == 'excluded'")
    return excluded, result.weights("diagonal", "equal") > 0


def walk(rows, size, seed=0):
    return 100 * np.exp(np.cumsum(np.random.default_rng(seed).normal(0, size, rows)))


def test_a_bond_fund_among_funds_is_held_throughout(shared):
    funds = ["SPY", "EFA", "EEM", "VNQ", "TLT", "IEF", "SHY", "TIP", "LQD", "GLD", "DBC"]
    prices = sf.load_prices(shared / "raw" / "etfs.parquet")
    result = sf.walk_forward(prices.loc["2007":, funds], "ledoit-wolf", "risk-parity")
    assert result.events.empty and result.weights("ledoit-wolf", "risk-parity")["SHY"].min() > 0.1
    assert {*left_out(prices)[0]["detail"]} == {"short history"}
    assert (
        sf.walk_forward(prices.loc["2007":, funds], "sample", "risk-parity")
        .summary["volatility"]
        .item()
        < 0.045
    )


@pytest.mark.parametrize("named", [True, False])
def test_money_among_real_coins_is_never_held(shared, named):
    prices = sf.load_prices(shared / "raw" / "crypto_spot_all.parquet")
    money = prices.columns.get_indexer(
        ["EUR", "AUD", "GBP", "PAXG", "BUSD", "USDC", "TUSD", "USDP", "SUSD"]
    )
    held = left_out(prices if named else prices.set_axis(range(416), axis=1))[1]
    assert not held.iloc[:, money].any(axis=None)
    assert (
        held["2022-09":]
        .iloc[:, prices.columns.get_indexer(["BTC", "TRX", "GHST", "WNXM"])]
        .all(axis=None)
    )


@pytest.mark.parametrize("form", ["{}", "{}/USDT", "{}USDT", "{}-USD"])
@pytest.mark.parametrize("frequency", ["D", "W"])
def test_names_count_among_coins(form, frequency):
    bases = ["BTC", "ETH", "RON", "JUP", "OP", "SOL", "PAXG", "EUR", "USDC", "WBTC", "ETHDOWN"]
    prices = sf.simulated_market(11, 300, complete=True) ** (2 if frequency == "D" else 6)
    prices = prices.set_axis(pd.date_range("2021", periods=300, freq=frequency))
    held = left_out(prices.set_axis([*map(form.format, bases)], axis=1), keep=form.format("EUR"))[1]
    assert [split_pair(name)[0] for name in held.columns[held.any()]] == [*bases[:6], "EUR"]


@pytest.mark.parametrize(
    "names", [["NOK", "UST", "DAI", "BTC"], ["EUR/USD", "GBP/USD", "AUD/USD", "XAU/USD"]]
)
def test_names_do_not_count_among_stocks_or_currencies(names):
    assert left_out(sf.simulated_market(4, 300, complete=True).set_axis(names, axis=1))[0].empty


def test_coins_are_coins_without_their_weekends_and_one_coin_makes_no_coin_market(shared):
    coins = sf.load_prices(shared / "raw" / "crypto_spot_all.parquet", end="2023-05")
    funds = sf.load_prices(shared / "raw" / "etfs.parquet", start="2021-06", end="2023-05")
    money = ["EUR", "GBP", "PAXG"]
    for names in (["ETH", "BNB", "XRP", "ADA"], ["BTC", "ETH"]):
        for prices in (
            coins[names + money].resample("B").first(),
            coins[names + money].join(funds["XLP"]),
        ):
            assert not left_out(prices)[1][money].any(axis=None)
    mixed = coins[["BTC"]].join(funds[["SPY", "EFA", "TLT", "SHY", "GLD"]])
    assert left_out(mixed)[1]["SHY"]["2022-03":].all()


def test_a_peg_among_stocks_is_left_out_and_a_fund_as_quiet_is_not():
    noise = np.random.default_rng(0).normal(0, 0.0004, 900)
    prices = sf.simulated_market(10, 900, complete=True).assign(
        PEG=1 + noise, FUND=walk(900, 0.0005)
    )
    held = left_out(prices)[1]
    assert not held["PEG"].any() and held["FUND"].all()


@pytest.mark.parametrize(("premium", "calm"), [(1.3, 0.2), (1.15, 0.1), (1, 0.08)])
@pytest.mark.parametrize("assets", [4, 40])
def test_a_pinned_stock_is_out_within_30_rows_until_it_moves_again(premium, calm, assets):
    prices = sf.simulated_market(assets, 1200, complete=True)
    moves = np.log(prices["BANK1"]).diff().fillna(0).to_numpy(copy=True)
    moves[400:900] *= calm
    moves[400] += np.log(premium)
    prices["BANK1"] = 50 * np.exp(moves.cumsum())
    excluded, held = left_out(prices)
    assert {*zip(excluded["asset"], excluded["detail"], strict=True)} == {("BANK1", "pinned")}
    assert held["BANK1"][: prices.index[400]].all() and held["BANK1"][prices.index[1050] :].all()
    assert not held["BANK1"][prices.index[430] : prices.index[900]].any()
    assert left_out(prices, keep="BANK1")[0].empty
    assert left_out(prices[:450])[1].equals(held[: prices.index[449]])


def test_a_calm_market_pins_nothing():
    prices = sf.simulated_market(20, 900, complete=True)
    moves = np.log(prices).diff().fillna(0)
    moves[450:] *= 0.1
    assert left_out(np.exp(moves.cumsum()))[0].empty


def test_a_real_takeover(shared):
    prices = sf.load_prices(shared / "raw" / "us_index_members.parquet")
    held = left_out(prices)[1]["SIAL"]
    bid = prices.index.get_loc("2014-09-22")
    assert held[: prices.index[bid]].all() and not held[prices.index[bid + 30] :].any()
    assert sf.target_weights(prices, as_of="2015-10-01").excluded["SIAL"] == "pinned"
    found = sf.audit(prices)
    assert (
        found["last"].to_numpy() <= sf.data.coverage(prices)["last"][found["asset"]].to_numpy()
    ).all()


@pytest.mark.parametrize("flaw", ["zeros", "gaps", "quiet"])
def test_no_asset_flips_at_a_threshold(flaw):
    prices = sf.simulated_market(10, 2500, complete=True) ** 2
    chance = np.random.default_rng(1).random(2500)
    edge = {
        "zeros": prices["TECH1"].mask(chance < 0.47).ffill(),
        "gaps": prices["TECH1"].mask(chance < 0.09),
        "quiet": pd.Series(walk(2500, 0.005), prices.index),
    }[flaw]
    held = left_out(prices.assign(TECH1=edge).set_axis(pd.date_range("2015", periods=2500)))[1]
    assert not held["TECH1"].all() and held["TECH1"].diff().sum() <= 3  # in six years
