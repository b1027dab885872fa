"""These estimators shrink cross-block correlations, after Cotton, "Schur Covariance Evaluation".

As the paper's correction notes, these shrink cross-block entries. `conditional` has the damping
of Schur complements that they are named for.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from schurfolio.errors import require_choice, require_number
from schurfolio.estimators.sample import Standardised, towards_identity
from schurfolio.estimators.schur.blocks import (
    UNCORRELATED,
    BlockEstimator,
    noise_and_squares,
    retained_share,
    sampling_noise,
)
from schurfolio.numerics.arrays import Indices, Matrix


@dataclass(eq=False)
class SchurLedoitWolf(BlockEstimator):
    """Shrinks correlations between clusters by their noise, measured from fourth moments.

    It follows Cotton, "Schur Covariance Evaluation".

    Attributes
    ----------
    gamma_, within_ : float
        The factors, from 0 to 1, that multiply the correlations between and within blocks.
    """

    is_definite = True

    def _noise(self, z: Matrix, squares: float, labels: Indices) -> float:
        """Return the sum of Var(r_ij) over the pairs i != j that share a label."""
        return sampling_noise(z, squares, labels)

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        squared, count = sample.correlation**2, len(shrunk)
        together = self.blocks_[:, None] == self.blocks_
        inside, everywhere = squared.sum(where=together) - count, squared.sum() - count
        noise = self._noise(sample.z, inside, self.blocks_)
        all_noise = self._noise(sample.z, everywhere, np.zeros(count, np.intp))
        # The estimate is gamma R + (within - gamma) blockdiag(R) + (1 - within) I. With
        # gamma <= within < 1 it is positive definite even if a block has more assets than rows.
        self.within_ = retained_share(noise, inside)
        self.gamma_ = min(retained_share(all_noise - noise, everywhere - inside), self.within_)
        return towards_identity(sample.correlation, np.where(together, self.within_, self.gamma_))


@dataclass(eq=False)
class SchurOAS(SchurLedoitWolf):
    """Shrinks correlations between clusters by their Gaussian noise, (1 + r^2) / n."""

    def _noise(self, z: Matrix, squares: float, labels: Indices) -> float:
        sizes = np.bincount(labels)
        return float(sizes @ (sizes - 1) + squares) / len(z)


def _lightly_shrunk(sample: Standardised, shrunk: Matrix, labels: Indices) -> Matrix:
    """Return the correlation, shrunk only as much as the entries inside blocks call for.

    If the blocks hold no correlation to measure that by, return `shrunk`.
    """
    inside = np.sum(sample.correlation**2, where=labels[:, None] == labels) - len(labels)
    if inside <= UNCORRELATED:
        return shrunk
    keep = retained_share(sampling_noise(sample.z, inside, labels), inside)
    return towards_identity(sample.correlation, keep)


@dataclass(eq=False)
class SchurFixed(BlockEstimator):
    """Goes a fixed share of the way from the blocks alone to the full correlation.

    Parameters
    ----------
    gamma
        The share: 0 gives a block-diagonal correlation, and 1 the full one.
    damping
        The path: "linear", or the affine-invariant "geodesic".
    """

    gamma: float = 0.5
    damping: str = "linear"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("gamma", self.gamma, 0, 1)
        require_choice("damping", self.damping, ("linear", "geodesic"))

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        full = _lightly_shrunk(sample, shrunk, self.blocks_)
        block_diagonal = full * (self.blocks_[:, None] == self.blocks_)
        if self.damping == "linear":
            return block_diagonal + self.gamma * (full - block_diagonal)
        # With V' block_diagonal V = I and V' full V = diag(values), the path is diagonal too.
        values, vectors = eigh(full, block_diagonal)
        root = block_diagonal @ vectors * np.maximum(values, 0) ** (self.gamma / 2)
        return root @ root.T


@dataclass(eq=False)
class BlockLedoitWolf(BlockEstimator):
    """Shrinks each correlation towards the mean of its pair of blocks.

    Attributes
    ----------
    shrinkage_ : float
        The shrinkage intensity, from 0 to 1.
    """

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        labels = self.blocks_
        members = np.eye(labels.max() + 1)[labels]
        sizes = np.diag(members.sum(axis=0))
        sums = members.T @ _lightly_shrunk(sample, shrunk, labels) @ members - sizes
        pairs = np.outer(sizes.diagonal(), sizes.diagonal()) - sizes
        means = (sums + sums.T) / (2 * np.maximum(pairs, 1))
        target = towards_identity(means[np.ix_(labels, labels)], 1.0)

        noise, _ = noise_and_squares(sample)
        excess = sample.correlation - target
        self.shrinkage_ = 1 - retained_share(noise, float(np.vdot(excess, excess)))
        return target + (1 - self.shrinkage_) * excess
