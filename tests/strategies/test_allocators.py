import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from allocation._schur.bridge import bisection_tree, bridge_weights
from conftest import OF_RISK_ALONE, factor_returns, random_covariance
from numpy.testing import assert_allclose
from skfolio.cluster import HierarchicalClustering
from skfolio.optimization import (
    HierarchicalEqualRiskContribution,
    MeanRisk,
    NestedClustersOptimization,
)

import schurfolio as sf
from schurfolio.numerics.clustering import cluster

LONG_SHORT = sf.Constraints(long_only=False)
BOOKS = {
    "long-short": LONG_SHORT,
    "long-only": sf.Constraints(),
    "capped": sf.Constraints(max_weight=0.08),
    "boxed": sf.Constraints(long_only=False, min_weight=-0.02, max_weight=0.1),
}
every_book = pytest.mark.parametrize("book", BOOKS.values(), ids=BOOKS)
every_allocator = pytest.mark.parametrize("name", OF_RISK_ALONE)


def allocate(spec, covariance, constraints=None):
    return sf.allocator(spec).allocate(covariance, constraints)


def oracle(covariance, book, ideal=0.0):
    weights = cp.Variable(len(covariance))
    rules = [cp.sum(weights) == 1]
    if book.long_only or book.min_weight is not None:
        rules.append(weights >= (book.min_weight or 0))
    if book.max_weight is not None:
        rules.append(weights <= book.max_weight)
    risk = cp.quad_form(weights - ideal, cp.psd_wrap(covariance / covariance.diagonal().mean()))
    problem = cp.Problem(cp.Minimize(risk), rules)
    problem.solve(cp.OSQP, eps_abs=1e-13, eps_rel=1e-13, max_iter=200_000, polishing=True)
    return weights.value


