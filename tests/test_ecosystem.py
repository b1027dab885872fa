import pandas as pd
import pytest
from conftest import ROW_ESTIMATORS, factor_returns
from numpy.testing import assert_allclose
from skfolio import moments
from skfolio.model_selection import WalkForward, cross_val_predict
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior
from sklearn.covariance import ShrunkCovariance
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

import schurfolio as sf
from schurfolio.estimators import StreamingEstimator, Tamed
from schurfolio.estimators.skfolio import SkfolioCovariance

RETURNS = pd.DataFrame(factor_returns(600, 8), pd.bdate_range("2020", periods=600), [*"ABCDEFGH"])


@pytest.mark.parametrize("name", ROW_ESTIMATORS)
def test_ours_inside_a_grid_search(name):
    estimator = sf.estimator(name)
    grid = {} if isinstance(estimator, StreamingEstimator) else {"window": [20, 400]}
    search = GridSearchCV(estimator, grid, cv=TimeSeriesSplit(3), error_score="raise").fit(RETURNS)
    assert search.best_score_ > 0 and search.best_estimator_.covariance_.shape == (8, 8)
    assert search.best_params_ == ({"window": 400} if grid else {})


@pytest.mark.parametrize(
    ("inner", "key", "worse", "better"),
    [
        ("nls", "inner__window", 12, 400),
        (sf.estimator("nls"), "inner__window", 12, 400),
        (ShrunkCovariance(), "inner__shrinkage", 0.99, 0.01),
    ],
)
def test_a_grid_search_reaches_nested_settings(inner, key, worse, better):
    grid = {key: [worse, better]}
    search = GridSearchCV(Tamed(inner=inner), grid, cv=TimeSeriesSplit(3), error_score="raise")
    assert search.fit(RETURNS).best_params_ == {key: better}


@pytest.mark.parametrize("given", ["tamed", sf.estimator("tamed")], ids=["spec", "object"])
def test_nested_settings_through_skfolio(given):
    prior = EmpiricalPrior(covariance_estimator=SkfolioCovariance(given))
    prior.set_params(covariance_estimator__estimator__inner__window=50).fit(RETURNS)
    own = sf.estimator("tamed:inner__window=50").fit(RETURNS)
    assert_allclose(prior.covariance_estimator_.covariance_, own.covariance_)


@pytest.mark.parametrize("given", ["adaptive", sf.estimator("online")], ids=["spec", "object"])
def test_ours_inside_skfolio(given):
    model = MeanRisk(prior_estimator=EmpiricalPrior(covariance_estimator=SkfolioCovariance(given)))
    own = (sf.estimator(given) if isinstance(given, str) else given).fit(RETURNS).covariance_
    assert_allclose(
        model.fit(RETURNS).weights_, sf.allocator("min-variance").allocate(own), atol=1e-3
    )
    assert (
        len(cross_val_predict(model, RETURNS, cv=WalkForward(test_size=100, train_size=400))) == 2
    )


def test_skfolios_inside_ours(market):
    returns = sf.walk_forward(
        market, ["ledoit-wolf", moments.LedoitWolf()], "schur", window=60
    ).returns
    assert_allclose(returns["LedoitWolf"], returns["ledoit-wolf"], atol=1e-12)
