import numpy as np
import pandas as pd
import pytest
import sklearn.covariance
from conftest import as_bars, factor_returns
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.optimize import isotonic_regression
from sklearn.base import clone

import schurfolio as sf
from schurfolio.estimators import ESTIMATORS, SchurLedoitWolf, SchurOAS
from schurfolio.estimators.spectral import nls, spectrum

SPECS = [
    *ESTIMATORS.classes,
    "online:feature=rank",
    "online:feature=shared",
    "schur-fixed:damping=geodesic",
    "schur-conditional:gamma=closed",
]
SHRUNK = [spec for spec in SPECS if spec not in ("sample", "ew", "tapered")]
every_estimator = pytest.mark.parametrize("spec", SPECS)
every_shrunk = pytest.mark.parametrize("spec", SHRUNK)


def fit(spec, returns):
    estimator = sf.estimator(spec)
    return estimator.fit(as_bars(returns) if estimator.reads_bars else returns).covariance_


@every_estimator
@pytest.mark.parametrize(("rows", "assets"), [(150, 12), (45, 70)])
def test_order_and_scale_do_not_matter(spec, rows, assets):
    returns = factor_returns(rows, assets)
    returns[:9, 3] = returns[20::7, 5] = np.nan
    order = np.random.default_rng(1).permutation(assets)
    expected = fit(spec, returns)
    for scale in (1e-4, 1e3):
        actual = fit(spec, scale * returns[:, order]) / scale**2
        assert_allclose(actual, expected[np.ix_(order, order)], atol=1e-9 * expected.max())


@every_shrunk
@pytest.mark.parametrize(
    ("rows", "assets"), [(200, 20), (61, 60), (60, 60), (59, 60), (60, 500), (6, 9), (50, 1)]
)
def test_positive_definite(spec, rows, assets):
    for seed in range(3):
        covariance = fit(spec, factor_returns(rows, assets, seed))
        assert_allclose(covariance, covariance.T, rtol=1e-12)
        values = np.linalg.eigvalsh(covariance)
        assert values[0] > 1e-3 * values.mean()


@every_shrunk
@pytest.mark.parametrize("noise", [0, 1e-5])
def test_twins_are_not_levered_against_each_other(spec, noise):
    returns = factor_returns(300, 10)
    returns[:, 1] = returns[:, 0] + noise * np.random.default_rng(5).standard_normal(300)
    book = sf.Constraints(long_only=False)
    weights = sf.allocator("min-variance").allocate(fit(spec, returns), book)
    assert abs(weights[0] - weights[1]) < 0.05


@every_estimator
def test_scikit_learns_convention(spec):
    returns = as_bars(factor_returns(80, 4), columns=list("ABCD"))
    untouched = returns.copy()
    original = sf.estimator(spec)
    assert not hasattr(original, "covariance_")
    original.fit(returns[:40])
    assert original.fit(returns, None) is original
    assert_allclose(clone(original).fit(returns).covariance_, original.covariance_)
    assert original.feature_names_in_.tolist() == list("ABCD")
    pd.testing.assert_frame_equal(returns, untouched)


@every_estimator
@pytest.mark.parametrize(
    "missing", [slice(None, None, 5), slice(None, 2500)], ids=["gaps", "short"]
)
def test_missing_returns_make_an_asset_no_quieter_and_no_less_correlated(spec, missing):
    if spec.startswith("schur-fixed"):  # it would halve correlations across clusters found in noise
        spec = "schur-fixed:blocks=1"
    ratios = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        full = 0.01 * (random.standard_normal((3000, 1)) + random.standard_normal((3000, 8)))
        ragged = full.copy()
        ragged[missing, 0] = np.nan
        ratios.append((fit(spec, ragged) + 1e-99) / (fit(spec, full) + 1e-99))
    ratio = np.mean(ratios, axis=0)
    assert ratio[0, 0] == pytest.approx(1, abs=0.06)
    assert ratio[0, 1:].mean() == pytest.approx(1, abs=0.06)


def test_a_gap_cuts_no_other_assets_history():
    returns = factor_returns(200, 5)
    expected = np.cov(returns[:, 1:], rowvar=False)
    returns[:150, 0] = np.nan
    assert_allclose(fit("sample", returns)[1:, 1:], expected)


