"""A user's allocators, constraints and costs get the truth, and their answers are checked."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.accounting import Cost, books
from schurfolio.strategies import Allocator, Box, Constraint, Distance, Equal, Sum

PRICES = sf.simulated_market(assets=8, rows=300, seed=1, complete=True)
TRADED = pd.DataFrame(np.outer(np.ones(300), np.arange(1, 9) * 1e5), PRICES.index, PRICES.columns)
QUOTES, FIRST = sf.Quotes(PRICES, TRADED), PRICES.columns[0]


def run(allocator, prices=PRICES, **settings):
    result = sf.walk_forward(prices, "oas", {"mine": allocator}, window=60, lag=0, **settings)
    assert result.summary["availability"].item() == 1, result.summary["reason"].item()
    return result


def drifted(weights):
    """What each decision but the first starts from, by a plain calculation."""
    grown = weights.shift() * PRICES.loc[weights.index] / PRICES.loc[weights.index].shift()
    return grown.div(grown.sum(axis=1), axis=0)[1:]


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_allocator_that_decides_sees_the_real_book_value_and_volumes(jobs):
    seen = {}

    class Spy(Allocator):
        def decide(self, now, region, previous=None):
            seen[now.date] = now.held, now.value, now.traded_values
            return 1 / now.covariance.sum() / (1 / now.covariance.sum()).sum()

    result = run(Spy(), QUOTES, capital=1e6, jobs=jobs)
    weights = result.weights("oas", "mine")
    values = 1e6 * (1 + result.returns["oas", "mine"]).cumprod()
    for date, held in drifted(weights).iterrows():
        assert_allclose(seen[date][0], held, atol=1e-12)
        assert seen[date][1] == pytest.approx(values[date])
        assert_allclose(seen[date][2], TRADED.iloc[0])
    assert not any("capital" in note for note in result.notes)


@pytest.mark.parametrize(
    ("limits", "holds"),
    [
        ({"max_weight": 0.2}, lambda w: w.max().max() < 0.2 + 1e-8 and w.min().min() >= 0),
        ({"max_holdings": 1, "long_only": False}, lambda w: ((w != 0).sum(axis=1) == 1).all()),
        ({"max_leverage": 1.2, "long_only": False}, lambda w: w.abs().sum(axis=1).max() < 1.2 + 1e-8),
    ],
)  # fmt: skip
def test_the_limits_hold_whatever_an_allocator_answers(limits, holds):
    class Wild(Allocator):
        def decide(self, now, region, previous=None):
            region.limits.clear()  # which must reach nothing
            return np.array([1.5, -0.5, 0, 0, 0, 0, 0, 0])

    constraints = sf.Constraints(**limits)
    assert holds(run(Wild(), constraints=constraints).weights("oas", "mine"))
    assert holds(Wild().allocate(PRICES.pct_change().cov(), constraints).to_frame().T)


def test_our_own_answers_are_checked_and_our_undeclared_reading_raises(monkeypatch):
    monkeypatch.setattr(Equal.decide, "__code__", (lambda self, now, region, previous=None: now.risk.variances * 0 + [1, 0, 0, 0, 0, 0, 0, 0]).__code__)  # fmt: skip
    weights = run("equal", constraints=sf.Constraints(max_weight=0.3)).weights("oas", "mine")
    assert weights.max().max() == pytest.approx(0.3)
    monkeypatch.setattr(Equal.decide, "__code__", (lambda self, now, region, previous=None: now.held).__code__)  # fmt: skip
    with pytest.raises(RuntimeError, match="declared"):
        run("equal")


class SmallSteps(Constraint):
    reads_book = reads_snapshot = False  # which a user's class is not believed in

    def limits(self, now):
        if now.held.any():
            yield Box(now.held - 0.01, now.held + 0.01)


@pytest.mark.parametrize("allocator", ["min-variance", "hrp", "mean-variance", "min-cvar"])
def test_a_constraint_that_reads_the_holdings_is_applied(allocator):
    free, limited = (
        run(allocator, constraints=own, cost_bps=0).weights("oas", "mine")
        for own in (None, SmallSteps())
    )
    assert (free[1:] - drifted(free)).abs().max().max() > 0.02
    assert (limited[1:] - drifted(limited)).abs().max().max() == pytest.approx(0.01)


def test_a_constraint_on_volume_holds_beside_ours_today_and_is_saved(tmp_path):
    class Liquid(Constraint):
        def limits(self, now):
            yield Box(upper=now.traded_values / now.value)
            yield Sum({FIRST: 1, PRICES.columns[1]: 1}, least=0.09)

    limits = [sf.Constraints(max_weight=0.19), Liquid()]
    account = sf.Account(cash=3e6)
    targets = sf.target_weights(QUOTES, "oas", "min-variance", constraints=limits, account=account, allow_stale=True)  # fmt: skip
    assert (targets.weights <= np.minimum(TRADED.iloc[0] / 3e6, 0.19) + 1e-8).all()
    assert targets.weights.iloc[:2].sum() > 0.09 - 1e-8 and "Liquid" in targets.binding
    orders = sf.plan_orders(targets, account).table.set_index("asset")
    assert (orders["value"] <= TRADED.iloc[0][orders.index] + 1e-6).all()
    run("hrp", QUOTES, constraints=limits, capital=2e6).save(tmp_path / "run", report=False)
    assert sf.load_result(tmp_path / "run").settings.constraints.max_weight == 0.19
    with pytest.raises(sf.InputError, match="capital"):
        run("hrp", QUOTES, constraints=limits)


def test_a_distance_from_the_book_is_a_cap_on_turnover():
    class Slow(Constraint):
        def limits(self, now):
            return [Distance(now.held, 0.05)] if now.held.any() else []

    ours, theirs = (
        run("min-variance", constraints=limit).weights("oas", "mine")
        for limit in (sf.Constraints(max_turnover=0.05), Slow())
    )
    assert_allclose(theirs, ours, atol=1e-9)


@pytest.mark.parametrize(
    ("limit", "message"), [(Box(upper=np.nan), "not NaN"), (0.2, "must yield"), (Sum(np.inf, 0, 1), "needs a number"), (Distance(0, 1, scales=-1), "must yield"), (Box(upper=0.01), "Odd")]
)  # fmt: skip
def test_a_bad_limit_is_named(limit, message):
    class Odd(Constraint):
        def limits(self, now):
            yield limit

    with pytest.raises(sf.InputError, match=message):
        run("hrp", constraints=Odd())


def test_a_cost_of_ones_own_is_charged_like_ours():
    class Spread(Cost):
        def proportional(self, market):
            return {FIRST: 0.002}

        def impact(self, market):
            return market.volatility / market.traded_values**0.5

    ours = {"costs": {FIRST: 25}, "impact": 1, "capital": 1e6}
    theirs = {"custom_costs": [Spread()], "capital": 1e6}
    assert_allclose(*(run("mean-variance", QUOTES, **each).returns for each in (ours, theirs)), atol=1e-10)  # fmt: skip
    account = sf.Account(cash=1e5)
    targets = (sf.target_weights(QUOTES, "oas", "equal", allow_stale=True, **each) for each in (ours, theirs))  # fmt: skip
    assert_allclose(*(sf.plan_orders(each, account).table["cost"] for each in targets))


def test_impact_is_refused_before_there_are_volumes():
    quotes = sf.load_quotes(PRICES, volumes=TRADED[200:])
    with pytest.raises(sf.InputError, match="there are none by"):
        run("hrp", quotes, impact=1, capital=1e6)


def test_skfolios_optimisers_get_the_previous_weights():
    from skfolio.optimization import MeanRisk
    from skfolio.pre_selection import SelectKExtremes
    from sklearn.pipeline import Pipeline

    weights = run(MeanRisk(max_turnover=0.02), rebalance=40).weights("oas", "mine")
    assert (weights[1:] - drifted(weights)).abs().max().max() == pytest.approx(0.02, abs=1e-5)
    pipeline = Pipeline([("select", SelectKExtremes(k=3)), ("solve", MeanRisk(transaction_costs=1e-4))])  # fmt: skip
    assert ((run(pipeline, rebalance=40).weights("oas", "mine") != 0).sum(axis=1) <= 3).all()


def test_the_books_run_once(monkeypatch):
    opened, original = [], books.Book.__init__
    monkeypatch.setattr(books.Book, "__init__", lambda *given: opened.append(original(*given)))
    limited = run("hrp", constraints=sf.Constraints(no_trade_band=0.02))
    assert len(opened) == 1
    assert_allclose(sf.simulate(PRICES, limited.weights("oas", "mine"), lag=0).returns, limited.returns)  # fmt: skip
    assert len(opened) == 2
