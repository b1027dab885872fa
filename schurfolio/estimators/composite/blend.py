"""A blend averages the covariances of several estimators."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np

from schurfolio.errors import InputError, require_number
from schurfolio.estimators.composite.base import Composite
from schurfolio.estimators.factors import Covariance
from schurfolio.estimators.gaussian import min_variance_direction
from schurfolio.numerics.arrays import Matrix, Vector

_LEAST_SHARE = 1e-9


@dataclass(eq=False)
class Blend(Composite):
    """The mean of several estimates, each first scaled to the same minimum variance.

    Parameters
    ----------
    parts
        A list of specs or estimators, or specs joined by "+".
    shares
        The parts' relative weights, one positive number each. By default they are equal.
    """

    parts: Any = "nls+schur-lw"
    shares: Sequence[float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shares is not None:
            if np.shape(self.shares) != (len(self._parts),):
                raise InputError(f"shares needs a number for each of {len(self._parts)} parts.")
            for share in self.shares:
                require_number("A share", share, _LEAST_SHARE)

    def _given_parts(self) -> Any:
        return self.parts

    def estimate(self, returns: Matrix) -> Covariance:
        estimates = [self._fitted_copy(part, returns).estimate_ for part in self._parts.values()]
        minima: Vector = np.array([1 / min_variance_direction(each).sum() for each in estimates])
        shares = np.ones(len(minima)) if self.shares is None else np.array(self.shares, float)
        # Each estimate is scaled to the weighted geometric mean of the minimum variances.
        shares *= np.exp(np.average(np.log(minima), weights=shares)) / minima / shares.sum()
        return reduce(add, map(mul, shares.tolist(), estimates))
