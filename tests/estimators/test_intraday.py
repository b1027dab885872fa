"""Trading finer bars at their daily closes, and the estimator that reads them."""

import json
from datetime import timezone
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import as_bars, factor_returns
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import schurfolio as sf
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.study import Study
from schurfolio.config.settings import Settings
from schurfolio.data import Quotes
from schurfolio.data.closes import traded_on
from schurfolio.data.quality import calendar
from schurfolio.estimators import Blend

DAILY = {"trade_on": "1d", "window": 30}
LONG_SHORT = sf.Constraints(long_only=False)


def prices_at(times, assets=6, deviation=0.004):
    """Every correlation is a half."""
    random = np.random.default_rng(0)
    moves = random.standard_normal((len(times), 1)) + random.standard_normal((len(times), assets))
    return pd.DataFrame(100 * np.exp(deviation * moves.cumsum(axis=0)), times, [*"ABCDEFGH"[:assets]])  # fmt: skip


def around_the_clock(days=120, zone=None, freq="h"):
    last = pd.Timestamp("2024-01-01") + pd.Timedelta(days=days)
    return prices_at(pd.date_range("2024-01-01", last, freq=freq, tz=zone, inclusive="left"))


def new_york(first, last, zone="America/New_York"):
    hours = pd.to_timedelta(9.5 + np.arange(7), "h")
    times = pd.DatetimeIndex([day + hour for day in pd.bdate_range(first, last) for hour in hours])
    return prices_at(times.tz_localize("America/New_York").tz_convert(zone))


@pytest.fixture
def hours():
    """A listing, a delisting, a halt, a flat outage, and hours that one or all assets lack."""
    prices = around_the_clock()
    prices.iloc[:500, 5] = prices.iloc[2300:, 4] = prices.iloc[1200:1260, 3] = np.nan
    prices.iloc[23::31, 2] = np.nan
    prices.iloc[1500:1540, 1] = prices.iloc[1500, 1]
    return prices.drop(prices.index[[700, 701, 959]])


def run(prices, estimators="intraday", **settings):
    settings = DAILY | {"rebalance": 10, "constraints": LONG_SHORT} | settings
    return sf.walk_forward(prices, estimators, "min-variance", **settings)


def weights(prices, **settings):
    return run(prices, **settings).weights("intraday", "min-variance")


def last_close(prices, as_of=None):
    return f"{traded_on(prices, '1d', as_of).prices.index[-1]:%m-%d}"


def covariance(prices):
    study = Study(prices, Settings(**DAILY))
    columns = np.arange(prices.shape[1])
    bars = study.market.bars.history(len(study.market.dates) - 1, 500, columns)
    return sf.estimator("intraday").fit_bars(*bars, columns).covariance_


def test_daily_estimators_give_what_they_give_on_the_closes(hours):
    mixed = hours.assign(A=hours["A"][(hours.index.day_of_week < 5) & (hours.index.hour < 16)])
    for prices in (hours, mixed, new_york("2024-01-02", "2024-05-01")):
        estimators, closes = ["ledoit-wolf", "adaptive", "online"], prices.resample("1D").last()
        finer, daily = run(prices, estimators), run(closes, estimators, trade_on=None)
        assert_frame_equal(finer.returns, daily.returns, check_exact=True, check_freq=False)
        assert_frame_equal(finer.summary, daily.summary, check_exact=True)


def test_traded_values_sum_by_day_and_given_weights_trade_at_closes(hours):
    traded = Market(traded_on(Quotes(hours, 2 * hours), "1d")).traded
    assert_allclose(traded, (2 * hours).resample("1D").sum(min_count=1))
    given = pd.DataFrame({"A": [0.5, 0.2], "B": 0.5}, pd.to_datetime(["2024-02-01", "2024-03-01"]))
    expected = sf.simulate(hours.resample("1D").last(), given).returns
    assert_allclose(sf.simulate(hours, given, trade_on="1d").returns, expected, rtol=0)


