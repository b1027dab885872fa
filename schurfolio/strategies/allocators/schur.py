"""The Schur bridge leads from hierarchical risk parity (gamma 0) to minimum variance (gamma 1).

The recursion works on pairs (Q, b), starting from (covariance, ones) in dendrogram order.
A pair is stored as the upper triangle of Q bordered by b, so one update conditions both.
"""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import NoAnswerError, require_choice, require_number
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics import linalg
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.clustering import LINKAGES, even_out_twins
from schurfolio.numerics.compiled import lean_kernel, lean_step
from schurfolio.strategies.allocators.auto_gamma import GammaRecord
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import plain_region

# Single precision halves the work, and moves a weight by about 1e-6 of the largest. It is used
# if there are many assets, gamma keeps each block far from singular, and none is nearly redundant.
_FLOAT32_MIN_ASSETS, _FLOAT32_MAX_GAMMA, _FLOAT32_REDUNDANT = 200, 0.9, 1e-2
_STRIP = 16  # the number of assets that are transposed at a time
_WIDTH = 16  # a pair of at most this many columns is conditioned without BLAS
_CANCELLED = 1e-12  # a sum this small beside its terms has no reliable sign


@dataclass(eq=False)
class HRP(Allocator):
    """Hierarchical risk parity: halve the clustered order, and share risk between the halves.

    The method is that of López de Prado (2016).

    Parameters
    ----------
    linkage
        How clusters merge: "ward", "single", "average" or "complete".
    """

    linkage: str = "ward"

    def __post_init__(self) -> None:
        require_choice("linkage", self.linkage, LINKAGES)

    def ideal(self, risk: RiskModel) -> Vector:
        return bridge(risk, 0.0, self.linkage)


@dataclass(eq=False)
class Schur(Allocator):
    """HRP with each half hedged by the other: HRP at gamma 0, minimum variance at 1.

    Parameters
    ----------
    gamma
        How much of the hedge is taken, from 0 to 1; or "auto", to learn it as a backtest goes.
    linkage
        How clusters merge: "ward", "single", "average" or "complete".
    """

    gamma: float | str = 0.5
    linkage: str = "ward"

    def __post_init__(self) -> None:
        if self.gamma != "auto":
            require_number("gamma", self.gamma, 0, 1)
        require_choice("linkage", self.linkage, LINKAGES)
        self._record = GammaRecord()

    @property
    def learns(self) -> bool:
        return self.gamma == "auto"

    def observe(self, returns: Matrix) -> None:
        self._record.observe(returns)

    def ideal(self, risk: RiskModel) -> Vector:
        return self._ideal(risk, long_only=False)

    def long_only_ideal(self, risk: RiskModel) -> Vector:
        return self._ideal(risk, long_only=True)

    def _ideal(self, risk: RiskModel, long_only: bool) -> Vector:
        def paper_portfolio(gamma: float) -> Vector:
            ideal = bridge(risk, gamma, self.linkage)
            return project(ideal, risk, plain_region(len(ideal), long_only))

        self.gamma_ = self._record.choose(paper_portfolio) if self.learns else float(self.gamma)
        return bridge(risk, self.gamma_, self.linkage)


def bridge(risk: RiskModel, gamma: float, linkage: str) -> Vector:
    """Return the unconstrained weights at `gamma`, which sum to 1."""
    order = risk.dendrogram(linkage).order
    weights = np.empty(0)
    if len(order) >= _FLOAT32_MIN_ASSETS and 0 < gamma <= _FLOAT32_MAX_GAMMA:
        weights = _weights(risk.covariance, order, gamma, np.float32, _FLOAT32_REDUNDANT)
    if not len(weights) or np.isnan(weights).any():
        weights = _weights(risk.covariance, order, gamma, np.float64, linalg.REDUNDANT)
    if not len(weights):
        raise risk.singular()
    total = weights.sum()
    if not total > _CANCELLED * np.abs(weights).sum():
        raise NoAnswerError(f"At gamma {gamma:g} the long and short halves cancel out.")
    even_out_twins(weights, risk.covariance, order)
    return weights / total


