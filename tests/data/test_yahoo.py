"""The real yfinance, against canned replies, through the command line."""

from pathlib import Path

import pandas as pd
import pytest
from canned import write_cache_file
from conftest import assert_same_prices

import schurfolio as sf

YESTERDAY = "2024-06-11"
SERVER_ERROR = {"chart": {"result": None, "error": {"description": "Internal Server Error"}}}
FAULTS = [
    (429, "Too Many Requests"),
    (500, "<html>"),
    (500, SERVER_ERROR),
    (500, {"finance": {"error": "Oops"}}),
    (200, "<html>Consent"),
]


def pay_dividend(stock, date, amount):
    date = pd.Timestamp(date)
    before = stock["close"].index < date
    stock["dividends"][date] = amount
    stock["adjusted"][before] *= 1 - amount / stock["close"][before].iloc[-1]


def pound(internet):
    """As on Yahoo, each day's close is its open. So the rate at a day's end is the next close."""
    return internet.stock("GBPUSD=X", zone="Europe/London", closes_at=23)


def test_closes_are_adjusted_and_finished(internet, fetch):
    apple, _ = internet.stock("AAPL"), internet.stock("MSFT")
    pay_dividend(apple, "2024-03-01", 2)
    Path("tickers.txt").write_text("\ufeffTicker\naapl  # phones\n\nMSFT, AAPL\n", encoding="utf-8")
    prices, _ = fetch("yahoo:@tickers.txt")
    assert prices.columns.tolist() == ["AAPL", "MSFT"]
    assert_same_prices(prices["AAPL"], apple["adjusted"][:YESTERDAY])
    internet.now = pd.Timestamp("2024-06-12 21:00")
    assert_same_prices(fetch("yahoo:AAPL")[0]["AAPL"], apple["adjusted"][:"2024-06-12"])


def test_markets_share_local_dates_and_lose_each_others_holidays(internet, fetch):
    weekdays = pd.bdate_range("2024-01-02", "2024-12-31")
    internet.stock("AAPL", dates=weekdays.drop("2024-05-27"))
    sydney = internet.stock("X.AX", zone="Australia/Sydney", dates=weekdays.drop("2024-04-25"))
    prices, err = fetch("yahoo:AAPL,X.AX")
    # Sydney has closed on the 12th, but a row without New York would look like a halt.
    assert_same_prices(prices["X.AX"], sydney["close"][:YESTERDAY].drop("2024-05-27"))
    assert prices.notna().all(axis=None) and "2 rows are left out" in err


def test_mixed_currencies_are_converted_or_refused(internet, fetch, cli):
    apple, tesco = internet.stock("AAPL"), internet.stock("TSCO.L", "GBp", "Europe/London")
    rate = pound(internet)["close"].shift(-1)
    code, _, err = cli("fetch", "yahoo:AAPL,TSCO.L", "--out", "p.csv")
    assert code == 2 and "GBp (TSCO.L)" in err and "--currency" in err
    prices, _ = fetch("yahoo:AAPL,TSCO.L", "--currency", "USD")
    assert_same_prices(prices["TSCO.L"], (tesco["close"] / 100 * rate)[:YESTERDAY])
    assert_same_prices(prices["AAPL"], apple["close"][:YESTERDAY])
    assert_same_prices(fetch("yahoo:AAPL,TSCO.L", "--currency", "usd", "--offline")[0], prices)
    pounds, _ = fetch("yahoo:TSCO.L", "--currency", "GBP")
    assert_same_prices(pounds["TSCO.L"], tesco["close"][:"2024-06-12"] / 100)


def test_fridays_rate_is_the_latest_quote_or_else_awaited(internet, fetch):
    rate, internet.now = pound(internet), pd.Timestamp("2024-06-15 12:00")
    assert fetch("yahoo:GBPUSD=X")[0].index[-1] == pd.Timestamp("2024-06-13")
    rate["meta"]["regularMarketPrice"] = 77.0
    assert fetch("yahoo:GBPUSD=X")[0].at["2024-06-14", "GBPUSD=X"] == 77
    internet.now += pd.Timedelta(days=3)
    prices, _ = fetch("yahoo:GBPUSD=X")
    assert_same_prices(prices["GBPUSD=X"], rate["close"].shift(-1)[:"2024-06-17"])


def test_cached_rates_of_format_1_are_dated_anew(internet, fetch):
    sent = pound(internet)["close"]
    old = sent[:"2024-06-07"]
    write_cache_file("yahoo/1d/GBPUSD%3DX", old, 0 * old, "2024-06-08")
    prices = fetch("yahoo:GBPUSD=X", "--offline")[0]["GBPUSD=X"]
    assert prices.tolist() == old.tolist()
    assert_same_prices(prices[1:], sent.shift(-1)[:"2024-06-06"])
    for _ in range(2):  # and only once
        assert_same_prices(fetch("yahoo:GBPUSD=X")[0]["GBPUSD=X"][1:], sent.shift(-1)[:YESTERDAY])


@pytest.mark.parametrize("cached", [False, True])
def test_a_coins_volume_is_in_money_already(internet, cached):
    coin = internet.stock("BTC-USD", zone="UTC", dates=pd.date_range("2024-05-01", "2024-07-01"))
    coin["meta"]["instrumentType"] = "CRYPTOCURRENCY"
    share = internet.stock("BRK-B")["close"][:YESTERDAY]
    for name, stock in internet.stocks.items() if cached else ():
        old = stock["close"][:"2024-05-31"]
        write_cache_file(f"yahoo/1d/{name}", old, 1000 * old, "2024-06-01")
    traded = sf.load_quotes("yahoo:BTC-USD,BRK-B").traded
    assert traded["BTC-USD"].dropna().to_numpy() == pytest.approx(1000)
    assert_same_prices(traded["BRK-B"], 1000 * share)