def plain_hrp(covariance, order):
    """López de Prado's recursive bisection."""

    def variance(members):
        block = covariance[np.ix_(members, members)]
        weights = 1 / block.diagonal() / np.sum(1 / block.diagonal())
        return weights @ block @ weights

    weights, groups = np.ones(len(order)), [order]
    for group in groups:
        if len(group) > 1:
            left, right = np.split(group, [len(group) // 2])
            share = variance(right) / (variance(left) + variance(right))
            weights[left] *= share
            weights[right] *= 1 - share
            groups += [left, right]
    return weights


def plain_bridge(Q, b, gamma):
    if len(b) == 1:
        return b / Q[0]
    halves, entries = (slice(len(b) // 2), slice(len(b) // 2, None)), []
    for i, j in (halves, halves[::-1]):
        hedge = Q[i, j] @ np.linalg.inv(Q[j, j])
        q, c = Q[i, i] - gamma * hedge @ Q[j, i], b[i] - gamma * hedge @ b[j]
        z, v = plain_bridge(q, c, gamma), c / q.diagonal()
        f = (1 - gamma) * (c @ v) ** 2 / (v @ q @ v) + gamma * (c @ z) ** 2 / (z @ q @ z)
        entries.append(z * f / (c @ z))
    return np.concatenate(entries)


@pytest.fixture(params=["simulated", "us_100", "crypto_binance"])
def covariance(request):
    if request.param == "simulated":
        return random_covariance(37)
    path = request.getfixturevalue("shared") / "panels" / f"{request.param}.parquet"
    returns = sf.load_prices(path).pct_change().iloc[-252:]
    return sf.estimator("ledoit-wolf").fit(returns).covariance_


@every_book
def test_gamma_0_is_hrp(covariance, book):
    plain = plain_hrp(covariance, cluster(covariance).order)
    expected = plain if plain.max() <= (book.max_weight or 1) else oracle(covariance, book, plain)
    assert_allclose(allocate("hrp", covariance, book), expected, atol=1e-9, rtol=0)
    assert_allclose(allocate("schur:gamma=0", covariance, book), expected, atol=1e-9, rtol=0)


@every_book
def test_gamma_1_is_minimum_variance(covariance, book):
    expected = oracle(covariance, book)
    if book is LONG_SHORT:
        direction = np.linalg.solve(covariance, np.ones(len(covariance)))
        expected = direction / direction.sum()
    assert_allclose(allocate("schur:gamma=1", covariance, book), expected, atol=1e-9, rtol=0)
    assert_allclose(allocate("min-variance", covariance, book), expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize("gamma", [0.2, 0.5, 0.9])
@every_book
def test_the_bridge_is_its_formula_then_the_projection(covariance, gamma, book):
    order = cluster(covariance).order
    ideal = np.empty(len(order))
    ideal[order] = plain_bridge(covariance[np.ix_(order, order)], np.ones(len(order)), gamma)
    expected = oracle(covariance, book, ideal / ideal.sum())
    assert_allclose(allocate(f"schur:gamma={gamma}", covariance, book), expected, atol=1e-9, rtol=0)


@pytest.mark.parametrize("gamma", [0, 1])
def test_the_ends_match_a_peer(covariance, gamma):
    tree = bisection_tree(cluster(covariance).order)
    expected = bridge_weights(covariance, tree, gamma=gamma, eta=gamma)
    assert_allclose(allocate(f"schur:gamma={gamma}", covariance, LONG_SHORT), expected, atol=1e-11)


def test_risk_parity_equalises_contributions(covariance):
    weights = allocate("risk-parity", covariance)
    contributions = weights * (covariance @ weights)
    assert weights.min() > 0
    assert_allclose(contributions, contributions.mean(), rtol=1e-9)


@pytest.mark.parametrize("book", [sf.Constraints(), LONG_SHORT])
def test_max_diversification_has_the_highest_ratio(covariance, book):
    deviations = np.sqrt(covariance.diagonal())
    best = cp.Variable(len(covariance), nonneg=book.long_only)
    risk = cp.quad_form(best, cp.psd_wrap(covariance / deviations.mean() ** 2))
    cp.Problem(cp.Minimize(risk), [deviations / deviations.mean() @ best == 1]).solve(
        cp.OSQP, eps_abs=1e-12, eps_rel=1e-12
    )
    assert_allclose(
        allocate("max-diversification", covariance, book), best.value / best.value.sum(), atol=1e-7
    )


@pytest.mark.parametrize("clusters", [2, 5])
def test_herc_and_nco_are_skfolios(clusters):
    returns = factor_returns(300, 25)
    sample, tree = np.cov(returns, rowvar=False), HierarchicalClustering(max_clusters=clusters)
    herc = HierarchicalEqualRiskContribution(hierarchical_clustering_estimator=tree).fit(returns)
    assert_allclose(allocate(f"herc:clusters={clusters}", sample), herc.weights_, atol=1e-9)
    for floor, book in ((0, None), (None, LONG_SHORT)):
        least = MeanRisk(min_weights=floor, max_weights=None, scale_objective=1e4)
        nco = NestedClustersOptimization(least, least, clustering_estimator=tree, cv="ignore").fit(
            returns
        )
        assert_allclose(allocate(f"nco:clusters={clusters}", sample, book), nco.weights_, atol=2e-4)


def tied_covariances():
    deviations = np.linspace(1, 3, 15)
    twins = factor_returns(80, 15)
    twins[:, 7] = twins[:, 11] = twins[:, 2]
    return {
        "generic": random_covariance(15),
        "diagonal": np.diag(deviations**2),
        "equal correlations": (0.3 + 0.7 * np.eye(15)) * np.outer(deviations, deviations),
        "exchangeable": 0.3 + 0.7 * np.eye(15),
        "unit variances": np.corrcoef(factor_returns(80, 15), rowvar=False),
        "twins": sf.estimator("ledoit-wolf").fit(twins).covariance_,
    }


@every_allocator
@every_book
@pytest.mark.parametrize("kind", tied_covariances())
def test_order_and_scale_do_not_matter(name, book, kind):
    covariance = tied_covariances()[kind]
    expected = allocate(name, covariance, book)
    assert expected.sum() == pytest.approx(1, abs=1e-12)
    for seed, scale in enumerate([1e-12, 0.37, 1, 1e6]):
        order = np.random.default_rng(seed).permutation(15)
        shuffled = allocate(name, scale * covariance[np.ix_(order, order)], book)
        assert_allclose(shuffled, expected[order], atol=1e-8)


@every_allocator
def test_one_asset_takes_everything(name):
    assert allocate(name, [[0.04]]) == pytest.approx([1])


def test_labels_are_matched_and_kept():
    covariance = pd.DataFrame([[0, 4], [1, 0]], index=["B", "A"], columns=["A", "B"])
    assert allocate("min-variance", covariance).to_dict() == pytest.approx({"A": 0.8, "B": 0.2})


@pytest.mark.parametrize(
    ("spec", "covariance", "book", "expected"),
    [
        *[("min-variance", np.diag([s, 4 * s]), None, [0.8, 0.2]) for s in (1e-16, 1e-4, 1e6)],
        ("schur:gamma=0", [[4, 1.5], [1.5, 1]], None, [0.2, 0.8]),
        ("schur:gamma=1", [[4, 1.5], [1.5, 1]], LONG_SHORT, [-0.25, 1.25]),
        ("schur:gamma=1", [[4, 1.5], [1.5, 1]], None, [0, 1]),
        ("schur:gamma=1", [[1, 1, 1], [1, 4, 2], [1, 2, 5]], LONG_SHORT, [1, 0, 0]),
        ("hrp", np.diag([1, 4]), None, [0.8, 0.2]),
        ("hrp", np.diag([4, 1]), None, [0.2, 0.8]),
        ("hrp", np.diag([1, 100, 100, 100]), sf.Constraints(max_weight=0.3), [0.3] + [0.7 / 3] * 3),
        ("min-variance", random_covariance(10), sf.Constraints(max_weight=0.1), [0.1] * 10),
        ("inverse-variance", [[1, 0.9], [0.9, 3]], None, [0.75, 0.25]),
        ("equal", [[1, 0.9], [0.9, 3]], None, [0.5, 0.5]),
    ],
)
def test_known_answers(spec, covariance, book, expected):
    assert_allclose(allocate(spec, covariance, book), expected, atol=1e-12)


def test_an_impossible_cap_is_refused():
    with pytest.raises(sf.InputError, match=r"3 x 0\.3 < 1"):
        allocate("hrp", np.eye(3), sf.Constraints(max_weight=0.3))


@every_allocator
@pytest.mark.parametrize(
    "matrix",
    [
        [[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]],
        [[1, 0.5], [0.1, 1]],
        [[1, np.nan], [np.nan, 1]],
        [[-1, 0], [0, 1]],
        np.ones((2, 3)),
        [],
    ],
)
def test_what_is_not_a_covariance_is_refused(name, matrix):
    with pytest.raises(sf.InputError, match="Not a covariance matrix"):
        allocate(name, matrix)


@pytest.mark.parametrize("book", [None, LONG_SHORT])
def test_twins_are_named(book):
    returns = pd.DataFrame(factor_returns(99, 4), columns=list("ACDE")).assign(B=lambda t: t["A"])
    with pytest.raises(sf.NoAnswerError, match="A and B move identically"):
        allocate("min-variance", returns.cov(), book)


def test_more_assets_than_rows():
    sample = np.cov(factor_returns(60, 500) + 0.02 * factor_returns(60, 1, seed=1), rowvar=False)
    for spec in ("min-variance", "schur"):
        with pytest.raises(sf.NoAnswerError, match="singular"):
            allocate(spec, sample, LONG_SHORT)
    capped = allocate("hrp", sample, sf.Constraints(max_weight=0.004))
    assert capped.max() == 0.004 and capped.sum() == pytest.approx(1)


def test_long_only_minimum_variance_needs_no_inverse(shared):
    returns = sf.load_prices(shared / "panels" / "us_100.parquet").pct_change().iloc[-60:]
    sample = returns.cov().to_numpy()
    assert_allclose(allocate("min-variance", sample), oracle(sample, sf.Constraints()), atol=1e-8)


@pytest.mark.parametrize("gamma", [0.5, 0.9])
def test_the_bridge_in_single_precision_is_close_and_knows_no_order_or_scale(gamma, monkeypatch):
    covariance, order = random_covariance(230), np.random.default_rng(0).permutation(230)
    allocate, book = sf.allocator(f"schur:gamma={gamma}").allocate, sf.Constraints(long_only=False)
    single = allocate(covariance, book)
    assert_allclose(allocate(3 * covariance[np.ix_(order, order)], book), single[order], atol=1e-12)
    monkeypatch.setattr("schurfolio.strategies.allocators.schur._FLOAT32_MIN_ASSETS", 999)
    assert 0 < np.abs(allocate(covariance, book) - single).max() < 1e-4 * np.abs(single).max()
