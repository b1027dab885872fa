"""Binance's archive, from a real HTTP server on the loopback address."""

import hashlib
import io
import subprocess
import sys
import threading
import zipfile
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import pandas as pd
import pytest
import requests
from canned import walk
from conftest import assert_same_prices

import schurfolio as sf
from schurfolio.data.coin_names import tokens
from schurfolio.data.providers import cache

SEND = requests.adapters.HTTPAdapter.send
YESTERDAY = "2025-02-04"
EVERY_PAIR = "binance-archive:quote=USDT"


class Bucket(ThreadingHTTPServer):
    request_queue_size, page = 64, 1000

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked, self.before = {}, [], lambda path: None

    def add(self, symbol, first, last=YESTERDAY, interval="1d", volume=1.0, scale=1):
        """Monthly files up to January, and daily ones for what is later."""
        dates = pd.date_range(first, f"{last} 23:00", freq=interval.replace("d", "D"))
        closes = scale * walk(dates, seed=sum(symbol.encode()))
        for month, bars in closes.groupby(dates.to_period("M")):
            days = bars.groupby(bars.index.to_period("D"))
            for period, part in [(month, bars)] if month < pd.Period("2025-02") else days:
                self.put(symbol, period, part, interval, volume)
        return closes

    def put(self, symbol, period, closes, interval="1d", volume=1.0):
        packed, name = io.BytesIO(), f"{symbol}-{interval}-{period}"
        with zipfile.ZipFile(packed, "w") as archive:
            rows = (
                f"{at.value // (10**3 if at.year >= 2025 else 10**6)},1,1,1,{close!r},5,0,{volume},1,1,1,0\n"
                for at, close in closes.items()
            )
            archive.writestr(f"{name}.csv", "".join(rows))
        kind = "monthly" if len(str(period)) == 7 else "daily"
        key = f"data/spot/{kind}/klines/{symbol}/{interval}/{name}.zip"
        self.files[key] = packed.getvalue()
        digest = hashlib.sha256(self.files[key]).hexdigest()
        self.files[f"{key}.CHECKSUM"] = f"{digest}  {name}.zip\n".encode()
        return key

    def listing(self, prefix, delimiter, marker=""):
        inside = (key.removeprefix(prefix) for key in self.files if key.startswith(prefix))
        names = {prefix + "".join(name.partition(delimiter)[:2]) for name in inside}
        names = sorted(name for name in names if name > marker)
        entries = "".join(
            f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"
            if name.endswith("/") else f"<Contents><Key>{name}</Key></Contents>"
            for name in names[: self.page]
        )  # fmt: skip
        return (
            f'<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><Prefix>{prefix}</Prefix>'
            f"<IsTruncated>{str(len(names) > self.page).lower()}</IsTruncated>{entries}</ListBucketResult>"
        ).encode()

    def downloads(self):
        return [path.rpartition("/")[2] for path in self.asked if path.endswith(".zip")]

    def handle_error(self, *_):
        """A client that was killed leaves broken pipes."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, bucket = urlsplit(self.path), self.server
        path = unquote(url.path[1:])
        bucket.asked.append(path)
        body = bucket.before(path) or (
            bucket.files.get(path) if path else bucket.listing(**dict(parse_qsl(url.query)))
        )
        self.send_response(200 if body else 404)
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket(internet, monkeypatch):
    """Its own address is really asked. Every other one, such as Binance's API, stays canned."""
    internet.now = pd.Timestamp("2025-02-05 15:00")
    with Bucket() as server:
        address = f"http://127.0.0.1:{server.server_port}/"

        def send(adapter, request, **options):
            real = request.url.startswith(address)
            return SEND(adapter, request, **options) if real else internet.send(request)

        monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
        monkeypatch.setenv("SCHURFOLIO_BINANCE_ARCHIVE", address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("interval", ["1d", "1h"])
def test_months_are_completed_from_days_and_refreshed(bucket, internet, fetch, interval):
    closes, bucket.page = bucket.add("BTCUSDT", "2024-11-20", interval=interval, volume=9), 3
    bucket.put("BTCUSDT", "2024-12", closes["2024-12-01":"2024-12-30 05:00"], interval, 9)
    for day in ("2024-12-29", "2024-12-30", "2024-12-31"):
        bucket.put("BTCUSDT", day, closes[day:day], interval, 9)
    source = "binance-archive:btc/usdt"
    quotes = sf.load_quotes(source, interval=interval)
    assert_same_prices(quotes.prices["BTC/USDT"], closes)
    assert (quotes.traded == 9).all(axis=None) and quotes.currency == "USDT"
    assert f"BTCUSDT-{interval}-2024-12-29.zip" not in bucket.downloads()

    internet.now += pd.Timedelta(days=1)
    closes = bucket.add("BTCUSDT", "2024-11-20", "2025-02-05", interval)
    bucket.asked.clear()
    assert_same_prices(fetch(source, "--interval", interval)[0]["BTC/USDT"], closes)
    assert not any("2024" in name for name in bucket.downloads())
    bucket.asked.clear()
    prices, _ = fetch(source, "--interval", interval, "--offline", "--end", "2024-12")
    assert_same_prices(prices["BTC/USDT"], closes[:"2024-12"])
    assert not bucket.asked


def test_every_pair_that_ever_traded(bucket, fetch):
    bucket.page = 2
    dead = bucket.add("DEADUSDT", "2024-12-01", "2025-02-02")
    for symbol in ("BTCUSDT", "ETHBTC", "币USDT"):
        bucket.add(symbol, "2025-01-01")
    bucket.add("NEWUSDT", "2025-02-03"), bucket.add("OLDUSDT", "2024-10-01", "2024-10-09")
    bucket.add("..USDT", "2025-01-30"), bucket.add("..\\..\\UPUSDT", "2025-01-30")
    prices, err = fetch(EVERY_PAIR, "--start", "2025")
    assert [*prices] == ["BTC/USDT", "DEAD/USDT", "NEW/USDT", "币/USDT"]
    assert prices.index[-1] == pd.Timestamp(YESTERDAY) and "DEAD/USDT: no files" in err
    assert_same_prices(prices["DEAD/USDT"].dropna(), dead["2025":])
    assert not any("2024" in path or ".." in path for path in bucket.asked)
    assert fetch(EVERY_PAIR, "--start", "2025", "--offline")[0].equals(prices)
    assert [*fetch(EVERY_PAIR, "--end", "2024")[0]] == ["DEAD/USDT", "OLD/USDT"]


def test_a_quote_is_not_the_end_of_a_longer_one(bucket, fetch):
    for symbol in ("ADAUSDT", "ADAEUR", "BTCAEUR", "BTCEUR"):
        bucket.add(symbol, "2025-02-03")
    assert [*fetch("binance-archive:quote=eur")[0]] == ["ADA/EUR", "BTC/EUR"]


def test_a_universe_that_is_cached_in_part_is_refused(bucket, cli, fetch):
    bucket.add("BTCUSDT", "2024-12-01"), bucket.add("DEADUSDT", "2024-12-01", "2024-12-20")
    fetch(EVERY_PAIR, "--start", "2025"), fetch("binance-archive:BTC/USDT")
    assert "DEAD/USDT was never downloaded" in cli("check", EVERY_PAIR, "--offline")[2]


@pytest.mark.parametrize("last", ["2025-02-03", "2025-01-31"])
def test_files_that_come_late_are_not_lost(bucket, fetch, last):
    bucket.add("BTCUSDT", "2025-01-01"), bucket.add("ETHUSDT", "2025-01-01", last)
    prices, err = fetch(EVERY_PAIR)
    only_a_day_behind = last == "2025-02-03"
    assert ("ETH/USDT has not reported" in err) == only_a_day_behind
    assert prices.index[-1] == pd.Timestamp(last if only_a_day_behind else YESTERDAY)
    closes = bucket.add("ETHUSDT", "2025-01-01")
    assert_same_prices(fetch(EVERY_PAIR)[0]["ETH/USDT"], closes)


@pytest.mark.parametrize(
    ("back", "scale", "split"),
    [("2025-01-02", 1e-3, True), ("2025-01-02", 10, True), ("2025-01-20", 1, True), ("2025-01-02", 1, False)],
)  # fmt: skip
def test_two_coins_of_one_symbol_are_never_joined(bucket, fetch, back, scale, split):
    old = bucket.add("LUNAUSDT", "2024-12-01", "2024-12-29")
    new = bucket.add("LUNAUSDT", back, scale=scale)
    prices, err = fetch("binance-archive:LUNA/USDT")
    assert_same_prices(prices["LUNA/USDT"].dropna(), new if split else pd.concat([old, new]))
    if split:
        assert_same_prices(prices["LUNA-20241229/USDT"].dropna(), old)
        assert "LUNA-20241229/USDT" in err
    assert [*fetch("binance-archive:LUNA/USDT", "--end", "2024")[0]] == ["LUNA/USDT"]


@pytest.mark.parametrize("interval", ["1d", "1h"])
def test_days_that_come_after_later_ones_fill_their_hole(bucket, fetch, interval):
    closes = bucket.add("BTCUSDT", "2025-01-01", interval=interval)
    bucket.put("BTCUSDT", "2025-01", closes["2025-01"].drop(closes["2025-01-24":"2025-01-26"].index), interval)  # fmt: skip
    assert "BTC/USDT: no files" in fetch("binance-archive:BTC/USDT", "--interval", interval)[1]
    bucket.add("BTCUSDT", "2025-01-01", interval=interval)
    prices, err = fetch("binance-archive:BTC/USDT", "--interval", interval)
    assert_same_prices(prices["BTC/USDT"], closes)
    assert "no files" not in err


@pytest.mark.parametrize("broken", ["", ".CHECKSUM"])
def test_daily_files_stand_in_for_a_corrupt_month(bucket, fetch, broken):
    closes = bucket.add("BTCEUR", "2024-12-01")
    for day in closes["2024-12"].index.strftime("%F"):
        bucket.put("BTCEUR", day, closes[day:day])
    bucket.files[bucket.put("BTCEUR", "2024-12", closes["2024-12"]) + broken] = b"corrupt"
    prices, err = fetch("binance-archive:quote=EUR")
    assert_same_prices(prices["BTC/EUR"], closes)
    assert "daily files are used" in err


@pytest.mark.parametrize(
    ("base", "interval", "scale", "coins"),
    [("TRXDOWN", "1d", 1000, 2), ("TRXDOWN", "1d", 3, 1), ("PUMP", "1d", 1000, 1), ("SWAP", "1h", 5, 2)],
)  # fmt: skip
def test_a_reverse_split_after_a_short_halt(bucket, fetch, base, interval, scale, coins):
    bucket.add(f"{base}USDT", "2024-12-01", "2024-12-31", interval)
    later = bucket.add(f"{base}USDT", "2025-01-01", interval=interval, scale=scale)
    bucket.put(f"{base}USDT", "2025-01", later["2025-01"][20 * (interval == "1h") :], interval)
    assert fetch(f"binance-archive:{base}/USDT", "--interval", interval)[0].shape[1] == coins


def test_no_symbol_is_cached_under_a_devices_name(monkeypatch, tmp_path):
    monkeypatch.setattr(cache.sys, "platform", "win32")
    names = [cache.entry(tmp_path, "yahoo", "1d", each).name for each in ("CON.DE", "prn", "CONY")]
    assert names == ["%43ON.DE.parquet", "%70rn.parquet", "CONY.parquet"]


def test_a_token_follows_each_coin_of_its_name():
    assert tokens(["SUN-20210614/USDT", "SUN/USDT", "SUNUP/USDT"]) == [(2, 0), (2, 1)]


def test_the_top_is_chosen_from_the_past_and_orders_go_to_the_live_coin(bucket, internet, cli):
    for base, volume in {"BTC": 5, "ETH": 4, "TINY": 1}.items():
        bucket.add(f"{base}USDT", "2024-10-01", volume=volume), internet.coin(base)
    bucket.add("LUNAUSDT", "2024-10-01", "2024-11-30", volume=9)
    bucket.add("LUNAUSDT", "2024-12-05", volume=9, scale=1e-2), internet.coin("LUNA")

    def targets(**span):
        quotes = sf.load_quotes(EVERY_PAIR, **span)
        result = sf.walk_forward(quotes, "oas", "hrp", window=20, rebalance=5, top=2)
        return result.weights("oas", "hrp")

    then, now = targets(end="2024-11-30"), targets()
    held = now.loc[then.index, ["BTC/USDT", "LUNA-20241130/USDT"]]
    assert (held > 0).all(axis=None)
    assert_same_prices(held, then[["BTC/USDT", "LUNA/USDT"]])
    assert now.loc["2024-12-12":"2024-12-22", "ETH/USDT"].min() > 0

    Path("h.csv").write_text("asset,quantity\nLUNA,1234.56789\n")
    flags = "-e", "oas", "-a", "equal", "--window", 20, "--top", 2, "--holdings", "h.csv"
    code, _, err = cli("weights", EVERY_PAIR, *flags, "--orders", "o.csv")
    assert code == 0, err
    orders = pd.read_csv("o.csv", dtype=str)
    assert orders["asset"].tolist() == ["LUNA/USDT", "BTC/USDT"]
    assert {Decimal(amount).as_tuple().exponent for amount in orders["quantity"]} == {-3}


@pytest.mark.parametrize("fault", ["checksum", "404", "no listing"])
def test_a_bad_reply_is_one_error_and_loses_nothing(bucket, internet, cli, fetch, fault):
    closes = bucket.add("BTCUSDT", "2024-12-01")
    fetch("binance-archive:BTC/USDT", "--end", "2024")
    key, good = bucket.put("BTCUSDT", "2025-01", closes["2025-01"]), dict(bucket.files)
    if fault == "checksum":
        bucket.put("BTCUSDT", "2025-01", 2 * closes["2025-01"])
        bucket.files[f"{key}.CHECKSUM"] = good[f"{key}.CHECKSUM"]
    elif fault == "404":
        bucket.files[key] = None
    else:
        bucket.before = lambda path: b"<html></html>"
    code, _, err = cli("check", "binance-archive:BTC/USDT")
    assert code == 1 and fault in err and err.count("\n") == 1 and internet.waits == [1, 2, 4]
    assert_same_prices(
        fetch("binance-archive:BTC/USDT", "--offline")[0]["BTC/USDT"], closes["2024"]
    )
    bucket.files, bucket.before = good, lambda path: None
    assert_same_prices(fetch("binance-archive:BTC/USDT")[0]["BTC/USDT"], closes)


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("BTCUSDT", "Write it as BTC/USDT"), ("../../USDT", "as a pair"), ("NOPE/USDT", "NOPE/USDT"),
        ("top=50", "--top 50"), ("quote=JPY", "no pairs in JPY"), ("quote=../x", "quote=USDT"),
        ("quote=USDT --offline", "not cached"), ("quote=USDT --end 2020", "no prices from"),
        ("quote=USDT --start 2030", "ends yesterday"),
    ],
)  # fmt: skip
def test_bad_requests(bucket, cli, asked, message):
    bucket.add("BTCUSDT", "2025-02-03")
    code, _, err = cli("check", *f"binance-archive:{asked}".split())
    assert code == 2 and message in err and err.count("\n") == 1


def test_files_and_pairs_come_in_parallel_with_progress(bucket):
    bucket.add("BTCUSDT", "2025-02-03"), bucket.add("ETHUSDT", "2025-02-03")
    all_four, seen = threading.Barrier(4, timeout=5), []
    bucket.before = lambda path: path.endswith(".zip") and all_four.wait() < 0
    sf.load_prices(EVERY_PAIR, progress=lambda *counts: seen.append(counts))
    assert seen == [(1, 2), (2, 2)] and not all_four.broken


def test_a_killed_download_resumes(bucket, fetch):
    closes = bucket.add("BTCUSDT", "2024-10-01")
    command = [sys.executable, "-m", "schurfolio", "check", EVERY_PAIR]
    process = subprocess.Popen(command)
    bucket.before = lambda path: "2025-01" in path and process.kill()
    assert process.wait(60) == -9
    bucket.asked, bucket.before = [], lambda path: None
    assert_same_prices(fetch(EVERY_PAIR)[0]["BTC/USDT"], closes)
    assert min(bucket.downloads()) == "BTCUSDT-1d-2024-12.zip"
