"""A user's allocators, constraints and costs get the truth, and their answers are checked."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.accounting import Cost, books
from schurfolio.strategies import Allocator, Box, Constraint, Distance, Equal, Region, Sum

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


RAGGED = PRICES.copy()
RAGGED.iloc[170:, 1] = RAGGED.iloc[:100, 2] = np.nan


def today(prices=PRICES, **settings):
    return sf.target_weights(prices, "oas", "min-variance", window=60, allow_stale=True, **settings)


def holding(weights, value=1e6):
    return sf.Account((value * pd.Series(weights, PRICES.columns) / PRICES.iloc[-1]).round())


def filled(account, table):
    signs = np.where(table["side"] == "buy", 1, -1)
    bought = (signs * table["quantity"]).set_axis(table["asset"])
    cash = account.cash - signs @ table["value"] - table["cost"].sum()
    return sf.Account(bought.add(pd.Series(account.holdings), fill_value=0), cash)


class Participation(Constraint):
    def limits(self, now):
        if now.held.any():
            reach = 0.1 * now.traded_values / now.value
            yield Box(now.held - reach, now.held + reach)


@pytest.mark.parametrize("limit", [sf.Constraints(max_turnover=0.05), sf.Constraints(no_trade_band=0.02), Participation()])  # fmt: skip
def test_orders_need_the_account_that_the_targets_were_decided_from(limit):
    weights = [0.3, 0.3, 0.1, 0.1, 0.05, 0.05, 0.05, 0.05]
    account = holding(weights)
    targets = today(QUOTES, constraints=limit, account=account)
    replayed = today(QUOTES, constraints=limit, capital=1e6)
    for made, other in (targets, holding(weights[::-1])), (targets, holding(weights, 1e7)), (replayed, account):  # fmt: skip
        with pytest.raises(sf.InputError, match="`account=`"):
            sf.plan_orders(made, other)
    table = sf.plan_orders(targets, account).table
    assert sf.plan_orders(targets, filled(account, table)).table.empty
    rest = sf.plan_orders(targets, filled(account, table[:1])).table
    assert rest["value"].sum() == pytest.approx(table["value"][1:].sum(), rel=0.02)
    assert sf.plan_orders(replayed, sf.Account(cash=1e6)).gap < 0.01


def test_a_first_purchase_is_held_to_a_limit_at_its_own_size():
    class Liquid(Constraint):
        def limits(self, now):
            yield Box(upper=now.traded_values / now.value)

    targets = today(QUOTES, constraints=Liquid(), capital=1e6)
    assert sf.plan_orders(targets, sf.Account(cash=5e5)).gap < 0.01
    with pytest.raises(sf.InputError, match="`account=`"):
        sf.plan_orders(targets, sf.Account(cash=1e7))


def test_ideal_weights_are_matched_by_name():
    class Reversed(Allocator):
        def ideal(self, risk):
            return pd.Series(np.arange(8) / 28, risk.assets)[:0:-1]

    assert_allclose(Reversed().allocate(PRICES.pct_change().cov()), np.arange(8) / 28)


@pytest.mark.parametrize("limits", [{"no_trade_band": 0.01}, {"max_turnover": 1e-4, "max_weight": 0.13}])  # fmt: skip
def test_an_allocators_state_advances_once_a_date(limits):
    calls = []

    class Counting(Allocator):
        count = 0

        def decide(self, now, region, previous=None):
            assert isinstance(region, Region)
            self.count += 1
            calls.append((now.date, self.count))
            return np.eye(8)[self.count % 8]

    dates = run(Counting(), constraints=sf.Constraints(**limits)).decision_dates
    assert len(calls) > len(dates)
    assert set(calls) == {(date, count) for count, date in enumerate(dates, 1)}


@pytest.mark.parametrize(
    ("methods", "message"),
    [({}, "must override"), ({"impact": lambda self, market: None}, "returned None"), ({"proportional": lambda self, market: pd.Series([0.01] * 8)}, "the assets are")],
)  # fmt: skip
def test_a_cost_is_not_free_by_mistake(methods, message):
    with pytest.raises(sf.InputError, match=message):
        run("equal", custom_costs=[type("Mine", (Cost,), methods)()])


class Stated(Constraint):
    def __init__(self, state):
        self.state = state

    def limits(self, now):
        return self.state(now)


def test_a_limit_may_name_an_ineligible_asset_but_not_an_unknown_one():
    late = PRICES.columns[2]
    weights = run("equal", RAGGED, constraints=Stated(lambda now: Box(upper={late: 0.01}))).weights("oas", "mine")  # fmt: skip
    assert weights[late].max() == pytest.approx(0.01)
    for limit in Box(upper={"TYPO": 0}), Sum({FIRST: 1, "TYPO": 1}, most=0.1):
        with pytest.raises(sf.InputError, match=r"^Unknown Stated asset 'TYPO'"):
            run("equal", constraints=Stated(lambda now, limit=limit: limit))


@pytest.mark.parametrize("allocator", ["equal", "min-variance", "hrp", "risk-parity", "min-cvar"])
def test_the_cash_from_a_delisting_is_invested_as_fast_as_a_users_limit_allows(allocator):
    seen = {}

    def slowly(now):
        seen[now.date] = now.held
        return [Distance(now.held, 0.02)] if now.held.any() else []

    weights = run(allocator, RAGGED, constraints=Stated(slowly)).weights("oas", "mine")
    for date, row in weights[1:].iterrows():
        assert row.sub(seen[date]).abs().sum() < 0.02 + 1e-8
        assert row.sum() == pytest.approx(min(1, seen[date].sum() + 0.02))
    assert allocator != "equal" or weights.sum(axis=1).min() < 0.95
    run(allocator, sf.Quotes(RAGGED, 0 * RAGGED + 2e5), constraints=Participation(), capital=1e7)


def test_a_shortfall_is_raised_as_fast_as_a_users_limit_allows():
    account = sf.Account(holding([1 / 8] * 8).holdings, cash=-2e5)
    slowly = Stated(lambda now: Distance(now.held, 0.05))
    assert today(constraints=slowly, account=account).weights.sum() == pytest.approx(1.2, abs=1e-3)
    with pytest.raises(sf.NoAnswerError, match="budget"):
        today(constraints=[sf.Constraints(budget=1), slowly], account=account)
    with pytest.raises(sf.NoAnswerError, match="Stated"):  # this limit does not read the holdings
        today(constraints=Stated(lambda now: Box(upper=0.1)), account=account)


def test_a_nested_pipeline_gets_the_previous_weights_and_a_failure_is_explained():
    from skfolio.optimization import MeanRisk
    from sklearn.pipeline import Pipeline

    nested = Pipeline([("outer", Pipeline([("solve", MeanRisk(max_turnover=0.02))]))])
    weights = run(nested, rebalance=40).weights("oas", "mine")
    assert (weights[1:] - drifted(weights)).abs().max().max() == pytest.approx(0.02, abs=1e-5)
    with pytest.raises(sf.NoAnswerError, match="no room for reinvesting"):
        sf.target_weights(PRICES, "oas", nested, account=holding([1 / 8] * 8), exclude=[*PRICES.columns[:3]], allow_stale=True)  # fmt: skip


def test_a_setup_error_stops_the_run_and_a_bug_is_located():
    with pytest.raises(sf.InputError, match=r"^The account's value.*`capital`"):
        run("equal", QUOTES, constraints=Participation())
    assert "`capital`" in sf.walk_forward(PRICES, "oas", lambda now: now.value, window=60).summary["reason"].item()  # fmt: skip

    def mistaken(now):
        return now.held["nothing"]

    place = (
        rf"KeyError: 'nothing' \(test_own_code.py, line {mistaken.__code__.co_firstlineno + 1}\)"
    )
    for start in today, lambda **settings: run("equal", **settings):
        with pytest.raises(sf.NoAnswerError, match=place) as caught:
            start(constraints=Stated(mistaken))
        assert not isinstance(caught.value, sf.InputError)


@pytest.mark.parametrize("name", ["value", "traded_values"])
def test_allocate_gives_advice_that_can_be_followed(name):
    with pytest.raises(sf.InputError, match="use `walk_forward`"):
        Equal().allocate(PRICES.pct_change().cov(), [Stated(lambda now: getattr(now, name))])
