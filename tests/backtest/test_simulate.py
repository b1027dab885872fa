"""Books for weights that were decided elsewhere."""

import numpy as np
import pandas as pd
import pytest
from conftest import panel
from numpy.testing import assert_allclose

import schurfolio as sf

PRICES = panel(A=[10, 10, 11, 12, 12, 6, 9, 9], B=[5, 5, 5, 4, 5, 5, 5, 10])


def weights(rows):
    return pd.DataFrame.from_dict(rows, orient="index").rename(index=pd.Timestamp)


def earned(targets, **settings):
    result = sf.simulate(PRICES, {"mine": targets}, **{"lag": 0, "cost_bps": 0} | settings)
    return result.returns["given", "mine"]


def test_weights_are_taken_as_given_and_the_rest_is_cash():
    assert_allclose(earned(weights({"2024-01-02": {"A": 0.5}}))[:2], [0.05, 0.05 / 1.05])
    levered = earned(
        weights({"2024-01-02": {"A": 2, "B": -0.5}}), cash_rate=0.252, periods_per_year=252
    )
    assert levered.iloc[0] == pytest.approx(0.2 - 0.5 * 0.001)


@pytest.mark.parametrize("lag", [0, 1, 3])
@pytest.mark.parametrize(
    "book",
    [sf.Constraints(), sf.Constraints(False, target_volatility=0.08), sf.Constraints(max_turnover=0.05), sf.Constraints(no_trade_band=0.02)],
)  # fmt: skip
def test_a_runs_weights_give_back_its_returns(market, tmp_path, book, lag):
    books = {"lag": lag, "cost_bps": 12, "cash_rate": 0.03, "borrow_rate": 0.01}
    run = sf.walk_forward(market, "oas", "schur", window=60, constraints=book, **books)
    run.save(tmp_path, report=False)
    given = {"table": run.weights("oas", "schur"), "file": tmp_path / "weights" / "oas__schur.csv"}
    result = sf.simulate(market, given, **books)
    assert_allclose(result.returns, np.tile(run.returns, 2), atol=1e-12, rtol=0)
    assert_allclose(result.summary["turnover"], run.summary["turnover"].item())


def test_a_date_without_prices_counts_as_the_next_that_has_them(caplog):
    saturday, monday = (
        weights({"2024-01-02": {"B": 1}, day: {"A": 1}}) for day in ("2024-01-06", "2024-01-08")
    )
    assert (
        earned(saturday).equals(earned(monday))
        and "1 dates of weights have no prices" in caplog.text
    )


def test_strategies_on_their_own_dates_begin_together():
    early, late = (
        weights({"2024-01-01": {"A": 1}}),
        weights({"2024-01-03": {"B": 1}, "2024-01-05": {"A": 1}}),
    )
    result = sf.simulate(PRICES, {"early": early, "late": late}, lag=0, cost_bps=0)
    assert_allclose(result.returns["given", "early"], PRICES["A"].pct_change()["2024-01-04":])
    assert_allclose(result.returns["given", "late"], earned(late))
    assert result.summary["rank"].notna().all()


@pytest.mark.parametrize(
    ("targets", "settings", "message"),
    [
        (weights({"2024-01-02": {"A": 60, "B": 40}}), {}, "mine: A row's weights sum to 100"),
        (weights({"2024-01-02": {"A": 0.5, "BB": 0.5}}), {}, "Unknown asset 'BB'"),
        (weights({"2025-01-02": {"A": 1}}), {}, "begins on 2025-01-02, after the last price"),
        (weights({"2024-01-10": {"A": 1}}), {}, "No prices follow"),
        (weights({"2024-01-02": {"A": "half"}}), {}, "must be numbers"),
        (pd.DataFrame({"A": [1.0]}), {}, "no column of dates"),
        (pd.Series({"A": 1.0}), {}, "one row of weights for each decision date"),
        (weights({"2024-01-02": {"A": 1}}), {"constraints": sf.Constraints(max_weight=0.6)}, "Unknown setting 'constraints'"),
    ],
)  # fmt: skip
def test_bad_weights_are_refused(targets, settings, message):
    with pytest.raises(sf.InputError, match=message):
        earned(targets, **settings)


def test_the_result_is_a_full_one(market, tmp_path):
    run = sf.walk_forward(market, "oas", ["equal", "min-variance"], window=60)
    result = sf.simulate(market, {name: run.weights("oas", name) for _, name in run.strategies})
    assert_allclose(result.summary["p_value"], run.summary["p_value"])
    assert result.verdict.startswith("min-variance had the least risk") and result.exclusions.empty
    result.save(tmp_path)
    loaded = sf.load_result(tmp_path)
    assert loaded.verdict == result.verdict and "given weights" in loaded.report()
    assert_allclose(loaded.weights("given", "equal"), run.weights("oas", "equal"))


def test_the_command_line_takes_a_runs_own_weights_and_a_wide_file(cli, market):
    market.to_csv("p.csv")
    assert cli("run", "p.csv", "-e", "oas", "-a", "hrp", "--window", 60, "--out", "a")[0] == 0
    pd.DataFrame({"TECH2": [0.5]}, market.index[[10]]).to_csv("half.csv", sep=";", decimal=",")
    code, out, _ = cli("run", "p.csv", "--targets", "a/weights/oas__hrp.csv", "--targets", "half.csv", "--out", "b")  # fmt: skip
    assert code == 0 and "given weights, lag 1" in out
    first, second = (sf.load_result(folder).returns for folder in "ab")
    assert_allclose(second["given", "oas__hrp"], first["oas", "hrp"], atol=1e-12)
    assert sf.load_result("b").weights("given", "half")["TECH2"].iloc[0] == 0.5
    code, _, err = cli("run", "p.csv", "--targets", "half.csv", "-e", "oas")
    assert code == 2 and "leave out --estimator" in err


def test_a_repeated_weight_is_traded_back_to_while_trades_are_pending(market):
    run = sf.walk_forward(market, "oas", "equal", window=60, rebalance=1, lag=3)
    given = sf.simulate(market, run.weights("oas", "equal"), lag=3)
    assert_allclose(given.returns, run.returns, atol=1e-12)


@pytest.mark.parametrize("form", ["table", "csv", "parquet"])
def test_the_weights_of_a_month_are_not_known_before_its_end(tmp_path, form):
    prices = sf.simulated_market(assets=2, rows=90, complete=True)
    months = pd.period_range("2015-01", periods=3, freq="M", name="date")
    targets = pd.DataFrame([[1.0, 0], [0, 1], [1, 0]], months, prices.columns)
    expected = sf.simulate(prices, targets.to_timestamp(how="end").rename(index=pd.Timestamp.date))
    if form != "table":
        getattr(targets, f"to_{form}")(targets := tmp_path / f"weights.{form}")
    result = sf.simulate(prices, targets)
    assert result.decision_dates[0] == pd.Timestamp("2015-02-02")
    assert result.returns.equals(expected.returns)
