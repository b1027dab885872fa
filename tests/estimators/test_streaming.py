import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import factor_returns
from numpy.testing import assert_allclose

import schurfolio as sf
from schurfolio.estimators import load_state, save_state

STREAMS = [
    "ew",
    "ew-lw",
    "ew-oas",
    "nls-expanding",
    "online",
    "online:feature=rank,refresh=7",
    "online:feature=shared",
]
every_stream = pytest.mark.parametrize("spec", STREAMS)


def plain_cleaner(returns, rate, refresh, forget, feature):
    """The paper's recursion, a row at a time. Gives the raw and the cleaned covariance."""
    p = returns.shape[1]

    def bumps(values, centres, width):
        values = np.clip(values, centres[0], centres[-1])
        heights = np.exp(-0.5 * ((values[:, None] - centres) / (width * np.diff(centres)[0])) ** 2)
        return heights / heights.sum(axis=1, keepdims=True)

    def kernels(lam):
        size = np.maximum(np.log(lam / lam.mean()), -5.5)
        if feature == "rank":
            return bumps(np.linspace(0, 1, p), np.linspace(0, 1, 16), 1.5)
        main = bumps(size, np.linspace(-5.5, 9.5, 46), 1.5)
        shape = bumps(np.array([size.std()]), np.linspace(0.25, 1.15, 5), 0.75)
        return np.kron(shape, main) if feature == "shared" else main

    m, S, U, lam, top, bottom = returns[0], np.zeros((p, p)), np.eye(p), np.zeros(p), 0, 0
    for t, x in enumerate(returns, start=1):
        w, delta = max(1 / t, rate), x - m
        z2 = (U.T @ delta) ** 2
        if t > refresh:  # what is learned before the first basis is long forgotten by the end
            top = (1 - forget) * top + kernels(lam).T @ (z2 / lam.mean())
            bottom = (1 - forget) * bottom + kernels(lam).sum(axis=0)
        lam, m, S = (1 - w) * lam + w * z2, m + w * delta, (1 - w) * S + w * np.outer(delta, delta)
        if t % refresh == 0:
            lam, U = np.linalg.eigh(S)
    return S, U * (lam.mean() * (kernels(lam) @ top) / (kernels(lam) @ bottom)) @ U.T


@pytest.mark.parametrize("feature", ["rank", "eigenvalue", "shared"])
def test_the_cleaner_is_the_papers_recursion(feature):
    returns = factor_returns(1204, 6)
    raw, cleaned = plain_cleaner(returns, 0.02, 10, 0.02, feature)
    ours = sf.estimator(f"online:rate=0.02,refresh=10,forget=0.02,feature={feature}")
    assert_allclose(ours.fit(returns).covariance_, cleaned, atol=1e-6 * cleaned.max())
    assert_allclose(sf.estimator("ew:rate=0.02").fit(returns).covariance_, raw, rtol=1e-10)


def test_a_shock_halves_in_one_halflife():
    returns = np.zeros((2000, 1))
    returns[-1] = 1
    stream = sf.estimator("ew:halflife=200").fit(returns)
    shocked = stream.covariance_.item()
    later = stream.partial_fit(np.zeros((200, 1))).covariance_.item()
    assert later / shocked == pytest.approx(0.5, rel=0.01)


@every_stream
def test_any_split_of_the_stream_gives_the_same_estimate(spec):
    returns = factor_returns(130, 25)
    stream = sf.estimator(spec)
    for rows in (returns[0], returns[1:2], returns[2:50], *returns[50:60], returns[60:]):
        assert np.isfinite(stream.partial_fit(rows).covariance_).all()
    assert_allclose(stream.covariance_, sf.estimator(spec).fit(returns).covariance_, atol=1e-13)


@every_stream
def test_the_state_is_bounded(spec):
    stream = sf.estimator(spec).fit(factor_returns(420, 8))
    size = len(pickle.dumps(stream))
    assert len(pickle.dumps(stream.partial_fit(factor_returns(4200, 8)))) == size


def test_rows_between_refreshes_decompose_nothing(monkeypatch):
    stream = sf.estimator("online:refresh=20").fit(factor_returns(41, 8))
    calls, eigh = [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: calls.append(1) or eigh(matrix))
    for row in factor_returns(100, 8):
        stream.partial_fit(row)
    assert len(calls) == 5


def test_gaps_in_single_rows_are_not_zeros():
    returns = np.random.default_rng(0).standard_normal((3000, 4))
    returns[::3, 0] = np.nan
    stream = sf.estimator("ew:rate=0").fit(returns[:100])
    for row in returns[100:]:
        stream.partial_fit(row)
    assert stream.covariance_[0, 0] == pytest.approx(1, abs=0.08)


def test_streamed_columns_are_matched_by_name():
    returns = pd.DataFrame(factor_returns(60, 3), columns=list("ABC"))
    stream = sf.estimator("ew").fit(returns[:30]).partial_fit(returns[30:][list("CAB")])
    assert_allclose(stream.covariance_, sf.estimator("ew").fit(returns).covariance_)


