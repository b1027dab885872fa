"""This module standardises one date's values across the assets."""

import numpy as np

from schurfolio.numerics.arrays import Mask, Vector


def z_scores(values: Vector, among: Mask | bool = True) -> Vector:
    """Return the `values` in deviations from their mean, both measured `among` some of them.

    A missing value gets 0, and so do all if those that are measured are alike.
    """
    known = values[among & ~np.isnan(values)]
    if not len(known) or known.min() == known.max():
        return np.zeros(len(values))
    return np.nan_to_num((values - known.mean()) / known.std())
