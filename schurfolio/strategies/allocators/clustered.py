"""These allocators cut the tree into clusters, and allocate within and then between them."""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import require_choice, require_integer
from schurfolio.estimators.risk.dense import DenseRisk
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Indices, Vector
from schurfolio.numerics.clustering import LINKAGES, even_out_twins
from schurfolio.strategies.allocators.base import Allocator
from schurfolio.strategies.allocators.min_variance import least_variance


@dataclass(eq=False)
class _Clustered(Allocator):
    """This base class holds the settings that HERC and NCO share, and finds their clusters."""

    clusters: int | None = None
    linkage: str = "ward"

    def __post_init__(self) -> None:
        if self.clusters is not None:
            require_integer("clusters", self.clusters, 1)
        require_choice("linkage", self.linkage, LINKAGES)

    def _members(self, risk: RiskModel) -> list[Indices]:
        """Return each cluster's assets, with the clusters in the tree's order."""
        labels = risk.dendrogram(self.linkage).cut(self.clusters)
        return [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]

    def _evened(self, weights: Vector, risk: RiskModel) -> Vector:
        """Give interchangeable assets equal weights, in place, and return the `weights`."""
        even_out_twins(weights, risk.covariance, risk.dendrogram(self.linkage).order)
        return weights


@dataclass(eq=False)
class HERC(_Clustered):
    """Hierarchical equal risk contribution: follow the tree's own splits down to clusters.

    The method is that of Raffinot (2018).

    Parameters
    ----------
    clusters
        The number of clusters. By default the tree is cut where its merge heights drop the most.
    linkage
        How clusters merge: "ward", "single", "average" or "complete".
    """

    def ideal(self, risk: RiskModel) -> Vector:
        """Share the weight at each split in inverse proportion to the risks of its two sides.

        A side's risk is the sum of the variances of its clusters' inverse-variance portfolios.
        """
        clusters, weights = self._members(risk), 1 / risk.variances
        risks = np.empty(len(clusters))
        for label, members in enumerate(clusters):
            weights[members] /= weights[members].sum()
            risks[label] = risk.block(members).quadratic_form(weights[members])
        heights = risk.dendrogram(self.linkage).heights[np.cumsum([*map(len, clusters)])[:-1] - 1]
        shares, spans = np.ones(len(clusters)), [(0, len(clusters))]
        for first, stop in spans:
            if stop - first > 1:
                split = first + 1 + int(heights[first : stop - 1].argmax())
                left_share = risks[split:stop].sum() / risks[first:stop].sum()
                shares[first:split] *= left_share
                shares[split:stop] *= 1 - left_share
                spans += [(first, split), (split, stop)]
        for members, share in zip(clusters, shares, strict=True):
            weights[members] *= share
        return self._evened(weights, risk)


@dataclass(eq=False)
class NCO(_Clustered):
    """Nested clustered optimisation: minimum variance within clusters, then between them.

    The method is that of López de Prado (2019).

    Parameters
    ----------
    clusters
        The number of clusters. By default the tree is cut where its merge heights drop the most.
    linkage
        How clusters merge: "ward", "single", "average" or "complete".
    """

    def ideal(self, risk: RiskModel) -> Vector:
        return self._nested(risk, long_only=False)

    def long_only_ideal(self, risk: RiskModel) -> Vector:
        return self._nested(risk, long_only=True)

    def _nested(self, risk: RiskModel, long_only: bool) -> Vector:
        """Form a minimum-variance fund of each cluster, and return the least risky mix of those."""
        clusters = self._members(risk)
        funds = np.zeros((len(clusters), len(risk.assets)))
        for fund, members in zip(funds, clusters, strict=True):
            fund[members] = least_variance(risk.block(members), long_only)
        names = np.array([f"the cluster of {risk.assets[members[0]]}" for members in clusters])
        shares = least_variance(DenseRisk(risk.times(funds.T).T @ funds.T, names), long_only)
        return self._evened(shares @ funds, risk)
