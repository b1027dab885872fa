"""Lean kernels count no references and check no bounds, so their memory is checked here."""

import gc

import numpy as np
import pytest
from numba.core.runtime import _nrt_python, rtsys

import schurfolio as sf
from schurfolio.strategies.allocators import schur


@pytest.mark.parametrize("estimator", ["ledoit-wolf", "factor:k=2"])
def test_a_backtest_frees_every_array_that_its_kernels_make(estimator):
    prices = sf.simulated_market(assets=40, rows=400)
    limits = sf.Constraints(target_volatility=0.1, budget=(0, 1), max_turnover=0.3)

    def run():
        sf.walk_forward(prices, estimator, ["schur", "max-return"], constraints=limits, jobs=1)
        gc.collect()
        return rtsys.get_allocation_stats()

    _nrt_python.memsys_enable_stats()
    try:
        before, after = run(), run()
    finally:
        _nrt_python.memsys_disable_stats()
    assert after.mi_alloc - before.mi_alloc == after.mi_free - before.mi_free > 100


def test_the_recursion_keeps_within_its_room(monkeypatch):
    descend, checked = schur._descend, []

    def guarded(covariance, order, gamma, room, redundant, nodes):
        wider = np.full(2 * len(room), -7.0)
        descend(covariance, order, gamma, wider[: len(room)], redundant, nodes)
        checked.append((wider[len(room) :] == -7).all())
        return descend(covariance, order, gamma, room, redundant, nodes)

    monkeypatch.setattr(schur, "_descend", guarded)
    for count in [*range(1, 70), 127, 129, 513]:
        weights = schur._weights(np.eye(count) + 0.5, np.arange(count), 0.5, np.float64, 1e-8)
        assert (weights > 0).all()
    assert len(checked) == 72 and all(checked)
