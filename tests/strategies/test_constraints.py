import itertools

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from conftest import OF_RISK_ALONE, random_covariance
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.errors import InfeasibleError
from schurfolio.strategies.solvers import active_set, conic, solver

TOLERANCE = 1e-8


def random_case(seed, convex):
    """A covariance, a drifted book, and a random half of the constraints."""
    random = np.random.default_rng(seed)
    count = int(random.integers(4, 30))
    long_only = random.random() < 0.6
    options = {
        "max_weight": random.uniform(1.1, 4) / count,
        "min_weight": 0.2 / count if long_only else -1 / count,
        "bounds": {0: (0.05, 0.3), 2: (None, 0.01)},
        "group_bounds": {"g0": (0.3, 0.5), "g1": (None, 0.3)},
        "max_group_weight": 0.45,
        "max_leverage": random.choice([1, 1.3]),
        "max_turnover": random.uniform(0.05, 0.9),
        "turnover_penalty": random.uniform(0, 0.05),
    }
    if not convex:
        options |= {
            "max_holdings": max(4, count // 2), "min_position": 0.6 / count,
            "no_trade_band": 0.2 / count, "target_volatility": random.uniform(0.08, 0.3),
        }  # fmt: skip
    chosen = {name: value for name, value in options.items() if random.random() < 0.4}
    book = sf.Constraints(long_only, groups={i: f"g{i % 3}" for i in range(count)}, **chosen)
    held = random.dirichlet(np.full(count, 5)) * (random.random(count) < 0.8)
    return random_covariance(count, seed), book, held / max(held.sum(), 1e-9)


def slacks(w, book, held, norm):
    """Every convex constraint as something that must not be negative, straight from its meaning."""
    found = [w] if book.long_only else []
    for i in range(len(held)):
        least, most = book.bounds.get(i, (None, None))
        least, most = (
            book.min_weight if least is None else least,
            book.max_weight if most is None else most,
        )
        found += [] if least is None else [w[i] - least]
        found += [] if most is None else [most - w[i]]
    for group in range(3):
        least, most = book.group_bounds.get(f"g{group}", (None, book.max_group_weight))
        found += [] if least is None else [w[group::3].sum() - least]
        found += [] if most is None else [most - w[group::3].sum()]
    found += [] if book.max_leverage is None else [book.max_leverage - norm(w)]
    return found + ([] if book.max_turnover is None else [book.max_turnover - norm(w - held)])


def oracle(covariance, book, held, ideal):
    w = cp.Variable(len(held))
    risk = cp.quad_form(w - ideal, cp.psd_wrap(covariance / covariance.diagonal().mean()))
    objective = risk / 2 + (book.turnover_penalty or 0) * cp.norm1(w - held)
    rules = [cp.sum(w) == 1, *(slack >= 0 for slack in slacks(w, book, held, cp.norm1))]
    cp.Problem(cp.Minimize(objective), rules).solve(
        cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12
    )
    return w.value


@pytest.mark.parametrize("route", ["block", "cautious", "cvxpy"])
@pytest.mark.parametrize("spec", ["schur", "min-variance"])
def test_the_projection_is_cvxpys(spec, route, monkeypatch):
    if route == "cautious":
        monkeypatch.setattr(solver, "_BLOCK_STEPS", 0)
    elif route == "cvxpy":
        monkeypatch.setattr(active_set, "minimise", lambda *_: (None, active_set.STUCK, None))
    allocator, outcomes = sf.allocator(spec), []
    for seed in range(20 if route == "cvxpy" else 80):
        covariance, book, held = random_case(seed, convex=True)
        ideal = allocator.allocate(covariance, sf.Constraints(long_only=False))
        expected = oracle(covariance, book, held, ideal)
        outcomes.append(expected is None)
        if expected is None:
            with pytest.raises(InfeasibleError):
                allocator.allocate(covariance, book, held=held)
        else:
            assert_allclose(allocator.allocate(covariance, book, held=held), expected, atol=2e-5)
    assert 0 < np.mean(outcomes) < 0.5


def test_cvxpy_compiles_a_shape_once(monkeypatch):
    monkeypatch.setattr(active_set, "minimise", lambda *_: (None, active_set.STUCK, None))
    conic._problem.cache_clear()
    for seed in range(3):
        book = sf.Constraints(max_turnover=0.1 + seed)
        sf.allocator("min-variance").allocate(random_covariance(5, seed), book, held=[0.2] * 5)
    assert conic._problem.cache_info().misses == 1
    assert conic._problem(5, 1, 1, 5, has_impact=False).is_dpp()
    assert conic._problem(5, 1, 1, 5, has_impact=True).is_dpp()


def test_cvxpy_does_not_remember_what_it_solved_before(monkeypatch):
    def solve(seed):
        book = sf.Constraints(max_turnover=0.1 + seed)
        return sf.allocator("min-variance").allocate(
            random_covariance(5, seed), book, held=[0.2] * 5
        )

    monkeypatch.setattr(active_set, "minimise", lambda *_: (None, active_set.STUCK, None))
    conic._problem.cache_clear()
    first, _, again = map(solve, (1, 2, 1))
    conic._problem.cache_clear()
    _, second = map(solve, (2, 1))
    assert first.tolist() == again.tolist() == second.tolist()


@pytest.mark.parametrize("name", OF_RISK_ALONE)
def test_every_constraint_holds_whatever_the_order_and_scale(name):
    answered = 0
    for seed in range(120):
        covariance, book, held = random_case(seed, convex=False)
        try:
            w = sf.allocator(name).allocate(covariance, book, held=held, periods_per_year=252)
        except InfeasibleError:
            continue
        answered += 1
        for slack in slacks(w, book, held, lambda x: np.abs(x).sum()):
            assert np.min(slack) >= -TOLERANCE
        assert w.sum() <= 1 + TOLERANCE
        assert book.target_volatility or w.sum() >= 1 - TOLERANCE
        assert np.sqrt(252 * w @ covariance @ w) <= (book.target_volatility or 9) + TOLERANCE
        assert np.count_nonzero(w) <= (book.max_holdings or 99)
        assert np.abs(w[w != 0]).min() >= (book.min_position or 0) - TOLERANCE
        shuffled = pd.DataFrame(7 * covariance).iloc[::-1, ::-1]
        again = sf.allocator(name).allocate(
            shuffled, book, held=pd.Series(held), periods_per_year=36
        )
        assert_allclose(again.sort_index(), w, atol=1e-7)
    assert answered > 60


@pytest.mark.parametrize("name", ["equal", "hrp", "risk-parity"])
def test_no_trade_is_smaller_than_the_band_where_nothing_forces_one(name):
    for seed in range(60):
        covariance, _, held = random_case(seed, convex=False)
        book = sf.Constraints(no_trade_band=0.4 / len(held))
        trades = (w := sf.allocator(name).allocate(covariance, book, held=held)) - held
        assert (
            np.abs(trades[(trades != 0) & (w != 0)]).min(initial=1)
            >= book.no_trade_band - TOLERANCE
        )


def test_a_cap_forces_a_trade_of_its_own_size_and_not_of_the_bands():
    held, book = [0.301, 0.299, 0.2, 0.2], sf.Constraints(max_weight=0.3, no_trade_band=0.05)
    weights = sf.allocator("inverse-variance").allocate(np.diag([1, 1, 2, 2]), book, held=held)
    assert weights[0] == pytest.approx(0.3) and np.abs(weights - held).sum() == pytest.approx(0.002)


def test_a_volatility_target_scales_down_and_never_up():
    def weights(target):
        book = sf.Constraints(target_volatility=target)
        return sf.allocator("equal").allocate(np.eye(4) * 0.16, book, periods_per_year=1)

    assert_allclose(weights(0.1), 0.125)
    assert_allclose(weights(0.5), 0.25)


def test_the_cardinality_heuristic_comes_close_to_the_best_subset():
    ratios = []
    for seed in range(10):
        covariance = random_covariance(9, seed)
        minimum = sf.allocator("min-variance")
        subsets = (covariance[np.ix_(s, s)] for s in itertools.combinations(range(9), 3))
        best = min((w := minimum.allocate(block)) @ block @ w for block in subsets)
        w = minimum.allocate(covariance, sf.Constraints(max_holdings=3))
        ratios.append(w @ covariance @ w / best)
    assert min(ratios) >= 1 - 1e-9 and np.mean(ratios) < 1.05


SECTORS = {"tech": ["TECH1", "TECH2"], "bank": ["BANK1", "BANK2"]}


@pytest.mark.parametrize(
    ("options", "named", "innocent"),
    [
        ({"max_weight": 0.1, "group_bounds": {"tech": (0.3, None), "bank": (0, 0.5)}}, ["max_weight=0.1", "group tech"], "bank"),
        ({"max_weight": 0.9, "group_bounds": {"tech": (0.6, 1), "bank": (0.6, 1)}}, ["long_only", "tech", "bank"], "max_weight"),
        ({"bounds": {"TECH1": (0.3, 1)}, "max_group_weight": 0.2}, ["the bounds of TECH1", "group tech"], "bank"),
        ({"max_weight": 0.2, "max_holdings": 4}, ["max_holdings", "4 x 0.2 < 1"], "tech"),
        ({"max_weight": 0.2, "min_position": 0.3}, ["min_position", "max_weight"], "tech"),
        ({"bounds": {"TECK1": (0, 1)}}, ["Did you mean 'TECH1'"], "bank"),
    ],
)  # fmt: skip
def test_conflicts_are_named_before_the_run(market, options, named, innocent):
    with pytest.raises(sf.InputError) as refusal:
        sf.walk_forward(
            market, constraints=sf.Constraints(groups=SECTORS, **options), progress=pytest.fail
        )
    assert all(name in str(refusal.value) for name in named)
    assert innocent not in str(refusal.value)


def test_turnover_is_measured_from_the_drifted_book():
    prices = sf.simulated_market(assets=15, rows=300, complete=True)

    def run(cap, lag):
        book = sf.Constraints(max_turnover=cap)
        return sf.walk_forward(
            prices, "oas", "schur", window=40, lag=lag, cost_bps=0, constraints=book
        )

    targets = run(0.05, lag=0).weights("oas", "schur")
    drifted = (targets / prices.loc[targets.index]).shift() * prices.loc[targets.index]
    changes = (targets - drifted.div(drifted.sum(axis=1), axis=0)).abs().sum(axis=1)[1:]
    assert_allclose(changes, 0.05, atol=1e-10)
    assert run(0.05, lag=1).summary["turnover"].item() == pytest.approx(0.05, abs=0.003)
    assert run(0, lag=3).summary["turnover"].item() == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("lag", [0, 1])
def test_a_wide_band_trades_nothing(lag):
    prices = sf.simulated_market(assets=5, rows=200, complete=True)

    def run(**settings):
        return sf.walk_forward(prices, "oas", "equal", window=40, lag=lag, **settings)

    banded = run(rebalance=10, constraints=sf.Constraints(no_trade_band=0.5))
    assert banded.summary["turnover"].item() == 0
    assert_allclose(banded.returns, run(rebalance=999).returns, atol=1e-14)


def test_a_book_of_constraints_has_no_look_ahead_and_ignores_jobs():
    prices = sf.simulated_market(assets=90, rows=300)
    book = sf.Constraints(turnover_penalty=0.002, no_trade_band=0.002, target_volatility=0.08)
    full, cut = (
        sf.walk_forward(p, ["oas", "ew"], "schur", window=100, constraints=book, jobs=jobs).returns
        for p, jobs in ((prices, 1), (prices[:250], 2))
    )
    pd.testing.assert_frame_equal(cut, full[: len(cut)], check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target_volatility": 10}, "2 or less"),
        ({"max_weight": 5}, "between 0 and 1"),
        ({"bounds": {"A": (0.5, 0.1)}}, "above its most"),
        ({"bounds": {"A": 0.5}}, "a pair"),
        ({"bounds": {"A": (-0.1, 0.1)}}, "long_only=False"),
        ({"groups": SECTORS, "group_bounds": {"teck": (0, 1)}}, "Did you mean 'tech'"),
        ({"max_group_weight": 0.3}, "needs `groups`"),
        ({"max_leverage": 0.5}, "below the budget, 1"),
    ],
)
def test_bad_constraints(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.Constraints(**options)


def test_an_unknown_holding_is_an_error():
    with pytest.raises(sf.InputError, match="Unknown held asset 'Z'"):
        sf.allocator("equal").allocate(np.eye(2), held={"Z": 1})
