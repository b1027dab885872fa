"""Limits in days of traded value, forced trades that they spread out, and active group weights."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.errors import InfeasibleError, InputError
from schurfolio.strategies import ALLOCATORS, Allocator
from tests.conftest import fill

CAPITAL = 1e6
PRICES = sf.simulated_market(assets=8, rows=200, seed=3, complete=True)
NAMES = [*PRICES.columns]
FIRST, SECOND = NAMES[:2]
GROUPS = {"x": NAMES[:3], "y": NAMES[3:]}
QUOTES = sf.Quotes(PRICES, PRICES * 0 + CAPITAL)  # so a day of trading is the whole capital
WITH_SIGNAL = ["mean-variance", "max-return", "max-sharpe"]


class Tilted(Allocator):
    def decide(self, now, region, previous=None):
        return now.risk.variances / now.risk.variances.sum()


def in_turn(now):
    return {now.assets[int(now.risk.variances.sum() * 1e9) % len(now.assets)]: 1.0}


def run(allocator, limits, quotes=QUOTES, **settings):
    usual = {"window": 60, "rebalance": 10, "lag": 0, "cost_bps": 0, "capital": CAPITAL, "jobs": 1}
    constraints = sf.Constraints(**limits)
    return sf.walk_forward(
        quotes, "ledoit-wolf", allocator, constraints=constraints, **usual | settings
    )


def weights_of(result):
    return result.weights(*result.baseline)


def today(account, limits, allocator="equal", quotes=QUOTES, **settings):
    return sf.target_weights(
        quotes, "ledoit-wolf", allocator, window=60, account=account, allow_stale=True,
        constraints=sf.Constraints(**limits), **settings,
    )  # fmt: skip


def account_with(weights):
    shares = (pd.Series(weights) * CAPITAL / PRICES.iloc[-1]).dropna() // 1
    return sf.Account(shares.to_dict(), CAPITAL - (shares * PRICES.iloc[-1]).sum())


def days_traded(result, quotes):
    """Each rebalance's trades in days of traded value, from a plain loop over the book."""
    prices, daily = quotes.prices.ffill().fillna(1), quotes.traded.rolling(63, 1).mean()
    units, cash, trades = 0.0, CAPITAL, {}
    for date, target in weights_of(result).iterrows():
        held = units * prices.loc[date]
        value = cash + held.sum()
        trades[date] = (target * value - held).abs() / daily.loc[date]
        units, cash = target * value / prices.loc[date], value * (1 - target.sum())
    return pd.DataFrame(trades).T.where(quotes.prices.notna())


def ragged_quotes(random):
    prices = sf.simulated_market(assets=8, rows=200, seed=int(random.integers(1000)))
    traded = CAPITAL * random.lognormal(0, 1, 8) * random.lognormal(0, 0.5, prices.shape)
    return sf.Quotes(prices, prices * 0 + traded)


def random_limits(random, allocator):
    options = [
        {"long_only": False, "max_leverage": 1.6},
        {"target_volatility": 0.1},
        {"no_trade_band": 0.02},
        {"max_turnover": 0.2},
        {"max_holdings": 5},
        {"min_position": 0.05},
        {"max_weight": 0.35},
        {"groups": GROUPS, "max_group_weight": 0.8},
        {"groups": GROUPS, "max_active_group_weight": 0.1},
        {"max_position_volume": 3.0},
    ]
    if allocator in WITH_SIGNAL[:2]:
        options += [{"long_only": False, "budget": 0, "max_leverage": 1.6}] * 2
    limits = {"max_trade_volume": float(random.choice([0.01, 0.04, 0.2]))}
    for at in random.choice(len(options), 3, replace=False):
        limits |= options[at]
    if allocator == "max-return":
        limits["target_volatility"] = 0.1
    if limits.get("budget") == 0 or "target_volatility" in limits:
        limits.pop("max_active_group_weight", None)
    return limits


EVERY = [*ALLOCATORS.classes, in_turn, Tilted()]


def random_case(seed):
    random, allocator = np.random.default_rng(seed), EVERY[seed % len(EVERY)]
    quotes, limits = ragged_quotes(random), random_limits(random, allocator)
    settings = {}
    if allocator == "min-tracking-error" or "max_active_group_weight" in limits:
        settings["benchmark"] = "equal"
    if allocator == "fixed":
        settings["mix"] = dict.fromkeys(quotes.prices, 1 / quotes.prices.shape[1])
    if allocator in WITH_SIGNAL:
        settings["signals"] = {"trend": quotes.prices.pct_change(20, fill_method=None)}
    return random, allocator, quotes, limits, settings


