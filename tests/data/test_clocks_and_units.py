"""A table keeps its meaning whatever its clock, its unit or the way in which the prices came."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.data import load_benchmark, load_table
from schurfolio.data.benchmarks import as_benchmark
from schurfolio.data.dated.rates import yearly_rates
from schurfolio.data.dated.table import Dated, as_numbers
from schurfolio.data.dated.timeline import CLOSES, Timeline

PRICES = sf.simulated_market(assets=4, rows=300, seed=4, complete=True)
DAYS, ASSETS = PRICES.index, PRICES.columns
MONTHS = pd.date_range("2021-01-31", periods=12, freq="ME")
NEW_YORK, TOKYO, SYDNEY = "America/New_York", "Asia/Tokyo", "Australia/Sydney"


def at(table, hour, zone):
    return table.shift(hour, freq="h").tz_localize(zone)


def saved(table, path):
    path.write_text(table) if isinstance(table, str) else table.to_csv(path)
    return path


def delays(table, prices):
    """Return the numbers of rows by which a table's rows count after the prices' own."""
    timeline, rows = Timeline(prices.index, prices.attrs.get(CLOSES)), len(as_numbers(table))
    return {*(Dated("table", table, timeline, ASSETS).arrivals - np.arange(rows)).tolist()}


@pytest.mark.parametrize(
    ("close", "stamp", "delay"),
    [((15, TOKYO), (16, NEW_YORK), 1), ((16, NEW_YORK), (18, NEW_YORK), 1), ((16, NEW_YORK), (16, NEW_YORK), 0), ((16, NEW_YORK), (17, None), 1), ((15, TOKYO), (8, TOKYO), 0), ((10, SYDNEY), (10, SYDNEY), 0), ((10, SYDNEY), (0, None), 0), ((0, TOKYO), (16, NEW_YORK), 1), ((0, NEW_YORK), (21, NEW_YORK), 1)],
)  # fmt: skip
def test_a_row_stamped_after_the_close_waits_for_the_next(close, stamp, delay, tmp_path):
    prices, table = at(PRICES, *close), at(PRICES, *stamp)
    for given in (
        prices,
        sf.load_prices(prices),
        sf.load_prices(saved(prices, tmp_path / "p.csv")),
    ):
        assert delays(table, given) == {delay}


def test_early_closes_and_the_first_market_to_close_count():
    hours = pd.to_timedelta(np.where(np.arange(len(DAYS)) == 50, 13, 16), "h")
    prices = sf.load_prices(PRICES.set_axis(DAYS + hours).tz_localize(NEW_YORK))
    table = at(PRICES, 14, NEW_YORK)
    assert delays(table[:50], prices) == {0} and delays(table[50:51], prices) == {51}
    both = sf.load_prices(at(PRICES.iloc[:, :2], 15, TOKYO), at(PRICES.iloc[:, 2:], 16, NEW_YORK))
    assert delays(table, both) == {1} and delays(PRICES, both) == {0}


def test_loaded_prices_give_the_run_that_the_frame_gives():
    prices, index = at(PRICES, 10, SYDNEY), at(PRICES.mean(axis=1), 10, SYDNEY)
    weights = at(PRICES.div(PRICES.sum(axis=1), axis=0), 12, SYDNEY)[::5]
    direct, loaded = (
        sf.simulate(each, weights, benchmark=index) for each in (prices, sf.load_prices(prices))
    )
    assert_allclose(loaded.returns, direct.returns)
    assert_allclose(loaded.benchmark, index.pct_change()[-len(loaded.benchmark) :])


@pytest.mark.parametrize("zone", [NEW_YORK, TOKYO])
def test_hourly_prices_keep_their_clock(zone, tmp_path):
    prices = PRICES.set_axis(pd.date_range("2023-04-01", periods=300, freq="h", tz=zone))
    in_utc = saved(prices.tz_convert("UTC"), tmp_path / "utc.csv")
    for loaded in map(sf.load_prices, (prices, saved(prices, tmp_path / "p.csv"))):
        for table in (prices.tz_localize(None), loaded, in_utc, sf.load_prices(in_utc)):
            assert delays(table, loaded) == {0}
    one_day = sf.load_prices(prices, start="2023-04-03", end="2023-04-03")
    assert one_day.index.tolist() == prices.loc["2023-04-03"].index.tolist()


def test_hourly_prices_are_fresh_or_stale_by_their_own_clock():
    hours = pd.date_range(end=pd.Timestamp.now("UTC").floor("h"), periods=300, freq="h")
    fresh = PRICES.set_axis(hours)
    sf.target_weights(sf.load_prices(fresh.tz_convert(NEW_YORK)), "oas", "equal", window=48)
    with pytest.raises(sf.InputError, match="out of date"):
        sf.target_weights(sf.load_prices(fresh[:-6].tz_convert(TOKYO)), "oas", "equal", window=48)


def test_the_hour_that_repeats_in_autumn_is_not_known_early():
    prices = PRICES.set_axis(pd.date_range("2023-11-01", periods=300, freq="h", tz=NEW_YORK))
    assert delays(prices, prices) == {0}


@pytest.mark.parametrize(
    "stamp",
    [(0, "Europe/London"), (0, "Europe/Berlin"), (0, TOKYO), (8, TOKYO), (10, SYDNEY), (16, NEW_YORK), (16, "Europe/London")],
)  # fmt: skip
def test_local_days_stored_as_utc_keep_their_dates(stamp):
    table = at(PRICES, *stamp)
    for given in (table, table.tz_convert("UTC"), table.tz_convert(None)):
        assert delays(given, PRICES) == {0}


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d"])
def test_a_row_with_several_dates_is_known_at_the_latest(form, tmp_path):
    rows = pd.DataFrame({"datadate": MONTHS.repeat(2), "asset": ["A", "B"] * 12, "x": np.arange(24) / 7})  # fmt: skip
    rows["rdq"] = rows["datadate"] + pd.Timedelta(days=45)
    rows["maturity"] = pd.Timestamp("2023-01-01")
    rows.to_csv(tmp_path / "t.csv", index=False, date_format="%Y-%m-%d")
    for given in (rows, rows.assign(rdq=rows["rdq"].dt.strftime(form)), tmp_path / "t.csv"):
        assert as_numbers(given).index.tolist() == rows["rdq"][::2].tolist()
    with pytest.raises(sf.InputError, match="2021-01-31 has no rdq"):
        as_numbers(rows.assign(rdq=rows["rdq"][1:]))


def test_a_percent_sign_is_applied_once_and_a_percent_heading_needs_a_unit(tmp_path):
    def rate(given, unit):
        return yearly_rates("rate", given, Timeline(DAYS), unit).values[0, 0]

    written = pd.Series("5.25%", DAYS, name="Rate (%)")
    file = saved(written, tmp_path / "r.csv")
    for given in (written, written.reset_index(), file, load_table(file)):
        assert [rate(given, None), rate(given, "percent")] == pytest.approx([0.0525] * 2)
    low = pd.Series(0.08, DAYS, name="Rate (%)")
    assert rate(low, "percent") == pytest.approx(0.0008)
    with pytest.raises(sf.InputError, match=r"headed Rate \(%\)"):
        rate(low, None)
    with pytest.raises(sf.InputError, match="Only some"):
        rate(written.mask(DAYS.month == 3, "0.5"), "percent")


def test_advice_names_a_function_that_takes_the_keyword(tmp_path):
    file = saved("date,A,B\n03/04/2021,0.5,0.5\n", tmp_path / "w.csv")
    with pytest.raises(sf.InputError, match=r"data\.load_table\(\.\.\., date_order="):
        sf.simulate(PRICES, file)
    with pytest.raises(sf.InputError, match=r"data\.load_benchmark\(\.\.\., date_order="):
        sf.walk_forward(PRICES, benchmark=file)


@pytest.mark.parametrize("date", ["", ",2021-01-29"])
def test_only_the_numbers_that_are_used_can_leave_the_decimal_mark_in_doubt(date, tmp_path):
    header = "Ticker,Shares,Weight" + ",Date" * bool(date)
    file = saved(f'{header}\nA,"1,000",60{date}\nB,"2,000",40{date}\n', tmp_path / "f.csv")
    assert load_benchmark(file).squeeze().to_dict() == {"A": 60, "B": 40}
    with pytest.raises(sf.InputError, match="decimals or thousands"):
        as_numbers(f"{file}#Shares")


@pytest.mark.parametrize("form", ["%b-%y", "%Y-%b", "%Y %b", "%Y.%m", "%Y年%m月", "quarters", "columns", "floats"])  # fmt: skip
def test_more_spellings_of_periods(form, tmp_path):
    table = pd.DataFrame({"A": 0.25, "B": 0.75}, MONTHS[2::3] if form == "quarters" else MONTHS)
    labels = {
        "quarters": pd.Index([f"{quarter}Q21" for quarter in "1234"]),
        "columns": pd.MultiIndex.from_arrays([MONTHS.year, MONTHS.month], names=["year", "month"]),
        "floats": MONTHS.strftime("%Y.%m").astype(float),
    }.get(form, MONTHS.strftime(form))
    frame = table.set_axis(labels)
    for given in (frame, saved(frame, tmp_path / "t.csv")):
        assert as_numbers(given).stack().to_dict() == table.stack().to_dict()


def test_a_fiscal_year_cannot_be_dated(tmp_path):
    frame = pd.DataFrame({"A": 0.25, "B": 0.75}, ["FY2021", "FY2022"])
    for given in (frame, saved(frame, tmp_path / "t.csv")):
        with pytest.raises(sf.InputError, match="fiscal period"):
            as_numbers(given)


def test_bars_are_a_benchmark_in_every_form(tmp_path):
    close = PRICES.mean(axis=1)
    ends = pd.DataFrame({"Open": close.shift().bfill(), "Close": close})
    bars = ends.assign(High=ends.max(axis=1) * 1.002, Low=ends.min(axis=1) * 0.998)
    file = saved(bars, tmp_path / "bars.csv")
    for given in (bars, pl.from_pandas(bars.reset_index()), *map(load_benchmark, (file, f"{file}#Close"))):  # fmt: skip
        assert_allclose(as_benchmark(given), close)


def test_true_and_false_are_one_and_zero(tmp_path):
    flags = PRICES.diff() > 0
    long = flags.rename_axis(columns="asset").stack().rename("flag")
    for given in (pl.from_pandas(flags.reset_index()), saved(flags.rename_axis(None), tmp_path / "w.csv"), saved(long, tmp_path / "l.csv")):  # fmt: skip
        assert_allclose(as_numbers(given), flags.astype(float))


def test_percent_of_funds_is_a_weight_and_nd_is_missing_unless_it_is_a_ticker(tmp_path):
    fund = saved('SEDOL,HOLDINGS,TICKER,% OF FUNDS*,MARKET VALUE,SHARES\nB1,A Inc,A,60.00%,"$6,000",10\nB2,N Inc,ND,40.00%,"$4,000",11\n', tmp_path / "f.csv")  # fmt: skip
    for weights in (load_benchmark(fund), as_benchmark(pd.read_csv(fund))):
        assert weights.to_dict() == pytest.approx({"A": 0.6, "ND": 0.4})
    rates = saved("date,rate\n2021-01-04,0.09\n2021-01-05,ND\n", tmp_path / "r.csv")
    assert as_numbers(rates)["rate"].tolist() == [0.09]