def test_negative_adjusted_closes_are_left_out(internet, fetch):
    payer, _ = internet.stock("PAYS"), internet.stock("MSFT")
    payer["adjusted"][:"2024-01-04"] *= -1
    prices, err = fetch("yahoo:PAYS,MSFT")
    assert_same_prices(prices["PAYS"].dropna(), payer["close"]["2024-01-05":YESTERDAY])
    assert prices["MSFT"].notna().all() and "PAYS has 3 closes of zero or less" in err


def test_us_cents(internet, fetch):
    corn = internet.stock("ZC=F", "USX")["close"]
    assert_same_prices(fetch("yahoo:ZC=F", "--currency", "USD")[0]["ZC=F"], corn[:YESTERDAY] / 100)


def test_an_isin_is_looked_up_or_named(internet, fetch, cli):
    apple, internet.isins["US0378331005"] = internet.stock("AAPL"), ["AAPL"]
    code, _, err = cli("check", "yahoo:US0000000000")
    assert code == 2 and "US0000000000" in err and "no such ISIN" in err
    internet.fail("/search", 500, {"finance": {"error": "Oops"}}, times=2)
    assert_same_prices(fetch("yahoo:US0378331005")[0]["US0378331005"], apple["close"][:YESTERDAY])


@pytest.mark.parametrize(("status", "body"), FAULTS)
@pytest.mark.parametrize("after", [0, 1], ids=["time zone probe", "history"])
@pytest.mark.parametrize("times", [1, 2, 3])
def test_a_passing_fault_is_retried(internet, fetch, status, body, after, times):
    apple = internet.stock("AAPL")
    internet.fail("chart/AAPL", status, body, times=times, after=after)
    assert_same_prices(fetch("yahoo:AAPL")[0]["AAPL"], apple["close"][:YESTERDAY])


@pytest.mark.parametrize(("status", "body"), FAULTS)
def test_a_lasting_fault_is_an_error_and_never_a_delisting(internet, fetch, cli, status, body):
    internet.stock("AAPL"), internet.stock("MSFT")
    fetch("yahoo:AAPL,MSFT")
    internet.now += pd.Timedelta(days=30)
    internet.fail("chart/AAPL", status, body, times=999)
    code, _, err = cli("fetch", "yahoo:AAPL,MSFT", "--out", "p.csv")
    assert code == 1 and "no prices for AAPL" in err and not Path("p.csv").exists()
    assert internet.waits == ([1, 8, 64] if status == 429 else [1, 2, 4])
    prices, err = fetch("yahoo:AAPL,MSFT", "--offline")
    assert prices.index[-1] == pd.Timestamp(YESTERDAY) and "AAPL has not reported" in err


def test_one_bad_ticker_is_named_and_the_rest_stay_cached(internet, fetch, cli):
    symbols = [f"S{number}" for number in range(29)]
    for symbol in symbols:
        internet.stock(symbol, dates=pd.bdate_range("2024-06-03", "2024-06-30"))
    code, _, err = cli("fetch", f"yahoo:TYPO,{','.join(symbols)}", "--out", "p.csv")
    assert code == 2 and "TYPO" in err
    internet.requests.clear()
    assert fetch(f"yahoo:{','.join(symbols)}", "--offline")[0].shape == (7, 29)
    assert not internet.requests
    assert "TYPO: not cached" in cli("check", "yahoo:TYPO", "--offline")[2]


def test_a_refresh_asks_only_for_the_end(internet, fetch):
    apple = internet.stock("AAPL")
    fetch("yahoo:AAPL")
    internet.now += pd.Timedelta(days=7)
    internet.requests.clear()
    assert_same_prices(fetch("yahoo:AAPL")[0]["AAPL"], apple["close"][:"2024-06-18"])
    (asked,) = (url for url in internet.requests if "period1" in url)
    assert f"period1={int(pd.Timestamp('2024-06-05', tz='America/New_York').timestamp())}" in asked


@pytest.mark.parametrize("action", ["dividend", "tiny dividend", "silent split"])
def test_a_restated_history_is_reloaded_and_keeps_what_is_no_longer_served(internet, fetch, action):
    apple = internet.stock("AAPL")
    fetch("yahoo:AAPL")
    internet.now += pd.Timedelta(days=7)
    if action == "silent split":
        apple["adjusted"] /= 4
    else:
        pay_dividend(apple, "2024-06-14", 2 if action == "dividend" else 1e-4)
    apple["close"] = apple["close"]["2024-03-01":]
    assert_same_prices(fetch("yahoo:AAPL")[0]["AAPL"], apple["adjusted"][:"2024-06-18"])


def test_a_delisted_ticker_keeps_its_history(internet, fetch):
    gone, _ = internet.stock("GONE"), internet.stock("MSFT")
    fetch("yahoo:GONE,MSFT")
    internet.now += pd.Timedelta(days=7)
    del internet.stocks["GONE"]
    prices, err = fetch("yahoo:GONE,MSFT")
    assert_same_prices(prices["GONE"].dropna(), gone["close"][:YESTERDAY])
    assert prices.index[-1] == pd.Timestamp("2024-06-18") and "no longer serves GONE" in err


def test_stocks_and_coins_meet_on_the_stocks_calendar(internet, cli):
    internet.stock("AAPL"), internet.coin("BTC", "2024-01-01")
    code, out, _ = cli("run", "yahoo:AAPL", "binance:BTC/USDT", "--window", 40, "-e", "oas")
    assert code == 0 and "252 periods a year" in out and "Excluded" not in out
