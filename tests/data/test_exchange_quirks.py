"""Each exchange's own ways: the real ccxt builds the requests and parses the canned replies."""

import json
import os
from pathlib import Path

import ccxt
import numpy as np
import pandas as pd
import pytest
from canned import seconds, walk, write_cache_file
from conftest import assert_same_prices

import schurfolio as sf
from schurfolio.data import load_lots

YESTERDAY = "2024-06-11"
SPOT, LINEAR, INVERSE = "BTC/USDT", "BTC/USDT:USDT", "BTC/USD:BTC"


@pytest.fixture
def listed(internet, monkeypatch):
    """Gives an exchange one market, in place of the many requests that would describe it."""

    def list_market(exchange, symbol=SPOT, size=None):
        quote, _, settle = symbol.removeprefix("BTC/").partition(":")
        market = {
            "id": "BTC_USDT", "symbol": symbol, "base": "BTC", "quote": quote, "baseId": "btc",
            "quoteId": quote, "settle": settle or None, "settleId": settle or None, "info": {},
            "type": "swap" if settle else "spot", "spot": not settle, "swap": bool(settle),
            "contract": bool(settle), "linear": settle == quote, "inverse": settle == "BTC",
            "contractSize": size, "stock": False,
        }  # fmt: skip
        client = getattr(ccxt, exchange)
        monkeypatch.setattr(client, "fetch_currencies", lambda *_: {})
        monkeypatch.setattr(
            client, "fetch_markets", lambda c, *_: [c.safe_market_structure(market)]
        )
        return f"{exchange}:{symbol}"

    return list_market


