"""This module finds blocks of assets, and measures the sampling noise in their correlations."""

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

UNCORRELATED = 1e-9  # a sum of squared correlations below this is only rounding error


def sampling_noise(z: Matrix, squares: float, labels: Indices) -> float:
    """Return the sum of Var(r_ij) over the pairs i != j that share a label.

    The variances are estimated from fourth moments. `squares` is the sum of r_ij^2 over the same
    pairs.
    """
    z_squared = z**2
    by_block = z_squared @ np.eye(labels.max() + 1)[labels]
    products = np.vdot(by_block, by_block) - np.vdot(z_squared, z_squared)  # sum of z_ti^2 z_tj^2
    return float(products / len(z) - squares) / len(z)


def noise_and_squares(sample: Standardised) -> tuple[float, float]:
    """Return the sums of Var(r_ij) and of r_ij^2 over all pairs i != j."""
    count = len(sample.correlation)
    squares = float(np.vdot(sample.correlation, sample.correlation)) - count
    return sampling_noise(sample.z, squares, np.zeros(count, np.intp)), squares


def retained_share(noise: float, squares: float) -> float:
    """Return 1 minus the shrinkage intensity, which is sum(rho^2) / sum(rho^2 + Var r).

    Here rho is a true correlation and r its estimate. `noise` is the sum of Var r. `squares` is the
    sum of r^2, which estimates the denominator.
    """
    return min(max(1 - noise / squares, 0.0), 1.0) if squares > UNCORRELATED else 1.0


def shrunk_correlation(sample: Standardised) -> Matrix:
    """Return the correlations shrunk towards zero, with the Ledoit-Wolf intensity."""
    return towards_identity(sample.correlation, retained_share(*noise_and_squares(sample)))


def find_blocks(blocks: Any, correlation: Matrix, assets: Names) -> Indices:
    """Return each asset's block, numbered in the cluster tree's order or by sorted label."""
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
    """A block estimator adjusts correlations by blocks, and keeps the sample variances.

    Parameters
    ----------
    blocks
        The number of blocks, a mapping from asset to block, or one label per column. None finds the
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
        """Return the estimated correlation. `shrunk` is the sample's `shrunk_correlation`."""
        raise NotImplementedError
