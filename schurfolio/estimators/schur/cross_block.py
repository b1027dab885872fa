"""Shrinking the correlations between blocks: Cotton, "Schur Covariance Evaluation".

As the paper's correction notes, these shrink cross-block entries. `conditional` has the damping
of Schur complements that they are named for.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from schurfolio.arrays import Indices, Matrix
from schurfolio.errors import require_choice, require_number
from schurfolio.estimators.sample import Standardised, towards_identity
from schurfolio.estimators.schur.blocks import (
    BlockEstimator,
    keep_share,
    sampling_noise,
)


@dataclass(eq=False)
class SchurLedoitWolf(BlockEstimator):
    """Shrinks correlations between clusters by their noise, measured from fourth moments."""

    def _noise(self, z: Matrix, squares: float, labels: Indices) -> float:
        return sampling_noise(z, squares, labels)

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        squared, count = sample.correlation**2, len(shrunk)
        together = self.blocks_[:, None] == self.blocks_
        inside, everywhere = squared.sum(where=together) - count, squared.sum() - count
        noise = self._noise(sample.z, inside, self.blocks_)
        all_noise = self._noise(sample.z, everywhere, np.zeros(count, np.intp))
        # The estimate is gamma R + (within - gamma) blockdiag(R) + (1 - within) I. With
        # gamma <= within < 1 it is positive definite even if a block has more assets than rows.
        self.within_ = keep_share(noise, inside)
        self.gamma_ = min(keep_share(all_noise - noise, everywhere - inside), self.within_)
        return towards_identity(sample.correlation, np.where(together, self.within_, self.gamma_))


@dataclass(eq=False)
class SchurOAS(SchurLedoitWolf):
    """Shrinks correlations between clusters by their Gaussian noise, (1 + r^2) / n."""

    def _noise(self, z: Matrix, squares: float, labels: Indices) -> float:
        sizes = np.bincount(labels)
        return float(sizes @ (sizes - 1) + squares) / len(z)


def _definite(sample: Standardised, shrunk: Matrix, labels: Indices) -> Matrix:
    """The correlation, shrunk only as much as the entries inside blocks call for."""
    inside = np.sum(sample.correlation**2, where=labels[:, None] == labels) - len(labels)
    if inside <= 1e-9:
        return shrunk
    keep = keep_share(sampling_noise(sample.z, inside, labels), inside)
    return towards_identity(sample.correlation, keep)


@dataclass(eq=False)
class SchurFixed(BlockEstimator):
    """Goes a fixed share of the way from the blocks alone to the full correlation."""

    gamma: float = 0.5
    damping: str = "linear"  # or along the affine-invariant "geodesic"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("gamma", self.gamma, 0, 1)
        require_choice("damping", self.damping, ("linear", "geodesic"))

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        full = _definite(sample, shrunk, self.blocks_)
        apart = full * (self.blocks_[:, None] == self.blocks_)
        if self.damping == "linear":
            return apart + self.gamma * (full - apart)
        # With V' apart V = I and V' full V = diag(values), the path is diagonal too.
        values, vectors = eigh(full, apart)
        root = apart @ vectors * np.maximum(values, 0) ** (self.gamma / 2)
        return root @ root.T


@dataclass(eq=False)
class BlockLedoitWolf(BlockEstimator):
    """Shrinks each correlation towards the mean of its pair of blocks."""

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        labels, count = self.blocks_, len(shrunk)
        members = np.eye(labels.max() + 1)[labels]
        sizes = np.diag(members.sum(axis=0))
        sums = members.T @ _definite(sample, shrunk, labels) @ members - sizes
        pairs = np.outer(sizes.diagonal(), sizes.diagonal()) - sizes
        means = (sums + sums.T) / (2 * np.maximum(pairs, 1))
        target = towards_identity(means[np.ix_(labels, labels)], 1.0)

        squares = float(np.vdot(sample.correlation, sample.correlation)) - count
        noise = sampling_noise(sample.z, squares, np.zeros(count, np.intp))
        excess = sample.correlation - target
        self.shrinkage_ = 1 - keep_share(noise, float(np.vdot(excess, excess)))
        return target + (1 - self.shrinkage_) * excess
