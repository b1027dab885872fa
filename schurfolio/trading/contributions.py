"""A forecast volatility or tracking error is split here by asset, by group and by factor.

A return that is a sum of parts has a variance that is the sum of their covariances with it. So a
part contributes that covariance over the volatility, which is Euler's split.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from schurfolio.analysis.explaining.factors import SPECIFIC, Factors, Groups
from schurfolio.backtest.ordering import DUST
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector

SPLITS = ("asset", "group", "factor")
BENCHMARK = "(benchmark)"  # the row for the part of a benchmark that has no weights in the assets
_NO_WEIGHT = 1e-7  # a net weight below this has no beta


class Split(NamedTuple):
    """A split holds a book's return, or its excess over a benchmark's, ready to be divided up.

    Attributes
    ----------
    volatility
        The yearly forecast that the contributions sum to.
    weights
        The weights, less any that the benchmark has in these assets.
    effective
        The weights, less those that track the benchmark best. The factors' exposures are theirs.
    betas
        Each asset's beta to the return, or 0 if that has no risk.
    outside
        The weight and the share of risk of the rest of the benchmark, or None if there is none.
    """

    volatility: float
    weights: Vector
    effective: Vector
    betas: Vector
    outside: tuple[float, float] | None = None

    @classmethod
    def total(cls, weights: Vector, risk: RiskModel, periods_per_year: float) -> "Split":
        """Return the split of the volatility of some `weights`."""
        volatility = (risk.variance(weights) * periods_per_year) ** 0.5
        return cls(volatility, weights, weights, _betas(weights, risk))

    @classmethod
    def active(cls, weights: Vector, risk: RiskModel, periods_per_year: float) -> "Split":
        """Return the split of the tracking error of some `weights`."""
        replica, residual, own, _ = risk.tracked
        own = np.zeros(len(weights)) if own is None else own
        variance, effective = risk.active_variance(weights), weights - replica
        untracked = residual / variance if variance > 0 else 0.0
        betas = _betas(effective, risk) * (1 - untracked)
        outside = None
        if residual or (replica != own).any():
            outside = own.sum() - 1, untracked - float((replica - own) @ betas)
        return cls((variance * periods_per_year) ** 0.5, weights - own, effective, betas, outside)


def by_asset(split: Split, assets: Iterable[Hashable]) -> pd.DataFrame:
    """Return each asset's weight, contribution, share of risk and beta, the largest share first."""
    table = _table(split, assets, split.weights, split.weights * split.betas)
    return _completed(table.assign(beta=split.betas), split, "asset")


def by_group(split: Split, groups: Groups) -> pd.DataFrame:
    """Return the same for each of the `groups`. The table is empty if there are none."""
    weights, shares = np.array([split.weights, split.weights * split.betas]) @ groups.shares
    table = _table(split, groups.names, weights, shares)
    table["beta"] = shares / np.where(np.abs(weights) > _NO_WEIGHT, weights, np.nan)
    return _completed(table, split if groups.names else split._replace(outside=None), "group")


def by_factor(split: Split, factors: Factors) -> pd.DataFrame:
    """Return each factor's exposure, contribution and share of risk, with the specific rest last.

    A factor's part of the book is the book's loading on it times the factor's portfolio.
    """
    exposures = split.effective @ factors.loadings
    shares = exposures * (factors.portfolios @ split.betas)
    specific = 1 - shares.sum() if split.volatility else 0.0
    names = [*factors.names, SPECIFIC]
    table = _table(split, names, np.append(exposures, np.nan), np.append(shares, specific))
    return table.rename(columns={"weight": "exposure"}).rename_axis("factor")


def touched(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of a `table` by asset that have a weight, or had one before trading."""
    return table[table.filter(["weight", "before"]).abs().max(axis=1) > DUST]


def _betas(weights: Vector, risk: RiskModel) -> Vector:
    covariances = risk.times(weights)
    variance = weights @ covariances
    return covariances / variance if variance > 0 else np.zeros(len(weights))


def _table(
    split: Split, names: Iterable[Hashable], weights: Vector, shares: Vector
) -> pd.DataFrame:
    columns = {"weight": weights, "contribution": shares * split.volatility, "share": shares}
    return pd.DataFrame(columns, pd.Index([*names], tupleize_cols=False))


def _completed(table: pd.DataFrame, split: Split, by: str) -> pd.DataFrame:
    """Add a row for any part of the benchmark that is outside the assets, and sort by share."""
    if split.outside:
        weight, share = split.outside
        beta = share / weight if abs(weight) > _NO_WEIGHT else np.nan
        table.loc[BENCHMARK] = [weight, share * split.volatility, share, beta]
    return table.rename_axis(by).sort_values("share", ascending=False, kind="stable")
