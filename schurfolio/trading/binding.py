"""A limit is binding if the weights are at it. This module finds the limits that are."""

from collections.abc import Iterator

import numpy as np

from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Mask, Vector
from schurfolio.strategies.solvers import shapes
from schurfolio.strategies.solvers.region import Region

_AT_LIMIT = 1e-7  # a weight this near to a limit is at it
_AT_RISK_LIMIT = 0.998  # the share of a variance limit; scaling to it ends within 0.06%


def binding_limits(
    weights: Vector, region: Region, risk: RiskModel
) -> Iterator[tuple[str, Mask | None]]:
    """Yield the name of each binding limit, with a mask of the assets at it if it is per asset."""

    def at(values: Vector | float, *sides: Vector | float) -> Mask:
        return np.any([np.abs(np.subtract(values, side)) < _AT_LIMIT for side in sides], axis=0)

    for name, limit in region.limits.items():
        assets, reached = None, False
        match limit:
            case shapes.Box(lower, upper):
                assets = at(weights, lower, upper)
            case shapes.LeastPosition(size):
                assets = at(np.abs(weights), size) & (weights != 0)
            case shapes.Band(anchor, _):
                assets = at(weights, anchor) & (anchor != 0)
            case shapes.Invested(least, most):
                reached = least < most and bool(at(weights.sum(), least, most))
            case shapes.Sum(coefficients, least, most):
                reached = bool(at(coefficients @ weights, least, most))
            case shapes.Distance(anchor, most, _, scales):
                reached = bool(at(np.sum(scales * np.abs(weights - anchor)), most))
            case shapes.Variance(most):
                reached = risk.variance(weights) > _AT_RISK_LIMIT * most
            case shapes.TrackingError(most):
                reached = risk.active_variance(weights) > _AT_RISK_LIMIT * most
            case shapes.Count(most):
                reached = np.count_nonzero(weights) == most
        if reached or (assets is not None and assets.any()):
            yield name or "no borrowing", assets
