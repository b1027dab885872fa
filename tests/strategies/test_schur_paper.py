"""The Schur paper's estimators and scores, each beside a plain transcription."""

import numpy as np
import pandas as pd
import pytest
from conftest import factor_returns, random_covariance
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, fractional_matrix_power
from scipy.stats import multivariate_normal

import schurfolio as sf
from schurfolio import estimators
from schurfolio.estimators import reliability, scores
from schurfolio.estimators.schur.conditional import BlockChain

LABELS = np.repeat([0, 1, 2], [3, 4, 2])
TOGETHER = LABELS[:, None] == LABELS
RETURNS = factor_returns(80, 9)
SCALE = np.outer(*[RETURNS.std(axis=0, ddof=1)] * 2)
R = np.corrcoef(RETURNS, rowvar=False)
Z = (RETURNS - RETURNS.mean(axis=0)) / RETURNS.std(axis=0)
NOISE = (Z[:, :, None] * Z[:, None, :]).var(axis=0) / 80
OFF = ~np.eye(9, dtype=bool)


def shrunk_by(pairs):
    return np.where(OFF, R * (1 - NOISE[pairs].sum() / np.sum(R[pairs] ** 2)), 1)


def correlation(estimator):
    return estimator.fit(RETURNS).covariance_ / SCALE


def test_fixed_damping():
    full = shrunk_by(TOGETHER & OFF)
    apart = full * TOGETHER
    assert_allclose(
        correlation(estimators.SchurFixed(blocks=LABELS, gamma=0.3)), 0.7 * apart + 0.3 * full
    )
    root = fractional_matrix_power(apart, 0.5)
    inner = np.linalg.inv(root) @ full @ np.linalg.inv(root)
    geodesic = estimators.SchurFixed(blocks=LABELS, gamma=0.3, damping="geodesic")
    assert_allclose(
        correlation(geodesic), root @ fractional_matrix_power(inner, 0.3) @ root, atol=1e-12
    )


def test_block_ledoit_wolf():
    full, target = shrunk_by(TOGETHER & OFF), np.eye(9)
    for i, j in np.argwhere(OFF):
        target[i, j] = full[np.outer(LABELS[i] == LABELS, LABELS[j] == LABELS) & OFF].mean()
    intensity = NOISE[OFF].sum() / np.sum((R - target) ** 2)
    assert 0 < intensity < 1
    assert_allclose(
        correlation(estimators.BlockLedoitWolf(blocks=LABELS)), R + intensity * (target - R)
    )


def conditionals(matrix, gamma):
    for label in range(3):
        k, earlier = label == LABELS, label > LABELS
        hedge = matrix[np.ix_(k, earlier)] @ np.linalg.inv(matrix[np.ix_(earlier, earlier)])
        own = matrix[np.ix_(k, k)]
        yield (
            k,
            earlier,
            gamma * hedge,
            (1 - gamma) * own + gamma * (own - hedge @ matrix[np.ix_(earlier, k)]),
        )


def test_conditional_damping():
    expected = np.empty((0, 0))
    for _, _, hedge, residual in conditionals(shrunk_by(OFF), 0.4):
        cross = hedge @ expected
        expected = np.block([[expected, cross.T], [cross, residual + cross @ hedge.T]])
    assert_allclose(correlation(estimators.SchurConditional(blocks=LABELS, gamma=0.4)), expected)
    pair = BlockChain(np.array([[1, 0.8], [0.8, 1]]), np.arange(2)).covariance(0.4)
    assert_allclose(pair, [[1, 0.4 * 0.8], [0.4 * 0.8, 1 - 0.4 * 0.6 * 0.8**2]])


@pytest.mark.parametrize("gamma", ["closed", "fitted"])
def test_conditional_gamma_follows_the_coupling(gamma):
    def fitted(coupling):
        truth = coupling + (0.8 - coupling) * TOGETHER + 0.2 * np.eye(9)
        draws = np.random.default_rng(0).multivariate_normal(np.zeros(9), truth, (20, 60))
        return np.mean(
            [estimators.SchurConditional(blocks=LABELS, gamma=gamma).fit(x).gamma_ for x in draws]
        )

    assert fitted(0) < 0.55 < 0.85 < fitted(0.7)


def test_reliability_is_the_best_damping_of_a_regression():
    random, rows, rho = np.random.default_rng(0), 12, 0.4
    x, e = random.standard_normal((2, 200_000, rows))
    slopes = np.sum(x * (rho * x + np.sqrt(1 - rho**2) * e), axis=1) / np.sum(x**2, axis=1)
    assert reliability(rows, rho**2) == pytest.approx(
        rho * slopes.mean() / np.mean(slopes**2), abs=0.005
    )
    assert (reliability(50, 0), reliability(50, 1)) == (0, 1)


