"""A fixed mix, flows, drift and whole shares: against a plain loop, against bt, and against orders."""

import json

import numpy as np
import pandas as pd
import pytest
from conftest import fill
from numpy.testing import assert_allclose

import schurfolio as sf

PRICES = sf.simulated_market(assets=6, rows=420, seed=4, complete=True)
A, B, C = PRICES.columns[:3]
MIX = {A: 0.6, B: 0.4}
DATED = pd.Series([700.0, -300.0, 2500.0, -1200.0], PRICES.index[[77, 120, 121, 305]])


def run(allocator="fixed", prices=PRICES, **settings):
    usual = {"mix": MIX} if "fixed" in allocator else {}
    usual |= {"window": 60, "rebalance": 20, "capital": 10_000, "jobs": 1}
    return sf.walk_forward(prices, "ledoit-wolf", allocator, **usual | settings)


def plain_loop(targets, flows, drift, lag, rate):
    """Keep a book in money, a day at a time. Gives its values and its returns."""
    weights_on = {
        PRICES.index.get_loc(date) + lag: row.to_numpy() for date, row in targets.iterrows()
    }
    growth, first = (PRICES / PRICES.shift()).to_numpy(), min(weights_on)
    held, value, values, returns = np.zeros(6), 10_000.0, [], []
    for row in range(first, len(PRICES)):
        if row > first:
            held = held * growth[row]
            returns.append(held.sum() / value - 1)
            value = held.sum()
        flow = flows.get(PRICES.index[row], 0) if isinstance(flows, pd.Series) else flows * (row in weights_on)  # fmt: skip
        value += flow
        values.append(value)
        wanted = weights_on.get(row, held / (held.sum() or 1))
        gaps = wanted - held / value
        if row in weights_on and row > first and np.abs(gaps).max() < drift:
            room = np.maximum(np.sign(flow) * gaps, 0)
            wanted = (held + flow * room / (room.sum() or 1)) / value
        net = value
        for _ in range(50):
            net = value - rate * np.abs(wanted * net - held).sum()
        held = wanted * net
    return np.array(values[1:]), np.array(returns)


@pytest.mark.parametrize("allocator", ["fixed", "min-variance"])
@pytest.mark.parametrize("flows", [0, 500, -150, DATED], ids=["none", "in", "out", "dated"])
@pytest.mark.parametrize(
    ("drift", "lag", "bps"), [(0, 1, 20), (0, 0, 0), (0.04, 0, 0), (0.04, 2, 0)]
)
def test_the_books_equal_a_plain_loop(allocator, flows, drift, lag, bps):
    result = run(allocator, flows=flows, drift=drift, lag=lag, cost_bps=bps)
    targets = result.weights("ledoit-wolf", allocator)
    values, returns = plain_loop(targets, flows, drift, lag, bps / 1e4)
    assert_allclose(result.returns.squeeze(), returns, atol=1e-12)
    assert_allclose(result.values.squeeze(), values, rtol=1e-11)
    given = sf.simulate(
        PRICES, targets, capital=1e4, flows=flows, drift=drift, lag=lag, cost_bps=bps
    )
    assert_allclose(given.values, result.values, rtol=1e-11)


@pytest.mark.parametrize("flows", [500, DATED], ids=["scheduled", "dated"])
def test_a_deposit_is_never_a_return(flows):
    assert_allclose(run(flows=flows, cost_bps=0).returns, run(cost_bps=0).returns, atol=1e-13)


def test_drift_trades_seldom_and_then_all_the_way():
    turnover = run(drift=0.03, lag=0, cost_bps=0).by_date("turnover").squeeze().dropna()
    assert 0 < (turnover > 0).sum() < len(turnover) / 2 and turnover[turnover > 0].min() >= 0.06


def test_never_buys_once_and_holds():
    result = run(rebalance="never", cost_bps=0, lag=0)
    held = (PRICES[[A, B]].iloc[61:] / PRICES[[A, B]].iloc[60]) @ np.array([6000, 4000])
    assert len(result.decision_dates) == 1
    assert_allclose(result.values.squeeze(), held)
    with pytest.raises(sf.InputError, match="drift=1"):
        run(rebalance="never", flows=500)


@pytest.mark.parametrize("whole_shares", [False, True])
def test_the_run_says_when_the_money_ran_out(whole_shares):
    result = run(flows=-1500, whole_shares=whole_shares)
    events, values = result.events.query("event == 'ran out'"), result.values.squeeze()
    day = events["date"].iloc[0]
    assert f"The money ran out on {day:%Y-%m-%d}" in result.summary["reason"].item()
    assert (values[day:] == 0).all() and (values[:day].iloc[:-1] > 0).all()
    assert result.returns.squeeze().min() > -0.2


def test_an_account_may_open_with_its_first_deposit():
    assert_allclose(run(capital=None, flows=500).values, run(capital=0, flows=500).values)
    with pytest.raises(sf.InputError, match="larger `capital`"):
        run(capital=100, flows=-500)


