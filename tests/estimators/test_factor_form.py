"""Wide markets are kept as factors from the estimator to the report, with the matrix's answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.estimators import (
    Blend,
    Calibrated,
    Spiked,
    Tamed,
    VolatilityScaled,
    WindowEstimator,
)
from schurfolio.estimators.factors import FactorCovariance
from schurfolio.estimators.spectral.power_law import fading_weights
from schurfolio.estimators.spectral.spiked import spike_variances

PRICES = sf.simulated_market(assets=400, rows=420, seed=2)
RETURNS = sf.simulated_market(assets=400, rows=500, seed=2, complete=True).pct_change()[1:]
GROUPS = {asset: place % 5 for place, asset in enumerate(PRICES)}
LIMITS = [
    {},
    {"long_only": False, "max_leverage": 1.5},
    {"max_weight": 0.02, "groups": GROUPS, "max_group_weight": 0.22, "max_turnover": 0.2},
    {"max_tracking_error": 0.04, "max_active_weight": 0.01, "exposure_bounds": {"beta": (0.9, 1)}},
    {"target_volatility": 0.05, "turnover_penalty": 0.005},
    {"max_holdings": 25, "min_position": 0.01},
    {"no_trade_band": 0.002},
]


class AsMatrix(WindowEstimator):
    def estimate(self, returns):
        return sf.estimator("factor:k=5").fit(returns).covariance_


def test_a_spike_adds_what_a_simulation_shows():
    random, (rows, assets), true = np.random.default_rng(0), (300, 900), np.array([40.0, 12, 6])
    found, realised = [], []
    for _ in range(12):
        x = random.standard_normal((rows, assets)) * np.sqrt(np.pad(true, (0, assets - 3)) + 1)
        _, singular, vectors = np.linalg.svd(x / rows**0.5, full_matrices=False)
        found.append(spike_variances(singular[:5] ** 2, 1.0, assets / rows))
        realised.append(vectors[:5, :3] ** 2 @ true)
    assert_allclose(np.mean(found, axis=0), np.mean(realised, axis=0), rtol=0.08, atol=0.15)


def test_spiked_is_its_plain_transcription():
    x, weights = (RETURNS - RETURNS.mean()).to_numpy(), fading_weights(499, 60)
    deviations = np.sqrt(weights @ x**2)
    values, vectors = np.linalg.eigh((x.T * weights) @ x / np.outer(deviations, deviations))
    kept = spike_variances(values[-4:], 1 - values[-4:].sum() / 400, 400 * weights @ weights)
    correlation = vectors[:, -4:] * kept @ vectors[:, -4:].T
    np.fill_diagonal(correlation, 1)
    expected = correlation * np.outer(deviations, deviations) * 499 / 498
    found = Spiked(k=4).fit(RETURNS).covariance_
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_adaptive_takes_the_form_by_itself_from_its_parts():
    fitted = sf.estimator("adaptive").fit(RETURNS)
    assert "covariance_" not in vars(fitted) and fitted.loadings_.shape[1] <= 60
    matrix = fitted.loadings_ @ fitted.loadings_.T + np.diag(fitted.specific_variance_)
    assert_allclose(fitted.covariance_, matrix)
    views = [Tamed(inner=Spiked(onset=120, lift=6)), VolatilityScaled(inner=Spiked(onset=35))]
    parts = Calibrated(inner=Blend(parts=views)).fit(RETURNS)
    assert_allclose(matrix, parts.covariance_, atol=1e-4 * matrix.max())
    assert_allclose(fitted.trends_, parts.trends_, atol=1e-7)
    assert fitted.optimism_ == pytest.approx(parts.optimism_, abs=1e-4)
    assert not hasattr(fitted.fit(RETURNS.iloc[:, :50]), "loadings_")


def test_the_form_knows_no_order_or_scale():
    order = np.random.default_rng(0).permutation(400)
    first, second = (sf.estimator("adaptive").fit(x) for x in (RETURNS, 7 * RETURNS.iloc[:, order]))
    expected = 49 * first.covariance_[np.ix_(order, order)]
    assert_allclose(second.covariance_, expected, atol=1e-9 * expected.max())


@pytest.mark.parametrize("rows", [2, 3, 12, 80])
def test_short_windows_twins_and_a_flat_asset(rows):
    returns = RETURNS[-rows:].copy()
    returns.iloc[:, 1] = returns.iloc[:, 0]
    assert np.linalg.eigvalsh(sf.estimator("adaptive").fit(returns).covariance_).min() > 0
    returns.iloc[:, 2] = 0
    assert Spiked().fit(returns).covariance_[2, 2] == 0


@pytest.mark.parametrize("limits", LIMITS)
def test_every_allocator_gives_what_it_gives_with_the_matrix(limits):
    allocators = [
        "min-variance",
        "risk-parity",
        "max-diversification",
        "nco",
        "hrp",
        "mean-variance",
    ]
    prices, limits = PRICES.iloc[:330, :120], sf.Constraints(**limits)
    estimators = {"factors": "factor:k=5", "matrix": AsMatrix()}
    result = sf.walk_forward(prices, estimators, allocators, constraints=limits, benchmark="equal")
    assert (result.summary["availability"] == 1).all()
    for allocator in allocators:
        assert_allclose(*(result.weights(each, allocator) for each in estimators), atol=1e-7)


@pytest.mark.parametrize("limits", LIMITS)
def test_no_matrix_is_made_unless_it_is_asked_for(limits, monkeypatch):
    monkeypatch.setattr(FactorCovariance, "__array__", lambda *_, **__: pytest.fail("a matrix"))
    index = PRICES.pct_change().mean(axis=1).add(1).fillna(1).cumprod().rename("index")
    benchmark = "equal" if "max_active_weight" in limits else index
    settings = {"constraints": sf.Constraints(**limits), "benchmark": benchmark}
    allocators = ["min-variance", "risk-parity", "min-tracking-error", "mean-variance"]
    result = sf.walk_forward(PRICES, "adaptive", allocators, rebalance=80, **settings)
    assert (result.summary["availability"] == 1).all()
    targets = sf.target_weights(PRICES, "adaptive", "min-variance", allow_stale=True, **settings)
    assert targets.risk["contribution"].sum() == pytest.approx(targets.volatility)


def test_a_wide_run_is_causal_calibrated_and_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("schurfolio.backtest.diagnostics._MOST_DECOMPOSED", 100)
    prices = sf.simulated_market(assets=400, rows=1100, seed=1)
    whole, early = (sf.walk_forward(p, "adaptive", "min-variance") for p in (prices, prices[:500]))
    weights = early.weights("adaptive", "min-variance")
    pd.testing.assert_frame_equal(
        whole.weights("adaptive", "min-variance")[: len(weights)], weights
    )
    assert 0.7 < whole.summary["realised_over_forecast"].item() < 1.4
    whole.save(tmp_path / "run")
    last = sf.target_weights(prices[: whole.decision_dates[-1]], allow_stale=True).covariance
    spectrum = sf.load_result(tmp_path / "run").spectra["estimate"].dropna()
    assert_allclose(spectrum, np.linalg.eigvalsh(last)[::-1][:60], rtol=1e-6)
