"""Every dated table comes in one way: the same in any form, and never known before its date."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.data import load_benchmark, load_table, load_values

DAILY = sf.simulated_market(assets=4, rows=900, seed=4, complete=True)
HOURLY = DAILY.set_axis(pd.date_range("2024-03-01", periods=900, freq="h", tz="UTC"))
FINE = sf.simulated_market(assets=4, rows=2400, seed=4, complete=True).set_axis(pd.date_range("2024-02-01", periods=2400, freq="h", tz="UTC"))  # fmt: skip
KINDS = ["signal", "exposure", "index", "rate", "costs", "volumes", "weights", "benchmark"]
# The prices, the table's dates, and the settings that go with them.
CALENDARS = {
    "years": (DAILY, pd.date_range("2014-12-31", "2018-12-31", freq="YE"), {}),
    "quarters": (DAILY, pd.date_range("2014-12-31", "2018-06-30", freq="QE"), {}),
    "months": (DAILY, pd.date_range("2014-12-31", "2018-06-30", freq="ME"), {}),
    "days": (DAILY, DAILY.index, {}),
    "hours": (HOURLY, HOURLY.index, {}),
    "hours under days": (FINE, FINE.index, {"trade_on": "1d"}),
    "days under hours": (HOURLY, pd.date_range("2024-02-28", "2024-04-08", tz="America/New_York"), {}),
}  # fmt: skip


def spellings(calendar, dates):
    if calendar in ("years", "quarters", "months"):
        periods = dates.to_period(calendar[0].upper())
        yield from (periods, periods.astype(str), dates.strftime("%d %b %Y"))
        if calendar == "months":
            yield from map(dates.strftime, ("%Y%m", "%b %Y", "%m/%Y", "%YM%m"))
            yield dates.year * 100 + dates.month
        yield from [dates.year] * (calendar == "years")
    elif calendar == "days":
        yield from (
            dates.strftime("%Y%m%d").astype(int),
            pd.Index(dates.date),
            dates.to_period("D"),
        )
        yield from (dates.tz_localize(zone) for zone in ("UTC", "Asia/Tokyo", "America/New_York"))
        yield dates.tz_localize("UTC").tz_convert("America/Los_Angeles")
        yield dates.tz_localize("America/New_York") + pd.Timedelta(hours=16)
    elif calendar == "days under hours":
        yield dates.astype(str)
    else:
        yield from (dates.tz_convert(zone) for zone in ("America/New_York", "Asia/Kolkata", None))
        yield from (
            dates.tz_convert("Europe/London").astype(str),
            pd.Index(dates.as_unit("s").asi8),
        )


def containers(table, folder):
    table = table.rename_axis("date")
    long = table.rename_axis(columns="asset").stack().rename("value")
    table.to_csv(folder / "wide.csv")
    yield from (table, table[::-1], table.reset_index(), folder / "wide.csv")
    if not isinstance(table.index, pd.PeriodIndex):
        yield pl.from_pandas(table.reset_index())
    if table.shape[1] == 1:
        yield table.iloc[:, 0]
        return
    long.to_csv(folder / "long.csv")
    yield from (long, long.swaplevel().to_frame(), long.reset_index(), folder / "long.csv", table.T)
    if not isinstance(table.index, pd.PeriodIndex):
        yield pl.from_pandas(long.reset_index())


def make(kind, dates, seed=0):
    numbers = pd.DataFrame(np.random.default_rng(seed).uniform(0.1, 1, (len(dates), 4)), dates, DAILY.columns)  # fmt: skip
    if kind in ("index", "weights"):
        return numbers.div(numbers.sum(axis=1), axis=0)
    if kind in ("rate", "benchmark"):
        numbers = numbers.iloc[:, :1].set_axis(["level"], axis=1)
        return 0.02 + numbers / 500 if kind == "rate" else 100 + numbers.cumsum()
    return numbers * {"signal": 0.2, "exposure": 1, "costs": 50, "volumes": 1e7}[kind]


def outcome(kind, table, prices, settings):
    """The targets, and the returns, of a run in which the table matters."""
    if kind == "weights":
        result = sf.simulate(prices, table, lag=0, **settings)
        return result.weights(*result.baseline), result.returns
    own = {
        "signal": {"allocators": "mean-variance", "signals": {"given": table}},
        "exposure": {"allocators": lambda now: now.exposures["given"] / now.exposures["given"].sum(), "exposures": {"given": table}},
        "index": {"allocators": "min-tracking-error", "benchmark": table},
        "benchmark": {"allocators": "min-tracking-error", "benchmark": table},
        "rate": {"allocators": "max-sharpe", "cash_rate": table, "constraints": sf.Constraints(budget=0.9)},
        "costs": {"allocators": "mean-variance", "costs": table},
        "volumes": {"allocators": "equal", "top": 2, "impact": 1, "capital": 1e6},
    }[kind]  # fmt: skip
    prices = sf.Quotes(prices, traded=table) if kind == "volumes" else prices
    result = sf.walk_forward(
        prices, "oas", window=30, rebalance=23, lag=0, jobs=1, **own | settings
    )
    return result.weights(*result.baseline), result.returns


# A benchmark's prices may be no coarser than the assets'.
CASES = [(kind, calendar) for kind in KINDS for calendar in CALENDARS if kind != "benchmark" or calendar in ("days", "hours", "hours under days")]  # fmt: skip


@pytest.mark.parametrize(("kind", "calendar"), CASES)
def test_a_table_is_the_same_in_every_form_and_is_never_known_early(kind, calendar, tmp_path):
    prices, dates, settings = CALENDARS[calendar]
    table = make(kind, dates)
    weights, returns = outcome(kind, table, prices, settings)
    random = np.random.default_rng(len(kind))
    for at, labels in enumerate([dates, *spellings(calendar, dates)]):
        forms = [*containers(table.set_axis(labels), tmp_path)]
        for place in range(len(forms)) if at == 0 else random.choice(len(forms), 4, replace=False):
            try:
                again = outcome(kind, forms[place], prices, settings)
                assert_allclose(again[1], returns, atol=1e-11)
            except Exception as error:
                error.add_note(f"dates such as {labels[0]!r}, in form {place}")
                raise

    row, changed = len(dates) // 2, table.copy()
    changed.iloc[row:] = make(kind, dates, seed=1).iloc[row:]
    other_weights, other_returns = outcome(kind, changed, prices, settings)
    known = dates[row] + pd.Timedelta(days=int(calendar == "days under hours"))
    known = known.normalize() if settings else known
    before = weights.index < known
    assert_allclose(other_weights[before], weights[before], atol=1e-12)
    assert_allclose(
        other_returns[returns.index < known], returns[returns.index < known], atol=1e-12
    )
    assert not np.allclose(other_returns, returns, atol=1e-9, rtol=0)


@pytest.mark.parametrize("spell", [lambda months: months.astype(str), lambda months: months])
def test_a_months_own_return_is_no_signal(spell):
    prices = sf.simulated_market(assets=20, rows=1500, complete=True)
    own = prices.groupby(prices.index.to_period("M")).last().pct_change()
    own = own.set_axis(spell(own.index))
    result = sf.walk_forward(prices, "oas", "mean-variance", signals={"own": own}, ic=0.1)
    winners = own.rank(axis=1).gt(15).div(5)[1:]
    for run in (result, sf.simulate(prices, winners)):
        assert run.summary["sharpe"].item() < 1.5


def test_a_runs_hourly_weights_are_taken_at_their_own_hours(tmp_path):
    result = sf.walk_forward(HOURLY, "oas", "hrp", window=48, rebalance="daily")
    result.save(tmp_path, report=False)
    for weights in (result.weights("oas", "hrp"), tmp_path / "weights" / "oas__hrp.csv"):
        assert_allclose(sf.simulate(HOURLY, weights).returns, result.returns, atol=1e-12)


@pytest.mark.parametrize("kind", ["signal", "exposure", "index", "rate", "costs", "volumes"])
def test_weights_refuses_a_table_that_is_out_of_date(kind):
    def decide(last, **settings):
        table = make(kind, CALENDARS["months"][1])[:last]
        given = {"signal": {"signals": {"x": table}}, "exposure": {"exposures": {"x": table}}, "index": {"benchmark": table}, "rate": {"cash_rate": table}, "costs": {"costs": table}, "volumes": {"top": 3}}[kind]  # fmt: skip
        prices = sf.Quotes(DAILY, table if kind == "volumes" else None)
        return sf.target_weights(prices, "oas", "hrp", as_of="2018-06-13", **given | settings)

    assert not any("stale" in note for note in decide("2018-03-31").notes)
    with pytest.raises(sf.InputError, match=r"2018-02-28, which is out of date.*allow_stale"):
        decide("2018-02-28")
    assert any("stale" in note for note in decide("2018-02-28", allow_stale=True).notes)


def test_a_signal_is_missing_in_a_hole_and_a_holiday_is_no_hole():
    signal, seen = make("signal", DAILY.index), {}
    signal = signal.drop(DAILY["2016-03-24":"2016-03-28"].index).drop(
        DAILY["2017-02":"2017-09"].index
    )

    def rule(now):
        seen[str(now.date.date())] = now.signals["x"].notna().all()
        return np.full(4, 0.25)

    result = sf.walk_forward(DAILY, "oas", rule, signals={"x": signal}, rebalance="daily")
    missing = [date for date, known in seen.items() if not known]
    assert (missing[0], missing[-1]) == ("2017-02-06", "2017-09-29")
    assert any("x is stale" in note and "2017-01-31" in note for note in result.notes)


@pytest.mark.parametrize("bars", ["hours", "weeks"])
def test_daily_volumes_are_spread_or_summed_to_the_prices_bars(bars):
    prices = HOURLY if bars == "hours" else DAILY.resample("W-FRI").last()
    days = pd.date_range("2024-02-20", "2024-04-09") if bars == "hours" else DAILY.index
    daily = pd.DataFrame(2.4e6, days, DAILY.columns)
    right = pd.DataFrame(1e5 if bars == "hours" else 1.2e7, prices.index, DAILY.columns)

    def costs(quotes):
        return sf.walk_forward(
            quotes, "oas", "hrp", window=70, rebalance=20, impact=1, capital=1e6
        ).by_date("cost")

    for quotes in (sf.Quotes(prices, daily), sf.load_quotes(prices, volumes=daily)):
        assert_allclose(costs(quotes), costs(sf.Quotes(prices, right)), rtol=0.01)


@pytest.fixture
def lists(shared):
    return shared / "hard" / "lists"


@pytest.mark.parametrize(
    ("file", "unit", "yearly"),
    [("rate_percent_low.csv", "percent", 0.00065), ("factors_daily.CSV#RF", "percent-per-period", 0.0403), ("factors_daily_titled.CSV#RF", "percent-per-period", 0.0403), ("rate_percent.csv", "percent", 0.045), ("../../raw/us_tbill_percent.csv", "percent", 0.05)],
)  # fmt: skip
def test_rates_in_another_unit_are_refused_until_it_is_named(cli, lists, file, unit, yearly):
    command = ("run", lists / "prices.csv", "-e", "sample", "-a", "equal", "--window", 40, "--cash-rate", f"{lists}/{file}")  # fmt: skip
    code, _, err = cli(*command)
    assert code == 2 and "--rate-unit percent" in err
    assert cli(*command, "--rate-unit", unit, "--out", "run", "--no-report")[0] == 0
    assert 252 * pd.read_csv("run/cash.csv").iloc[:, 1].mean() == pytest.approx(yearly, rel=0.03)
    with pytest.raises(sf.InputError, match="rate_unit"):
        sf.walk_forward(
            sf.load_prices(lists / "prices.csv"), window=40, cash_rate=load_table(f"{lists}/{file}")
        )


def test_real_rates_as_fractions_pass_at_every_pace(shared):
    rates = load_table(shared / "raw" / "us_tbill_percent.csv") / 100
    for pace in ("B", "W", "ME", "QE", "YE"):
        sf.walk_forward(DAILY, "oas", "equal", cash_rate=rates.resample(pace).last())


def test_lists_as_vendors_send_them(lists, tmp_path):
    assert load_values(f"{lists}/scores_with_market_cap.csv#score").tolist() == [
        -1.2,
        1.5,
        0.3,
        -0.6,
    ]
    fund = {"AAA": 40, "BBB": 30, "CCC": 20, "DDD": 9}
    assert load_benchmark(lists / "fund_dash_cash_row.csv").to_dict() == fund
    header, *rows = (lists / "fund_dash_cash_row.csv").read_text().splitlines()[3:]
    for days in (["2023-01-13"], ["2023-01-13", "2023-02-13"]):
        (tmp_path / "f.csv").write_text(
            "\n".join([f"Date,{header}", *(f"{day},{row}" for day in days for row in rows)])
        )
        assert load_benchmark(tmp_path / "f.csv").iloc[-1].to_dict() == fund
    assert load_benchmark(lists / "index_one_date.csv").squeeze().tolist() == [40, 30, 20, 10]
    across = load_table(lists / "targets_dates_across.csv")
    assert across.loc["2023-03-31"].to_dict() == {"AAA": 0, "BBB": 0, "CCC": 0.5, "DDD": 0.5}


def test_bars_as_vendors_send_them(lists):
    assert sf.load_quotes(lists / "lots_and_thousands.csv").traded.iloc[0, 0] == pytest.approx(
        655_980_900
    )
    headless = sf.load_quotes(lists / "headless_bars")
    assert headless.prices.iloc[0].to_dict() == {"AAAUSD_1440": 296.52, "BBBUSD_1440": 39.77}
    assert headless.traded.iloc[0, 0] == pytest.approx(296.52 * 370.6254)
    assert sf.load_prices(lists / "AAA_USDT-1d.json")["AAA_USDT"].iloc[[0, 4]].tolist() == [
        2.95,
        3.03,
    ]
    assert sf.load_prices(lists / "bars_with_change.csv").iloc[0].tolist() == [79.06]


def test_bars_beside_their_changes_whatever_the_prices(tmp_path):
    for seed in range(60):
        random = np.random.default_rng(seed)
        close = 80 * np.exp(random.normal(0, 0.015, 60).cumsum())
        opens = np.append(80, close[:-1]) * np.exp(random.normal(0, 0.003, 60))
        reach = np.exp(np.abs(random.normal(0, 0.005, (2, 60))))
        table = pd.DataFrame({"o": opens, "h": np.maximum(opens, close) * reach[0], "l": np.minimum(opens, close) / reach[1], "z": close, "w": random.integers(2e5, 9e5, 60)}, DAILY.index[:60])  # fmt: skip
        table.assign(zm=100 * table["z"].pct_change().fillna(0)).round(2).to_csv(tmp_path / "x.csv")
        assert_allclose(sf.load_prices(tmp_path / "x.csv")["x"], close.round(2))


def test_dear_shares_traded_values_are_money():
    prices = DAILY.div(DAILY.iloc[0]).mul([6e5, 7500, 200, 120])
    traded = 0 * prices + [7e8, 1.6e8, 1.1e10, 3.5e10]
    assert_allclose(sf.load_quotes(prices, volumes=traded).traded, traded)


def test_prices_in_other_frames_and_spellings(tmp_path):
    long = DAILY.rename_axis(columns="asset").stack().rename("close")
    for frame in (
        long,
        long.to_frame(),
        long.swaplevel().to_frame(),
        long.swaplevel().sort_index(),
    ):
        assert_allclose(sf.load_prices(frame)[DAILY.columns], DAILY)
        assert_allclose(sf.data.as_panel(frame)[DAILY.columns], DAILY)
    monthly = DAILY.resample("ME").last()
    for labels in (monthly.index.strftime("%Y%m").astype(int), monthly.index.strftime("%Y-%m")):
        for name in (None, "yyyymm"):
            frame = monthly.set_axis(labels).rename_axis(name)
            frame.to_csv(tmp_path / "m.csv")
            for read in (
                sf.load_prices(tmp_path / "m.csv"),
                sf.load_prices(frame),
                sf.data.as_panel(frame),
                load_table(tmp_path / "m.csv"),
            ):
                assert read.index.tolist() == monthly.index.tolist()
    DAILY[:30].T.to_csv(Path(tmp_path, "across.csv"))
    assert_allclose(sf.load_prices(tmp_path / "across.csv"), DAILY[:30])


def test_a_benchmark_on_other_days_gives_its_last_price_by_each_date():
    index = DAILY.mean(axis=1)
    coins = DAILY.resample("D").last().interpolate()
    for prices, window in ((DAILY.resample("ME").last()[:-1], 12), (coins, 60)):
        result = sf.walk_forward(prices, "oas", "equal", window=window, benchmark=index)
        expected = index.reindex(prices.index, method="ffill").pct_change()
        assert_allclose(result.benchmark, expected[result.benchmark.index])
    with pytest.raises(sf.InputError, match="first day"):
        sf.walk_forward(DAILY.resample("MS").last(), "oas", "equal", window=12, benchmark=index)
