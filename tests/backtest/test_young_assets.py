"""With `min_history`, young assets are eligible, and their risk is not understated."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import schurfolio as sf
from schurfolio.backtest.market import universe
from schurfolio.backtest.study import Study
from schurfolio.config.settings import Settings
from schurfolio.errors import InputError
from schurfolio.estimators import WindowEstimator
from schurfolio.estimators.factors import FactorCovariance
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.young import shrink_young


class Own(WindowEstimator):
    def estimate(self, returns):
        return np.cov(returns, rowvar=False).tolist()


@pytest.fixture
def prices():
    """The last asset lists on row 300."""
    panel = sf.simulated_market(12, 640, complete=True)
    panel.iloc[:300, -1] = np.nan
    return panel


def weights(prices, estimator="diagonal", **settings):
    result = sf.walk_forward(prices, {"e": estimator}, "inverse-variance", jobs=1, **settings)
    return result.weights("e", "inverse-variance")


@pytest.mark.parametrize("estimator", ["diagonal", "adaptive", "ew-lw", Own()])
def test_a_young_asset_is_held_from_min_history_without_looking_ahead(prices, estimator):
    found = weights(prices, estimator, min_history=63, rebalance=37)
    assert found.index[0] == prices.index[252]
    assert found.index[found.iloc[:, -1] > 0][0] == prices.index[363]
    early = weights(prices[:450], estimator, min_history=63, rebalance=37)
    assert_frame_equal(early, found[: len(early)])


def test_seasoned_assets_are_left_alone(prices):
    usual = weights(prices)
    assert_frame_equal(weights(prices, min_history=252), usual, check_exact=True)
    seasoned = slice(prices.index[552], None)
    assert_frame_equal(weights(prices, min_history=63)[seasoned], usual[seasoned])


def test_gaps_and_stale_prices_count_over_an_assets_own_life(prices):
    prices.iloc[:300, -3:] = np.nan
    prices.iloc[305:365:6, -2] = np.nan  # 10 prices: few in a window, but many in 70 rows
    prices.iloc[300:380, -3] = prices.iloc[300:380:4, -3].to_numpy().repeat(4)
    status = Study(prices, Settings(min_history=63)).universe.status
    assert [*status(362)[-3:]] == [universe.SHORT_HISTORY] * 3
    assert [*status(370)[-3:]] == [universe.STALE, universe.GAPS, universe.ELIGIBLE]


def test_it_varies_and_reaches_todays_targets_and_the_command_line(prices, cli):
    sweep = sf.walk_forward(prices, "diagonal", "equal", vary={"min_history": [63, 252]})
    assert sweep.returns.var().nunique() == 2
    today = sf.target_weights(prices[:400], "diagonal", "equal", min_history=63, allow_stale=True)
    assert today.weights.iloc[-1] == pytest.approx(1 / 12)
    prices.to_csv("prices.csv")
    assert cli("run", "prices.csv", "-e", "diagonal", "-a", "equal", "--min-history", 63)[0] == 0
    with pytest.raises(InputError, match="more than the window"):
        weights(prices, min_history=253)


def test_both_forms_stay_definite_and_no_variance_falls():
    rng = np.random.default_rng(0)
    factors = FactorCovariance(rng.normal(1, 1, (200, 3)), rng.lognormal(0, 1, 200))
    dense, counts = np.asarray(factors), rng.integers(3, 500, 200)
    shrunk, factored = shrink_young(dense, counts, 252), shrink_young(factors, counts, 252)
    seasoned = np.ix_(counts >= 252, counts >= 252)
    assert_array_equal(shrunk[seasoned], dense[seasoned])
    assert_array_equal(shrunk, shrunk.T)
    assert np.linalg.eigvalsh(shrunk)[0] > 0
    assert (factored.specific > 0).all()
    assert (shrunk.diagonal() >= dense.diagonal()).all()
    assert_allclose(factored, shrunk, atol=0.15)  # factors leave out the average's specific risk


def test_the_young_assets_that_are_held_are_forecast_as_well_as_the_seasoned():
    rng, counts = np.random.default_rng(0), np.repeat([40, 252], 40)
    ratios = []
    for _ in range(40):
        betas, specific = rng.normal(1, 0.3, 80), rng.lognormal(1, 0.4, 80)
        noise = rng.standard_t(5, (252, 80)) * np.sqrt(0.6 * specific)
        returns = rng.normal(size=(252, 1)) * betas + noise
        returns[:-40, :40] = np.nan
        truth = np.outer(betas, betas) + np.diag(specific)
        raw = sf.estimators.ESTIMATORS.resolve("nls")["nls"].fit(returns).covariance_
        for estimate in (raw, shrink_young(raw, counts, 252)):
            least = sf.strategies.MinVariance().allocate(estimate)
            for held in (least * (counts < 252), least * (counts == 252)):
                ratios.append((held @ truth @ held, held @ estimate @ held))
    true, forecast = np.reshape(ratios, (-1, 4, 2)).sum(axis=0).T
    unshrunk, _, young, seasoned = true / forecast
    assert unshrunk > 1.2 * seasoned  # any optimised book is understated, so this is the standard
    assert young == pytest.approx(seasoned, rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_gaps_are_filled_as_by_plain_regressions(seed):
    rng = np.random.default_rng(seed)
    returns = rng.normal(size=(60, 1)) + rng.normal(size=(60, 7))
    returns[:45, 0] = returns[50:, 1] = np.nan
    returns[:, 3:][rng.random((60, 4)) < 0.1] = np.nan
    table = pd.DataFrame(returns)
    scores, expected = (table - table.mean()) / table.std(ddof=0), returns.copy()
    for asset in table.columns[table.isna().any()]:
        seen, market = table[asset].notna(), scores.drop(columns=asset).mean(axis=1)
        fitted = np.polyval(np.polyfit(market[seen], returns[seen, asset], 1), market)
        residuals = (returns[:, asset] - fitted)[seen]
        borrowed = residuals[np.flatnonzero(~seen) % len(residuals)]
        borrowed *= np.sqrt(np.mean(residuals**2) / np.mean(borrowed**2))
        expected[~seen, asset] = fitted[~seen] + borrowed
    assert_allclose(fill_gaps(returns, np.arange(7)), expected)
    assert np.isnan(returns).any()
    assert fill_gaps(returns, np.arange(7), overwrite=True) is returns
    assert_allclose(returns, expected)