def test_a_sweep_with_flows_begins_together():
    result = run(flows=DATED, vary={"window": [60, 100]}, cost_bps=0)
    assert_allclose(result.values.iloc[:, 0], result.values.iloc[:, 1])


@pytest.mark.parametrize("estimator", ["ledoit-wolf", "nls", "online", "adaptive", "schur-lw"])
def test_a_mix_is_held_whatever_the_screens_say(estimator):
    prices = PRICES.assign(STILL=1.0, LATE=PRICES[C].where(PRICES.index >= PRICES.index[140]) * 2)
    mix = {A: 0.5, "still": 0.2, "LATE": 0.2}
    result = sf.walk_forward(
        prices, estimator, ["fixed", "hrp"], mix=mix, benchmark=A, window=60, rebalance=20, jobs=1
    )
    weights = result.weights(estimator, "fixed")
    assert weights.index[0] == prices.index[140] and any("LATE" in note for note in result.notes)
    assert_allclose(weights[[A, "STILL", "LATE"]], [[0.5, 0.2, 0.2]] * len(weights))
    assert not result.weights(estimator, "hrp")[[A, "STILL"]].to_numpy().any()
    assert len(result.ranked) == 2


def test_a_mix_has_an_answer_on_every_date_under_a_band_and_no_default_cap():
    assert run(constraints=sf.Constraints(no_trade_band=0.02)).summary["availability"].item() == 1
    mix = dict.fromkeys(PRICES, 0.04) | {A: 0.8}
    result = sf.walk_forward(PRICES, "ledoit-wolf", mix=mix, window=60, jobs=1)
    assert_allclose(result.weights("ledoit-wolf", "fixed")[A], 0.8)


def test_figures_are_those_of_the_time_before_the_money_ran_out():
    result = run(flows=-1500)
    alive = result.returns.squeeze()[result.values.squeeze().shift(fill_value=1) > 0]
    assert result.summary["volatility"].item() == pytest.approx(alive.std() * 252**0.5)
    assert any("Of 10,000 paid in" in remark for remark in result.remarks)


def test_a_withdrawal_without_a_sign_is_refused(tmp_path):
    (tmp_path / "f.csv").write_text("Date,Type,Amount\n2015-06-01,Deposit,400\n2015-08-03,Withdrawal,100\n")  # fmt: skip
    with pytest.raises(sf.InputError, match="Withdrawal"):
        run(flows=tmp_path / "f.csv")


def test_given_targets_are_never_changed_to_fit_a_limit():
    with pytest.raises(sf.InputError, match="max_weight"):
        sf.target_weights(PRICES, targets=MIX, constraints=sf.Constraints(max_weight=0.5), allow_stale=True)  # fmt: skip


def test_what_cannot_be_sold_at_once_counts_in_the_risk():
    account = sf.Account(1e6 / PRICES.iloc[-1])
    targets = sf.target_weights(
        sf.Quotes(PRICES, traded=0 * PRICES + 1e6), "nls", "hrp", account=account, exclude=[A],
        constraints=sf.Constraints(max_trade_volume=0.1), allow_stale=True,
    )  # fmt: skip
    risk = sf.portfolio_risk(PRICES, targets.weights, "nls", allow_stale=True)
    assert targets.volatility == pytest.approx(risk.volatility)
    assert targets.risk.loc[A, "weight"] == pytest.approx(0.15)


def test_a_neutral_book_without_a_bet_holds_exactly_nothing():
    neutral = sf.Constraints(long_only=False, budget=0, max_weight=0.2, max_leverage=2)
    result = run("mean-variance", constraints=neutral, signals={"flat": 0 * PRICES + 0.05})
    assert not result.weights("ledoit-wolf", "mean-variance").to_numpy().any()


def test_weights_that_were_rounded_up_borrow_nothing():
    account, given = sf.Account(cash=1e7), dict.fromkeys(PRICES, 0.1667)
    targets = sf.target_weights(PRICES, targets=given, account=account, allow_stale=True)
    assert 0 <= sf.plan_orders(targets, account).cash < 1e3


@pytest.mark.parametrize(
    ("mix", "message"),
    [({A: 60, B: 40}, "fractions"), ({A: 0.9, B: 0.4}, "budget=1.3"), ({"NO": 1}, "NO"),
     ({A: 1.2, B: -0.2}, "long_only"), ({}, "mix")],
)  # fmt: skip
def test_a_wrong_mix_is_refused(mix, message):
    with pytest.raises(sf.InputError, match=message):
        run(mix=mix)


