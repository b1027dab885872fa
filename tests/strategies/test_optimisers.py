"""Every optimiser against cvxpy, on seeded random problems with degenerate ones among them."""

import os
from contextlib import suppress

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from conftest import factor_returns
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.accounting.schedule import TradeCosts
from schurfolio.config.asset_index import AssetIndex
from schurfolio.errors import InfeasibleError
from schurfolio.estimators.risk.dense import DenseRisk
from schurfolio.estimators.risk.factored import FactorRisk
from schurfolio.estimators.risk.model import Tracked
from schurfolio.strategies.constraints.regions import RegionBuilder
from schurfolio.strategies.snapshot import Decay, Holdings, Inputs, Pace, Window
from schurfolio.strategies.solvers import active_set, conic, risk_limit

PROBLEMS = int(os.environ.get("SCHURFOLIO_PROBLEMS", 200))
YEAR, HORIZON = 252, 21


class Problem:
    is_factored = False

    def __init__(self, seed, neutral=None, needs_limit=False, scales=False):
        """An allocator that `scales` to a volatility target does not optimise under one."""
        random = np.random.default_rng(seed)

        def maybe(chance):
            return random.random() < chance

        n = self.count = int(random.integers(2, 16))
        self.returns = factor_returns(60, n, seed) * (
            10 ** random.uniform(-1, 0.5, n) if maybe(0.2) else 1
        )
        if maybe(0.1):  # near twins
            self.returns[:, 1] = self.returns[:, 0] + 1e-4 * random.standard_normal(60)
        self.covariance = np.cov(self.returns, rowvar=False)
        self.factors = None
        if self.is_factored:
            fitted = sf.estimator(f"factor:k={1 + seed % 4}").fit(self.returns)
            self.factors, self.covariance = fitted.estimate_, fitted.covariance_
        self.mu = random.normal(0.03, 0.06, n)
        if maybe(0.25):  # ties, and assets without a view
            self.mu = random.choice([-0.05, 0, 0.05], n)
        self.index = random.dirichlet(np.ones(n)) * (random.random(n) > 0.2 * maybe(0.3)) + 1e-300
        self.index /= self.index.sum()
        self.size = random.normal(size=n) * 10.0 ** random.choice([0, 9])
        self.costs = random.choice([0, 0.002, 0.01], n) if maybe(0.5) else None
        neutral = maybe(0.3) if neutral is None else neutral
        long_only = not neutral and maybe(0.6)
        self.budget = (0, 0) if neutral else (0.5, 2) if maybe(0.2) and not scales else (1, 1)
        self.held = None
        if maybe(0.5):
            self.held = random.dirichlet(np.ones(n)) - neutral / n
        level = np.sqrt(self.index @ self.covariance @ self.index * YEAR)
        given = {"long_only": long_only, "budget": self.budget}
        for name, chance, value in [
            ("max_weight", 0.4, min(random.choice([1, 1.5, 3]) / n, 1)),
            ("max_leverage", 0.5 * (not long_only), random.uniform(1, 2)),
            ("max_turnover", 0.3, random.choice([0, 0.2, 0.6])),
            ("max_active_weight", 0.3 * (not neutral), random.choice([0, 0.02, 0.1])),
            (
                "max_tracking_error",
                0.4 * (not neutral),
                min(level * random.uniform(0.05, 0.6), 0.9),
            ),
            ("target_volatility", 0.4 * (not scales), level * random.uniform(0.5, 1.3)),
            (
                "exposure_bounds",
                0.4,
                {"beta": (0, 0) if neutral else (0.8, 1.05), "size": (None, 0)},
            ),
        ]:
            if maybe(chance):
                given[name] = value
        if maybe(0.3):  # these add up to the budget's own row
            given |= {
                "groups": {i: i % 2 for i in range(n)},
                "max_group_weight": random.choice([0.5, 0.7]),
            }
        if needs_limit and not {"target_volatility", "max_tracking_error"} & {*given}:
            given["target_volatility"] = level
        self.book = sf.Constraints(**given)
        # Costs and rates are yearly. Some assets have no impact, and some cost nothing to borrow.
        self.impact = maybe(0.6) * 10 ** random.uniform(-3, 0, n) * (random.random(n) > 0.15)
        self.loans = random.choice([0, 0.003, 0.03, 0.3], n) if maybe(0.6) else None
        self.spread = random.choice([0, 0.01, 0.05])

    @property
    def pace(self):
        if self.costs is None and not self.impact.any():
            return None
        linear = np.zeros(self.count) if self.costs is None else self.costs
        costs = TradeCosts(linear * HORIZON / YEAR, self.impact * HORIZON / YEAR, 0.0)
        return Pace(costs, 5, HORIZON, {"mu": Decay(np.inf, np.inf)})

    def earned(self, w, unit=1):
        loans = 0 if self.loans is None else self.loans @ cp.neg(w)
        return self.mu @ w - loans - self.spread * cp.pos(cp.sum(w) - unit)

    def trading(self, w):
        trades = cp.abs(w if self.held is None else w - self.held)
        impact = self.impact @ trades**1.5 if self.impact.any() else 0
        return impact if self.costs is None else impact + self.costs @ trades

    def ours(self, spec):
        names = np.arange(self.count)
        risk = (
            FactorRisk(self.factors, names) if self.factors else DenseRisk(self.covariance, names)
        )
        risk.benchmark = Tracked(self.index, weights=self.index)
        window = Window(pd.date_range("2024", periods=60), self.returns, self.returns)
        inputs = Inputs(YEAR, {"mu": self.mu}, {"size": self.size}, self.pace)
        inputs = inputs._replace(borrow_rates=self.loans, financing_spread=self.spread)
        now = sf.Snapshot(risk, lambda: window, Holdings(self.held), inputs)
        return sf.allocator(spec).decide(
            now, RegionBuilder(self.book, AssetIndex(names, YEAR)).on(names, now, self.held)
        )

    def deviation(self, w):
        return cp.norm(np.linalg.cholesky(YEAR * self.covariance).T @ w)

    def slacks(self, w, unit=1):
        """Each is at least 0. They are homogeneous in (w, unit), as the Sharpe ratio needs."""
        book, total = self.book, cp.sum(w)
        found = [total - self.budget[0] * unit, self.budget[1] * unit - total]
        found += [w] * book.long_only
        limits = {
            "max_weight": lambda: w,
            "max_leverage": lambda: cp.norm1(w),
            "max_turnover": lambda: 0 if self.held is None else cp.norm1(w - unit * self.held),
            "max_active_weight": lambda: cp.abs(w - unit * self.index),
            "max_tracking_error": lambda: self.deviation(w - unit * self.index),
            "target_volatility": lambda: self.deviation(w),
            "max_group_weight": lambda: cp.hstack([cp.sum(w[::2]), cp.sum(w[1::2])]),
        }
        found += [
            most * unit - of() + 0 * total
            for name, of in limits.items()
            if (most := getattr(book, name)) is not None
        ]
        if book.exposure_bounds:
            beta = self.covariance @ self.index / (self.index @ self.covariance @ self.index) @ w
            least, most = book.exposure_bounds["beta"]
            found += [
                beta - least * unit,
                most * unit - beta,
                -self.size / np.abs(self.size).max() @ w,
            ]
        return found

    def check(self, spec, loss, tolerance=2e-6):
        """Ours is feasible and as good as cvxpy's, or neither finds anything. Gives which."""
        w = cp.Variable(self.count)
        problem = cp.Problem(cp.Minimize(loss(w)), [slack >= 0 for slack in self.slacks(w)])
        try:
            problem.solve(cp.CLARABEL)
        except cp.SolverError:  # too degenerate for it, so there is nothing to compare with
            return False
        if problem.status.startswith("infeasible"):
            with pytest.raises(InfeasibleError):
                self.ours(spec)
            return False
        if problem.status == "unbounded":
            with pytest.raises(sf.NoAnswerError, match="unbounded"):
                self.ours(spec)
            return False
        w.value = self.ours(spec)
        assert min(np.min(slack.value) for slack in self.slacks(w)) > -2e-8
        assert loss(w).value <= problem.value + tolerance * max(1, abs(problem.value))
        return True