def between(internet, first, last, unit=1):
    return internet.candles("BTC", int(first) // unit, pd.Timestamp(int(last) // unit, unit="s"))


def rows(candles):
    return [[at * 1000, *[close] * 4, 7, 7] for at, close in candles]


def serve_gate(internet):
    def gate(path, query):
        bar = pd.Timedelta(query["interval"].replace("d", "D"))
        if int(query["from"]) < seconds(internet.now - 10_000 * bar):
            why = "Candlestick too long ago. Maximum 10000 points ago are allowed"
            return 400, {"label": "INVALID_PARAM_VALUE", "message": why}
        candles = between(internet, query["from"], query["to"])
        return [{"t": at, "v": 7} | dict.fromkeys("ohlc", close) for at, close in candles]

    internet.hosts["gate"] = gate


def serve_windows(internet):
    def mexc(path, query):
        return rows(between(internet, query["startTime"], query["endTime"], 1000)[:500])

    def bitget(path, query):
        candles = between(internet, query["startTime"], query["endTime"], 1000)
        return {"code": "00000", "data": rows(candles[-int(query["limit"]) :])}

    def hollaex(path, query):
        candles = between(internet, query["from"], query["to"])
        return [{"time": ccxt.Exchange.iso8601(at * 1000), "close": c} for at, c in candles]

    def bullish(path, query):
        ends = (seconds(query[f"createdAtDatetime[{end}]"]) for end in ("gte", "lte"))
        candles = between(internet, *ends)[:100]
        return [{"createdAtTimestamp": at * 1000, "close": close} for at, close in candles]

    internet.hosts |= {serve.__name__: serve for serve in (mexc, bitget, hollaex, bullish)}


@pytest.mark.parametrize(
    ("exchange", "symbol", "listing"),
    [
        ("mexc", SPOT, "2023-02-11"), ("hollaex", SPOT, "2023-02-11"), ("bullish", SPOT, "2023-02-11"),
        ("bitget", LINEAR, "2019-01-20"), ("bitget", INVERSE, "2019-01-20"),
    ],
)  # fmt: skip
def test_a_window_shorter_than_the_limit_loses_nothing(internet, listed, exchange, symbol, listing):
    closes = internet.coin("BTC", listing)
    serve_windows(internet)
    assert_same_prices(sf.load_prices(listed(exchange, symbol))[symbol], closes[:YESTERDAY])
    assert len(internet.requests) < 80


@pytest.mark.parametrize("seed", range(32))
def test_paging_finds_every_candle_that_is_served(internet, listed, monkeypatch, seed):
    random = np.random.default_rng(seed)
    style = ("from the start", "first of a window", "last of a window", "latest")[seed % 4]
    limit = int(random.choice([100, 200, 300, 1000, 1500]))
    cap = int(random.integers(90, min(limit, 1000) + 1))  # what the server really allows
    days = pd.date_range(end=internet.now.normalize(), periods=random.integers(3, 2000))
    closes = walk(days, seed)
    for halt in random.integers(1, len(days), random.integers(4)):
        closes = closes.drop(days[:-2][halt : halt + random.integers(1, 400)], errors="ignore")
    opens = closes.index - pd.Timedelta(hours=int(random.choice([0, 8])))
    candles = np.array(rows(zip(opens.as_unit("s").asi8, closes, strict=True)))
    asked = []

    def fetch_ohlcv(client, symbol, timeframe, since, count):
        asked.append(since)
        day, most = (candles[:, 0] - since) / 86_400_000, min(count, cap)
        sent = {
            "from the start": candles[day >= 0][:most],
            "first of a window": candles[(day >= 0) & (day <= most - 1)],
            "last of a window": candles[(day >= 0) & (day <= count)][-most:],
            "latest": candles[-most:],
        }[style]
        return client.filter_by_since_limit(sent.tolist(), since, count, 0)

    features = {"spot": {"fetchOHLCV": {"limit": limit}}}
    monkeypatch.setattr(
        ccxt.bitso, "features_generator", lambda c: setattr(c, "features", features)
    )
    monkeypatch.setattr(ccxt.bitso, "fetch_ohlcv", fetch_ohlcv)
    prices = sf.load_prices(listed("bitso"), calendar="all")[SPOT]
    assert_same_prices(prices, (closes[-cap:] if style == "latest" else closes)[:YESTERDAY])
    since_2010 = (internet.now - pd.Timestamp("2010-07-01")).days
    assert len(asked) <= (since_2010 + 2 * len(days)) / 88 + 10


def test_a_cache_of_format_1_gets_back_the_bars_that_it_skipped(internet, listed, fetch):
    closes = internet.coin("BTC", "2023-02-11")[:YESTERDAY]
    serve_windows(internet)
    unserved = walk(pd.date_range("2020", periods=3))
    old = pd.concat([unserved, closes[28:]])
    write_cache_file("mexc/1d/BTC%2FUSDT", old, old, "2024-06-12")
    prices, err = fetch(listed("mexc"), "--offline")
    assert len(prices) == len(old) and "could skip bars" in err
    fetch(listed("mexc"), "--start", "2024")
    prices, err = fetch(listed("mexc"), "--offline")
    assert_same_prices(prices[SPOT], pd.concat([unserved, closes]))
    assert "could skip bars" not in err


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize(("symbol", "size"), [(LINEAR, 1e-4), (INVERSE, 10)])
def test_traded_value_counts_the_size_of_a_contract(internet, listed, symbol, size, cached):
    closes = internet.coin("BTC", "2024-01-01")[:YESTERDAY]
    serve_gate(internet)
    if cached:
        name = symbol.replace("/", "%2F").replace(":", "%3A")
        write_cache_file(f"gate/1d/{name}", closes, 7 * closes, "2024-06-12")
        internet.coins["BTC"] = closes[50:]  # the first bars are now in the cache alone
    traded = sf.load_quotes(listed("gate", symbol, size)).traded[symbol]
    assert_same_prices(traded, 7 * size * closes ** (symbol == LINEAR))


def test_volume_that_ccxt_gives_in_coins_is_left_so(internet, listed):
    closes = internet.coin("BTC", "2024-05-01")[:YESTERDAY]
    internet.hosts["okx"] = lambda *_: {"code": "0", "data": rows(internet.candles("BTC"))}
    assert_same_prices(sf.load_quotes(listed("okx", LINEAR, 0.01)).traded[LINEAR], 7 * closes)


def test_gate_gives_the_hours_that_it_has(internet, listed, fetch):
    closes = internet.coin("BTC", "2023-01-01", "h")[:"2024-06-12 14:00"]
    serve_gate(internet)
    prices, err = fetch(listed("gate"), "--interval", "1h")
    assert_same_prices(prices[SPOT], closes[-9997:])
    assert "latest 10,000 bars" in err


def test_htx_days_are_dated_by_their_close(internet, listed, fetch):
    closes = internet.coin("BTC", "2021-01-01")
    internet.coins["BTC"] = closes.shift(-8, freq="h")

    def htx(path, query):
        candles = internet.candles("BTC", int(query["from"]))[: int(query["size"])]
        return {"status": "ok", "data": [{"id": at, "close": close} for at, close in candles]}

    internet.hosts |= dict.fromkeys(("huobi", "htx"), htx)
    for last in (YESTERDAY, "2024-06-12"):
        prices, err = fetch(listed("htx"), "--start", "2021-03-01")
        assert_same_prices(prices[SPOT], closes["2021-03-01":last])
        assert err.count("close at 16:00 UTC") == 1
        internet.now += pd.Timedelta(hours=26)


@pytest.mark.parametrize(
    "body", [["error", 11010, "ratelimit: error"], {"error": "ERR_RATE_LIMIT"}]
)
def test_a_rate_limit_of_a_minute_is_waited_out(internet, listed, body):
    closes = internet.coin("BTC", "2024-01-01")
    internet.hosts["bitfinex"] = lambda *_: (
        (429, body) if max(internet.waits, default=0) < 60 else rows(internet.candles("BTC"))
    )
    assert_same_prices(sf.load_prices(listed("bitfinex"))[SPOT], closes[:YESTERDAY])


def test_bithumbs_step_is_that_of_its_orders(internet):
    internet.hosts["bithumb"] = lambda *_: [{"market": "KRW-BTC"}]
    client = ccxt.bithumb()
    client.load_markets()
    assert client.amount_to_precision("BTC/KRW", 12.3456789) == "12.3456"
    assert load_lots("bithumb", ["BTC/KRW"])["BTC/KRW"].step == 1e-4
    old = {"format_version": 1, "lots": {"BTC/KRW": [1e-8, 0, 0]}}
    Path(os.environ["SCHURFOLIO_CACHE"], "bithumb/lots.json").write_text(json.dumps(old))
    assert load_lots("bithumb", ["BTC/KRW"], offline=True)["BTC/KRW"].step == 1e-4