@pytest.mark.parametrize(
    ("allocator", "settings"),
    [
        ("fixed", {}),
        ("fixed", {"flows": 500, "drift": 0.03, "fee": 1}),
        ("risk-parity", {"flows": -60, "fee": 2, "min_order": 150}),
        ("hrp", {"lot_size": 0.5, "constraints": sf.Constraints(max_weight=0.22)}),
        ("min-variance", {"flows": 200, "constraints": sf.Constraints(no_trade_band=0.03)}),
        ("min-variance", {"constraints": sf.Constraints(long_only=False, max_turnover=0.2)}),
    ],
)
def test_an_account_replayed_from_its_orders_ends_at_the_backtests_value(allocator, settings):
    result = run(allocator, capital=3000, whole_shares=True, lag=0, **settings)
    live = {name: value for name, value in settings.items() if name != "flows"}
    account = sf.Account(cash=3000)
    for date in result.decision_dates:
        account = sf.Account(account.holdings, account.cash + settings.get("flows", 0))
        targets = sf.target_weights(
            PRICES,
            "ledoit-wolf",
            allocator,
            as_of=date,
            account=account,
            window=60,
            mix=MIX,
            **live,
        )
        account = fill(account, sf.plan_orders(targets, account))
    worth = account.cash + pd.Series(account.holdings).mul(PRICES.iloc[-1]).sum()
    assert result.values.iloc[-1].item() == pytest.approx(worth, rel=1e-9)
    fractional = run(allocator, capital=3000, lag=0, **settings)
    assert fractional.values.iloc[-1].item() != pytest.approx(worth, rel=1e-5)


@pytest.mark.parametrize("flows", [None, 1e7, DATED * 1e5], ids=["none", "scheduled", "dated"])
def test_whole_shares_hardly_matter_to_a_large_account(flows, market):
    whole, fractional = (
        run("hrp", market, capital=1e9, flows=flows, whole_shares=whole) for whole in (True, False)
    )
    assert_allclose(whole.values, fractional.values, rtol=2e-3)
    again = sf.simulate(
        market, whole.weights("ledoit-wolf", "hrp"), capital=1e9, flows=flows, whole_shares=True
    )
    assert_allclose(again.values, whole.values, rtol=1e-9)


@pytest.mark.parametrize("flows", [0, 500])
def test_the_books_agree_with_bts(flows):
    bt = pytest.importorskip("bt")
    result = run(rebalance="monthly", lag=0, cost_bps=0, flows=flows)
    steps = [bt.algos.RunOnDate(*result.decision_dates), bt.algos.CapitalFlow(flows)]
    steps += [bt.algos.WeighSpecified(**MIX), bt.algos.Rebalance()]
    test = bt.Backtest(
        bt.Strategy("mix", steps), PRICES[[A, B]], initial_capital=1e4, integer_positions=False
    )
    test.run()
    assert_allclose(result.values.squeeze(), test.strategy.values[result.values.index], rtol=1e-9)


def test_live_orders_within_the_drift_only_invest_the_cash():
    shares = (pd.Series({A: 61_000, B: 39_000}) / PRICES.iloc[-1][[A, B]]).round()
    for cash, sides in ((0, []), (3000, ["buy"])):
        account = sf.Account(shares, cash)
        targets = sf.target_weights(PRICES, mix=MIX, drift=0.05, account=account, allow_stale=True)
        orders = sf.plan_orders(targets, account)
        assert [*orders.table["side"].unique()] == sides and "drift=0.05" in orders.notes[0]
    assert orders.cash < PRICES.iloc[-1].max()


@pytest.mark.parametrize(
    "text",
    [
        f"asset,weight\n{A},0.7\n{B},0.2\n",
        f"Ticker;Weight\n{A.lower()};70%\n{B};20%\n",
        f"date,{A},{B}\n2016-01-04,0.1,0.9\n{PRICES.index[-2]:%Y-%m-%d},0.7,0.2\n2099-01-01,1,0\n",
    ],
)
def test_given_weights_become_orders(text, cli, tmp_path):
    PRICES[-30:].to_csv("prices.csv")
    (tmp_path / "mine.csv").write_text(text)
    command = "weights", "prices.csv", "--cash", 1e6, "--allow-stale", "--json", "--targets"
    for file, out in (("mine.csv", "a.json"), ("a.json", "b.csv"), ("b.csv", "c.csv")):
        code, printed, err = cli(*command, file, "--out", out)
        assert code == 0, err
        values = {order["asset"]: order["value"] for order in json.loads(printed)["orders"]}
        assert values == pytest.approx({A: 7e5, B: 2e5}, rel=2e-3)


def test_flows_from_a_file_equal_those_from_a_series(cli):
    PRICES.to_csv("prices.csv")
    halves = pd.concat([DATED / 2, DATED / 2]).sort_index()  # two like payments on each day
    pd.DataFrame({"Note": "Transfer", "Amount": halves, "Balance": halves.cumsum()}).to_csv(
        "flows.csv"
    )
    flags = f"--mix {A}=0.6 --mix {B}=0.4 --capital 1e4 --window 60 --rebalance 20 --no-report"
    code, _, err = cli(
        "run", "prices.csv", "-e", "ledoit-wolf", "-a", "fixed", "--flows", "flows.csv", "--out", "out",
        *flags.split(),
    )  # fmt: skip
    assert code == 0, err
    assert_allclose(sf.load_result("out").values, run(flows=DATED).values)
