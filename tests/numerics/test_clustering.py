import numpy as np
import pytest
from conftest import random_covariance
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import squareform

from schurfolio.numerics.clustering import LINKAGES, cluster


@pytest.mark.parametrize("method", LINKAGES)
@pytest.mark.parametrize("assets", [2, 3, 17, 90])
def test_the_tree_is_scipys(method, assets):
    covariance = random_covariance(assets, seed=assets)
    deviations = np.sqrt(covariance.diagonal())
    distances = np.sqrt(np.abs(1 - covariance / np.outer(deviations, deviations)) / 2)
    merges = linkage(squareform(distances, checks=False), method)

    tree = cluster(covariance, method)

    np.testing.assert_allclose(np.sort(tree.heights), merges[:, 2], rtol=1e-5)
    for count in range(1, assets):
        ours, theirs = tree.cut(count), cut_tree(merges, count).ravel()
        np.testing.assert_array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


def test_twins_leave_a_whole_tree():
    for seed in range(200):
        copies = np.random.default_rng(seed).integers(0, 6, 12)
        scales = np.random.default_rng(seed).uniform(1, 3, 12)
        tree = cluster(
            random_covariance(6, seed)[np.ix_(copies, copies)] * np.outer(scales, scales)
        )
        assert sorted(tree.order) == list(range(12))
        assert np.count_nonzero(tree.heights) == len(set(copies)) - 1


def test_the_quieter_side_goes_first():
    correlation = np.kron(np.eye(2), np.full((2, 2), 0.8)) + 0.2 * np.eye(4)
    deviations = np.array([3.0, 2.0, 1.0, 1.5])
    assert cluster(correlation * np.outer(deviations, deviations)).order.tolist() == [2, 3, 1, 0]
