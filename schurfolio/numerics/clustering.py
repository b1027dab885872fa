"""This module clusters assets hierarchically, on the distance sqrt((1 - correlation) / 2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

LINKAGES = ("ward", "single", "average", "complete")
_WARD, _SINGLE, _AVERAGE, _COMPLETE = range(4)
_TWIN_TOLERANCE = 1e-12  # a smaller squared distance or relative difference is only rounding


class Dendrogram(NamedTuple):
    """A dendrogram is a cluster tree, stored as the order of its leaves and its heights.

    `heights[i]` is the height of the merge that joins `order[i]` to `order[i + 1]`.
    """

    order: Indices
    heights: Vector

    def cut(self, clusters: int | None = None) -> Indices:
        """Undo the highest merges, and return each asset's cluster, numbered along `order`.

        By default the cut is at the largest drop in height among the upper half of the merges.
        """
        if clusters is None:
            upper = np.sort(self.heights)[::-1][: len(self.order) // 2 + 1]
            clusters = 2 + int(np.argmax(upper[:-1] - upper[1:])) if len(upper) > 1 else 2
        starts = np.zeros(len(self.order), np.intp)
        starts[1 + np.argsort(-self.heights, kind="stable")[: clusters - 1]] = 1
        labels = np.empty_like(starts)
        labels[self.order] = starts.cumsum()
        return labels


def cluster(covariance: Matrix, linkage: str = "ward") -> Dendrogram:
    """Cluster the assets. At each merge the side with the lower mean variance goes first."""
    variances = covariance.diagonal() / covariance.trace()
    # Ties are settled by position, so sort the assets by their data rather than by column.
    # Single precision makes values that differ only by rounding tie, here and in the distances.
    key = variances.astype(np.float32)
    ranked = key.argsort(kind="stable")
    if len({*key.tolist()}) < len(key):
        scaled = covariance / covariance.trace()
        sums = np.array([scaled.sum(axis=1), (scaled**2).sum(axis=1)], np.float32)
        ranked = np.lexsort((*sums, key))
    method = LINKAGES.index(linkage)
    distances = _squared_distances(covariance, ranked)
    if method == _AVERAGE:  # the other linkages can merge on squared distances
        np.sqrt(distances, out=distances)
    order, heights = _agglomerate(distances, key[ranked].astype(float), method)
    return Dendrogram(ranked[order], heights if method == _AVERAGE else np.sqrt(heights))


@kernel
def _squared_distances(covariance: Matrix, ranked: Indices) -> NDArray[np.float32]:
    """Return (1 - correlation) / 2 in the `ranked` order, with an infinite diagonal."""
    size = len(ranked)
    scale = np.empty(size)
    for i in range(size):
        scale[i] = 1 / np.sqrt(covariance[i, i])
    distances = np.empty((size, size), np.float32)
    unranked = np.empty(size, np.float32)
    for i in range(size):
        asset = ranked[i]
        for j in range(size):
            squared = 0.5 - 0.5 * covariance[asset, j] * scale[asset] * scale[j]
            unranked[j] = squared if squared > _TWIN_TOLERANCE else 0.0
        for j in range(size):
            distances[i, j] = unranked[np.uintp(ranked[j])]
        distances[i, i] = np.inf
    return distances


@kernel
def _agglomerate(
    distances: NDArray[np.float32], variances: Vector, method: int
) -> tuple[Indices, Vector]:
    """Return the leaves' order and the merge heights, by the nearest-neighbour chain.

    The algorithm takes O(p^2) time. A cluster is identified by its first leaf, and `distances` and
    `variances` are overwritten.
    """
    count = len(variances)
    # Non-negative floats order as their bits do, and an integer minimum vectorises.
    bits = distances.view(np.int32)
    sizes = np.ones(count, np.float32)
    last_leaf, next_leaf = np.arange(count), np.arange(count)
    height_after = np.zeros(count)
    chain = np.zeros(count + 1, np.intp)
    top = first = 0
    for _ in range(count - 1):
        while True:
            tip = chain[top]
            least = bits[tip, 0]
            for j in range(count):
                least = min(least, bits[tip, j])
            if top > 0 and bits[tip, chain[top - 1]] == least:
                break
            nearest = 0
            while bits[tip, nearest] != least:
                nearest += 1
            top += 1
            chain[top] = nearest

        first, second = min(tip, chain[top - 1]), max(tip, chain[top - 1])
        if variances[second] / sizes[second] < variances[first] / sizes[first]:
            first, second = second, first
        height_after[last_leaf[first]] = distances[first, second]
        next_leaf[last_leaf[first]] = second
        last_leaf[first] = last_leaf[second]
        variances[first] += variances[second]
        _merge(distances, sizes, first, second, method)
        top -= 2
        if top < 0:
            top, chain[0] = 0, first

    order, heights = np.empty(count, np.intp), np.empty(count)
    for i in range(count):
        order[i], heights[i] = first, height_after[first]
        first = next_leaf[first]
    return order, heights[:-1]


@step
def _merge(
    distances: NDArray[np.float32], sizes: NDArray[np.float32], kept: int, gone: int, method: int
) -> None:
    """Merge cluster `gone` into `kept`, updating distances by the Lance-Williams formula."""
    a, b = distances[kept], distances[gone]
    size_a, size_b, between = sizes[kept], sizes[gone], a[gone]
    for k in range(len(sizes)):
        if method == _WARD:
            spread = (size_a + sizes[k]) * a[k] + (size_b + sizes[k]) * b[k] - sizes[k] * between
            a[k] = abs(spread) / (size_a + size_b + sizes[k])
        elif method == _AVERAGE:
            a[k] = (size_a * a[k] + size_b * b[k]) / (size_a + size_b)
        else:
            a[k] = min(a[k], b[k]) if method == _SINGLE else max(a[k], b[k])
    a[kept] = a[gone] = np.inf  # so that neither is ever chosen as the nearest
    sizes[kept], sizes[gone] = size_a + size_b, 0
    for k in range(len(sizes)):
        if sizes[k] > 0:
            distances[k, kept], distances[k, gone] = a[k], np.inf


@kernel
def even_out_twins(weights: Vector, covariance: Matrix, order: Indices) -> None:
    """Give each run of interchangeable assets in `order` its mean weight, in place.

    Only their positions could tell such assets apart, and weights must not depend on position.
    """
    start = 0
    for stop in range(1, len(order) + 1):
        if stop == len(order) or not _interchangeable(covariance, order[start], order[stop]):
            total = 0.0
            for i in range(start, stop):
                total += weights[order[i]]
            for i in range(start, stop):
                weights[order[i]] = total / (stop - start)
            start = stop


@step
def _interchangeable(covariance: Matrix, a: int, b: int) -> bool:
    """Return whether swapping assets a and b leaves the covariance as it is."""
    for k in range(len(covariance)):
        swapped = b if k == a else a if k == b else k
        if abs(covariance[a, k] - covariance[b, swapped]) > _TWIN_TOLERANCE * covariance[a, a]:
            return False
    return True
