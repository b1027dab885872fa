"""The real yfinance, against canned replies, through the command line."""

from pathlib import Path

import pandas as pd
import pytest
from conftest import assert_same_prices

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
    rate = internet.stock("GBPUSD=X", zone="Europe/London", closes_at=23)["close"]
    code, _, err = cli("fetch", "yahoo:AAPL,TSCO.L", "--out", "p.csv")
    assert code == 2 and "GBp (TSCO.L)" in err and "--currency" in err
    prices, _ = fetch("yahoo:AAPL,TSCO.L", "--currency", "USD")
    assert_same_prices(prices["TSCO.L"], (tesco["close"] / 100 * rate)[:YESTERDAY])
    assert_same_prices(prices["AAPL"], apple["close"][:YESTERDAY])
    assert_same_prices(fetch("yahoo:AAPL,TSCO.L", "--currency", "usd", "--offline")[0], prices)
    pounds, _ = fetch("yahoo:TSCO.L", "--currency", "GBP")
    assert_same_prices(pounds["TSCO.L"], tesco["close"][:"2024-06-12"] / 100)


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
    assert internet.waits == [1, 2, 4]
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
