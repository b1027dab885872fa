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
from schurfolio.numerics.compiled import kernel, step
from schurfolio.strategies.allocators.auto_gamma import GammaRecord
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import plain_region

# Single precision halves the work, and moves a weight by about 1e-6 of the largest. It is used
# if there are many assets, gamma keeps each block far from singular, and none is nearly redundant.
_FLOAT32_MIN_ASSETS, _FLOAT32_MAX_GAMMA, _FLOAT32_REDUNDANT = 200, 0.9, 1e-2
_STRIP = 16  # the number of assets that are transposed at a time
_SMALL_BLOCK = 8  # a block of at most this many assets is conditioned without BLAS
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
    """Run the recursion in the floating-point precision `dtype`."""
    return _recurse(covariance, order, gamma, np.empty((len(order) + 1,) * 2, dtype), redundant)


@kernel
def _recurse(
    covariance: Matrix, order: Indices, gamma: float, root: Matrix, redundant: float
) -> Vector:
    """Return unnormalised weights in the covariance's order; empty if a block is singular."""
    count = len(order)
    scale = 1 / covariance[order[0], order[0]]  # so that rounding does not depend on the unit
    for i in range(count):
        row = covariance[order[i]]
        for j in range(np.uintp(i), np.uintp(count)):
            root[i, j] = scale * row[np.uintp(order[j])]
        root[i, count] = 1.0
    root[count, count] = 0.0

    # Go down the tree breadth first, since numba cannot cache a function that calls itself.
    pairs, starts, scratch = [root], [0], np.empty((_SMALL_BLOCK + 1, _SMALL_BLOCK + 1))
    for node in range(2 * count - 1):
        pair, size = pairs[node], len(pairs[node]) - 1
        if size == 1:
            continue
        middle = size // 2
        for own, length, other in ((0, middle, middle), (middle, size - middle, 0)):
            half = _condition(pair, own, length, other, gamma, redundant, scratch)
            if not len(half):
                return np.empty(0)
            pairs.append(half)
            starts.append(starts[node] + own)

    # Go back up in reverse order, which reaches each node before its parent.
    z = np.empty(count)
    z[0], weights = 1.0, np.empty(count)  # z[0] is the answer if there is only one asset
    for node in range(2 * count - 2, 0, -1):
        pair = pairs[node]
        _rescale_half(z[starts[node] : starts[node] + len(pair) - 1], pair, gamma, weights)
    for i in range(count):
        weights[order[i]] = z[i]
    return weights


@step
def _condition(
    pair: Matrix, own: int, size: int, other: int, gamma: float, redundant: float, scratch: Matrix
) -> Matrix:
    """Return the pair (Q_II - gamma H Q_JI, b_I - gamma H b_J), where H = Q_IJ Q_JJ^-1.

    I is the `size` assets from `own` on, and J is the rest, from `other` on. The result is empty
    if a block is singular.
    """
    last, rest = len(pair) - 1, len(pair) - 1 - size
    half = np.empty((size + 1, size + 1), pair.dtype)
    _copy_triangle(half, pair, own, size)
    for i in range(size):
        half[i, size] = pair[own + i, last]
    half[size, size] = 0.0
    if gamma == 0:
        return half
    if last <= _SMALL_BLOCK:
        return half if _eliminate(half, pair, own, other, gamma, redundant, scratch) else half[:0]
    factor, coupling = np.empty((rest, rest), pair.dtype), np.empty((rest, size + 1), pair.dtype)
    _copy_triangle(factor, pair, other, rest)
    if not linalg.cholesky(factor, redundant):
        return half[:0]
    for left in range(0, size, _STRIP if own < other else size):  # to keep strided reads in cache
        for j in range(rest):
            if own < other:
                for i in range(left, min(left + _STRIP, size)):
                    coupling[j, np.uintp(i)] = pair[np.uintp(own + i), other + j]
            else:
                for i in range(size):
                    coupling[j, i] = pair[other + j, np.uintp(own + i)]
            coupling[j, size] = pair[other + j, last]
    linalg.whiten(factor, coupling)
    linalg.add_upper_gram(half, 1.0, coupling, -gamma)
    for i in range(size):
        if half[i, i] <= redundant * pair[own + i, own + i]:
            return half[:0]
    return half


@step
def _eliminate(
    half: Matrix, pair: Matrix, own: int, other: int, gamma: float, redundant: float, work: Matrix
) -> bool:
    """Apply the update of `_condition` to `half` in place, and return False if a block is singular.

    It uses Gaussian elimination, since for so few assets a call to BLAS would cost more.
    """
    last, size = len(pair) - 1, len(half) - 1
    for i in range(last + 1):
        for j in range(i, last + 1):
            work[i, j] = work[j, i] = pair[i, j]
    for pivot in range(other, other + last - size):
        if not work[pivot, pivot] > redundant * pair[pivot, pivot]:
            return False
        for i in range(last):
            if i > pivot or own <= i < own + size:
                multiple = work[pivot, i] / work[pivot, pivot]
                for j in range(np.uintp(last + 1)):
                    work[i, j] -= multiple * work[pivot, j]
    for i in range(size):
        for j in range(i, size + 1):
            half[i, j] += gamma * (work[own + i, own + j if j < size else last] - half[i, j])
        if half[i, i] <= redundant * pair[own + i, own + i]:
            return False
    return True


@step
def _copy_triangle(block: Matrix, pair: Matrix, first: int, size: int) -> None:
    for i in range(size):
        for j in range(np.uintp(i), np.uintp(size)):  # unsigned, so that the copy vectorises
            block[i, j] = pair[first + i, np.uintp(first) + j]


@step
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
