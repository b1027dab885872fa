"""A missing print is not a missing asset, and a date's calendar is what was known by then."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import schurfolio as sf

QUICK = ("-e", "oas", "--window", 60, "--allow-stale")


def least_variance(prices, **settings):
    result = sf.walk_forward(prices, "oas", "min-variance", **{"window": 60} | settings)
    return result, result.weights("oas", "min-variance")


@pytest.mark.parametrize(
    ("assets", "fresher", "days"), [(20, 1, 1), (20, 9, 2), (3, 1, 1), (20, 1, 25)]
)
def test_a_fresher_file_does_not_take_the_book(cli, assets, fresher, days):
    prices = sf.simulated_market(assets, 200, complete=True)
    Path("folder").mkdir()
    for place, (name, series) in enumerate(prices.items()):
        series[: None if place < fresher else -days].rename("Close").to_csv(f"folder/{name}.csv")
    prices[:-days].to_csv("full.csv")
    code, _, err = cli("weights", "folder", *QUICK, "--cash", 100_000, "--orders", "late.csv")
    assert code == 0 and f"those of {prices.index[-1 - days].date()}, the last full row" in err
    cli("weights", "full.csv", *QUICK, "--cash", 100_000, "--orders", "all.csv")
    assert_frame_equal(pd.read_csv("late.csv"), pd.read_csv("all.csv"))


@pytest.mark.parametrize("rows", [15, 70, 400])
def test_a_long_outage_makes_the_prices_out_of_date(rows):
    prices = sf.simulated_market(10, 600, complete=True)
    prices.iloc[-rows:, 1:] = np.nan
    with pytest.raises(sf.InputError, match=f"end on {prices.index[-rows - 1].date()}"):
        sf.target_weights(prices, window=60, as_of=prices.index[-1])
    assert sf.target_weights(prices, as_of=prices.index[-1], calendar="all").weights.iloc[
        0
    ] == pytest.approx(1)


@pytest.mark.parametrize("abroad", [2, 21])
def test_holidays_inside_one_file(abroad):
    prices = sf.simulated_market(42, 400, complete=True)
    firsts = np.flatnonzero(np.diff(prices.index.month))[:-1] + 1
    prices.iloc[firsts[::2], abroad:] = prices.iloc[firsts[1::4] + 9, :abroad] = np.nan
    (ragged, targets), (common, expected) = least_variance(prices), least_variance(prices.dropna())
    assert (targets - expected).abs().sum(axis=1, skipna=False).mean() < (
        0.15 if abroad == 2 else 1e-12
    )
    assert ragged.summary["variance"].item() == pytest.approx(
        common.summary["variance"].item(), rel=0.03
    )
    assert "excluded" not in {*ragged.events["event"]} and "partial row" in {
        *ragged.events["event"]
    }
    today = sf.target_weights(prices, "oas", window=60, as_of=prices.index[firsts[8]])
    assert today.date == prices.index[firsts[8] - 1] and today.weights[:abroad].sum() < 0.9
    assert prices.index[firsts[8]] in least_variance(prices, calendar="all")[0].returns.index


def test_a_missing_print_alone_sells_nothing():
    prices = sf.simulated_market(12, 200, complete=True)
    clean, expected = least_variance(prices)
    date = expected.index[2]
    asset = expected.loc[date].idxmax()
    prices.loc[date, asset] = np.nan
    result, targets = least_variance(prices)
    assert targets.loc[date, asset] == pytest.approx(expected.loc[date, asset], abs=0.03)
    assert result.summary["turnover"].item() == pytest.approx(
        clean.summary["turnover"].item(), rel=0.1
    )


def test_many_delistings_at_once_do_not_end_the_run():
    prices = sf.simulated_market(10, 300, complete=True)
    prices.iloc[150:, :7] = np.nan
    result, targets = least_variance(prices)
    assert result.returns.index[-1] == prices.index[-1] and result.summary["rank"].item() == 1
    assert targets.iloc[-1, 7:].sum() == pytest.approx(1)


def test_real_rows_that_lack_many_prices(shared):
    prices = sf.load_prices(shared / "raw" / "us_2000_2012_all.parquet")
    result = sf.walk_forward(prices[:"2002-06"], "ledoit-wolf", ["hrp", "min-variance"])
    turnover = result.rebalances["turnover"].unstack("date")
    assert (turnover.loc[:, "2002-02":"2002-03"].max(axis=1) < 1.6 * turnover.median(axis=1)).all()
    last, before = (
        sf.target_weights(prices, "ledoit-wolf", as_of=date).weights
        for date in prices.index[-1:-3:-1]
    )
    assert (last - before).abs().sum() < 0.1


def coins_and_a_late_stock():
    prices = sf.simulated_market(8, 900, complete=True).set_axis(pd.date_range("2021", periods=900))
    stock = prices.pop("BANK2")
    return prices, prices.assign(STOCK=stock[500:][lambda s: s.index.day_of_week < 5])


def test_a_late_stock_changes_nothing_before_it_and_can_be_held(caplog):
    coins, mixed = coins_and_a_late_stock()
    results = [sf.walk_forward(prices, "nls", "hrp", window=60) for prices in (coins, mixed)]
    assert_allclose(*(result.returns[: coins.index[560]] for result in results), atol=1e-14)
    assert [result.settings.periods_per_year for result in results] == [365, 365]
    assert (results[1].weights("nls", "hrp")["STOCK"][coins.index[570] :] > 0.02).all()
    assert "STOCK stand still at weekends" in caplog.text and "calendar='weekdays'" in caplog.text
    assert {*results[1].events["event"]} == {"excluded"}


def test_the_calendar_can_be_named(cli):
    mixed = coins_and_a_late_stock()[1]
    mixed.to_csv("p.csv")
    for calendar, periods in (("weekdays", 252), ("all", 365)):
        out = cli("run", "p.csv", "-e", "oas", "--window", 60, "--calendar", calendar)[1]
        assert f"{periods} periods a year" in out
    from_the_start = sf.load_prices("p.csv", start=mixed.index[500], calendar="all")
    assert least_variance(from_the_start)[0].settings.periods_per_year == 365
    assert least_variance(mixed[500:])[0].settings.periods_per_year == 252


@pytest.mark.parametrize("seed", range(12))
def test_no_later_row_decides_which_rows_count(seed):
    random = np.random.default_rng(seed)
    prices = sf.simulated_market(8, 300, seed, complete=True).set_axis(
        pd.date_range("2021", periods=300)
    )
    for column in range(8):
        if random.random() < 0.4:
            prices.iloc[prices.index.day_of_week > 4, column] = np.nan
        if column and random.random() < 0.4:
            prices.iloc[: random.integers(150), column] = np.nan
        if column and random.random() < 0.3:
            prices.iloc[random.integers(150, 300) :, column] = np.nan
    for row in random.integers(30, 300, 8):
        prices.iloc[row : row + random.integers(1, 9), random.random(8) < 0.6] = np.nan
    full, targets = least_variance(prices, window=30, rebalance=1)
    for cut in random.integers(80, 300, 5):
        early, its_targets = least_variance(prices[:cut], window=30, rebalance=1)
        assert_frame_equal(its_targets, targets[: prices.index[cut - 1]], check_freq=False)
        assert_frame_equal(early.returns, full.returns[: prices.index[cut - 1]], check_freq=False)


@pytest.mark.parametrize(("long", "short"), [("ME", "B"), ("W-FRI", "D"), ("D", "h")])
def test_bars_of_two_lengths_are_refused(market, long, short):
    dates = pd.date_range(end="2019-12-31", periods=120, freq=long)
    market.index = dates.append(pd.date_range("2020-01-02", periods=300, freq=short))
    with pytest.raises(
        sf.InputError, match=r"apart around 20[01].*apart around 2020.*`start[^`]*`"
    ):
        least_variance(market)
    assert (
        least_variance(sf.load_prices(market, start="2020"), rebalance=21)[0].summary["rank"].item()
        == 1
    )


@pytest.mark.parametrize("scale", [0.5, 1, 4])
def test_fractions_are_not_taken_for_percent(market, scale):
    returns = scale * market.pct_change()
    with pytest.raises(sf.InputError, match=r"Pass `returns[^`]*` in place of `percent[^`]*`"):
        sf.load_prices(returns, percent=True)
    assert_allclose(
        sf.load_prices(100 * returns, percent=True), sf.load_prices(returns, returns=True)
    )
