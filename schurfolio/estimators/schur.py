"""Schur-Ledoit-Wolf and Schur-OAS: correlations between blocks, kept as far as they are reliable.

Cotton, "Schur Covariance Evaluation". As its correction notes, this shrinks the cross-block
entries; it does not damp a Schur complement.
"""

from dataclasses import dataclass
from numbers import Integral, Number
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices, Matrix
from schurfolio.clustering import cluster
from schurfolio.errors import InputError, listing, require_integer
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.linear import centre


@dataclass(eq=False)
class _BlockShrinkage(WindowEstimator):
    """Keeps `gamma_` of each correlation across `blocks_`, and `within_` of those inside one.

    `blocks` is their number, a mapping from asset to block, or one label per column.
    By default they are found by clustering, and so is their number.
    """

    blocks: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.blocks, Number | str):
            require_integer("blocks", self.blocks, 1)

    def _noise(self, z: Matrix, squares: float, members: Matrix) -> float:
        """The sum of Var(r_ij) over the pairs i != j that share a block.

        `z` are standardised returns, `squares` is the sum of those r_ij^2, and `members` marks
        the assets (rows) of each block (columns).
        """
        raise NotImplementedError

    def estimate(self, returns: Matrix) -> Matrix:
        n, p = returns.shape
        z = centre(returns)
        deviations = np.sqrt(np.einsum("ti,ti->i", z, z) / n)
        z /= np.where(deviations > 0, deviations, 1.0)
        correlation = z.T @ z / n
        np.fill_diagonal(correlation, 0.0)
        squared = correlation**2
        all_squares = squared.sum()
        all_noise = self._noise(z, all_squares, np.ones((p, 1)))

        self.blocks_ = self._find_blocks(correlation * _reliability(all_noise, all_squares))
        together = self.blocks_[:, None] == self.blocks_
        squares = squared.sum(where=together)
        noise = self._noise(z, squares, np.eye(self.blocks_.max() + 1)[self.blocks_])
        # The estimate is gamma R + (within - gamma) blockdiag(R) + (1 - within) I. With
        # gamma <= within < 1 it is positive definite even if a block has more assets than rows.
        self.within_ = _reliability(noise, squares)
        self.gamma_ = min(_reliability(all_noise - noise, all_squares - squares), self.within_)

        correlation *= np.where(together, self.within_, self.gamma_)
        np.fill_diagonal(correlation, 1.0)
        return correlation * np.outer(deviations, deviations) * (n / (n - 1))

    def _find_blocks(self, off_diagonal: Matrix) -> Indices:
        if self.blocks is None or isinstance(self.blocks, Integral):
            tree = cluster(off_diagonal + np.eye(len(off_diagonal)))
            return tree.cut(None if self.blocks is None else int(self.blocks))
        assets, labels = self.feature_names_in_, self.blocks
        if hasattr(labels, "keys"):
            if unplaced := [asset for asset in assets if asset not in labels]:
                raise InputError(f"blocks has no entry for {listing(unplaced)}.")
            labels = [labels[asset] for asset in assets]
        if len(labels) != len(assets):
            raise InputError(
                f"blocks has {len(labels)} labels for {len(assets)} assets. "
                "Give a mapping from asset to block."
            )
        return pd.factorize(np.asarray(labels), use_na_sentinel=False)[0]


@dataclass(eq=False)
class SchurLedoitWolf(_BlockShrinkage):
    """Shrinks correlations between clusters by their noise, measured from fourth moments."""

    def _noise(self, z: Matrix, squares: float, members: Matrix) -> float:
        energy = z**2
        by_block = energy @ members
        products = np.vdot(by_block, by_block) - np.vdot(energy, energy)  # sum of z_ti^2 z_tj^2
        return float(products / len(z) - squares) / len(z)


@dataclass(eq=False)
class SchurOAS(_BlockShrinkage):
    """Shrinks correlations between clusters by their Gaussian noise, (1 + r^2) / n."""

    def _noise(self, z: Matrix, squares: float, members: Matrix) -> float:
        sizes = members.sum(axis=0)
        return float(sizes @ (sizes - 1) + squares) / len(z)


def _reliability(noise: float, squares: float) -> float:
    """sum(rho^2) / sum(rho^2 + Var r), where sum(r^2) estimates the denominator."""
    return float(np.clip(1 - noise / squares, 0, 1)) if squares > 1e-9 else 1.0
