"""A seeded search over combinations of all the settings, on ragged real prices.

SCHURFOLIO_SEARCH=FIRST:LAST runs other seeds.
"""

import os
from functools import cache

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf

SEEDS = range(*map(int, os.environ.get("SCHURFOLIO_SEARCH", "0:60").split(":")))
ROWS, WINDOW, ASSETS = 330, 90, 16
OF_RISK = ["equal", "hrp", "schur", "min-variance", "risk-parity", "nco", "min-cvar", "fixed"]
OF_SIGNALS = ["mean-variance:signal=mine", "mean-variance:signal=mine+0.5*momentum", "max-sharpe"]


@cache
def raw(shared, name):
    files = (shared / "raw" / f"{name}{ending}.parquet" for ending in ("", "_volume"))
    return [pd.read_parquet(file).astype(float) for file in files]


class Case:
    """Some assets that last, some that list or delist, and settings drawn one by one."""

    def __init__(self, shared, seed):
        self.random = random = np.random.default_rng(seed)
        prices, traded = raw(shared, random.choice(["us_index_members", "crypto_spot_all"]))
        prices = prices.iloc[(start := random.integers(len(prices) - ROWS)) : start + ROWS]
        lasting = prices.notna().all() & (prices.pct_change().std() > 0.008)
        ragged = prices.notna().mean().between(0.3, 0.98)
        names = [*random.choice(prices.columns[lasting], ASSETS - 5, replace=False)]
        names += [*random.choice(prices.columns[ragged], 5, replace=False)]
        self.prices, self.traded = prices[names], traded.loc[prices.index, names]
        noise = pd.DataFrame(random.standard_normal(self.prices.shape), *self.prices.axes)
        self.signal = 0.3 * noise.ewm(halflife=10).mean()
        self.estimator = random.choice(["ledoit-wolf", "nls", "adaptive", "ew-lw", "factor"])
        self.allocator = random.choice(OF_RISK + 2 * OF_SIGNALS)
        size = self.traded[names[:-5]].median().median() * 10 ** random.uniform(-4, 0.5)
        self.settings = {"window": WINDOW, "capital": (size := float(max(size, 2e4)))}
        self.settings |= self.some(
            rebalance=(1, random.choice([5, 13, 21]).item()), offset=(0.2, 2), lag=(0.6, random.choice([0, 2]).item()),
            cost_bps=(0.4, random.choice([0, 30]).item()), impact=(0.3, 1), fee=(0.15, 1), min_history=(0.2, 30),
            cash_rate=(0.2, 0.03), financing_rate=(0.2, 0.07), borrow_rates=(0.3, {names[0]: 0.3}),
            delisting_return=(0.2, -0.3), top=(0.15, 13), drift=(0.2, 0.04), whole_shares=(0.2, True),
            flows=(0.3, size * random.uniform(-0.01, 0.05)), ic=(0.3, random.choice([0.05, "auto"]).item()),
            benchmark=(0.5, "equal"), exposures=(0.3, {"level": np.log(self.prices)}),
        )  # fmt: skip
        if self.settings.get("ic") == "0.05":
            self.settings["ic"] = 0.05
        if self.allocator == "fixed":
            self.settings["mix"] = dict.fromkeys(names[:10], 0.1)
        tracks = "benchmark" in self.settings and self.allocator != "fixed"
        self.limits = self.some(
            long_only=(0.35, False), max_weight=(0.4, 0.25), max_leverage=(0.4, 1.5), min_position=(0.1, 0.02),
            max_holdings=(0.1, 8), max_group_weight=(0.25, 0.5), max_turnover=(0.2, 0.3),
            turnover_penalty=(0.1, 0.005), no_trade_band=(0.15, 0.02), max_trade_volume=(0.25, 0.05),
            max_position_volume=(0.15, 5), target_volatility=(0.15, float(self.prices.pct_change().std().median() * 12)),
            budget=(0.15, (0, 1.3)), max_active_weight=(0.2 * tracks, 0.15), max_active_group_weight=(0.3 * tracks, 0.1),
            max_tracking_error=(0.15 * tracks, 0.2),
        )  # fmt: skip
        self.groups = {name: at % 3 for at, name in enumerate(names)}

    def some(self, **chances):
        return {name: value for name, (chance, value) in chances.items() if self.random.random() < chance}  # fmt: skip

    def call(self, function, changed_from=None, **more):
        tables = [self.prices, self.traded, self.signal]
        if changed_from is not None:
            later = (self.prices.index > changed_from)[:, None]
            tables = [t * np.exp(0.01 * later * np.random.default_rng(1).standard_normal(t.shape)) for t in tables]  # fmt: skip
        return function(
            sf.Quotes(tables[0], traded=tables[1]), self.estimator, self.allocator,
            constraints=sf.Constraints(groups=self.groups, **self.limits),
            signals={"mine": tables[2]}, **self.settings | more,
        )  # fmt: skip

    def __repr__(self):
        shown = {name: each for name, each in self.settings.items() if name != "exposures"}
        return f"{self.estimator} {self.allocator} {shown} {self.limits}"


