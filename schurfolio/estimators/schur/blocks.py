"""Blocks of assets, and the sampling noise in the correlations within and between them."""

from dataclasses import dataclass
from numbers import Integral, Number
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.errors import InputError, listing, require_integer
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.sample import Standardised, standardise, towards_identity
from schurfolio.numerics.arrays import Indices, Matrix, Names
from schurfolio.numerics.clustering import cluster

UNCORRELATED = 1e-9  # a sum of squared correlations that is only rounding error


def sampling_noise(z: Matrix, squares: float, labels: Indices) -> float:
    """The sum of Var(r_ij), from fourth moments, over the pairs i != j that share a label.

    `squares` is the sum of those r_ij^2.
    """
    energy = z**2
    by_block = energy @ np.eye(labels.max() + 1)[labels]
    products = np.vdot(by_block, by_block) - np.vdot(energy, energy)  # sum of z_ti^2 z_tj^2
    return float(products / len(z) - squares) / len(z)


def noise_and_squares(sample: Standardised) -> tuple[float, float]:
    """The sums of Var(r_ij) and of r_ij^2 over all pairs i != j."""
    count = len(sample.correlation)
    squares = float(np.vdot(sample.correlation, sample.correlation)) - count
    return sampling_noise(sample.z, squares, np.zeros(count, np.intp)), squares


def retained_share(noise: float, squares: float) -> float:
    """1 less the shrinkage intensity: sum(rho^2) / sum(rho^2 + Var r).

    `noise` is the sum of Var r, and `squares`, that of r^2, estimates the denominator.
    """
    return min(max(1 - noise / squares, 0.0), 1.0) if squares > UNCORRELATED else 1.0


def shrunk_correlation(sample: Standardised) -> Matrix:
    """Ledoit-Wolf shrinkage of the correlations towards zero."""
    return towards_identity(sample.correlation, retained_share(*noise_and_squares(sample)))


def find_blocks(blocks: Any, correlation: Matrix, assets: Names) -> Indices:
    """Each asset's block, numbered in the tree's order, or in that of the labels given."""
    if blocks is None or isinstance(blocks, Integral):
        return cluster(correlation).cut(None if blocks is None else int(blocks))
    if hasattr(blocks, "keys"):
        if unplaced := [asset for asset in assets if asset not in blocks]:
            raise InputError(f"`blocks` has no entry for {listing(unplaced)}.")
        blocks = [blocks[asset] for asset in assets]
    if len(blocks) != len(assets):
        raise InputError(
            f"`blocks` has {len(blocks)} labels for {len(assets)} assets. "
            "Give a mapping from asset to block."
        )
    return pd.factorize(np.asarray(blocks), sort=True, use_na_sentinel=False)[0]


@dataclass(eq=False)
class BlockEstimator(WindowEstimator):
    """An estimator that treats correlations by blocks of assets, and keeps the sample variances.

    Parameters
    ----------
    blocks
        Their number, a mapping from asset to block, or one label per column. None finds the
        blocks, and their number, by Ward clustering of the shrunk correlations.

    Attributes
    ----------
    blocks_ : ndarray of shape (assets,)
        Each asset's block, numbered from 0.
    """

    blocks: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.blocks, Number | str):
            require_integer("blocks", self.blocks, 1)

    def estimate(self, returns: Matrix) -> Matrix:
        sample = standardise(returns)
        shrunk = shrunk_correlation(sample)
        self.blocks_ = find_blocks(self.blocks, shrunk, self.feature_names_in_)
        return sample.rescale(self._correlation(sample, shrunk))

    def _correlation(self, sample: Standardised, shrunk: Matrix) -> Matrix:
        raise NotImplementedError
