"""The Schur bridge from hierarchical risk parity (gamma 0) to minimum variance (gamma 1).

The recursion works on pairs (Q, b), starting from (covariance, ones) in dendrogram order.
A pair is stored as one symmetric matrix, Q bordered by b, so one update conditions both.
"""

from dataclasses import dataclass

import numpy as np

from schurfolio import linalg
from schurfolio.arrays import Indices, Matrix, Vector
from schurfolio.clustering import LINKAGES, even_out_twins
from schurfolio.compiled import kernel
from schurfolio.errors import NoAnswerError, require_choice, require_number
from schurfolio.strategies.allocators.auto_gamma import GammaRecord
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.optimisation.projection import project
from schurfolio.strategies.optimisation.region import plain_region
from schurfolio.strategies.risk import RiskModel

_CANCELLED = 1e-12  # a sum this small beside its terms has no reliable sign


@dataclass(eq=False)
class HRP(Allocator):
    """Hierarchical risk parity: halve the clustered order, and share risk between the halves."""

    linkage: str = "ward"

    def __post_init__(self) -> None:
        require_choice("linkage", self.linkage, LINKAGES)

    def ideal(self, risk: RiskModel) -> Vector:
        return bridge(risk, 0.0, self.linkage)


@dataclass(eq=False)
class Schur(Allocator):
    """HRP with each half hedged by the other: HRP at gamma 0, minimum variance at 1."""

    gamma: float | str = 0.5  # or "auto", to learn it as a backtest goes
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
    """The unconstrained weights at `gamma`."""
    order = risk.dendrogram(linkage).order
    weights = _recurse(risk.covariance, order, gamma)
    if not len(weights):
        raise risk.singular()
    total = weights.sum()
    if not total > _CANCELLED * np.abs(weights).sum():
        raise NoAnswerError(f"At gamma {gamma:g} the long and short halves cancel out.")
    even_out_twins(weights, risk.covariance, order)
    return weights / total


@kernel
def _recurse(covariance: Matrix, order: Indices, gamma: float) -> Vector:
    """Unscaled weights by column; empty if a block that must be inverted is singular."""
    count = len(order)
    root = np.empty((count + 1, count + 1))
    for i in range(count):
        row = covariance[order[i]]
        for j in range(count):
            root[i, j] = row[np.uintp(order[j])]
        root[i, count] = root[count, i] = 1.0
    root[count, count] = 0.0

    # Down the tree, breadth first: numba cannot cache a function that calls itself.
    pairs, starts = [root], [0]
    for node in range(2 * count - 1):
        pair, size = pairs[node], len(pairs[node]) - 1
        if size == 1:
            continue
        middle = size // 2
        for own, length, other in ((0, middle, middle), (middle, size - middle, 0)):
            half = _condition(pair, own, length, other, gamma)
            if not len(half):
                return np.empty(0)
            pairs.append(half)
            starts.append(starts[node] + own)

    # Back up: every node comes after its parent.
    z = np.ones(count)
    for node in range(2 * count - 2, 0, -1):
        pair = pairs[node]
        _budget(z[starts[node] : starts[node] + len(pair) - 1], pair, gamma)
    weights = np.empty(count)
    for i in range(count):
        weights[order[i]] = z[i]
    return weights


@kernel
def _condition(pair: Matrix, own: int, size: int, other: int, gamma: float) -> Matrix:
    """(Q_II - gamma H Q_JI, b_I - gamma H b_J) with H = Q_IJ Q_JJ^-1; empty if singular.

    I is the `size` assets from `own` on, and J is the rest, from `other` on.
    """
    half = _block(pair, own, size, own, size, 1)
    if gamma > 0:
        rest = len(pair) - 1 - size
        factor = _block(pair, other, rest, other, rest, 0)
        if not linalg.factorise(factor):
            return np.empty((0, 0))
        coupling = _block(pair, other, rest, own, size, 1)[:rest]
        linalg.whiten(factor, coupling)
        linalg.add_gram(half, 1.0, coupling, -gamma)
        for i in range(size):
            if half[i, i] <= linalg.REDUNDANT * pair[own + i, own + i]:
                return np.empty((0, 0))
    return half


@kernel
def _block(pair: Matrix, top: int, height: int, left: int, width: int, border: int) -> Matrix:
    """A copy of a block of Q; bordered by its parts of b if `border` is 1."""
    block, last = np.empty((height + border, width + border)), len(pair) - 1
    for i in range(height + border):
        source = top + i if i < height else last
        for j in range(width):
            block[i, j] = pair[source, np.uintp(left + j)]  # unsigned, so that the copy vectorises
        if border:
            block[i, width] = pair[source, last]
    return block


@kernel
def _budget(z: Vector, pair: Matrix, gamma: float) -> None:
    """Scale a half's entries z to z f / (c'z), where (q, c) is its pair."""
    size = len(z)
    c = pair[size]
    if size == 1:  # z = v = c / q, so f = c'z
        z[0] = c[0] / pair[0, 0]
        return
    v = np.empty(size)
    for i in range(size):
        v[i] = c[i] / pair[i, i]
    cv = cz = vqv = zqz = terms = 0.0
    for i in range(size):
        qv = qz = 0.0
        for j in range(size):
            qv += pair[i, j] * v[j]
            qz += pair[i, j] * z[j]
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
