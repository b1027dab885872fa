"""Prices that jump and come straight back are set aside, without any decision looking ahead."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import schurfolio as sf

ESTIMATORS = ["ledoit-wolf", "online", "adaptive"]
WEIGHTS = ("weights", "p.csv", "-e", "oas", "--window", 60, "--allow-stale")


@pytest.fixture
def prices():
    return sf.simulated_market(12, 500, seed=1, complete=True)


def run(prices, estimators=ESTIMATORS, allocators=("hrp", "min-variance"), **settings):
    return sf.walk_forward(prices, estimators, allocators, **{"window": 120} | settings)


def all_weights(result):
    return pd.concat({name: result.weights(*name) for name in result.strategies}, axis=1)


@pytest.mark.parametrize("factor", [10, 100, 0.1, 0.01, 2])
@pytest.mark.parametrize(("after_decision", "rows"), [(0, 1), (1, 1), (9, 1), (9, 3)])
def test_a_bad_print_is_an_event_and_no_return(prices, factor, after_decision, rows):
    clean = run(prices)
    asset = clean.weights("adaptive", "min-variance").mean().idxmax()
    row = prices.index.get_loc(clean.decision_dates[5]) + after_decision
    prices.loc[prices.index[row : row + rows], asset] *= factor
    result = run(prices)
    assert_allclose(result.returns.var(), clean.returns.var(), rtol=0.03)
    event = result.events.query("event == 'set aside'").squeeze()
    assert (event["asset"], event["date"]) == (asset, prices.index[row])
    as_given = run(prices, "ledoit-wolf", "hrp", prices_as_given=True)
    assert as_given.returns.abs().max().item() > 0.05 or after_decision == 0


@pytest.mark.parametrize("path", [[10, 20], [5, 12], [10, 0.1], [0.1, 0.05], [10] * 7, [0.1] * 7])
def test_wrong_prices_that_differ_or_last_make_and_lose_no_money(prices, path):
    clean = run(prices, "oas", "equal")
    row = prices.index.get_loc(clean.decision_dates[5]) + 1  # the day of a trade
    prices.iloc[row : row + len(path), 0] *= path
    returns = run(prices, "oas", "equal").returns
    assert_allclose(returns.var(), clean.returns.var(), rtol=0.03)
    assert_allclose((1 + returns).prod(), (1 + clean.returns).prod(), rtol=0.01)


def test_a_tick_in_an_asset_not_held_frees_no_cash(prices):
    def invested(prices):
        book = sf.Constraints(target_volatility=0.12)
        return all_weights(run(prices, allocators="min-variance", constraints=book))

    clean = invested(prices)
    prices.loc[
        prices.index[200], clean.xs("adaptive", axis=1).droplevel(0, axis=1).max().idxmin()
    ] *= 100
    totals = [each.T.groupby(level=0).sum() for each in (invested(prices), clean)]
    assert_allclose(*totals, atol=0.02)


@pytest.mark.parametrize(
    "path",
    [[0.113] * 9, [0.01] * 9, [0.2, 0.02, 0.001] + [0.001] * 6, [0.1, 0.3] + [0.3] * 7, [5.5] * 9],
)
def test_a_real_move_is_booked_in_full_on_its_day(prices, path):
    prices = prices[:300]
    prices.iloc[-9:, 0] *= path
    settings = {"estimators": "oas", "allocators": "equal", "rebalance": 999}
    assert_frame_equal(
        *(run(prices, prices_as_given=given, **settings).returns for given in (False, True))
    )


def test_a_last_price_counts_as_a_loss_but_not_as_a_windfall(prices):
    def last_return(factor):
        changed = prices.copy()
        changed.iloc[-1, 0] *= factor
        return run(changed, "oas", "equal").returns.iloc[-1].item()

    assert last_return(0.05) < last_return(1) - 0.05
    assert [last_return(20), last_return(100)] == pytest.approx([last_return(1)] * 2, abs=0.005)


@pytest.mark.parametrize(("factor", "stop"), [(100, None), (100, 340), (0.01, 310)])
def test_a_change_of_unit_is_no_gain(prices, factor, stop):
    clean = run(prices, "oas", "equal").returns
    prices.iloc[300:stop, 0] *= factor
    assert_allclose(run(prices, "oas", "equal").returns, clean, atol=1e-12)


@pytest.mark.parametrize("book", [sf.Constraints(), sf.Constraints(max_turnover=0.02)])
@pytest.mark.parametrize("factor", [0.1, 0.5, 10, 100, 0.01])
@pytest.mark.parametrize("row", [160, 161, 162])  # up to a stream's checkpoint
def test_no_decision_knows_whether_a_price_comes_back(prices, book, factor, row):
    tick, lasting = prices[:175].copy(), prices[:175].copy()
    tick.iloc[row : row + 2, 0] *= factor
    lasting.iloc[row:, 0] *= factor
    first, second, cut = (
        all_weights(run(each, ["oas", "ew-lw"], rebalance=1, lag=0, constraints=book))
        for each in (tick, lasting, tick[: row + 2])
    )
    for other in (first, second):
        assert_frame_equal(other[: len(cut)], cut, check_exact=True)


@pytest.mark.parametrize("seed", range(10))
def test_no_mix_of_wrong_prices_lets_a_decision_look_ahead(prices, seed):
    random, prices = np.random.default_rng(seed), prices.iloc[:170, :5].copy()
    for _ in range(8):
        row, factor = random.integers(125, 165), random.choice([0.01, 0.1, 0.5, 2, 10, 100])
        prices.iloc[row : row + random.choice([1, 2, 5, 12, 99]), random.integers(2)] *= factor
    settings = {"rebalance": 1, "constraints": sf.Constraints(max_turnover=0.05)}
    full = all_weights(run(prices, ["oas", "ew-lw"], "hrp", **settings))
    for cut in range(126, 170, 3):
        early = all_weights(run(prices[:cut], ["oas", "ew-lw"], "hrp", **settings))
        assert_frame_equal(early, full[: len(early)], rtol=1e-9)


def test_a_stream_forgets_a_print_that_was_in_doubt_at_its_checkpoint(prices):
    blank = prices.copy()
    blank.iloc[162, 0] = np.nan
    prices.iloc[162, 0] *= 2
    first, second = (all_weights(run(each, "online", rebalance=1)) for each in (prices, blank))
    assert_allclose(first[prices.index[163] :], second[prices.index[163] :], atol=1e-9)


def test_real_bad_ticks_and_real_crashes(shared):
    prices = sf.load_prices(shared / "raw" / "us_2000_2012_all.parquet")
    events = sf.walk_forward(prices, "diagonal", "equal", rebalance="yearly").events
    aside = events.query("event == 'set aside'")
    assert {"DGX", "STT", "LEHMQ"} <= {*aside["asset"]}
    assert {*aside.query("date > '2002'")["asset"]} == {"BJS", "SII", "JAVA"}  # missed splits
    splits = sf.audit(prices).query("finding == 'suspected split'")
    assert not {"AAPL", "FNMA", "FMCC", "AIG", "LEHMQ", "WAMUQ", "NFLX", "SVU"} & {*splits["asset"]}


@pytest.mark.parametrize(
    ("factor", "rows"), [(100, 1), (0.01, 1), (2.5, 1), ([0.1, 0.05], 2), (30, 15), (100, 40)]
)
def test_no_orders_from_a_last_price_that_is_probably_wrong(cli, prices, factor, rows):
    prices.iloc[-rows:, 2] *= factor
    prices.to_csv("p.csv")
    Path("h.csv").write_text("asset,quantity\nFUEL1,1000\n")
    command = (*WEIGHTS, "--holdings", "h.csv", "--cash", 500_000, "--orders", "o.csv")
    code, _, err = cli(*command)
    assert code == 2 and not Path("o.csv").exists()
    assert "FUEL1 went from" in err and "--confirm-price FUEL1" in err
    assert cli(*command, "--confirm-price", "FUEL1")[0] == 0 and Path("o.csv").exists()
    assert cli(*command, "--prices-as-given")[0] == 0
    code, out, _ = cli(*WEIGHTS)
    assert code == 0 and "In doubt: FUEL1 went from" in out


def test_a_doubtful_price_stops_only_the_orders_that_rest_on_it(prices):
    prices.iloc[-1, 2] *= 100
    account, settings = sf.Account(cash=1e6), {"allocator": "equal", "allow_stale": True}
    with pytest.raises(sf.InputError, match="confirm_prices="):
        sf.plan_orders(sf.target_weights(prices, **settings), account)
    for cure in ({"exclude": "FUEL1"}, {"confirm_prices": ["FUEL1"]}):
        orders = sf.plan_orders(sf.target_weights(prices, **settings | cure), account)
        assert orders.table["value"].sum() == pytest.approx(1e6, rel=0.02)


def test_weights_shows_the_audits_findings(cli, prices):
    prices.iloc[-5:, 2] *= 0.505 * prices.iloc[-6, 2] / prices.iloc[-5, 2]
    prices.to_csv("p.csv")
    code, _, err = cli(*WEIGHTS, "--cash", 1000)
    assert code == 0 and f"FUEL1, {prices.index[-5].date()}: suspected split" in err
    assert sf.target_weights(prices, allow_stale=True).findings["asset"].tolist() == ["FUEL1"]