def most_are_solved(outcomes):
    assert 0.45 < np.mean([*outcomes]) < 0.95


def mean_variance(seed):
    p, aversion = Problem(seed), [0.5, 5, 50][seed % 3]

    def loss(w):
        variance = cp.quad_form(w, cp.psd_wrap(YEAR * p.covariance))
        return aversion / 2 * variance - p.earned(w) + p.trading(w)

    return p.check(f"mean-variance:risk_aversion={aversion}", loss)


def max_return(seed):
    p = Problem(seed, needs_limit=True)
    return p.check("max-return", lambda w: -p.earned(w))


def min_tracking_error(seed):
    p = Problem(seed, neutral=False)
    return p.check("min-tracking-error", lambda w: p.deviation(w - p.index))


def min_cvar(seed):
    p, level = Problem(seed, neutral=False, scales=True), [0.8, 0.93, 0.99][seed % 3]
    tail = max((1 - level) * 60, 1)
    return p.check(
        f"min-cvar:level={level}", lambda w: 100 * cp.sum_largest(-p.returns @ w, tail) / tail
    )


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("optimiser", [mean_variance, max_return, min_tracking_error, min_cvar])
def test_the_optimum_is_cvxpys(optimiser):
    most_are_solved(map(optimiser, range(PROBLEMS)))


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("optimiser", [mean_variance, max_return, min_tracking_error, min_cvar])
def test_the_optimum_in_factor_form_is_cvxpys(optimiser, monkeypatch):
    monkeypatch.setattr(Problem, "is_factored", True)
    monkeypatch.setattr(FactorRisk, "covariance", property(pytest.fail))
    most_are_solved(map(optimiser, range(PROBLEMS)))


