import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import factor_returns
from numpy.testing import assert_allclose

import schurfolio as sf

STREAMS = ["ew", "online", "online:feature=rank,refresh=7", "online:feature=shared"]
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
    with pytest.raises(sf.InputError, match="changed: C"):
        stream.partial_fit(returns[list("AB")])
