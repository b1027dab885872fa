import numpy as np
import pytest
from conftest import factor_returns
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.covariance import ShrunkCovariance

import schurfolio as sf
from schurfolio.estimators import ESTIMATORS, Blend, Calibrated, NonlinearShrinkage, Tamed
from schurfolio.strategies import ALLOCATORS


def test_slashes_expand_and_each_spec_is_its_own_label():
    found = ALLOCATORS.resolve(["hrp", "schur:gamma=0/0.5,linkage=ward/single", "hrp"])
    assert list(found) == ["hrp"] + [
        f"schur:gamma={gamma},linkage={linkage}"
        for gamma in ("0", "0.5")
        for linkage in ("ward", "single")
    ]
    assert found["schur:gamma=0.5,linkage=single"].get_params() == {
        "gamma": 0.5,
        "linkage": "single",
    }


def test_objects_are_labelled_by_their_spec_and_never_collide():
    found = ESTIMATORS.resolve(["nls", NonlinearShrinkage(), NonlinearShrinkage(window=90)])
    assert list(found) == ["nls", "nls#2", "nls:window=90"]
    assert list(ESTIMATORS.resolve({"mine": "nls"})) == ["mine"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ledoit", "Did you mean 'ledoit-wolf'"),
        ("nls:windw=9", "Did you mean 'window'"),
        ("nls:window", "name:key=value"),
        ("nls:window=9,window=8", "each key once"),
        ("nls:window=many", "window must be a whole number"),
        ("nls:window=50/60", "names 2 estimators"),
        ("online:feature=size", "Choose from rank, eigenvalue, shared"),
        ("ew:rate=0.1,halflife=5", "not both"),
        ("py:no.such.Class", "Cannot import"),
        ("py:collections.Counter", "not an estimator"),
        ("py:math.pi", "not a class"),
        ("nls,oas", "Give each estimator in 'nls,oas' by itself"),
        ("tamed:inner__windw=9", "In inner: .* Did you mean 'window'"),
        ("tamed:iner__window=9", "Did you mean 'inner'"),
        ("tamed:inner__window=1", "In inner: .*window.* must be a whole number"),
        ("tamed:damping__window=9", "Cannot set damping__window"),
        ("blend:parts__window=9", "not one object"),
    ],
)
def test_bad_specs_name_the_cause(spec, message):
    with pytest.raises(sf.InputError, match=message):
        sf.estimator(spec)


def test_a_bad_value_leaves_the_object_as_it_was():
    schur = sf.allocator("schur")
    with pytest.raises(sf.InputError, match="between 0 and 1"):
        schur.set_params(gamma=2)
    assert schur.gamma == 0.5
    assert schur.set_params(gamma=1).gamma == 1


RETURNS = factor_returns(300, 8)
SHRUNK = "py:sklearn.covariance.ShrunkCovariance"


def fit(estimator):
    return estimator.fit(RETURNS).covariance_


@pytest.mark.parametrize(
    ("inner", "key", "value", "same"),
    [
        ("nls", "window", 100, "nls:window=100"),
        (NonlinearShrinkage(), "window", 100, "nls:window=100"),
        ("factor:k=2", "window", 100, "factor:k=2,window=100"),
        ("ew-lw", "halflife", 20, "ew-lw:halflife=20"),
        (SHRUNK, "shrinkage", 0.6, ShrunkCovariance(shrinkage=0.6)),
        (ShrunkCovariance(), "shrinkage", 0.6, ShrunkCovariance(shrinkage=0.6)),
        (Calibrated(), "inner__window", 100, Calibrated(inner="nls:window=100")),
    ],
)
def test_a_nested_setting_changes_the_estimate(inner, key, value, same):
    tamed, key = Tamed(inner=inner), f"inner__{key}"
    before = fit(tamed)
    assert key in tamed.get_params() and key not in tamed.get_params(deep=False)
    assert_array_equal(fit(clone(tamed).set_params(**tamed.get_params())), before)

    after = fit(tamed.set_params(**{key: value}))
    assert tamed.get_params()[key] == value and not np.allclose(after, before, atol=0)
    assert_array_equal(after, fit(Tamed(inner=same)))
    assert_array_equal(after, fit(clone(tamed)))
    assert_array_equal(fit(Tamed(inner=inner)), before)  # the object passed in is unchanged


def test_nested_settings_in_a_spec():
    found = ESTIMATORS.resolve("tamed:inner__window=50/100,inner=oas")
    for window, tamed in zip((50, 100), found.values(), strict=True):
        assert_array_equal(fit(tamed), fit(Tamed(inner=f"oas:window={window}")))
    assert sf.estimator(f"tamed:inner={SHRUNK},inner__shrinkage=0.6").inner.shrinkage == 0.6


@pytest.mark.parametrize(
    ("inner", "settings"),
    [
        ("nls", {"damping": 0.5, "inner__window": 1}),
        ("nls", {"inner": "oas", "inner__k": 2}),
        (NonlinearShrinkage(), {"inner__window": 50, "damping": 2}),
        (ShrunkCovariance(), {"inner__shrinkage": 0.6, "inner__nothing": 1}),
        (Blend(), {"inner__window": 50, "inner__parts": "nothing"}),
    ],
)
def test_a_refused_nested_value_changes_nothing(inner, settings):
    tamed = Tamed(inner=inner)
    before, covariance = tamed.get_params(), fit(tamed)
    with pytest.raises(sf.InputError):
        tamed.set_params(**settings)
    assert tamed.inner is inner and tamed.get_params() == before
    assert_array_equal(fit(tamed), covariance)
