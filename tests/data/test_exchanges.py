"""The real ccxt, against canned replies, through the command line."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from canned import write_cache_file
from conftest import assert_same_prices

import schurfolio as sf

YESTERDAY = "2024-06-11"
SOURCES = {
    "binance:BTC/USDT": "klines",
    "coinbaseexchange:BTC/USD": "candles",
    "kraken:BTC/USD": "OHLC",
}


@pytest.mark.parametrize("source", ["binance:btc/usdt", "coinbaseexchange:BTC/USD"])
def test_pages_cover_the_whole_history_past_empty_ones(internet, fetch, source):
    internet.coins["BTC"] = closes = internet.coin("BTC").drop(pd.date_range("2019", "2020-03"))
    assert_same_prices(fetch(source)[0].iloc[:, 0], closes[:YESTERDAY])


@pytest.mark.parametrize("source", ["binance:BTC/USDT", "coinbaseexchange:BTC/USD"])
@pytest.mark.parametrize("unfinished", [True, False])
def test_hourly_bars_end_on_the_last_finished_one(internet, fetch, source, unfinished):
    closes = internet.coin("BTC", "2023-01-01", "h")
    internet.now += pd.Timedelta(minutes=20)
    internet.coins["BTC"] = closes if unfinished else closes[:"2024-06-12 14:00"]
    prices, _ = fetch(source, "--interval", "1h", "--start", "2023-02-01")
    assert_same_prices(prices.iloc[:, 0], closes["2023-02-01":"2024-06-12 14:00"])


def test_kraken_says_that_its_history_is_short_and_the_cache_outgrows_it(internet, fetch):
    closes = internet.coin("BTC")
    prices, err = fetch("kraken:BTC/USD", "--start", "2020-01-01")
    assert_same_prices(prices["BTC/USD"], closes[:YESTERDAY][-719:])
    assert "shorter than asked" in err and internet.count("OHLC") == 1
    internet.now += pd.Timedelta(days=100)
    assert len(fetch("kraken:BTC/USD", "--start", "2020-01-01")[0]) == 819


@pytest.mark.parametrize(("interval", "bar"), [("1h", "h"), ("1d", "D")])
def test_kraken_says_so_without_a_start_too(internet, fetch, interval, bar):
    internet.coin("BTC", "2022-01-01", bar), internet.coin("NEW", "2024-06-01", bar)
    _, err = fetch("kraken:BTC/USD,NEW/USD", "--interval", interval)
    assert "shorter than asked for BTC/USD" in err and "latest 720 bars" in err
    assert ("NEW/USD" in err) == (interval == "1h")  # only hours have a default start


def test_candles_off_the_hour_are_never_dated_early(internet, fetch):
    closes = internet.coin("BTC", "2024-06-01", "h")
    late = (closes.index >= "2024-06-05 09:00") & (closes.index <= "2024-06-07 03:00")
    internet.coins["BTC"] = closes.set_axis(
        closes.index + late.astype(int) * pd.Timedelta(seconds=1694.789)
    )
    expected = closes.mask(late, closes.shift()).drop("2024-06-05 09:00")[:"2024-06-12 14:00"]
    assert_same_prices(fetch("binance:BTC/USDT", "--interval", "1h")[0]["BTC/USDT"], expected)


@pytest.mark.parametrize(("source", "path"), SOURCES.items())
@pytest.mark.parametrize(("status", "body"), [(429, "Slow down"), (500, "Oops"), (200, "<html>")])
def test_a_passing_fault_loses_no_candle(internet, fetch, source, path, status, body):
    closes = internet.coin("BTC", "2023-01-01")
    internet.fail(path, status, body, times=2)
    prices, _ = fetch(source, "--start", "2023-01-01")
    assert_same_prices(prices.iloc[:, 0], closes[:YESTERDAY])
    assert len([wait for wait in internet.waits if wait >= 1]) >= 2


def test_a_failed_download_keeps_its_pages_and_resumes(internet, fetch, cli):
    closes = internet.coin("BTC")
    internet.fail("klines", 500, "Oops", times=4, after=2)
    code, _, err = cli("fetch", "binance:BTC/USDT", "--out", "p.csv")
    assert code == 1 and "BTC/USDT" in err and internet.count("klines") == 6
    assert len(fetch("binance:BTC/USDT", "--offline")[0]) == 2000
    assert_same_prices(fetch("binance:BTC/USDT")[0]["BTC/USDT"], closes[:YESTERDAY])
    assert internet.count("klines") == 7


def test_a_hole_in_the_cache_is_refused_offline_and_filled_online(internet, fetch, cli):
    closes = internet.coin("BTC", "2012-01-01")
    fetch("binance:BTC/USDT", "--start", "2024-01-01")
    internet.fail("klines", 500, times=4, after=1)
    assert cli("check", "binance:BTC/USDT")[0] == 1
    assert len(fetch("binance:BTC/USDT", "--offline", "--start", "2024")[0]) == 163
    assert "never downloaded" in cli("check", "binance:BTC/USDT", "--offline")[2]
    assert_same_prices(fetch("binance:BTC/USDT")[0]["BTC/USDT"], closes[:YESTERDAY])


@pytest.mark.parametrize("path", ["exchangeInfo", "klines"])
def test_a_regional_block_stops_at_once(internet, cli, path):
    internet.coin("BTC"), internet.coin("ETH")
    reason = {"code": 0, "msg": "Service unavailable from a restricted location."}
    internet.fail(path, 451, reason, times=99)
    code, _, err = cli("fetch", "binance:BTC/USDT,ETH/USDT", "--out", "p.csv")
    assert code == 1 and "does not serve your region" in err and internet.count(path) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("binance:BTC/USDT,NOPE/USDT", "NOPE/USDT"),
        ("binanse:BTC/USDT", "Did you mean 'binance'"),
        ("kraken:top=many", "top=30"),
        ("kraken:top=3,quote=JPY", "no trading in JPY"),
        ("kraken:", "Name some symbols"),
    ],
)
def test_bad_requests(internet, cli, source, message):
    internet.coin("BTC")
    code, _, err = cli("fetch", source, "--out", "p.csv")
    assert code == 2 and message in err


@pytest.mark.parametrize(
    ("exchange", "quote"), [("binance", "USDT"), ("kraken", "USD"), ("coinbaseexchange", "USD")]
)
def test_top_leaves_out_what_is_not_a_coin(internet, fetch, exchange, quote):
    bases = "USDC EUR BTC PAXG WBTC BTCUP ETH3L FDUSD DAI JUP ETH SYRUP WLD SOL"
    for place, base in enumerate(bases.split()):
        internet.coin(base, "2024-05-01", volume=100 - place)
    prices, err = fetch(f"{exchange}:top=5")
    assert [*prices] == [f"{base}/{quote}" for base in ("BTC", "JUP", "ETH", "SYRUP", "WLD")]
    assert "favours survivors" in err
    assert fetch(f"{exchange}:top=5", "--offline")[0].equals(prices)


def test_a_redenominated_coin_is_reloaded(internet, fetch):
    closes = internet.coin("BTC")
    fetch("binance:BTC/USDT")
    internet.now += pd.Timedelta(days=3)
    internet.coins["BTC"] = 1000 * closes["2020":]
    assert_same_prices(fetch("binance:BTC/USDT")[0]["BTC/USDT"], 1000 * closes[:"2024-06-14"])


def start_fetch(folder, kill_at_page):
    script = Path(__file__).parents[1] / "canned.py"
    arguments = [str(kill_at_page), "fetch", "binance:BTC/USDT,ETH/USDT,SOL/USDT", "--out", "p.csv"]
    return subprocess.Popen([sys.executable, script, *arguments], cwd=folder)


def test_a_kill_keeps_what_arrived_and_two_processes_share_the_cache(tmp_path):
    assert start_fetch(tmp_path, kill_at_page=3).wait() == 9
    assert len(sf.load_prices("binance:BTC/USDT", offline=True)) == 2000
    assert [process.wait() for process in [start_fetch(tmp_path, -1) for _ in range(2)]] == [0, 0]
    cached = sf.load_prices("binance:BTC/USDT,ETH/USDT,SOL/USDT", offline=True)
    assert cached.count().tolist() == [len(pd.date_range("2012", YESTERDAY))] * 3
    assert_same_prices(sf.load_prices(tmp_path / "p.csv"), cached)


def test_cache_formats():
    def load():
        return sf.load_quotes("kraken:BTC/USD", offline=True)

    saved = "kraken/1d/BTC%2FUSD", pd.Series([1.0, 2.0], pd.date_range("2024", periods=2)), [5, 6]
    write_cache_file(*saved, "2024-01-03")
    assert (load().prices.squeeze().tolist(), load().traded.squeeze().tolist()) == ([1, 2], [5, 6])
    path = write_cache_file(*saved, "2024-01-03", version=99)
    with pytest.raises(sf.InputError, match="later schurfolio"):
        load()
    path.write_bytes(b"junk")
    with pytest.raises(sf.InputError, match="damaged"):
        load()