def test_window_takes_the_last_rows():
    returns = factor_returns(100, 5)
    assert_allclose(fit("sample:window=30", returns), np.cov(returns[-30:], rowvar=False))


@pytest.mark.parametrize("shape", [(200, 10), (30, 80), (20, 2)])
@pytest.mark.parametrize(("spec", "peer"), [("ledoit-wolf", "LedoitWolf"), ("oas", "OAS")])
def test_linear_shrinkage_is_scikit_learns(spec, peer, shape):
    returns = factor_returns(*shape)
    expected = getattr(sklearn.covariance, peer)().fit(returns)
    assert_allclose(fit(spec, returns), expected.covariance_, rtol=1e-10)


@pytest.mark.parametrize(
    "returns", [np.ones(5), np.ones((1, 3)), [["a", "b"]] * 3, [[1, np.inf]] * 3, np.ones((4, 0))]
)
def test_bad_returns_are_refused(returns):
    with pytest.raises(sf.InputError):
        fit("nls", returns)


def grouped_returns(rows, seed):
    groups = np.repeat(np.arange(10), 6)
    truth = 0.15 + 0.55 * (groups[:, None] == groups) + 0.3 * np.eye(60)
    return np.random.default_rng(seed).multivariate_normal(np.zeros(60), truth, rows), groups, truth


@pytest.mark.parametrize("maker", [SchurLedoitWolf, SchurOAS])
def test_schur_shrinkage_is_its_formula(maker):
    returns, groups, _ = grouped_returns(45, seed=0)
    z = (returns - returns.mean(axis=0)) / returns.std(axis=0)
    r = np.corrcoef(returns, rowvar=False)
    products = z[:, :, None] * z[:, None, :]
    noise = (products.var(axis=0) if maker is SchurLedoitWolf else 1 + r**2) / 45
    across = groups[:, None] != groups
    inside = ~across & ~np.eye(60, dtype=bool)
    gamma, within = (1 - noise[pairs].sum() / (r[pairs] ** 2).sum() for pairs in (across, inside))

    fitted = maker(blocks=groups).fit(returns)

    assert 0 < fitted.gamma_ == pytest.approx(gamma)
    keep = np.select([across, inside], [gamma, within], 1)
    assert_allclose(fitted.covariance_, keep * np.cov(returns, rowvar=False))


@pytest.mark.parametrize("spec", ["schur-lw", "schur-oas"])
def test_schur_shrinkage_finds_the_blocks_and_trusts_more_rows_more(spec):
    gammas = []
    for rows in (60, 120, 240):
        returns, groups, truth = grouped_returns(rows, seed=rows)
        fitted = sf.estimator(spec).fit(returns)
        assert ((fitted.blocks_[:, None] == fitted.blocks_) == (groups[:, None] == groups)).all()
        errors = [np.linalg.norm(c - truth) for c in (fitted.covariance_, fit("sample", returns))]
        assert errors[0] < errors[1]
        gammas.append(fitted.gamma_)
    assert gammas == sorted(gammas)


def test_blocks_are_matched_by_name():
    returns = pd.DataFrame(factor_returns(50, 3), columns=list("ABC"))
    fitted = SchurOAS(blocks={"C": "x", "B": "y", "A": "x"}).fit(returns)
    assert fitted.blocks_.tolist() == [0, 1, 0]
    with pytest.raises(sf.InputError, match="no entry for B"):
        SchurOAS(blocks={"C": "x", "A": "x"}).fit(returns)


def printed_nls(returns):
    """Ledoit and Wolf (2020) as printed: the eigenvectors and their shrunk eigenvalues."""
    n, p = len(returns) - 1, returns.shape[1]
    values, vectors = np.linalg.eigh(np.cov(returns, rowvar=False))
    lam, h, root5 = values[max(0, p - n) :], n ** (-1 / 3), np.sqrt(5)
    x = (lam[:, None] - lam) / (h * lam)
    f = 3 / 4 / root5 * np.mean(np.maximum(1 - x**2 / 5, 0) / (h * lam), axis=1)
    log = np.log(np.abs((root5 - x) / (root5 + x)))
    terms = -3 / 10 / np.pi * x + 3 / 4 / root5 / np.pi * (1 - x**2 / 5) * log
    hf, c = np.mean(terms / (h * lam), axis=1), p / n
    if p <= n:
        return vectors, lam / ((np.pi * c * lam * f) ** 2 + (1 - c - np.pi * c * lam * hf) ** 2)
    log0 = np.log((1 + root5 * h) / (1 - root5 * h))
    hf0 = (3 / 10 / h**2 + 3 / 4 / root5 / h * (1 - 1 / 5 / h**2) * log0) * np.mean(1 / lam) / np.pi
    null = np.full(p - n, 1 / (np.pi * (p - n) / n * hf0))
    return vectors, np.concatenate([null, lam / (np.pi**2 * lam**2 * (f**2 + hf**2))])