def test_structured_estimators():
    values, vectors = np.linalg.eigh(R)
    two = vectors[:, -2:] * values[-2:] @ vectors[:, -2:].T
    assert_allclose(correlation(estimators.Factor(k=2)), np.where(OFF, two, 1))
    assert_allclose(correlation(estimators.ConstantCorrelation()), np.where(OFF, R[OFF].mean(), 1))
    assert_allclose(correlation(estimators.Diagonal()), np.eye(9))
    assert_allclose(estimators.Identity().fit(RETURNS).covariance_, np.eye(9) * SCALE.trace() / 9)
    assert estimators.Factor().fit(factor_returns(1000, 100)).factors_ == 3


def test_the_pseudo_likelihood_and_its_ends():
    C, x = random_covariance(9), factor_returns(7, 9, seed=4)
    plain = sum(
        multivariate_normal(cov=residual).logpdf(x[:, k] - x[:, earlier] @ hedge.T).mean()
        for k, earlier, hedge, residual in conditionals(C, 0.3)
    )
    gaussian = multivariate_normal(cov=C).logpdf(x).mean()
    composite = (
        multivariate_normal(cov=block_diag(*(C[np.ix_(k, k)] for k, *_ in conditionals(C, 0))))
        .logpdf(x)
        .mean()
    )
    actual = [scores.schur_likelihood(C, x, gamma, LABELS) for gamma in (0.3, 1, 0)]
    assert [*actual, scores.likelihood(C, x)] == pytest.approx(
        [plain, gaussian, composite, gaussian]
    )


def test_the_other_scores():
    C, x = random_covariance(9), factor_returns(40, 9, seed=4)
    S, w = x.T @ x / 40, np.linalg.solve(C, np.ones(9))
    ratio = np.linalg.solve(C, S)
    assert scores.stein_loss(C, x) == pytest.approx(ratio.trace() - np.linalg.slogdet(ratio)[1] - 9)
    assert scores.frobenius_loss(C, x) == pytest.approx(
        np.linalg.norm(C - S) ** 2 / 81, rel=1e-9, abs=0
    )
    assert scores.min_variance_loss(C, x) == pytest.approx(w @ S @ w / w.sum() ** 2)
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(9), C, 50_000)
    expected, seen = (
        np.abs(rows[:, :, None] - rows[:, None, :])[:, OFF] ** 0.5 for rows in (draws, x)
    )
    assert scores.variogram_loss(C, x) == pytest.approx(
        np.mean((seen - expected.mean(axis=0)) ** 2), rel=5e-3
    )


@pytest.mark.parametrize("score", scores.LOSSES)
def test_select_picks_by_the_score_on_the_last_rows(score):
    returns = factor_returns(400, 9)
    fitted = sf.estimator(f"select:pool=identity+oas+diagonal,scoring={score}").fit(returns)
    train, test = returns[:300], returns[300:] - returns[:300].mean(axis=0)
    loss = scores.LOSSES[score](
        sf.estimator("oas").fit(train).covariance_, test, scores.shared_blocks(train)
    )
    assert (fitted.pick_, fitted.losses_["oas"]) == ("oas", pytest.approx(loss))
    assert_allclose(fitted.covariance_, sf.estimator("oas").fit(returns).covariance_)


def test_a_run_records_picks_and_scores(cli):
    prices = sf.simulated_market(assets=50, rows=400, complete=True)
    prices.to_csv("p.csv")
    flags = "-e oas -e sample -e select:pool=sample+oas -a equal --window 40 --rebalance 20 --scores --out o"
    code, out, _ = cli("run", "p.csv", *flags.split())
    assert code == 0 and "variogram" in out and "Forecasts that inform" in out
    estimates = pd.read_csv("o/estimates.csv", index_col="estimator")
    assert set(estimates.loc["select:pool=sample+oas", "pick"]) == {"oas"}
    returns = prices.pct_change().to_numpy()
    first = scores.likelihood(sf.estimator("oas").fit(returns[1:41]).covariance_, returns[41:61])
    assert estimates["likelihood"].iloc[0] == pytest.approx(-first)
    table = pd.read_csv("o/scores.csv", index_col="estimator")
    assert table["availability"].tolist() == [1, 0, 1]
    assert np.isnan(table.loc["sample", "stein"]) and table.loc["sample", "frobenius"] > 0
