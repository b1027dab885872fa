"""`dcc-nl` against the arch package, and against the paper written out in loops."""

import numpy as np
import pytest
from arch import arch_model
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import schurfolio as sf
from schurfolio.estimators.dynamic.dcc import neighbours


def unit_diagonal(matrix):
    return matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))


def simulated(rows, assets, a=0.04, b=0.9):
    random, target = np.random.default_rng(0), 0.4 + 0.6 * np.eye(assets)
    q, h, returns = target, np.ones(assets), np.empty((rows, assets))
    for t in range(rows):
        s = np.linalg.cholesky(unit_diagonal(q)) @ random.standard_normal(assets)
        returns[t] = np.sqrt(h) * s
        h, q = 0.05 + 0.1 * returns[t] ** 2 + 0.85 * h, (1 - a - b) * target + a * np.outer(s, s) + b * q  # fmt: skip
    return returns / 100


def assert_agrees_with_arch(returns):
    """Where the two differ, arch has stopped at a lower likelihood."""
    same = 0
    for x, ours in zip(returns.T, sf.estimator("dcc-nl").fit(returns).garch_, strict=True):
        z, ours = (x - x.mean()) / x.std(), ours / [x.var(), 1, 1]
        model = arch_model(z, mean="Zero")
        theirs = model.fit(disp="off", tol=1e-10)
        assert model.fix(ours).loglikelihood > theirs.loglikelihood - 1e-3
        same += np.allclose(ours, theirs.params, atol=1e-3)
    assert same >= 0.9 * returns.shape[1]


def test_garch_agrees_with_arch():
    assert_agrees_with_arch(simulated(1000, 4))


@pytest.mark.parametrize("name", ["us_100", "crypto_binance"])
def test_garch_agrees_with_arch_on_real_prices(shared, name):
    prices = sf.load_prices(shared / "panels" / f"{name}.parquet")
    assert_agrees_with_arch(prices.pct_change().to_numpy()[1:][-1260:, :12])


def test_it_is_the_paper_written_out():
    returns = simulated(250, 4)
    fitted, x = sf.estimator("dcc-nl").fit(returns), returns - returns.mean(axis=0)
    (omega, alpha, beta), decay = fitted.garch_.T, 0.94 ** np.arange(75)
    h, s = omega + (alpha + beta) * (decay @ x[:75] ** 2) / decay.sum(), np.empty_like(x)
    for t, row in enumerate(x):
        s[t], h = row / np.sqrt(h), omega + alpha * row**2 + beta * h
    target = unit_diagonal(sf.estimator("nls").fit(s / s.std(axis=0)).covariance_)
    i, j = neighbours(np.corrcoef(s.T))

    def filtered(a, b):
        q, loss = target, 0
        for row in s:
            r = unit_diagonal(q)[i, j]
            distance = (row[i] ** 2 - 2 * r * row[i] * row[j] + row[j] ** 2) / (1 - r**2)
            loss += np.sum(np.log(1 - r**2) + distance)
            q = (1 - a - b) * target + a * np.outer(row, row) + b * q
        return loss, unit_diagonal(q)

    best = minimize(lambda point: filtered(*point)[0], [0.03, 0.85], method="Nelder-Mead", tol=1e-5)
    assert_allclose(fitted.dcc_, best.x, atol=1e-4)
    r, persistence, forecasts = filtered(*fitted.dcc_)[1], fitted.dcc_.sum(), []
    for _ in range(21):
        forecasts.append(r * np.sqrt(np.outer(h, h)))
        h, r = omega + (alpha + beta) * h, (1 - persistence) * target + persistence * r
    assert_allclose(fitted.covariance_, np.mean(forecasts, axis=0), rtol=1e-9)


def test_it_recovers_the_parameters():
    fitted = sf.estimator("dcc-nl").fit(simulated(1260, 20))
    assert_allclose(fitted.dcc_, [0.04, 0.9], atol=0.02)
    assert_allclose(np.median(fitted.garch_[:, 1:], axis=0), [0.1, 0.85], atol=0.03)


def test_a_price_that_never_moves_changes_no_other():
    returns = simulated(200, 3)
    padded = sf.estimator("dcc-nl").fit(np.column_stack([returns, np.zeros(200)])).covariance_
    assert_allclose(padded, np.pad(sf.estimator("dcc-nl").fit(returns).covariance_, (0, 1)))
