"""What must hold of orders under any settings, on seeded random accounts."""

import os
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from conftest import fill

import schurfolio as sf
from schurfolio.data import Lot

SEEDS = range(int(os.environ.get("SCHURFOLIO_SEEDS", 300)))
ALLOCATORS = [None, "equal", "hrp", "schur", "min-variance", "risk-parity", "inverse-volatility", "max-diversification", "nco", "min-cvar", "max-sharpe", "mean-variance"]  # fmt: skip


@cache
def market(count):
    prices = sf.simulated_market(assets=count, rows=400, seed=count, complete=True)
    return (prices * 10 ** np.random.default_rng(count).uniform(-1.3, 0.7, count)).round(4)


@dataclass
class Case:
    prices: pd.DataFrame
    account: sf.Account
    settings: dict
    lots: object
    min_order: float

    @property
    def limits(self):
        return self.settings["constraints"]

    def plan(self, account=None, **settings):
        account = account or self.account
        targets = sf.target_weights(self.prices, "oas", account=account, **self.settings | settings)
        return targets, sf.plan_orders(targets, account, self.lots, self.min_order)

    def weights(self, account):
        values = pd.Series(account.holdings, self.prices.columns).fillna(0) * self.prices.iloc[-1]
        return values / (values.sum() + account.cash - self.settings["leave_cash"])