def test_on_daily_prices_it_does_nothing_and_intraday_is_refused(market, hours):
    assert_frame_equal(run(market, "oas").returns, run(market, "oas", trade_on=None).returns)
    assert sf.target_weights(market, allow_stale=True, **DAILY).estimator == "adaptive"
    for prices, trade_on in ((market, "1d"), (market, None), (hours, None)):
        with pytest.raises(sf.InputError, match="`trade_on='1d'`"):
            run(prices, trade_on=trade_on)
    with pytest.raises(sf.InputError, match="use adaptive"):
        sf.estimator("intraday").fit(market.pct_change())
    with pytest.raises(sf.InputError, match="part of another"):
        sf.estimator("blend:parts=nls+intraday")


@pytest.mark.parametrize("freq", ["15min", "h", "4h"])
@pytest.mark.parametrize(
    ("zone", "days", "last", "before"),
    [(None, 40, "02-09", "02-08"), ("Europe/Berlin", 91, "03-31", "03-30"), ("Europe/Berlin", 301, "10-27", "10-26")],
)  # fmt: skip
def test_a_day_that_never_closes_ends_at_midnight(zone, days, last, before, freq):
    prices = around_the_clock(days, zone, freq)
    assert last_close(prices) == last
    assert last_close(prices[:-1]) == before


@pytest.mark.parametrize("zone", ["America/New_York", None], ids=["local", "UTC"])
@pytest.mark.parametrize(
    ("last", "before"),
    [("03-08", "03-07"), ("03-11", "03-08"), ("03-18", "03-15"), ("11-04", "11-01"), ("11-12", "11-11")],
)  # fmt: skip
def test_a_session_ends_with_its_usual_bar_across_a_change_of_clocks(zone, last, before):
    prices = new_york("2024-01-02", f"2024-{last}", zone)
    assert last_close(prices) == last
    assert last_close(prices[:-1]) == before


def test_one_fresh_feed_does_not_finish_a_day(caplog):
    prices = around_the_clock(40)
    prices.iloc[-1, 0] = np.nan
    assert last_close(prices) == "02-09"
    prices.iloc[-5:, :-1] = np.nan
    assert last_close(prices) == "02-08"
    assert "2024-02-09 is left out" in caplog.text


def test_a_bar_counts_once_it_has_closed(monkeypatch):
    coins, stocks = around_the_clock(40), new_york("2024-01-02", "2024-03-01")
    for as_of, close in [("02-05", "02-05"), ("02-05 23:00", "02-04"), ("02-05 23:59", "02-04"), ("02-06 00:00", "02-05")]:  # fmt: skip
        assert last_close(coins, f"2024-{as_of}") == close
    assert last_close(stocks, "2024-02-06 15:45") == "02-05"
    assert last_close(stocks, "2024-02-06 16:30") == "02-06"
    half_day = stocks.drop(stocks["2024-02-06 13:00":"2024-02-06"].index)
    assert last_close(half_day, "2024-02-06") == "02-06"
    with pytest.raises(sf.InputError, match="No day of these bars is finished"):
        last_close(coins, "2024-01-01 12:00")
    monkeypatch.setattr(calendar, "now", lambda: pd.Timestamp("2024-02-09 23:20"))
    assert last_close(coins) == "02-08"


def test_weights_are_the_backtests_and_go_stale_by_days(hours):
    tested = weights(hours)
    for date in tested.index[[0, 2, -1]]:
        for as_of in (date, date + pd.Timedelta(hours=47)):
            today = sf.target_weights(hours, as_of=as_of, constraints=LONG_SHORT, **DAILY)
            assert (today.estimator, today.date) == ("intraday", date)
            assert_allclose(today.weights, tested.loc[date], atol=1e-12)
    assert sf.target_weights(hours, as_of="2024-04-30 20:00", **DAILY).date.day == 29
    with pytest.raises(sf.InputError, match="out of date"):
        sf.target_weights(hours, as_of="2024-05-06", **DAILY)


@pytest.mark.parametrize("factor", [1, 0.01, 0.3, 2, 50])
def test_the_future_changes_nothing(hours, factor):
    """Not even by showing whether the last bar's price was a wrong one."""
    close, after = "2024-03-11", pd.Timestamp("2024-03-12")
    hours.loc["2024-03-11 23:00", "A"] *= factor
    altered, later = hours.copy(), hours.index >= after
    altered.loc[later, "A"] *= factor
    altered.loc[later, "B"] *= np.random.default_rng(0).uniform(0.5, 2, later.sum())
    altered.loc[later, "C"] = np.nan
    expected = weights(hours)[:close]
    assert expected.index[-1] == pd.Timestamp(close)
    assert_frame_equal(weights(altered)[:close], expected, check_exact=True)
    today = sf.target_weights(hours[:close], as_of=close, constraints=LONG_SHORT, **DAILY)
    assert_allclose(today.weights, expected.iloc[-1], atol=1e-12)


