import pytest

import schurfolio as sf
from schurfolio.estimators import ESTIMATORS, NonlinearShrinkage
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