def random_case(seed):
    random = np.random.default_rng(seed)
    count = int(random.choice([4, 6, 9, 15, 30]))
    prices = market(count)[: random.integers(70, 400)]
    names, value = prices.columns, 10 ** random.uniform(3.7, 7)

    def some(chance, **options):
        return {name: option for name, option in options.items() if random.random() < chance}

    long_only = random.random() < 0.8
    limits = some(
        0.2,
        max_weight=min(random.uniform(1.2, 3) / count, 1),
        bounds={names[0]: (0, random.choice([0, 1e-4, 0.05]))},
        max_group_weight=random.uniform(0.36, 0.6),
        max_holdings=max(4, count // 2),
        min_position=0.4 / count,
        target_volatility=random.uniform(0.06, 0.2),
        max_turnover=random.choice([0.3, 5]),
    )
    limits |= some(0.5, no_trade_band=random.choice([0.002, 0.01, 0.05]))
    limits |= some(0.08, turnover_penalty=0.005, exposure_bounds={"beta": (0.8, 0.9)})
    limits |= {} if long_only else some(0.6, max_leverage=1.4, min_weight=-0.1)
    groups = {name: at % 3 for at, name in enumerate(names)}
    lots = random.choice([None, None, 0.001, 10, Lot(0.01, 0.05, 10), Lot(1e-8)])
    held = random.dirichlet(np.full(count, random.choice([1, 30]))) * value / prices.iloc[-1]
    held = held.round(0 if isinstance(lots, Lot) else random.choice([0, 3]))
    held *= random.random(count) < random.choice([0, 0.7, 1, 1])
    worth = held @ prices.iloc[-1]
    cash = round(random.choice([0, 1, 0.03 * worth, -0.05 * worth, worth]) if worth else value, 2)
    settings = {
        "allocator": random.choice(ALLOCATORS), "window": 60, "allow_stale": True,
        "constraints": sf.Constraints(long_only, groups=groups, **limits),
        "cost_bps": random.choice([0, 5, 40]), "fee": random.choice([0, 0, 1.0]),
        "leave_cash": round(random.choice([0, 0, 0.01, 0.2]) * (worth + cash), 2),
    } | some(0.2, hold=[names[1]], exclude=[names[2]])  # fmt: skip
    account = sf.Account(held[held != 0], cash)
    return Case(prices, account, settings, lots, random.choice([0, 0, 20, 0.004 * value]))


@cache
def answered():
    """The cases that have orders; the others conflict, or are too small for their lots."""
    found = {}
    for seed in SEEDS:
        try:
            found[seed] = (case := random_case(seed)), *case.plan()
        except sf.NoAnswerError:
            continue
        except sf.InputError as error:  # what is held may leave too little to sell
            assert "hold" in case.settings and "Selling all that `hold` allows" in str(error)
    assert len(found) > 0.75 * len(SEEDS)
    return found


def test_a_second_run_orders_nothing():
    repeated = []
    for seed, (case, _, orders) in answered().items():
        priced = case.settings["allocator"] == "mean-variance" and case.settings["cost_bps"]
        if priced or case.limits.turnover_penalty or case.limits.max_turnover == 0.3:
            continue
        if len(case.plan(fill(case.account, orders))[1].table):
            repeated.append(seed)
    assert not repeated


def test_the_cash_is_left_and_no_cap_is_passed():
    for seed, (case, _, orders) in answered().items():
        after, limits, hold = fill(case.account, orders), case.limits, case.settings.get("hold", [])
        assert after.cash >= case.settings["leave_cash"] - 1e-7, seed
        assert after.cash == pytest.approx(orders.cash, abs=1e-6), seed
        weights = case.weights(after)
        # An exchange takes no order under its least value, so such a remainder has to stay.
        stuck = (weights * orders.before != 0) & (weights.abs() < 12 / case_value(case))
        free = weights.drop(hold).mask(stuck & isinstance(case.lots, Lot), 0)
        caps = pd.Series(limits.max_weight or np.inf, weights.index)
        caps.update({asset: most for asset, (_, most) in limits.bounds.items()})
        assert (free <= caps[free.index] + 1e-8).all(), seed
        assert free.min() >= (limits.min_weight or (0 if limits.long_only else -9)) - 1e-8, seed
        for members in limits.members.values():
            had_to = max(limits.max_group_weight or 9, weights[members].filter(hold).sum())
            assert free.reindex(members).fillna(weights).sum() <= had_to + 1e-8, seed
        assert weights.abs().sum() <= (limits.max_leverage or np.inf) + 1e-8, seed


def case_value(case):
    held = pd.Series(case.account.holdings, case.prices.columns).fillna(0)
    return held @ case.prices.iloc[-1] + case.account.cash - case.settings["leave_cash"]


def test_what_is_held_stays_and_what_is_closed_goes_whole():
    for seed, (case, targets, orders) in answered().items():
        after, table = fill(case.account, orders), orders.table.set_index("asset")
        assert not table.index.isin(case.settings.get("hold", [])).any(), seed
        left = pd.Series(after.holdings, case.prices.columns).fillna(0)
        if not isinstance(case.lots, Lot):
            assert not left[case.settings.get("exclude", [])].any(), seed
            closed = left[targets.weights.abs() < 1e-12]
            # Under a band, the rounded book may call for a position that the targets had dropped.
            assert not closed.any() or (
                case.limits.no_trade_band and orders.weights[closed.index].max() > 1e-3
            ), seed
        others = table[left[table.index].abs() > (0.06 if isinstance(case.lots, Lot) else 0)]
        assert (others["value"] >= case.min_order - 1e-6).all(), seed
        lots = others["quantity"] / getattr(case.lots, "step", case.lots or 1)
        assert np.allclose(lots, lots.round(), rtol=1e-13, atol=1e-6), seed


def test_the_book_ends_near_its_targets_or_the_cause_is_named():
    refused = 0
    for seed in SEEDS[:100]:
        case = replace(
            random_case(seed), lots=[1, 100, 1000][seed % 3], min_order=3000 * (seed % 2)
        )
        try:
            targets, orders = case.plan()
        except sf.NoAnswerError as error:
            if "away from its targets" in str(error):
                refused += 1
                assert "`lot_size`" in str(error) or "`min_order=3000`" in str(error), seed
            continue
        gaps = case.weights(fill(case.account, orders)) - targets.weights
        assert abs(gaps.sum()) < 0.2 * max(targets.weights.abs().sum(), 1), seed
        assert gaps.abs().sum() < 0.4 * max(targets.weights.abs().sum(), 1), seed
    assert 15 < refused < 70


def banded(seed):
    """A long book with a band, fractional lots and nothing else that the backtest lacks."""
    case = random_case(seed)
    band = case.limits.no_trade_band or 0.03
    limits = replace(
        case.limits,
        no_trade_band=band,
        max_turnover=None,
        exposure_bounds={},
        max_holdings=None if case.limits.max_weight else case.limits.max_holdings,
    )
    study = {name: case.settings[name] for name in ("allocator", "window", "cost_bps")}
    return case.prices.columns.size, study | {"constraints": limits, "lag": 0}


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 12])
def test_a_band_trades_on_the_backtests_dates(seed):
    count, study = banded(seed)
    prices = market(count)
    result = sf.walk_forward(prices, "oas", study.pop("allocator") or "hrp", jobs=1, **study)
    account, traded = sf.Account(cash=1e7), {}
    for date in result.decision_dates:
        targets = sf.target_weights(prices, *result.baseline, as_of=date, account=account, **study)
        orders = sf.plan_orders(targets, account, 1e-6)
        account, traded[date] = fill(account, orders), orders.table["value"].sum() / 1e7
    tested = result.by_date("turnover").iloc[1:, 0].dropna()
    # Costs can tip a capped weight over by a hair, which only the account trims.
    assert (pd.Series(traded)[tested.index] > 1e-4).tolist() == (tested > 1e-4).tolist()


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 6])
def test_under_a_band_cash_moves_without_disturbing_the_rest(seed):
    count, study = banded(seed)
    limits = sf.Constraints(no_trade_band=study["constraints"].no_trade_band)
    allocator = ["equal", "hrp", "min-variance", "risk-parity"][seed % 4]
    settings = study | {"constraints": limits, "allocator": allocator, "allow_stale": True}
    case = Case(market(count), sf.Account(cash=1e6), settings, None, 0)
    account = fill(case.account, case.plan()[1])
    for money, side in ((30_000, "buy"), (-30_000, "sell"), (2e6, "buy")):
        orders = case.plan(replace(account, cash=account.cash + money))[1]
        assert {*orders.table["side"]} == {side}
        assert 0 <= orders.cash < 1e-3 * (1e6 + money)
    assert case.plan(replace(account, cash=account.cash + 1))[1].table.empty
