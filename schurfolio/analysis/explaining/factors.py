"""The named factors are the market, the groups and the user's exposures.

They come from a regression across the eligible assets, so they do not depend on any estimator.
"""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from schurfolio.numerics.arrays import Mask, Matrix, Vector
from schurfolio.numerics.scores import z_scores

MARKET, SPECIFIC, NO_GROUP = "market", "specific", "(no group)"
COSTS, CASH, BENCHMARK = OWN_ROWS = "costs", "cash", "benchmark"  # rows that belong to no asset
_COLLINEAR = 1e-10  # an eigenvalue below this share of the largest counts as 0


class Groups(NamedTuple):
    """Groups hold each asset's share in each of them, which sums to 1 over the groups."""

    names: list[Hashable]
    shares: Matrix  # assets x groups

    @classmethod
    def of(cls, masks: Mapping[Hashable, Mask], assets: int) -> "Groups":
        """Return the groups of some `masks`. An asset in several is split equally among them.

        The assets that are in none make one more, unless there are no groups at all.
        """
        masks = dict(masks)
        if masks and (loose := ~np.any([*masks.values()], axis=0)).any():
            masks[NO_GROUP] = loose
        members = np.reshape([*masks.values()], (len(masks), assets)).T.astype(float)
        return cls([*masks], members / np.maximum(members.sum(axis=1, keepdims=True), 1))


class Factors(NamedTuple):
    """Factors split each asset's return as loadings @ (portfolios @ returns) + a specific part.

    The market's portfolio is equal weights. A group's earns the group's return over the market's,
    and an exposure's earns the return to one standard deviation of it, other things being equal.
    """

    names: list[Hashable]
    loadings: Matrix  # assets x factors
    portfolios: Matrix  # factors x assets, with 0 for an asset that is not eligible


def factor_names(groups: Groups, exposures: Mapping[str, object]) -> list[Hashable]:
    """Return the factors' names, with a mark on any of the user's that would clash with another."""
    names: list[Hashable] = [MARKET]
    for kind, given in (("group", groups.names), ("exposure", exposures)):
        taken = {*names, SPECIFIC, *OWN_ROWS}
        names += [f"{name} ({kind})" if name in taken else name for name in given]
    return names


def named_factors(eligible: Mask, groups: Groups, exposures: Mapping[str, Vector]) -> Factors:
    """Return the factors of one date.

    Parameters
    ----------
    eligible : ndarray of shape (assets,)
        The assets that the regression is fitted on. The others have loadings too.
    groups, exposures
        The assets' groups, and their exposures by name. An asset that lacks one counts as average.
    """
    count, weights = len(groups.names), eligible / max(eligible.sum(), 1)
    scores = [z_scores(values, eligible) for values in exposures.values()]
    loadings = np.column_stack([np.ones(len(eligible)), groups.shares, *scores])
    means = weights @ loadings[:, 1:]
    centred = (loadings[:, 1:] - means) * eligible[:, None]
    slopes = np.linalg.pinv(centred.T @ centred, _COLLINEAR, hermitian=True) @ centred.T
    # The groups' returns are fixed only up to a constant, so make them average 0 over the assets.
    slopes[:count] -= means[:count] @ slopes[:count]
    return Factors(factor_names(groups, exposures), loadings, np.vstack([weights, slopes]))