def _weights(
    covariance: Matrix, order: Indices, gamma: float, dtype: type, redundant: float
) -> Vector:
    """Return unnormalised weights in the covariance's order; empty if a block is singular.

    The recursion works in the floating-point precision `dtype`.
    """
    count = len(order)
    # Each level of pairs takes half the room of the one above, beside its borders. With the scratch
    # for one conditioning, that is less than this.
    room: Vector = np.empty(3 * (count + _WIDTH) ** 2 + 4 * count * count.bit_length(), dtype)
    nodes, weights = np.empty((2 * count - 1, 3), np.intp), np.empty(count)
    if not _descend(covariance, order, gamma, room, redundant, nodes):
        return weights[:0]
    _ascend(room, nodes, order, gamma, np.empty(count), weights)
    return weights


@lean_kernel
def _descend(
    covariance: Matrix, order: Indices, gamma: float, room: Vector, redundant: float, nodes: Indices
) -> bool:
    """Write the pair of every node of the tree in `room`. Return False if a block is singular.

    Each row of `nodes` gets a node's first asset, its size, and where its pair begins. They go
    breadth first, since numba cannot cache a function that calls itself.
    """
    count = len(order)
    found, used = 1, (count + 1) ** 2
    nodes[0, 0], nodes[0, 1], nodes[0, 2] = 0, count, 0
    root = room[:used].reshape(count + 1, count + 1)
    scale = 1 / covariance[order[0], order[0]]  # so that rounding does not depend on the unit
    for i in range(count):
        row = covariance[order[i]]
        for j in range(np.uintp(i), np.uintp(count)):
            root[i, j] = scale * row[np.uintp(order[j])]
        root[i, count] = 1.0
    root[count, count] = 0.0
    for node in range(len(nodes)):
        first, size, place = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        if size == 1:
            continue
        pair, middle = room[place : place + (size + 1) ** 2].reshape(size + 1, size + 1), size // 2
        for own, length, other in ((0, middle, middle), (middle, size - middle, 0)):
            nodes[found, 0], nodes[found, 1], nodes[found, 2] = first + own, length, used
            half = room[used : used + (length + 1) ** 2].reshape(length + 1, length + 1)
            found, used = found + 1, used + half.size
            if not _condition(half, pair, own, other, gamma, redundant, room[used:]):
                return False
    return True


@lean_kernel
def _ascend(
    room: Vector, nodes: Indices, order: Indices, gamma: float, z: Vector, weights: Vector
) -> None:
    """Write the `weights`, going up the tree so as to reach each node before its parent.

    `z` is scratch, which holds them in the tree's `order` meanwhile.
    """
    z[0] = 1.0  # the answer if there is only one asset
    for node in range(len(nodes) - 1, 0, -1):
        first, size, place = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        pair = room[place : place + (size + 1) ** 2].reshape(size + 1, size + 1)
        _rescale_half(z[first : first + size], pair, gamma, weights)
    for i in range(len(order)):
        weights[order[i]] = z[i]


@lean_step
def _condition(
    half: Matrix, pair: Matrix, own: int, other: int, gamma: float, redundant: float, room: Vector
) -> bool:
    """Write in `half` the pair (Q_II - gamma H Q_JI, b_I - gamma H b_J), where H = Q_IJ Q_JJ^-1.

    I is the assets from `own` on, and J is the rest, from `other` on. Return False if a block is
    singular. `room` is scratch.
    """
    last, size = len(pair) - 1, len(half) - 1
    _copy_triangle(half, pair, own, size)
    for i in range(size):
        half[i, size] = pair[own + i, last]
    half[size, size] = 0.0
    if gamma == 0:
        return True
    if last < _WIDTH:
        is_definite = _eliminate(half, pair, own, other, gamma, redundant, room)
    else:
        rest = last - size
        factor = room[: rest**2].reshape(rest, rest)
        coupling = room[rest**2 : rest * (last + 1)].reshape(rest, size + 1)
        _copy_triangle(factor, pair, other, rest)
        _copy_coupling(coupling, pair, own, other)
        is_definite = linalg.cholesky(factor, redundant)
        if is_definite:
            linalg.whiten(factor, coupling)
            linalg.add_upper_gram(half, 1.0, coupling, -gamma)
    for i in range(size):
        is_definite &= half[i, i] > redundant * pair[own + i, own + i]
    return is_definite


