"""Holdings and attribution: they reconcile with the books, and match plain transcriptions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf

PRICES = sf.simulated_market(assets=12, rows=420, seed=2, complete=True)
RETURNS = PRICES.pct_change()
GROUPS = {asset: asset[:4] for asset in PRICES.columns[:-1]}
SIZE = pd.Series(np.linspace(-1, 2, 12), PRICES.columns)
PERIODS = [None, "2016", ("2015-09-10", "2016-02-03")]


def run(prices=PRICES, allocator="hrp", limits=None, **settings):
    limits = sf.Constraints(groups=GROUPS, **limits or {})
    usual = {"window": 60, "jobs": 1, "benchmark": "equal", "exposures": {"size": SIZE}}
    return sf.walk_forward(prices, "oas", allocator, constraints=limits, **usual | settings)


def compounded(returns, period):
    span = slice(*period) if isinstance(period, tuple) else slice(period, period)
    return (1 + returns.loc[span]).prod() - 1


def assert_reconciles(result, strategy):
    for period in PERIODS:
        total = compounded(result.returns[strategy], period)
        excess = total - compounded(result.returns[strategy] - result.excess_returns("benchmark")[strategy], period)  # fmt: skip
        for by in ("asset", "group", "factor"):
            for active, expected in ((False, total), (True, excess)):
                table = result.attribution(*strategy, by=by, active=active, period=period)
                assert table["contribution"].sum() == pytest.approx(expected, abs=1e-11)


LEVERED = {"long_only": False, "budget": 1.4}
CASES = {
    "costs and interest": {"limits": LEVERED, "cash_rate": 0.02, "financing_rate": 0.06, "borrow_rate": 0.1, "delisting_return": -0.3},
    "a band and a lag": {"limits": {"no_trade_band": 0.02}, "lag": 3, "rebalance": 2},
    "flows": {"capital": 1e4, "flows": 400, "drift": 0.05, "fee": 1, "benchmark": SIZE.abs() + 0.1},
    "whole shares": {"capital": 1e4, "flows": -200, "whole_shares": True, "limits": {"no_trade_band": 0.02}},
    "running out": {"capital": 1e4, "flows": -900, "benchmark": PRICES.columns[-2]},
    "a sweep": {"vary": {"window": [60, 90], "lag": [0, 2]}},
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_it_reconciles_live_and_loaded(case, market, tmp_path):
    market.iloc[250:275, 2] = np.nan  # closed as delisted, and then resumed
    result = run(market, "min-variance", **CASES[case])
    result.save(tmp_path, report=False)
    loaded = sf.load_result(tmp_path)
    for strategy in result.strategies[:2]:
        assert_reconciles(result, strategy)
        pd.testing.assert_frame_equal(loaded.holdings(*strategy), result.holdings(*strategy), check_freq=False, check_names=False)  # fmt: skip
        for by in ("asset", "group", "factor"):
            tables = (each.attribution(*strategy, by=by, active=True) for each in (loaded, result))
            assert_allclose(*tables, atol=1e-12)


def test_a_ruined_book_reconciles():
    prices = PRICES.copy()
    prices.iloc[300:, 0] *= 1.9
    weights = pd.DataFrame({PRICES.columns[0]: [-3.0], PRICES.columns[1]: 1.0}, PRICES.index[[290]])
    result = sf.simulate(prices, weights, prices_as_given=True)
    assert result.attribution(*result.strategies[0])["contribution"].sum() == pytest.approx(-1)


def test_holdings_drift_and_earn_the_returns():
    result = run(cost_bps=0, lag=0)
    held, targets = result.holdings("oas", "hrp"), result.weights("oas", "hrp")
    assert_allclose(held.loc[targets.index], targets, atol=1e-12)
    gains = (held.shift() * RETURNS).dropna()
    assert_allclose(gains.sum(axis=1), result.returns.squeeze(), atol=1e-13)
    growth = (1 + result.returns.squeeze()).cumprod().shift(fill_value=1)
    table = result.attribution("oas", "hrp")
    assert_allclose(
        table["contribution"][PRICES.columns], gains.mul(growth, axis=0).sum(), atol=1e-12
    )
    assert_allclose(table["contribution"][["costs", "cash"]], 0, atol=1e-12)


def test_costs_and_cash_are_what_the_books_charged():
    day = "2016-03-02"  # the row after a trade at no lag
    result = run(lag=0, cost_bps=30, cash_rate=0.05, limits={"budget": 0.5})
    table = result.attribution("oas", "hrp", period=day)["contribution"]
    cost = result.by_date("cost").loc["2016-03-01"].item()
    assert table["costs"] == pytest.approx(-cost) and cost > 0
    assert table["cash"] == pytest.approx(0.5 * (1 - cost) * 0.05 / 252)


def test_allocation_and_selection_are_brinson_and_fachlers():
    day, before = "2016-03-02", "2016-03-01"
    result = run(lag=0, cost_bps=0)
    table = result.attribution("oas", "hrp", by="group", active=True, period=day)
    held, returns = result.holdings("oas", "hrp").loc[before], RETURNS.loc[day]
    for group in {*GROUPS.values()}:
        members = [asset for asset in GROUPS if GROUPS[asset] == group]
        weight, theirs = held[members].sum(), returns[members].mean()
        allocation = (weight - len(members) / 12) * (theirs - returns.mean())
        assert table.loc[group, "allocation"] == pytest.approx(allocation, abs=1e-14)
        assert table.loc[group, "selection"] == pytest.approx(
            held[members] @ returns[members] - weight * theirs, abs=1e-14
        )


def test_returns_that_are_made_of_the_factors_leave_nothing_specific():
    random = np.random.default_rng(0)
    style = 0.01 * np.outer(random.standard_normal(420), SIZE - SIZE.mean())
    prices = PRICES * 0 + (1 + style + 0.01 * random.standard_normal((420, 1))).cumprod(axis=0)
    weights = pd.DataFrame([np.linspace(0, 1 / 6, 12)], PRICES.index[[100]], PRICES.columns)
    result = sf.walk_forward(
        prices, "diagonal", "fixed", mix=weights.iloc[0].to_dict(), exposures={"size": SIZE}, window=60,
        cost_bps=0, keep=PRICES.columns,
    )  # fmt: skip
    table = result.attribution("diagonal", "fixed", by="factor", period="2016-03-15")
    row, held = PRICES.index.get_loc("2016-03-15"), result.holdings("diagonal", "fixed").loc["2016-03-14"]  # fmt: skip
    assert table.loc["size", "contribution"] == pytest.approx(held @ style[row])
    whole = result.attribution("diagonal", "fixed", by="factor")
    assert whole.loc["specific", "contribution"] == pytest.approx(0, abs=1e-12)


def test_it_does_not_depend_on_the_estimator():
    result = sf.walk_forward(PRICES, ["oas", "diagonal"], "equal", window=60, jobs=1)
    tables = (result.attribution(name, "equal", by="factor", groups=GROUPS) for name in ("oas", "diagonal"))  # fmt: skip
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"by": "sector"}, "kind"), ({"by": "group"}, "groups"), ({"active": True}, "benchmark"),
     ({"period": "1999"}, "outside the run")],
)  # fmt: skip
def test_a_question_without_an_answer_is_refused(arguments, message):
    result = sf.walk_forward(PRICES, "oas", "equal", window=60, jobs=1)
    with pytest.raises(sf.InputError, match=message):
        result.attribution("oas", "equal", **arguments)


def test_a_run_of_an_earlier_format_says_why_it_cannot_be_explained():
    result = sf.load_result(Path(__file__).parents[1] / "formats" / "run-2")
    with pytest.raises(sf.InputError, match="earlier release"):
        result.holdings(*result.strategies[0])


def test_the_command_prints_and_writes_names_as_text(cli):
    prices = PRICES.rename(columns={PRICES.columns[-1]: "<b>cash</b>", PRICES.columns[-2]: "cash"})
    result = run(prices, exposures={})
    result.save("out", report=False)
    code, out, err = cli(
        "explain", "out", "--active", "--period", "2016:", "--json", "--report", "a.html"
    )
    assert code == 0, err
    expected = result.attribution("oas", "hrp", active=True, period="2016")
    assert_allclose(
        [row["contribution"] for row in json.loads(out)["by_asset"]], expected["contribution"]
    )
    assert expected.index.is_unique and "<b>" not in Path("a.html").read_text()
    assert "allocation" in cli("explain", "out", "--active", "--by", "group")[1]
    Path("mine.html").write_text("mine")
    assert cli("explain", "out", "--report", "mine.html")[0] == 2


@pytest.mark.parametrize("name", ["us_2000_2012_all", "crypto_spot_all"])
def test_it_reconciles_on_raw_prices(name, shared):
    prices = sf.load_prices(shared / "raw" / f"{name}.parquet")
    result = sf.walk_forward(
        prices, "diagonal", "mean-variance:signal=reversal,risk_aversion=50", benchmark="equal",
        constraints=sf.Constraints(long_only=False), borrow_rate=0.02, jobs=1,
    )  # fmt: skip
    total = compounded(result.returns.squeeze(), None)
    table = result.attribution(*result.strategies[0], active=True)["contribution"]
    assert table.sum() == pytest.approx(total - compounded(result.benchmark, None), abs=1e-10)
    assert table["cash"] == 0 and "delisted" in {*result.events["event"]}
