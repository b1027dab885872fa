"""Decaying signals, impact and stock loans, from the prices to the weights and the books."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.signal import lfilter

import schurfolio as sf
from schurfolio.strategies.horizon import Horizon
from schurfolio.strategies.signals.registry import blend

PRICES = sf.simulated_market(assets=8, rows=260, seed=5, complete=True)
DATES, ASSETS, RETURNS = PRICES.index, PRICES.columns, PRICES.pct_change()
TRADED = 0 * PRICES + np.geomspace(1e7, 1e9, 8)
QUOTES = sf.Quotes(PRICES, TRADED)
C = 252 * sf.estimator("oas").fit(RETURNS.to_numpy()[-60:]).covariance_
NEUTRAL = sf.Constraints(long_only=False, budget=(0, 0))
FREE = sf.Constraints(long_only=False, budget=(-20, 20))
BLEND = "mean-variance:signal=fast+0.5*slow,risk_aversion=20"


def scores(half_life, like=PRICES, seed=0):
    """AR(1) series with a variance of 1."""
    kept, shocks = 0.5 ** (1 / half_life), np.random.default_rng(seed).normal(size=like.shape)
    shocks[1:] *= np.sqrt(1 - kept**2)
    return pd.DataFrame(lfilter([1], [1, -kept], shocks, axis=0), like.index, like.columns)


def noise(assets, rows):
    returns = np.random.default_rng(9).normal(0, 0.01, (rows, assets))
    return pd.DataFrame(returns, pd.bdate_range("2015", periods=rows)).add_prefix("A")


def priced(returns):
    return 100 * (1 + returns).cumprod()


SIGNALS = {"fast": 0.1 * scores(3), "slow": 0.1 * scores(40, seed=1)}
AT_SIZE = {"signals": SIGNALS, "constraints": NEUTRAL, "impact": 1, "capital": 1e8, "rebalance": 5}


def today(allocator=BLEND, prices=QUOTES, **settings):
    settings = {"window": 60, "allow_stale": True} | settings
    return sf.target_weights(prices, "oas", allocator, **settings)


def run(allocator=BLEND, prices=QUOTES, **settings):
    return sf.walk_forward(prices, "oas", {"it": allocator}, **{"window": 60} | settings)


def implied(signal, **settings):
    """The expected returns that a book without costs or limits gives away."""
    settings = {"cost_bps": 0, "constraints": FREE, "signals": SIGNALS} | settings
    return 50 * C @ today(f"mean-variance:risk_aversion=50,{signal}", **settings).weights


def account_of(weights, value):
    return sf.Account((weights * value / PRICES.iloc[-1]).to_dict(), value * (1 - weights.sum()))


@pytest.mark.parametrize("horizon", [2, 5, 30])
@pytest.mark.parametrize("budget", [(0, 0), (1, 1), (0, 3)])
def test_todays_weights_solve_the_stated_problem(horizon, budget):
    held = pd.Series(np.random.default_rng(0).normal(0.1, 0.2, 8), ASSETS)
    signals = {name: signal + 0.2 * budget[1] for name, signal in SIGNALS.items()}
    targets = today(
        f"{BLEND},horizon={horizon}",
        account=account_of(held, 3e7),
        signals=signals,
        half_lives={"fast": 3, "slow": 40},
        constraints=sf.Constraints(long_only=False, budget=budget),
        rebalance=5, cost_bps=4, impact=0.7, financing_rate=0.03,
        borrow_rate=0.01, borrow_rates={ASSETS[2]: 0.08},
    )  # fmt: skip
    rows = max(horizon, 5)
    expected = sum(
        multiple * signals[name].iloc[-1] / (1 + (rows - 5) * np.log(2) / half_life)
        for name, multiple, half_life in [("fast", 1, 3), ("slow", 0.5, 40)]
    )
    w = cp.Variable(8)
    trades = cp.abs(w - held.to_numpy())
    impact = 0.7 * RETURNS[-63:].std() * np.sqrt(3e7 / TRADED.iloc[-1])
    trading = 4e-4 * cp.sum(trades) + impact.to_numpy() @ trades**1.5
    holding = np.where(np.arange(8) == 2, 0.08, 0.01) @ cp.neg(w) + 0.03 * cp.pos(cp.sum(w) - 1)
    net = expected.to_numpy() @ w - 10 * cp.quad_form(w, C) - holding - 252 / rows * trading
    cp.Problem(cp.Maximize(net), [cp.sum(w) >= budget[0], cp.sum(w) <= budget[1]]).solve("CLARABEL")
    assert_allclose(targets.weights, w.value, atol=1e-4)
    assert (targets.horizon, targets.half_lives) == (rows, {"fast": 3, "slow": 40})


def test_without_costs_the_weights_are_markowitzs():
    settings = {"signals": SIGNALS, "constraints": FREE, "half_lives": {"fast": 1}}
    targets = today(f"{BLEND},horizon=50", cost_bps=0, **settings)
    expected = (SIGNALS["fast"] + 0.5 * SIGNALS["slow"]).iloc[-1]
    assert_allclose(targets.weights, np.linalg.solve(20 * C, expected), atol=1e-9)
    assert targets.horizon is None


def test_a_larger_book_trades_less_and_looks_further_ahead():
    results = [run(**AT_SIZE | {"capital": capital}).summary for capital in (1e6, 1e8, 1e10)]
    summary = pd.concat(results)
    assert (np.diff(summary["turnover"]) < 0).all() and (np.diff(summary["horizon"]) > 0).all()


@pytest.mark.parametrize("interval, share, rows", [(1, 0.1, 10), (5, 0.25, 24), (21, 1, 41)])
def test_the_horizon_is_the_time_to_arrive_and_then_to_decide_again(interval, share, rows):
    horizon = Horizon(interval)
    for _ in range(2000):
        horizon.observe(np.zeros(2), np.ones(2), np.full(2, share))
    assert horizon.rows == pytest.approx(rows)


LONG = priced(noise(40, 1500))


def half_life(signal="x", **settings):
    allocator = f"mean-variance:signal={signal},horizon=21"
    return today(allocator, LONG, ic=0.05, **settings).half_lives[signal]


@pytest.mark.parametrize("rows", [1, 3, 20, 60])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_half_life_is_measured(rows, missing):
    signal = scores(rows, LONG).mask(np.random.default_rng(1).random(LONG.shape) < missing)
    assert half_life(signals={"x": signal}) == pytest.approx(rows, rel=0.15)


@pytest.mark.parametrize("rows", [40, 120])
def test_a_monthly_tables_half_life_is_in_rows_of_the_prices(rows):
    assert half_life(signals={"x": scores(rows, LONG)[::21]}) == pytest.approx(rows, rel=0.25)


@pytest.mark.parametrize("signal, rows", [("reversal", 21), ("momentum", 231), ("mean", 252)])
def test_a_built_in_signal_decays_as_a_moving_sum_does(signal, rows):
    ages = np.arange(1, 2000)
    correlation = np.average(np.maximum(1 - ages / rows, 0), weights=(20 / 21) ** ages)
    kept = 21 * correlation / (1 + 20 * correlation)
    assert half_life(signal, window=252) == pytest.approx(np.log(0.5) / np.log(kept), rel=0.2)


def test_a_signal_without_dates_does_not_decay_as_assets_come_and_go(market):
    signal = dict(zip(market, np.linspace(-0.1, 0.2, 12), strict=True))
    assert today("mean-variance", market, signals={"x": signal}).half_lives == {"x": np.inf}
    assert (
        run("mean-variance", market, signals={"x": signal}).by_date("half_life:x") == np.inf
    ).all(axis=None)


def test_a_signal_without_a_past_lasts_one_rebalance():
    settings = AT_SIZE | {"signals": {"x": SIGNALS["fast"][-1:]}, "account": sf.Account({}, 1e8)}
    new, brief = today("mean-variance", **settings), today("mean-variance:horizon=5", **settings)
    assert np.isnan(new.half_lives["x"]) and new.horizon == 5 and new.weights.abs().max() > 1e-3
    assert_allclose(new.weights, brief.weights, atol=1e-9)


@pytest.mark.parametrize("ic", [None, "auto"])
def test_nothing_is_learned_from_the_future(ic):
    signals = SIGNALS | {"fast": SIGNALS["fast"] + 2 * RETURNS.shift(-2).fillna(0)}
    later = pd.DataFrame(np.arange(260)[:, None] > 0 * PRICES + 150)
    changed = sf.Quotes(
        PRICES.mask(later, PRICES * (1 + 0.02 * scores(5, seed=4))), TRADED.mask(later, TRADED / 9)
    )
    others = {name: signal.mask(later, 0.2 * scores(1, seed=7)) for name, signal in signals.items()}
    allocator = "mean-variance:signal=fast+slow+reversal+momentum,risk_aversion=200"
    one, other = (
        run(allocator, quotes, **AT_SIZE | {"signals": given, "ic": ic, "rebalance": 1})
        for quotes, given in [(QUOTES, signals), (changed, others)]
    )
    moved = (one.weights("oas", "it") - other.weights("oas", "it")).abs().max(axis=1)
    assert moved[: DATES[150]].max() == 0 and moved[DATES[151]] > 1e-6
    for figure in ["horizon", "half_life:fast", "half_life:momentum", *["ic:fast"] * bool(ic)]:
        assert_frame_equal(one.by_date(figure)[: DATES[150]], other.by_date(figure)[: DATES[150]])


@pytest.mark.parametrize("rebalance", [1, 5, "monthly"])
def test_todays_horizon_is_the_backtests(rebalance):
    settings = AT_SIZE | {"rebalance": rebalance}
    result = run(**settings)
    weights = result.weights("oas", "it")
    day = weights.index[-2]
    horizon, fast = (result.by_date(name).loc[day].item() for name in ("horizon", "half_life:fast"))
    replayed = today(as_of=day, **settings)
    assert_allclose(replayed.weights, weights.loc[day], atol=1e-8)
    for targets in (
        replayed,
        today(as_of=day, account=sf.Account({}, 5e5), **settings),
        today(as_of=day, account=sf.Account({}, 1e8), **settings | {"capital": None}),
    ):
        assert (targets.horizon, targets.half_lives["fast"]) == pytest.approx((horizon, fast))


def test_impact_needs_a_capital_or_an_account():
    with pytest.raises(sf.InputError, match="capital"):
        today(**AT_SIZE | {"capital": None})


@pytest.mark.parametrize("account", [None, sf.Account({}, 1e8)])
@pytest.mark.parametrize("rows", [1, 30])
@pytest.mark.parametrize("late", ["volumes", "empty volumes", "zero volumes", "signals"])
def test_today_needs_only_recent_volumes_and_signals(late, rows, account):
    traded = {"volumes": TRADED[-rows:], "empty volumes": TRADED[-rows:].reindex(DATES)}
    traded["zero volumes"] = traded["empty volumes"].fillna(0)
    signals = {name: each[-rows:] if late == "signals" else each for name, each in SIGNALS.items()}
    quotes = sf.Quotes(PRICES, traded.get(late, TRADED))
    targets = today(prices=quotes, account=account, **AT_SIZE | {"signals": signals})
    assert 5 <= targets.horizon < 100 and targets.weights.abs().max() > 1e-3


@pytest.mark.parametrize("allocator", ["mean-variance", "max-return"])
def test_nothing_is_borrowed_at_30_percent_to_earn_10(allocator):
    signal = pd.Series([-0.1] + [0.0] * 7, ASSETS)
    book = sf.Constraints(long_only=False, budget=(0, 0), target_volatility=0.1)
    settings = {"signals": {"x": signal}, "constraints": book, "cost_bps": 0}
    assert today(allocator, borrow_rates={ASSETS[0]: 0.03}, **settings).weights.iloc[0] < -0.1
    dear = today(allocator, borrow_rates={ASSETS[0]: 0.3}, **settings)
    assert dear.weights.iloc[0] == pytest.approx(0, abs=1e-7)


def test_the_books_charge_each_asset_its_rate_of_the_day_before():
    weights = pd.DataFrame([[-0.3, -0.2, -0.1, 0.9, 0.7, 0, 0, 0]], DATES[[10]], ASSETS)
    rates = pd.DataFrame([[0.1, 0.02], [0.5, 0.04], [0, 0.3]], DATES[[0, 50, 120]], ASSETS[:2])
    result = sf.simulate(PRICES, weights, lag=0, cost_bps=0, borrow_rate=0.01, borrow_rates=rates)
    known = rates.reindex(DATES).ffill().reindex(columns=ASSETS, fill_value=0.01).to_numpy()
    prices = PRICES.to_numpy()
    units, cash, values = weights.to_numpy()[0] / prices[10], 0.0, [1.0]
    for row in range(11, 260):
        for i in range(3):
            cash += units[i] * prices[row - 1, i] * known[row - 1, i] / 252
        values.append(cash + units @ prices[row])
    assert_allclose(result.returns.iloc[-249:, 0], np.diff(values) / values[:-1], atol=1e-13)


@pytest.mark.parametrize(
    "text, multiples",
    [
        ("a+0.5*b", {"a": 1, "b": 0.5}),
        (" -a - 2 * b ", {"a": -1, "b": -2}),
        ("1e-2*a+.5*momentum+a", {"a": 1.01, "momentum": 0.5}),
        ("a-b", {"a-b": 1}),
        ("a - b", {"a": 1, "b": -1}),
        ("2*a-b-c++b", {"a-b": 2, "c+": -1, "b": 1}),
        ("12-1+3*12-1", {"12-1": 4}),
    ],
)
def test_a_blend_is_read(text, multiples):
    assert blend(text, ["a", "b", "a-b", "c+", "12-1"]) == pytest.approx(multiples)


@pytest.mark.parametrize(
    "text, message",
    [
        ("fast+slw", "slow"),
        ("fast*0.5", "Write a blend"),
        ("fast+", "Cannot read"),
        ("fast++slow", "Cannot read"),
        ("", "Cannot read"),
        (None, r"signal=fast\+slow"),
    ],
)
def test_a_blend_that_cannot_be_read_is_refused(text, message):
    with pytest.raises(sf.InputError, match=message):
        blend(text, SIGNALS)


def test_a_blend_adds_returns_and_scores():
    expected = SIGNALS["fast"].iloc[-1] - 2 * implied("signal=momentum")
    assert_allclose(implied("signal=fast-2*momentum"), expected, atol=1e-10)


def test_a_monthly_ic_expects_root_12_times_as_much():
    monthly = np.sqrt(12) * implied("signal=fast", ic=0.02)
    assert_allclose(implied("signal=fast", ic=0.02, ic_horizon=21), monthly, atol=1e-10)
    assert_allclose(implied("signal=fast,ic=0.02,ic_horizon=21", ic_horizon=5), monthly, atol=1e-10)


@pytest.mark.parametrize("rows", [1, 21])
def test_an_ic_is_learned_from_a_planted_signal_and_not_from_noise(rows):
    planted, returns = scores(20, LONG), noise(40, 1500)
    returns += 0.0005 * planted.shift(2).fillna(0)
    signals = {"planted": planted, "backwards": -planted}
    signals |= {f"noise{seed}": scores(20, LONG, seed) for seed in range(1, 6)}
    allocator = f"mean-variance:signal={'+'.join(signals)}"
    ics = today(
        allocator, priced(returns), signals=signals, ic="auto", ic_horizon=rows, cost_bps=0
    ).ics
    truth = 0.05 * np.sqrt(rows) * np.mean(0.5 ** (np.arange(rows) / 20))
    assert ics.pop("planted") == pytest.approx(truth, rel=0.2) and ics.pop("backwards") == 0
    assert min(ics.values()) == 0 and np.mean([*ics.values()]) < truth / 15


A, B = ASSETS[:2]
SHORT = pd.Series([-0.3, -0.2, 0.5, 0.5, 0.5, 0, 0, 0], ASSETS).to_frame(DATES[10]).T
FILES = {
    "list": (f"asset,borrow_rate\n{A},0.3\n{B},0.02", None),
    "list with other numbers": (f"Symbol,Available,FeeRate\n{A},900,30\n{B},50,2", "percent"),
    "list with signs": (f"asset,rate\n{A},30%\n{B},2%", None),
    "signs and their unit": (f"asset,rate\n{A},30%\n{B},2%", "percent"),
    "long": (f"date,asset,rate\n2015-01-02,{A},0.3\n2015-01-05,{B},0.02", None),
    "long with signs": (f"date,asset,fee\n2015-01-02,{A},30%\n2015-01-02,{B},2%", "percent"),
    "wide": (f"date,{A},{B}\n2015-01-02,30,2\n2015-03-02,30,", "percent"),
    "wide with signs": (f"date,{A},{B}\n2015-01-02,30%,2%\n2015-03-02,30%,2%", "percent"),
}


def shorted(**settings):
    return sf.simulate(PRICES, SHORT, **settings).returns.to_numpy()


@pytest.mark.parametrize("text, unit", FILES.values(), ids=FILES)
def test_borrow_rates_are_read_from_a_file(cli, text, unit):
    Path("rates.csv").write_text(text)
    typed = shorted(borrow_rates={A: 0.3, B: 0.02})
    assert typed.sum() < shorted().sum() - 0.03
    for given in ("rates.csv", sf.data.load_borrow_rates("rates.csv")):
        assert_allclose(shorted(borrow_rates=given, rate_unit=unit), typed, atol=1e-14)
    PRICES.to_parquet("p.parquet")
    SHORT.rename_axis("date").to_csv("w.csv")
    flags = ["--borrow-rates", "rates.csv", *["--rate-unit", unit] * bool(unit)]
    code, _, err = cli(
        "run", "p.parquet", "--targets", "w.csv", *flags, "--out", "o", "--no-report"
    )
    assert code == 0, err
    assert_allclose(sf.load_result("o").returns, typed, atol=1e-12)


def test_the_unit_is_that_of_a_series_and_never_of_typed_rates():
    typed = shorted(borrow_rates={A: 0.3})
    assert_allclose(shorted(borrow_rates={A: 0.3}, rate_unit="percent"), typed)
    assert_allclose(shorted(borrow_rates=pd.Series({A: 30}), rate_unit="percent"), typed)


@pytest.mark.parametrize(
    "given, unit, message",
    [
        ({A: 30}, None, "is a fraction"),
        ({A: 30}, "percent", "is a fraction"),
        ({A: -0.1}, None, "borrow_rates"),
        ({"NOPE": 0.1}, None, "borrow_rates"),
        (f"asset,rate\n{A},30\n{B},2", None, "rate_unit"),
        (f"asset,rate\n{A},30%\n{B},2", None, "percent sign"),
        (f"asset,rate\n{A},-0.3", None, "negative"),
        (f"asset,rate\n{A},0.3", "percent-per-period", "two dates"),
    ],
)
def test_doubtful_borrow_rates_are_refused(tmp_path, given, unit, message):
    if isinstance(given, str):
        (tmp_path / "rates.csv").write_text(given)
        given = str(tmp_path / "rates.csv")
    with pytest.raises(sf.InputError, match=message):
        shorted(borrow_rates=given, rate_unit=unit)


def test_what_was_learned_survives_an_interruption_and_saving(tmp_path):
    signals = SIGNALS | {"slow": SIGNALS["slow"].iloc[-1].to_dict()}
    settings = AT_SIZE | {"signals": signals, "ic": "auto", "half_lives": {"fast": 3}, "window": 60}
    settings["borrow_rates"] = pd.Series({A: 0.1})
    strategies, counts = (["oas", "ew", "sample"], {"it": BLEND}), []

    def stop(done, total):
        if [*tmp_path.glob("[!.]*.npz")]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sf.walk_forward(QUOTES, *strategies, checkpoints=tmp_path, progress=stop, **settings)
    resuming = {"checkpoints": tmp_path, "progress": lambda done, _: counts.append(done)}
    resumed = sf.walk_forward(QUOTES, *strategies, **resuming, **settings)
    whole = sf.walk_forward(QUOTES, *strategies, **settings)
    whole.save(tmp_path / "run", report=False)
    loaded = sf.load_result(tmp_path / "run")
    assert counts[0] > 1 and loaded.settings.half_lives == {"fast": 3}
    assert (whole.summary["half_life:slow"] == np.inf).all()
    for result in (resumed, loaded):
        assert_frame_equal(result.summary, whole.summary)
        for figure in ("horizon", "half_life:fast", "half_life:slow", "ic:fast"):
            assert_allclose(result.by_date(figure), whole.by_date(figure))


@pytest.mark.parametrize(
    "name, values",
    [
        ("capital", {"a": 1e6, "b": 1e9}),
        ("half_lives", {"a": {"fast": 1}, "b": {"fast": 30}}),
        ("borrow_rates", {"a": {A: 0.01}, "b": dict.fromkeys(ASSETS, 0.3)}),
        ("ic_horizon", {"a": 21, "b": 252}),
        ("window", {"a": 60, "b": 100}),
        ("exclude", {"a": (), "b": [A, B]}),
    ],
)
def test_a_sweep_equals_separate_runs(name, values):
    allocator = "mean-variance:signal=fast+momentum,risk_aversion=20"
    settings = AT_SIZE | {"window": 60, "rebalance": "monthly"}
    settings.pop(name, None)
    sweep = sf.walk_forward(QUOTES, "oas", {"it": allocator}, vary={name: values}, **settings)
    swept = [sweep.weights("oas", "it", label) for label in values]
    assert (swept[0] - swept[1]).abs().max().max() > 1e-3
    for weights, value in zip(swept, values.values(), strict=True):
        own = run(allocator, **settings | {name: value}).weights("oas", "it")
        assert_allclose(weights, own.loc[weights.index], atol=1e-9)


def test_a_signal_may_be_said_never_to_decay(cli, tmp_path):
    """Its weights are those of a signal without dates, which cannot decay."""
    allocator, signal = "mean-variance:horizon=50", SIGNALS["fast"]
    dated = {"signals": {"x": signal}, "account": sf.Account({}, 1e6)}
    lasting = dated | {"half_lives": {"x": np.inf}}
    undated = today(allocator, **dated | {"signals": {"x": signal.iloc[-1].to_dict()}}).weights
    assert_allclose(today(allocator, **lasting).weights, undated, atol=1e-9)
    assert (today(allocator, **dated).weights - undated).abs().max() > 0.01
    PRICES.to_parquet("p.parquet")
    signal.to_csv("x.csv")
    flags = ["-e", "oas", "-a", allocator, "--signal", "x.csv", "--half-life", "x=inf"]
    assert cli("run", "p.parquet", *flags, "--window", 60, "--out", "o", "--no-report")[0] == 0
    json.loads((tmp_path / "o" / "run.json").read_text(), parse_constant=pytest.fail)
    assert sf.load_result("o").settings.half_lives == {"x": np.inf}
    for wrong in (np.nan, -np.inf, 0):
        with pytest.raises(sf.InputError, match="`half_lives` of x must be greater than 0"):
            today(allocator, **lasting | {"half_lives": {"x": wrong}})


def test_the_command_reports_the_horizon_and_half_lives(cli):
    PRICES.to_parquet("p.parquet")
    SIGNALS["fast"].to_csv("fast.csv")
    command = ["weights", "p.parquet", "-e", "oas", "-a", "mean-variance:signal=fast+equilibrium"]
    command += ["--signal", "fast=fast.csv", "--window", 60, "--allow-stale"]
    code, out, err = cli(*command, "--json")
    assert code == 0, err
    told = json.loads(out, parse_constant=pytest.fail)
    targets = today("mean-variance:signal=fast+equilibrium", PRICES, signals=SIGNALS)
    assert told["horizon"] == pytest.approx(targets.horizon)
    assert told["half_lives"]["fast"] == pytest.approx(targets.half_lives["fast"])
    _, out, err = cli(*command, "--half-life", "fast=4")
    assert "half-life of 4.0 rows" in " ".join((out + err).split())
