import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import toeplitz
from scipy.signal import lfilter

import schurfolio as sf
from schurfolio.analysis.statistics.whitening import banded_factor, whiten_banded
from schurfolio.backtest import select_regression
from schurfolio.numerics.tapering import KERNELS, long_run_covariance, taper


def test_the_windows():
    assert_allclose(taper(3), [1, 0.75, 0.5, 0.25])
    assert_allclose(taper(3, "parzen"), [1, 0.71875, 0.25, 0.03125])


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_long_run_covariance_is_its_formula_and_never_indefinite(kernel):
    random = np.random.default_rng(0)
    for _ in range(200):
        rows, lags = random.integers(2, 40), int(random.integers(0, 50))
        x = lfilter([1], [1, random.uniform(-1, 1)], random.standard_normal((rows, 4)), axis=0)
        weights = np.append(taper(lags, kernel), np.zeros(rows))[:rows]
        actual = long_run_covariance(x, lags, kernel)
        assert_allclose(actual, x.T @ toeplitz(weights) @ x / rows, atol=1e-10)
        assert np.linalg.eigvalsh(actual)[0] > -1e-10


def test_tapered_recovers_the_correlation_that_stale_closes_hide():
    half_days = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 20_001)
    levels = half_days.cumsum(axis=0)
    returns = np.diff(np.column_stack([levels[1::2, 0], levels[:-1:2, 1]]), axis=0)

    def correlation(spec):
        C = sf.estimator(spec).fit(returns).covariance_
        return C[0, 1] / np.sqrt(C[0, 0] * C[1, 1])

    assert correlation("sample") == pytest.approx(0.4, abs=0.03)
    assert correlation("tapered") == pytest.approx(0.4 + 0.4 * 4 / 5, abs=0.03)
    assert correlation("tapered:lags=12,kernel=parzen") == pytest.approx(0.8, abs=0.04)


def test_the_banded_factor_is_the_dense_one():
    sequence, data = (
        0.8 ** np.arange(9) * taper(8),
        np.random.default_rng(0).standard_normal((120, 3)),
    )
    dense = np.linalg.cholesky(toeplitz(np.append(sequence, np.zeros(111))))
    for lag, band in enumerate(banded_factor(sequence, 120)):
        assert_allclose(band[: 120 - lag], dense.diagonal(-lag), atol=1e-9)
    white, log_determinant = whiten_banded(data, sequence)
    assert_allclose(white, np.linalg.solve(dense, data), atol=1e-9)
    assert log_determinant == pytest.approx(2 * np.log(dense.diagonal()).sum(), abs=1e-9)


def draw(seed):
    shocks = np.random.default_rng(seed).standard_normal((220, 5))
    shocks[:, [0, 1, 4]] = lfilter([0.6], [1, -0.8], shocks[:, [0, 1, 4]], axis=0)
    x, errors = shocks[100:, :4], shocks[100:, 4]
    return x @ [1, 0.5, 0.3, 0.15] + errors, x


def test_the_criterion_is_generalised_least_squares():
    y, x = draw(0)
    precision = np.linalg.inv(toeplitz(0.8 ** np.arange(120)) / (1 - 0.8**2))
    selection = select_regression(y, x, "ar1", rho=0.8, intercept=False, criterion="bic")
    assert len(selection.criteria) == 15
    for subset, criterion in selection.criteria.items():
        X = x[:, subset]
        beta = np.linalg.solve(X.T @ precision @ X, X.T @ precision @ y)
        fit = 120 * np.log((y - X @ beta) @ precision @ (y - X @ beta) / 120)
        assert criterion == pytest.approx(
            fit - np.linalg.slogdet(precision)[1] + len(subset) * np.log(120)
        )


def test_the_ladder():
    rules = [
        {"errors": "ar1", "rho": 0.8},
        {"errors": "ar1"},
        {"errors": "tapered"},
        {"errors": "white"},
    ]
    losses = [
        np.mean([(select_regression(*draw(seed), **rule, intercept=False).coefficients - [1, 0.5, 0.3, 0.15]) ** 2 for seed in range(150)])
        for rule in rules
    ]  # fmt: skip
    assert losses == sorted(losses) and losses[3] > 2 * losses[2]


def test_a_truncated_sequence_that_is_no_covariance_is_refused():
    with pytest.raises(sf.NoAnswerError, match="not a covariance"):
        select_regression(*draw(0), "truncated", lags=2)


def test_a_run_says_whose_forecasts_inform():
    class Guess:
        def fit(self, X):
            self.covariance_ = (
                np.eye(X.shape[1]) * np.random.default_rng(abs(hash(X[0, 0]))).lognormal()
            )

    prices = sf.simulated_market(assets=10, rows=4000)
    result = sf.walk_forward(prices, [Guess(), "ew:halflife=20"], "equal", window=60)
    selection = result.informative_forecasts(criterion="bic")
    assert selection.chosen == ("ew:halflife=20",)
    assert isinstance(selection.coefficients, pd.Series) and selection.coefficients.iloc[1] > 0.3
