"""Made-up Yahoo, exchanges and French library, served at the transport under the real clients.

Run as a script, it is the command line with these in place of the network:
    canned.py KILL_AT_PAGE ARGUMENTS...
"""

import io
import json
import os
import sys
import tempfile
import time
import zipfile
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import requests
import yfinance

from schurfolio.cli.main import main

DAY = 86_400


def seconds(stamp):
    return int(pd.Timestamp(stamp).timestamp())


def walk(dates, seed=0):
    steps = np.random.default_rng(seed).normal(0, 0.01, len(dates))
    return pd.Series(np.round(100 * np.exp(steps.cumsum()), 6), dates)


def write_cache_file(name, close, traded, until, version=1):
    """A symbol as the cache of format 1 held it, spelled out so that no new writer can hide a change."""
    about = {
        "format_version": version, "spans": [["1900-01-01 00:00:00", f"{until} 00:00:00"]],
        "currency": "USD", "market": "somewhere", "gone": False,
    }  # fmt: skip
    columns = {"date": close.index, "close": close.to_numpy(), "traded": np.asarray(traded, float)}
    path = Path(os.environ["SCHURFOLIO_CACHE"], f"{name}.parquet")
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns, metadata={"schurfolio": json.dumps(about)}), path)
    return path


class Internet:
    def __init__(self):
        self.now = pd.Timestamp("2024-06-12 15:00")  # UTC: a Wednesday, with New York open
        self.stocks = {}
        self.coins = {}  # base -> closes by opening time
        self.volumes = {}
        self.french = {}
        self.isins = {}
        self.hosts = {}  # part of a host's name -> a function of the path and query
        self.faults = []  # [part of a URL, replies to let by, replies to spoil, status, body]
        self.requests = []
        self.waits = []

    def install(self, patch, folder):
        patch(requests.adapters.HTTPAdapter, "send", lambda _, request, **__: self.send(request))
        patch(time, "time", lambda: self.now.timestamp())
        patch(time, "sleep", self.waits.append)
        yfinance.set_tz_cache_location(str(folder))
        yfinance.data.YfData(session=requests.Session())

    def stock(self, symbol, currency="USD", zone="America/New_York", dates=None, closes_at=16):
        dates = pd.bdate_range("2024-01-02", "2024-12-31") if dates is None else dates
        close = walk(dates, seed=len(self.stocks))
        self.stocks[symbol] = stock = {
            "close": close, "adjusted": close.copy(), "currency": currency, "zone": zone,
            "closes_at": closes_at, "dividends": {}, "meta": {},
        }  # fmt: skip
        return stock

    def coin(self, base, first="2017-01-01", bar="D", volume=1.0):
        self.coins[base] = walk(pd.date_range(first, "2024-12-31", freq=bar), len(self.coins))
        self.volumes[base] = volume
        return self.coins[base]

    def fail(self, where, status, body="", times=1, after=0):
        self.faults.append([where, after, times, status, body])

    def count(self, part):
        return sum(part in url for url in self.requests)

    def send(self, request):
        self.requests.append(request.url)
        status, body = self.reply(request.url)
        response = requests.Response()
        response.status_code, response.url, response.request = status, request.url, request
        response.reason = HTTPStatus(status).phrase
        response.headers["Content-Type"] = (
            "text/html" if isinstance(body, str) else "application/json"
        )
        text = body if isinstance(body, str | bytes) else json.dumps(body)
        response.raw = io.BytesIO(text if isinstance(text, bytes) else text.encode())
        return response

    def reply(self, url):
        for fault in self.faults:
            if fault[0] in url:
                fault[1] -= 1
                if -fault[2] <= fault[1] < 0:
                    return fault[3], fault[4]
        parts = urlsplit(url)
        usual = ("yahoo", "binance", "kraken", "coinbase", "dartmouth")
        for name, serve in ({name: getattr(self, name) for name in usual} | self.hosts).items():
            if name in parts.hostname:
                found = serve(unquote(parts.path), dict(parse_qsl(parts.query)))
                return (
                    (404, "") if found is None else found if type(found) is tuple else (200, found)
                )
        raise requests.ConnectionError(url)

    def yahoo(self, path, query):
        if "getcrumb" in path:
            return "crumb"
        if "/v7/finance/quote" in path:
            return {"quoteResponse": {"result": []}}
        if path.endswith("/search"):
            return {"quotes": [{"symbol": symbol} for symbol in self.isins.get(query["q"], ())]}
        if "/chart/" not in path:
            return None
        stock = self.stocks.get(path.split("/")[-1])
        if stock is None:
            reason = {"description": "No data found, symbol may be delisted"}
            return 404, {"chart": {"result": None, "error": reason}}

        def local(date, hour):
            return seconds((date + pd.Timedelta(hours=hour)).tz_localize(stock["zone"]))

        first = int(query.get("period1", seconds(self.now) - 5 * DAY))
        dates = [
            date for date in stock["close"].index if first <= local(date, 9) <= seconds(self.now)
        ]
        close = stock["close"][dates].tolist()
        today = self.now.tz_localize("UTC").tz_convert(stock["zone"]).tz_localize(None).normalize()
        hours = {"start": local(today, 9), "end": local(today, stock["closes_at"])}
        dividends = {
            str(local(date, 9)): {"date": local(date, 9), "amount": amount}
            for date, amount in stock["dividends"].items()
            if date in dates
        }
        result = {
            "meta": {
                "currency": stock["currency"], "instrumentType": "EQUITY", "validRanges": ["5d"],
                "exchangeTimezoneName": stock["zone"],
                "currentTradingPeriod": {"regular": hours | {"gmtoffset": 0, "timezone": ""}},
            } | stock["meta"],
            "timestamp": [local(date, 9) for date in dates],
            "indicators": {
                "quote": [
                    dict.fromkeys(("open", "high", "low", "close"), close)
                    | {"volume": [1000] * len(dates)}
                ],
                "adjclose": [{"adjclose": stock["adjusted"][dates].tolist()}],
            },
            "events": {"dividends": dividends} if dividends else {},
        }  # fmt: skip
        return {"chart": {"result": [result], "error": None}}

    def candles(self, base, first=0, last=None):
        """Opening seconds and closes, the unfinished candle included."""
        closes = self.coins[base][pd.Timestamp(first, unit="s") : min(self.now, last or self.now)]
        return list(zip(closes.index.as_unit("s").asi8.tolist(), closes.tolist(), strict=True))

    def binance(self, path, query):
        if path.endswith("exchangeInfo"):
            filters = [
                {"filterType": "PRICE_FILTER", "tickSize": "0.01"},
                {"filterType": "LOT_SIZE", "stepSize": "0.001", "minQty": "0.005"},
                {"filterType": "NOTIONAL", "minNotional": "10"},
            ]
            symbols = [
                {"symbol": f"{base}USDT", "status": "TRADING", "baseAsset": base,
                 "quoteAsset": "USDT", "filters": filters}
                for base in self.coins
            ]  # fmt: skip
            return {"symbols": symbols if path.startswith("/api") else []}
        if path.endswith("24hr"):
            return [
                {"symbol": f"{base}USDT", "quoteVolume": str(volume), "bidQty": "1"}
                for base, volume in self.volumes.items()
            ]
        base = query["symbol"].removesuffix("USDT")
        candles = self.candles(base, int(query["startTime"]) // 1000)[
            : min(int(query["limit"]), 1000)
        ]
        return [[at * 1000, *[str(close)] * 4, str(self.volumes[base])] for at, close in candles]

    def kraken(self, path, query):
        if path.endswith("Assets"):
            result = {
                name: {"altname": name, "decimals": 8, "status": "enabled"}
                for name in [*self.coins, "USD"]
            }
        elif path.endswith("AssetPairs"):
            result = {
                f"{base}USD": {"altname": f"{base}USD", "base": base, "quote": "USD",
                               "pair_decimals": 2, "lot_decimals": 5, "status": "online"}
                for base in self.coins
            }  # fmt: skip
        elif path.endswith("Ticker"):
            result = {
                f"{base}USD": {"v": ["0", str(volume)], "p": ["1", "1"], "c": ["1", "1"]}
                for base, volume in self.volumes.items()
            }
        else:
            candles = self.candles(query["pair"].removesuffix("USD"))[-720:]
            result = {query["pair"]: [[at, *[str(close)] * 5, "1", 1] for at, close in candles]}
        return {"error": [], "result": result}

    def coinbase(self, path, query):
        if path == "/currencies":
            return []
        if path == "/products":
            return [
                {"id": f"{base}-USD", "base_currency": base, "quote_currency": "USD", "status": "online"}
                for base in self.coins
            ]  # fmt: skip
        if path.endswith("spark-lines"):
            return {f"{base}-USD": [[seconds(self.now), 1, 1, 1, 1]] for base in self.coins}
        if path.endswith("ticker"):
            return {"price": "1", "volume": self.volumes[path.split("/")[2].removesuffix("-USD")]}
        last = pd.Timestamp(query["end"]).tz_localize(None)
        candles = self.candles(
            path.split("/")[2].removesuffix("-USD"), seconds(query["start"]), last
        )
        assert len(candles) <= 300
        return [[at, *[close] * 4, 1.0] for at, close in reversed(candles)]

    def dartmouth(self, path, query):
        name = path.split("/")[-1].removesuffix("_CSV.zip")
        if name not in self.french:
            return None
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr(f"{name}.CSV", self.french[name])
        return packed.getvalue()


if __name__ == "__main__":
    internet = Internet()
    for base in ("BTC", "ETH", "SOL"):
        internet.coin(base, "2012-01-01")
    serve = internet.binance

    def binance(path, query):
        if internet.count("klines") == int(sys.argv[1]):
            os._exit(9)
        return serve(path, query)

    internet.binance = binance
    internet.install(setattr, tempfile.mkdtemp(dir="."))
    sys.exit(main(sys.argv[2:]))