@pytest.mark.parametrize("shape", [(300, 40), (40, 120)])
def test_nls_is_the_printed_formula_made_monotone(shape):
    returns = factor_returns(*shape)
    vectors, values = printed_nls(returns)
    expected = vectors * isotonic_regression(values).x @ vectors.T
    assert_allclose(fit("nls", returns), expected, atol=1e-7 * expected.max())


@pytest.mark.parametrize("x", [3, -40, 99.9, 100.1, -1e4, 1e9])
def test_the_hilbert_transform_is_its_integral(x):
    edge = np.sqrt(5)
    integral, _ = quad(lambda t: 0.75 / edge * (1 - t**2 / 5) / (t - x), -edge, edge)
    assert nls._kernel_hilbert(x, np.log(nls._ratio(x))) == pytest.approx(
        integral / np.pi, rel=1e-8
    )


@pytest.mark.parametrize("spec", ["nls", "online"])
def test_a_quiet_asset_is_not_taken_for_a_twin(spec):
    returns = np.random.default_rng(0).standard_normal((1000, 10)) * ([0.1] + [1] * 9)
    assert fit(spec, returns)[0, 0] == pytest.approx(0.01, rel=0.3)


@pytest.mark.parametrize("shape", [(300, 40), (40, 120)])
def test_qis_is_the_printed_formula_made_monotone(shape):
    returns = factor_returns(*shape)
    (n, p), c = (shape[0] - 1, shape[1]), shape[1] / (shape[0] - 1)
    values, vectors = np.linalg.eigh(np.cov(returns, rowvar=False))
    inverse, h = 1 / values[max(0, p - n) :], min(c**2, 1 / c**2) ** 0.35 / p**0.35
    Lj = np.tile(inverse[:, None], len(inverse))
    gap = Lj - Lj.T
    theta, conjugate = (
        np.mean(Lj * top / (gap**2 + Lj**2 * h**2), axis=0) for top in (gap, Lj * h)
    )
    A = theta**2 + conjugate**2
    if p <= n:
        d = 1 / ((1 - c) ** 2 * inverse + 2 * c * (1 - c) * inverse * theta + c**2 * inverse * A)
    else:
        d = np.append(np.full(p - n, 1 / ((c - 1) * inverse.mean())), 1 / (inverse * A))
    expected = vectors * isotonic_regression(d * values.sum() / d.sum()).x @ vectors.T
    assert_allclose(fit("qis", returns), expected, atol=1e-9 * expected.max())


def test_single_precision_is_not_felt_and_knows_no_order_or_scale(monkeypatch):
    returns, order = factor_returns(400, 120), np.random.default_rng(0).permutation(120)
    returns[:, 1] = returns[:, 0]  # a null direction, which rounding must not turn into a hedge

    def weights(returns):
        direction = np.linalg.solve(sf.estimator("adaptive").fit(returns).covariance_, np.ones(120))
        return direction / direction.sum()

    single = weights(returns)
    assert_allclose(weights(7 * returns[:, order]), single[order], atol=1e-7)
    monkeypatch.setattr(spectrum, "_MANY_ASSETS", 999)
    assert 0 < np.abs(weights(returns) - single).max() < 1e-4


def test_the_isotonic_fit_is_scipys():
    for seed in range(50):
        values = np.random.default_rng(seed).normal(np.arange(1 + seed) / 5)
        expected = isotonic_regression(values, weights=np.append(3.0, np.ones(seed))).x
        assert_allclose(spectrum._isotonic(values, 3.0), expected, atol=1e-14)