def test_order_scale_schedule_and_a_late_listing_change_nothing(hours):
    expected, order = weights(hours), [3, 0, 5, 1, 4, 2]
    disguised = hours.iloc[:, order] * 10.0 ** np.arange(-3, 3)
    assert_allclose(weights(disguised), expected.iloc[:, order], atol=1e-9)
    assert_allclose(weights(hours, rebalance=5).loc[expected.index], expected, atol=1e-12)
    assert_allclose(weights(hours.iloc[:, :-1])[:2], expected.iloc[:2, :-1], atol=1e-12)


def test_alone_it_is_what_a_backtest_uses():
    prices = around_the_clock(60)
    fitted = sf.estimator("intraday").fit(prices.pct_change()["2024-01-02":])
    assert_allclose(fitted.covariance_, covariance(prices), rtol=1e-8)
    shorter = sf.estimator("intraday:window=40").fit(prices.pct_change())
    assert_allclose(shorter.covariance_, covariance(prices[-41 * 24 :]), rtol=1e-8)
    assert fitted.score(prices.pct_change()[-240:]) > 0


@pytest.mark.parametrize("at", [30, -50, -1])
@pytest.mark.parametrize(("factor", "length"), [(1e-3, 1), (2, 1), (40, 3), (100, None)])
def test_impossible_prints_do_not_poison_it(at, factor, length):
    clean = around_the_clock()
    wrong = clean.copy()
    wrong.loc[wrong.index[at:][:length], "A"] *= factor
    assert_allclose(covariance(wrong), covariance(clean), rtol=0.03)


@pytest.mark.parametrize("flat", [False, True], ids=["missing", "flat"])
@pytest.mark.parametrize(
    "absent",
    [lambda t: t.hour % 2 == 0, lambda t: t.hour < 17, lambda t: t.hour < 23, lambda t: t.day_of_year % 20 == 0],
    ids=["every other hour", "nights", "all but the close", "outages"],
)  # fmt: skip
def test_absent_hours_make_an_asset_no_quieter_and_no_less_correlated(absent, flat):
    full = around_the_clock(300)
    ragged = full.assign(A=full["A"].mask(absent(full.index)))
    ratios = covariance(ragged.ffill() if flat else ragged) / covariance(full)
    assert ratios[0, 0] == pytest.approx(1, abs=0.25)
    assert ratios[0, 1:].mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("prices", "bars"),
    [(around_the_clock(200), 24), (around_the_clock(100, freq="15min"), 96), (around_the_clock(400, freq="4h"), 6), (new_york("2022-01-03", "2024-01-02"), 7)],
    ids=["hours", "quarters", "four hours", "sessions"],
)  # fmt: skip
def test_the_covariance_is_a_days(prices, bars):
    truth = bars * 0.004**2 * (1 + np.eye(6))
    ratios = covariance(prices) / truth
    assert ratios.mean() == pytest.approx(1, abs=0.25)
    assert ratios.diagonal().mean() == pytest.approx(1, abs=0.25)


def test_a_checkpoint_knows_the_bars(hours):
    altered = hours.copy()
    altered.iloc[100, 0] *= 1.01
    assert len({run(each, "oas").provenance["data"]["sha256"] for each in (hours, altered)}) == 2


