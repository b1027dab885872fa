"""This module reads an allocator's answer, and checks it against the limits."""

from typing import Any

import numpy as np
import pandas as pd

from schurfolio.errors import NoAnswerError, listing
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.solvers.region import TOLERANCE, Region
from schurfolio.strategies.solvers.shapes import (
    Count,
    LeastPosition,
    TrackingError,
    Variance,
)

_ROUNDING = 1e-6  # how far a user's weights may miss their sum, or a variance pass its limit


def in_asset_order(answer: Any, assets: pd.Index) -> Vector:
    """Put weights that are given by name in the order of the `assets`, with 0 for any left out."""
    named = pd.Series(answer, dtype=float).fillna(0)
    ineligible = named.index[named != 0].difference(assets, sort=False)
    if len(ineligible):
        raise NoAnswerError(f"The rule holds {listing(ineligible)}, not in now.assets.")
    return named.groupby(level=0).sum().reindex(assets, fill_value=0).to_numpy()


def as_weights(answer: Any, assets: pd.Index, region: Region) -> Vector:
    """Convert the `answer` of a user's code to an array in the order of the `assets`.

    The answer gives weights by asset, or is already in that order. They must sum to 1, or to
    something that the budget of the `region` allows.
    """
    if hasattr(answer, "keys"):
        answer = in_asset_order(answer, assets)
    weights = np.array(answer, dtype=float)
    if weights.shape != assets.shape:
        raise NoAnswerError("A rule must give weights by asset, or one for each of now.assets.")
    total = weights.sum()
    if abs(total - 1) < _ROUNDING:
        return weights / total
    budget = region.stated_budget
    if not any(low - _ROUNDING < total < high + _ROUNDING for low, high in (budget, region.budget)):
        raise NoAnswerError(
            f"The rule's weights sum to {total:g}, and not to {budget.natural:g}. "
            "To allow that, pass `budget`."
        )
    return weights


def meets_limits(weights: Vector, region: Region, risk: RiskModel) -> bool:
    """Tell whether the `weights` meet every limit that must hold, to within a solver's rounding.

    A no-trade band is not one of those, since it gives way to the others.
    """
    if not region.admits(weights):
        return False
    is_met: bool | np.bool
    for limit in region.limits.values():
        if isinstance(limit, Count):
            is_met = np.count_nonzero(weights) <= limit.most
        elif isinstance(limit, LeastPosition):
            is_met = ((weights == 0) | (np.abs(weights) > limit.size - TOLERANCE)).all()
        elif isinstance(limit, Variance):
            is_met = risk.variance(weights) <= limit.most * (1 + _ROUNDING)
        elif isinstance(limit, TrackingError):
            is_met = risk.active_variance(weights) <= limit.most * (1 + _ROUNDING)
        else:
            continue
        if not is_met:
            return False
    return True
