"""This module clusters assets hierarchically, on the distance sqrt((1 - correlation) / 2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel, lean_kernel, lean_step

LINKAGES = ("ward", "single", "average", "complete")
_WARD, _SINGLE, _AVERAGE, _COMPLETE = range(4)
_FARTHEST = (1 << 31) - 1  # above the bits of any distance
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
    # Ties are settled by position, so sort the assets by their data rather than by column.
    # Single precision makes values that differ only by rounding tie, here and in the distances.
    variances = _relative_variances(covariance)
    ranked = variances.argsort()
    if _has_ties(variances, ranked):
        scaled = covariance / covariance.trace()
        sums = np.array([scaled.sum(axis=1), (scaled**2).sum(axis=1)], np.float32)
        ranked = np.lexsort((*sums, variances))
    method = LINKAGES.index(linkage)
    distances = _squared_distances(covariance, ranked)
    if method == _AVERAGE:  # the other linkages can merge on squared distances
        np.sqrt(distances, out=distances)
    order, heights = _agglomerate(distances.view(np.int32), distances, variances[ranked], method)
    return Dendrogram(ranked[order], heights if method == _AVERAGE else np.sqrt(heights))


@kernel
def _relative_variances(covariance: Matrix) -> Vector:
    """Return each variance over their sum, rounded to single precision."""
    variances, total = np.empty(len(covariance)), 0.0
    for i in range(len(variances)):
        total += covariance[i, i]
    for i in range(len(variances)):
        variances[i] = np.float32(covariance[i, i] / total)
    return variances


@lean_kernel
def _has_ties(values: Vector, ranked: Indices) -> bool:
    ties = 0
    for i in range(1, len(ranked)):
        ties += values[ranked[i]] == values[ranked[i - 1]]
    return ties > 0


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
    bits: NDArray[np.int32], distances: NDArray[np.float32], variances: Vector, method: int
) -> tuple[Indices, Vector]:
    """Return the leaves' order and the merge heights, by the nearest-neighbour chain.

    The algorithm takes O(p^2) time. A cluster is identified by its first leaf, and `distances` and
    `variances` are overwritten. `bits` is a view of the distances: non-negative floats order as
    their bits do, and an integer minimum vectorises.
    """
    count = len(variances)
    sizes, least_bits = np.empty(count, np.float32), np.empty(count, np.int32)
    last_leaf, next_leaf = np.empty(count, np.intp), np.empty(count, np.intp)
    alive, chain = np.empty(count, np.intp), np.empty(count + 1, np.intp)
    height_after = np.empty(count)
    for i in range(count):
        sizes[i], least_bits[i], height_after[i] = 1.0, 0, 0.0
        alive[i] = last_leaf[i] = next_leaf[i] = i
    top = first = chain[0] = 0
    for remaining in range(count, 1, -1):
        while True:
            tip = chain[top]
            nearest = _nearest(bits, tip, least_bits)
            if top > 0 and bits[tip, chain[top - 1]] == bits[tip, nearest]:
                break
            top += 1
            chain[top] = nearest

        first, second = min(tip, chain[top - 1]), max(tip, chain[top - 1])
        if variances[second] / sizes[second] < variances[first] / sizes[first]:
            first, second = second, first
        height_after[last_leaf[first]] = distances[first, second]
        next_leaf[last_leaf[first]] = second
        last_leaf[first] = last_leaf[second]
        variances[first] += variances[second]
        least_bits[second] = _FARTHEST  # so that it is never again the nearest
        _merge(distances, sizes, alive, remaining, first, second, method)
        top -= 2
        if top < 0:
            top, chain[0] = 0, first

    order, heights = np.empty(count, np.intp), np.empty(count)
    for i in range(count):
        order[i], heights[i] = first, height_after[first]
        first = next_leaf[first]
    return order, heights[:-1]


@lean_step
def _nearest(bits: NDArray[np.int32], tip: int, least_bits: NDArray[np.int32]) -> int:
    """Return the first cluster that is nearest to `tip`. No distance counts below `least_bits`."""
    best = _FARTHEST << 32
    for j in range(len(bits)):
        best = min(best, max(bits[tip, j], least_bits[j]) << 32 | j)
    return int(best & _FARTHEST)


@lean_step
def _merge(
    distances: NDArray[np.float32], sizes: NDArray[np.float32], alive: Indices, remaining: int,
    kept: int, gone: int, method: int,
) -> None:  # fmt: skip
    """Merge cluster `gone` into `kept`, updating distances by the Lance-Williams formula.

    `alive` begins with the `remaining` clusters, from which `gone` is removed.
    """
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
    a[kept] = np.inf
    sizes[kept], sizes[gone] = size_a + size_b, 0
    for place in range(remaining - 1):
        if alive[place] == gone:
            alive[place] = alive[remaining - 1]
        distances[np.uintp(alive[place]), kept] = a[np.uintp(alive[place])]


@lean_kernel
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


@lean_step
def _interchangeable(covariance: Matrix, a: int, b: int) -> bool:
    """Return whether swapping assets a and b leaves the covariance as it is."""
    for k in range(len(covariance)):
        swapped = b if k == a else a if k == b else k
        if abs(covariance[a, k] - covariance[b, swapped]) > _TWIN_TOLERANCE * covariance[a, a]:
            return False
    return True