@pytest.mark.parametrize("seed", range(len(EVERY)))
def test_no_trade_passes_the_limit_and_every_date_has_an_answer(seed):
    random, allocator, quotes, limits, settings = random_case(seed)
    settings["rebalance"] = 12  # none then falls in a halt, which would put off its purchases
    result = run(allocator, limits, quotes, top=random.choice([None, 6]), **settings)
    weights = weights_of(result)
    assert [*result.events.query("event == 'unavailable'")["detail"]] == [], limits
    assert days_traded(result, quotes).max().max() < limits["max_trade_volume"] + 1e-6, limits
    assert weights.iloc[-1].abs().sum() > 0.05, limits
    if limits.get("long_only", True):
        assert weights.min().min() > -1e-8 and weights.sum(axis=1).max() < 1 + 1e-7, limits


@pytest.mark.parametrize("seed", range(100, 100 + len(EVERY)))
def test_no_order_passes_the_limit(seed):
    random, allocator, quotes, limits, settings = random_case(seed)
    values = pd.Series(random.dirichlet(np.ones(7)) * CAPITAL, NAMES[1:])
    account = sf.Account((values // quotes.prices.iloc[-1]).dropna().to_dict(), 1000)
    extras = [{"exclude": [SECOND]}, {"hold": [values.idxmin()]}, {"leave_cash": 2e5}]
    settings |= extras[random.integers(3)]
    if "max_turnover" in limits:  # a real account refuses a cap that is too tight
        limits["max_turnover"] = 1.5
    most = limits["max_trade_volume"] * quotes.traded.tail(63).mean()
    for _ in range(2):
        orders = sf.plan_orders(today(account, limits, allocator, quotes, **settings), account)
        table = orders.table.set_index("asset")
        assert (table["value"] <= most[table.index] + 1e-6).all(), limits
        assert not table.index.isin(settings.get("hold", [])).any()
        assert orders.cash >= 0 or "long_only" in limits, limits
        account = fill(account, orders)


@pytest.mark.parametrize("others", [{}, {"min_position": 0.1}, {"no_trade_band": 0.05}])
def test_the_first_purchase_is_made_as_fast_as_the_market_allows(others):
    result = run("equal", {"max_trade_volume": 0.03} | others)
    weights = weights_of(result)
    assert_allclose(weights.iloc[0], 0.03, atol=2e-3)
    assert_allclose(weights.iloc[6:].sum(axis=1), 1, atol=0.01)
    assert any("investing in full" in note for note in result.notes)


def test_a_book_that_may_stay_in_cash_says_why_it_does():
    limits = {"max_trade_volume": 0.03, "min_position": 0.1, "budget": (0, 1)}
    targets = today(sf.Account(cash=CAPITAL), limits)
    assert targets.held.empty and any("Nothing was bought" in note for note in targets.notes)


def test_an_asset_that_leaves_is_sold_until_it_is_gone(tmp_path):
    members = pd.DataFrame({"asset": NAMES, "from": PRICES.index[0], "to": PRICES.index[-1]})
    members.loc[0, "to"] = PRICES.index[114]
    settings = {"members": members, "checkpoints": tmp_path / "tasks"}
    result, resumed = (run("equal", {"max_trade_volume": 0.04}, **settings) for _ in range(2))
    weights = weights_of(result).loc[PRICES.index[115] :]
    left = weights[FIRST][weights[FIRST] > 0]
    assert len(left) >= 2 and weights[FIRST].iloc[-1] == 0
    assert_allclose(days_traded(result, QUOTES)[FIRST].iloc[6:8], 0.04)
    assert_allclose(weights.sum(axis=1), 1)
    result.save(tmp_path / "run", report=False)
    for each in (result, resumed, sf.load_result(tmp_path / "run")):
        spread = each.events.query("event == 'spread' and asset == @FIRST")
        assert [*spread["date"]] == [*left.index]
        assert_allclose(spread["weight"], left)
        assert any(f"no longer be held ({FIRST})" in note for note in each.notes)


@pytest.mark.parametrize(
    ("limits", "settings", "end"),
    [
        ({}, {"exclude": [FIRST]}, 0.0),
        ({"max_weight": 0.2}, {}, 0.2),
        ({"groups": GROUPS, "max_group_weight": 0.7}, {"leave_cash": 5e5}, 0.7),
        ({"groups": GROUPS, "group_bounds": {"x": (0, 0.1)}}, {"exclude": [FIRST]}, 0.0),
        ({"max_holdings": 3, "min_position": 0.2}, {"exclude": [FIRST]}, 0.0),
    ],
)
def test_a_forced_sale_goes_at_full_speed_until_it_is_done(limits, settings, end):
    account, limits = account_with({FIRST: 0.95}), limits | {"max_trade_volume": 0.1}
    for date in range(10):
        targets = today(account, limits, **settings)
        orders = sf.plan_orders(targets, account)
        assert (orders.table["value"] <= 0.1 * CAPITAL).all() and orders.cash >= 0
        if date < 4:
            assert orders.table.set_index("asset")["value"][FIRST] > 0.099 * CAPITAL
            assert any("spread over" in note for note in targets.notes)
        account = fill(account, orders)
    assert orders.weights[FIRST] <= end + 1e-9 and orders.weights.sum() > 0.99
    assert orders.cash >= settings.get("leave_cash", 0)
    assert not any("spread over" in note for note in targets.notes)


def test_a_limit_that_is_stuck_does_not_hold_up_a_sale():
    traded = QUOTES.traded.assign(**{FIRST: 10.0})
    limits = {"max_trade_volume": 0.1, "max_weight": 0.2}
    limits |= {"groups": {"x": [FIRST]}, "group_bounds": {"x": (0, 0.1)}}
    account = account_with({FIRST: 0.3, SECOND: 0.5})
    weights = today(account, limits, quotes=sf.Quotes(PRICES, traded)).weights
    assert weights[SECOND] == pytest.approx(0.4, abs=1e-3)
    assert weights.sum() == pytest.approx(1, abs=1e-3)


def test_positions_stay_within_their_days_or_the_conflict_is_named():
    quotes = sf.Quotes(PRICES, QUOTES.traded.assign(**{FIRST: CAPITAL / 10}))
    result = run("equal", {"max_position_volume": 0.5}, quotes)
    weights, growth = weights_of(result)[FIRST], (1 + result.returns.iloc[:, 0]).cumprod()
    assert_allclose(weights * growth.reindex(weights.index).fillna(1), 0.05)
    for others in ({}, {"max_trade_volume": 0.01}):
        with pytest.raises(InfeasibleError, match=r"max_position_volume=0\.1"):
            today(sf.Account(cash=CAPITAL), {"max_position_volume": 0.1} | others)


@pytest.mark.parametrize(("bars", "a_day"), [("h", 24), ("W-FRI", 0.2)])
def test_the_limits_are_in_days_whatever_the_bars(bars, a_day):
    prices = PRICES.set_axis(pd.date_range("2020-01-03", periods=len(PRICES), freq=bars))
    quotes = sf.Quotes(prices, prices * 0 + CAPITAL / a_day)
    first = weights_of(run("equal", {"max_trade_volume": 0.03}, quotes)).iloc[0]
    assert_allclose(first, 0.03, rtol=0.05)


@pytest.mark.parametrize("name", ["max_trade_volume", "max_position_volume"])
def test_the_limits_need_volumes_and_capital(name):
    with pytest.raises(InputError, match=f"{name}.*traded values"):
        run("equal", {name: 0.5}, PRICES)
    with pytest.raises(InputError, match=f"{name}.*`capital`"):
        run("equal", {name: 0.5}, capital=None)


def test_the_benchmark_s_ineligible_members_count_in_its_groups():
    benchmark = pd.DataFrame(1 / 8, PRICES.index[:1], NAMES)
    limits = {"groups": GROUPS, "max_active_group_weight": 0.01}
    weights = weights_of(run("equal", limits, benchmark=benchmark, exclude=[FIRST])).iloc[0]
    assert weights[FIRST] == 0
    assert weights[GROUPS["x"]].sum() == pytest.approx(3 / 8 - 0.01)


def test_the_command_line_shows_an_excluded_holding_that_is_not_yet_sold(cli, tmp_path):
    PRICES.to_csv("prices.csv")
    QUOTES.traded.to_csv("volumes.csv")
    account = account_with({FIRST: 0.5, SECOND: 0.5})
    pd.Series(account.holdings, name="quantity").rename_axis("asset").to_csv("held.csv")
    command = (
        "weights prices.csv --volumes volumes.csv --holdings held.csv --cash 500 --window 60 "
        f"--allow-stale --max-trade-volume 0.1 --exclude {FIRST}"
    ).split()
    code, out, err = cli(*command, "--report", "brief.html")
    assert code == 0, err
    assert (
        "spread over" in out + err and f"{FIRST}  39.9" in out and "nan" not in out.lower().split()
    )
    page = (tmp_path / "brief.html").read_text()
    assert "spread over" in page and "nan%" not in page
    answer = json.loads(cli(*command, "--json")[1])
    assert answer["weights"][FIRST] == pytest.approx(0.4, abs=1e-3)