@every_stream
def test_assets_leave_and_join(spec):
    returns = pd.DataFrame(factor_returns(1500, 6), columns=list("ABCDEF"))
    stream = sf.estimator(spec).fit(returns[list("ABCDE")][:300])
    for _, row in returns[list("FBCDE")][300:321].iterrows():
        assert "F" not in stream.feature_names_in_
        stream.partial_fit(row)
    assert stream.feature_names_in_.tolist() == list("BCDEF")
    assert np.linalg.eigvalsh(stream.covariance_)[0] > 0
    throughout = sf.estimator(spec).fit(returns[list("BCDEF")]).covariance_
    later = stream.partial_fit(returns[list("FBCDE")][321:]).covariance_
    assert_allclose(later, throughout, atol=0.1 * throughout.max())


def test_a_change_of_assets_leaves_the_others_alone():
    returns = pd.DataFrame(factor_returns(400, 4), columns=list("ABCD"))
    stream = (
        sf.estimator("ew").fit(returns[list("ABC")][:350]).partial_fit(returns[list("BCD")][350:])
    )
    assert_allclose(
        stream.covariance_[:2, :2], sf.estimator("ew").fit(returns[list("BC")]).covariance_
    )


@every_stream
@pytest.mark.parametrize("saved_at", [42, 50])
def test_a_saved_stream_resumes_with_the_same_results(spec, saved_at, tmp_path):
    returns = pd.DataFrame(factor_returns(120, 5), columns=list("ABCDE"))
    returns.iloc[::9, 1] = np.nan
    stream = sf.estimator(spec).fit(returns[list("ABCD")][:35]).partial_fit(returns[35:saved_at])
    save_state(stream, tmp_path / "state")
    resumed = load_state(tmp_path / "state")
    for each in (stream, resumed):
        each.partial_fit(returns[saved_at:])
    assert resumed.feature_names_in_.tolist() == list("ABCDE")
    np.testing.assert_array_equal(resumed.covariance_, stream.covariance_)


def test_the_keys_of_format_1(tmp_path):
    save_state(sf.estimator("online").fit(factor_returns(30, 3)), tmp_path / "state.npz")
    assert sorted(np.load(tmp_path / "state.npz")) == [
        "about", "basis", "covariance", "fourth", "label_sums", "masses", "mean", "nulls", "ranks",
        "recent", "rows", "rows_seen", "spectrum", "squared_weights",
    ]  # fmt: skip
    (tmp_path / "junk").write_text("junk")
    with pytest.raises(sf.InputError, match="no saved stream"):
        load_state(tmp_path / "junk")


@pytest.mark.parametrize("shape", [(200, 20), (30, 50)])
def test_expanding_nls_is_nls_on_every_row(shape):
    returns = factor_returns(*shape)
    expected = sf.estimator("nls").fit(returns).covariance_
    assert_allclose(sf.estimator("nls-expanding").fit(returns).covariance_, expected, atol=1e-12)


@pytest.mark.parametrize("spec", ["ew-lw", "ew-oas"])
def test_weighted_shrinkage_is_its_formula(spec):
    returns, mean, surprises, shares = factor_returns(200, 9), factor_returns(200, 9)[0], [], []
    for t, row in enumerate(returns, start=1):
        w = max(1 / t, 0.03)
        surprises.append(row - mean)
        mean, shares = mean + w * (row - mean), [*np.multiply(shares, 1 - w), w]
    a, d = np.array(shares), np.array(surprises)
    S = d.T * a @ d
    target, squares = np.eye(9) * S.trace() / 9, np.sum(S**2)
    noise = np.sum(a**2 * (np.sum(d**2, axis=1) ** 2 - squares))
    if spec == "ew-oas":
        noise = (squares + S.trace() ** 2) / (1 / np.sum(a**2) + 1)
    intensity = noise / np.sum((S - target) ** 2)
    assert 0 < intensity < 1
    assert_allclose(
        sf.estimator(f"{spec}:rate=0.03").fit(returns).covariance_, S + intensity * (target - S)
    )


@pytest.mark.parametrize("rows", [5, 50])
def test_a_stream_of_numbered_assets_resumes_while_one_waits_and_after_it_joins(rows, tmp_path):
    returns = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, (200, 3)), columns=[11, 12, 15])
    stream = sf.estimator("ew").fit(returns.iloc[:100, :2]).partial_fit(returns[100 : 100 + rows])
    save_state(stream, tmp_path / "s.npz")
    resumed = load_state(tmp_path / "s.npz").partial_fit(returns[150:])
    assert resumed.feature_names_in_.tolist() == [11, 12, 15]
    assert_allclose(resumed.covariance_, stream.partial_fit(returns[150:]).covariance_, rtol=0)
    with pytest.raises(sf.InputError, match="More than one column for 11"):
        resumed.partial_fit(returns[[11, 11, 12]])