def test_the_parts_settings_are_their_formulas():
    x = factor_returns(1500, 4)
    x[900, 0] = 1
    x -= x.mean(axis=0)
    start = np.mean(x[:252] ** 2, axis=0)
    for _ in range(2):
        start = np.minimum(x[:252] ** 2, 9 * start).mean(axis=0)
    fast = slow = start
    for row in x:
        square = np.minimum(row**2, 9 * (0.75 * fast + 0.25 * slow))
        fast, slow = (v + (1 - 0.5 ** (1 / h)) * (square - v) for v, h in ((fast, 20), (slow, 600)))
    scaled = sf.estimator("vol-scaled:inner=identity,spread=1,fast=10,slow=300,cap=3,bars=2").fit(x)
    ratios = scaled.covariance_.diagonal() / (0.75 * fast + 0.25 * slow)
    assert_allclose(ratios, ratios[0])
    long, nls = (sf.estimator(spec).fit(x) for spec in ("nls-power:onset=1e12,window=none", "nls"))
    assert_allclose(long.covariance_, nls.covariance_, atol=1e-10)
    repeated = Blend(parts={"a": "oas", "b": "oas", "c": "diagonal"}).fit(x)
    assert_allclose(Blend(parts="oas+diagonal", shares=(2, 1)).fit(x).covariance_, repeated.covariance_)  # fmt: skip
    with pytest.raises(sf.InputError, match="each of 2 parts"):
        Blend(parts="oas+diagonal", shares=(1,))
    with pytest.raises(sf.InputError, match="oldest first"):
        sf.estimator("intraday").fit(as_bars(x)[::-1])


def test_the_commands_default_to_it(cli, hours):
    hours.to_parquet("h.parquet")
    flags = ("h.parquet", "--trade-on", "1d", "--window", 30)
    assert cli("run", *flags, "-a", "hrp", "--out", "o", "--no-report")[0] == 0
    assert Path("o/weights/intraday__hrp.csv").exists()
    assert json.loads(Path("o/run.json").read_text())["settings"]["trade_on"] == "1d"
    assert "intraday" not in cli("run", *flags, "-e", "oas", "-a", "hrp")[1]
    assert "intraday with min-variance" in cli("weights", *flags, "--allow-stale", "--cash", 1e5)[1]
    assert "--trade-on 1d" in cli("weights", "h.parquet", "-e", "intraday", "--allow-stale")[2]


def test_an_exchanges_hours_end_with_yesterday(cli, internet):
    for coin in ("BTC", "ETH", "SOL"):
        internet.coin(coin, "2024-04-01", "h")
    source = ("binance:BTC/USDT,ETH/USDT,SOL/USDT", "--interval", "1h", "--start", "2024-04-01")
    code, out, err = cli("weights", *source, "--trade-on", "1d", "--window", 30, "--top", 2)
    assert code == 0 and "intraday with min-variance, as of 2024-06-11" in out, err


def test_it_has_less_risk_than_adaptive_on_real_hours(shared):
    prices = sf.load_prices(shared / "raw" / "crypto_majors_hourly.parquet")
    summary = sf.walk_forward(
        prices, ["intraday", "adaptive"], ["hrp", "schur:gamma=0.5", "min-variance"],
        trade_on="1d", rebalance=21, lag=0, cost_bps=0, constraints=LONG_SHORT,
    ).summary  # fmt: skip
    assert (summary.loc["intraday", "variance"] / summary.loc["adaptive", "variance"] < 0.97).all()
    assert summary.loc["intraday", "realised_over_forecast"].between(0.8, 1.3).all()


@pytest.mark.parametrize("zone", ["America/New_York", None])
def test_a_time_in_another_zone_is_the_same_instant(zone, tmp_path):
    prices = around_the_clock(days=20, zone=zone)
    last = prices.index[-5]  # at 19:00, when it is the next day in Tokyo
    in_tokyo = (last if zone else last.tz_localize("UTC")).tz_convert("Asia/Tokyo")
    prices.to_csv(tmp_path / "p.csv")
    assert last_close(prices, in_tokyo) == "01-19"
    in_utc, midnight = in_tokyo.tz_convert("UTC"), timezone(-pd.Timedelta(hours=in_tokyo.tz_convert("UTC").hour))  # fmt: skip
    spellings = [f"{in_utc:{form}}" for form in ("%Y%m%dT%H%M%SZ", "%Y-%m-%dT%HZ", "%Y-%m-%dT%H:%Mz")]  # fmt: skip
    for end in (*spellings, in_utc.tz_convert(midnight)):
        assert len(sf.load_prices(tmp_path / "p.csv", end=end)) == len(prices) - 4
    assert sf.target_weights(prices, "oas", window=30, as_of=in_tokyo).date == last
    assert len(sf.load_prices(tmp_path / "p.csv", end=in_tokyo.isoformat())) == len(prices) - 4