@lean_step
def _copy_coupling(coupling: Matrix, pair: Matrix, own: int, other: int) -> None:
    """Copy Q_JI, bordered by b_J, out of the upper triangle of a `pair`."""
    last, rest, size = len(pair) - 1, len(coupling), coupling.shape[1] - 1
    for left in range(0, size, _STRIP if own < other else size):  # to keep strided reads in cache
        for j in range(rest):
            if own < other:
                for i in range(left, min(left + _STRIP, size)):
                    coupling[j, np.uintp(i)] = pair[np.uintp(own + i), other + j]
            else:
                for i in range(size):
                    coupling[j, i] = pair[other + j, np.uintp(own + i)]
            coupling[j, size] = pair[other + j, last]


@lean_step
def _eliminate(
    half: Matrix, pair: Matrix, own: int, other: int, gamma: float, redundant: float, room: Vector
) -> bool:
    """Apply the update of `_condition` to `half` in place, and return False if Q_JJ is singular.

    It uses Gaussian elimination, since for so few assets the calls to BLAS would cost more.
    """
    last, size, rest = len(pair) - 1, len(half) - 1, len(pair) - len(half)
    # Row k of the work is row k of Q_JJ, and then of Q_JI and b_J. Its fixed width lets it unroll.
    work = room[: rest * _WIDTH].reshape(rest, _WIDTH)
    for k in range(rest):
        for j in range(_WIDTH):
            work[k, j] = 0.0
        for j in range(k, rest):
            work[k, j] = pair[other + k, other + j]
        for i in range(size):
            work[k, rest + i] = pair[min(other + k, own + i), max(other + k, own + i)]
        work[k, last] = pair[other + k, last]
    for k in range(rest):
        if not work[k, k] > redundant * pair[other + k, other + k]:
            return False
        inverse = 1 / work[k, k]
        for later in range(k + 1, rest):
            multiple = inverse * work[k, later]
            for j in range(_WIDTH):
                work[later, j] -= multiple * work[k, j]
        for i in range(size):
            multiple = gamma * inverse * work[k, rest + i]
            for j in range(i, size + 1):
                half[i, j] -= multiple * work[k, rest + j]
    return True


@lean_step
def _copy_triangle(block: Matrix, pair: Matrix, first: int, size: int) -> None:
    for i in range(size):
        for j in range(np.uintp(i), np.uintp(size)):  # unsigned, so that the copy vectorises
            block[i, j] = pair[first + i, np.uintp(first) + j]


@lean_step
def _rescale_half(z: Vector, pair: Matrix, gamma: float, v: Vector) -> None:
    """Scale a half's entries z to z f / (c'z), where (q, c) is its pair. `v` is scratch."""
    size = len(z)
    c = pair[:, size]
    if size == 1:  # z = v = c / q, so f = c'z
        z[0] = np.float64(c[0]) / pair[0, 0]
        return
    for i in range(size):
        v[i] = np.float64(c[i]) / pair[i, i]
    cv = cz = vqv = zqz = terms = 0.0
    for i in range(size):
        qv, qz = pair[i, i] * v[i], pair[i, i] * z[i]
        for j in range(np.uintp(i + 1), np.uintp(size)):  # doubled for the lower triangle
            qv += 2 * pair[i, j] * v[j]
            qz += 2 * pair[i, j] * z[j]
        cv, vqv = cv + c[i] * v[i], vqv + v[i] * qv
        cz, zqz = cz + c[i] * z[i], zqz + z[i] * qz
        terms += abs(c[i] * z[i])
    if terms == 0:  # the other half hedges this one away entirely
        scale = 0.0
    elif abs(cz) <= _CANCELLED * terms:
        scale = np.nan
    else:
        scale = ((1 - gamma) * cv**2 / vqv + gamma * cz**2 / zqz) / cz
    for i in range(size):
        z[i] *= scale