def test_the_search_without_the_kernel_agrees(monkeypatch):
    monkeypatch.setattr(risk_limit, "minimise", lambda *_: (None, active_set.STUCK))
    most_are_solved(map(max_return, range(30)))


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
def test_the_conic_fallback_weighs_impact_too(monkeypatch):
    shapes, compile_shape = [], conic._problem

    def noted(*shape, has_impact):
        shapes.append(has_impact)
        return compile_shape(*shape, has_impact=has_impact)

    monkeypatch.setattr(conic, "_problem", noted)
    monkeypatch.setattr(active_set, "minimise", lambda *_: (None, active_set.STUCK, None))
    monkeypatch.setattr(risk_limit, "minimise", lambda *_: (None, active_set.STUCK))
    most_are_solved(map(mean_variance, range(30)))
    assert sum(shapes) > 10


def test_the_highest_sharpe_ratio_is_cvxpys():
    solved = []
    for seed in range(PROBLEMS):
        p = Problem(seed, neutral=False, scales=True)
        y, unit = cp.Variable(p.count), cp.Variable(nonneg=True)
        rules = [p.earned(y, unit) >= 0.05, *(slack >= 0 for slack in p.slacks(y, unit))]
        problem = cp.Problem(cp.Minimize(p.deviation(y)), rules)
        problem.solve(cp.CLARABEL)
        solved.append(problem.status == "optimal" and unit.value > 1e-5)
        if solved[-1]:
            y.value = p.ours("max-sharpe")
            assert min(np.min(slack.value) for slack in p.slacks(y)) > -2e-8
            ratio = p.earned(y).value / p.deviation(y).value
            assert ratio > 0.05 / problem.value * (1 - 1e-5) - 1e-6
        elif p.mu.any():
            with suppress(sf.NoAnswerError):  # an answer says that nothing is expected to gain
                weights = p.ours("max-sharpe")
                assert p.earned(weights).value <= 0
                assert np.allclose(weights, p.ours("min-variance"), atol=1e-7)
    most_are_solved(solved)


def test_the_turnover_penalty_is_in_mean_variances_whatever_the_risk_aversion():
    p = Problem(1)
    held, penalty, C = np.full(p.count, 1 / p.count), 0.003, YEAR * p.covariance
    w = cp.Variable(p.count)
    risk = cp.quad_form(w, C) / 2 + penalty * C.diagonal().mean() * cp.norm1(w - held)
    cp.Problem(cp.Maximize(p.mu @ w - 20 * risk), [cp.sum(w) == 1, w >= 0]).solve(cp.CLARABEL)
    ours = sf.allocator("mean-variance:risk_aversion=20").allocate(
        p.covariance,
        sf.Constraints(turnover_penalty=penalty),
        held=held,
        signal=p.mu,
        periods_per_year=YEAR,
    )
    assert_allclose(ours, w.value, atol=2e-5)


def test_risk_budgets_are_the_contributions():
    for seed in range(PROBLEMS):
        p, random = Problem(seed), np.random.default_rng(seed)
        budgets = 10 ** random.uniform(-3, 0, p.count) * (np.arange(p.count) != 2)
        names = np.arange(p.count)
        now = sf.Snapshot(DenseRisk(p.covariance, names), inputs=Inputs(risk_budgets=budgets))
        w = sf.allocator("risk-parity").decide(
            now, RegionBuilder(sf.Constraints(), AssetIndex(names)).static(names)
        )
        parts = w * (p.covariance @ w)
        assert_allclose(parts / parts.sum(), budgets / budgets.sum(), rtol=1e-8)


@pytest.mark.parametrize(
    "spec", ["mean-variance", "max-return", "max-sharpe", "min-tracking-error", "min-cvar", "hrp"]
)
def test_limits_that_are_not_convex_hold_together_with_a_limit_on_risk(spec):
    answered = 0
    for seed in range(30):
        p = Problem(seed, neutral=False, scales=True)
        p.book = sf.Constraints(
            max_holdings=6, min_position=0.04, no_trade_band=0.02, max_tracking_error=0.1
        )
        try:
            w = p.ours(spec)
        except sf.NoAnswerError:
            continue
        answered += 1
        assert (
            np.count_nonzero(w) <= 6
            and w[w > 0].min() > 0.04 - 1e-9
            and w.sum() == pytest.approx(1)
        )
        assert p.deviation(w - p.index).value < 0.1 + 1e-8
    assert answered > 15