def check_limits(case, result, weights):
    """Every limit holds on each date that has an answer, unless the run says that it is delayed."""
    limits, strategy = sf.Constraints(groups=case.groups, **case.limits), result.strategies[0]
    delayed = result.events.query("event == 'spread'")["date"]
    held = weights.dropna().drop(delayed, errors="ignore")
    least, most = limits.invested
    waiting = 1e-7 + (limits.no_trade_band or 0) / 10  # so little cash waits for the next trade
    assert held.sum(axis=1).between(least - waiting, most + waiting).all()
    assert not limits.long_only or (held >= -1e-8).all(axis=None)
    levels = {
        "max_weight": held.max(axis=1), "max_leverage": held.abs().sum(axis=1), "max_holdings": (held != 0).sum(axis=1),
        "max_group_weight": held.T.groupby(case.groups).sum().max(),
    }  # fmt: skip
    for name, figure in (
        ("target_volatility", "forecast"),
        ("max_tracking_error", "active_forecast"),
    ):
        if name in case.limits:
            levels[name] = np.sqrt(result.by_date(figure)[strategy][held.index] * result.periods_per_year)  # fmt: skip
    for name in levels.keys() & case.limits.keys():
        assert (levels[name] <= case.limits[name] * (1 + 1e-5)).all(), name
    assert not (held.abs().where(held != 0) < case.limits.get("min_position", 0) - 1e-8).any(axis=None)  # fmt: skip


def check_refusals(case, result):
    """A date without an answer names limits, and cvxpy finds no portfolio if they are all plain."""
    for event in result.events.query("event == 'unavailable'").itertuples():
        assert any(words in event.detail for words in ("Relax", "conflicts", "unbounded")), event.detail  # fmt: skip
        plain = {"long_only", "max_weight", "max_leverage", "max_group_weight", "max_turnover", "no_trade_band", "turnover_penalty", "budget", "max_trade_volume"}  # fmt: skip
        if case.limits.keys() <= plain and "unbounded" not in event.detail:
            excluded = result.events.query("event == 'excluded' and date == @event.date")["asset"]
            names = case.prices.loc[event.date].dropna().index.difference(excluded)
            w, limits = cp.Variable(len(names)), sf.Constraints(groups=case.groups, **case.limits)
            rules = [w >= 0, cp.sum(w) == limits.invested.least, w <= (limits.max_weight or 1)]
            rules += [(names.map(case.groups) == group) @ w <= (limits.max_group_weight or 1) for group in range(3)]  # fmt: skip
            assert cp.Problem(cp.Minimize(0), rules).solve() == np.inf, event.detail


@pytest.mark.parametrize("seed", SEEDS)
def test_any_settings_go_together(seed, shared, tmp_path):
    case = Case(shared, seed)
    print(case)
    try:
        result = case.call(sf.walk_forward, jobs=1)
    except sf.errors.InfeasibleError as error:
        assert "No date has an answer" in str(error) and "Relax" in str(error)
        return
    (strategy,) = result.strategies
    weights = result.weights(*strategy)
    check_limits(case, result, weights)
    check_refusals(case, result)

    if len(answered := weights.dropna().index):
        date = answered[len(answered) * 2 // 3]
        other = case.call(sf.walk_forward, changed_from=date, jobs=1)
        assert_allclose(other.weights(*strategy)[:date], weights[:date], atol=1e-9)
        today = case.call(sf.target_weights, as_of=date, allow_stale=True)
        assert_allclose(today.weights, weights.loc[date], atol=1e-6)

    result.save(tmp_path, report=False)
    loaded, total = sf.load_result(tmp_path), (1 + result.returns[strategy]).prod() - 1
    for each in (result, loaded):
        for by in ("asset", "group", "factor"):
            assert each.attribution(*strategy, by=by)["contribution"].sum() == pytest.approx(total, abs=1e-9)  # fmt: skip
    assert_allclose(loaded.weights(*strategy), weights, atol=1e-15)
    assert_allclose(loaded.values, result.values, rtol=1e-12)
    numbers = result.summary.select_dtypes("floating").columns
    assert_allclose(loaded.summary[numbers], result.summary[numbers], rtol=1e-8, atol=1e-12)
    assert loaded.notes == result.notes and len(loaded.events) == len(result.events)
