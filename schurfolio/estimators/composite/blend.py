"""An average of covariances."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.estimators.composite.base import Composite
from schurfolio.estimators.gaussian import min_variance_direction


@dataclass(eq=False)
class Blend(Composite):
    """The mean of several estimates, each first scaled to the same minimum variance.

    Parameters
    ----------
    parts
        A list of specs or estimators, or specs joined by "+".
    """

    parts: Any = "nls+schur-lw"

    def _given(self) -> Any:
        return self.parts

    def estimate(self, returns: Matrix) -> Matrix:
        estimates = [self._fitted(part, returns).covariance_ for part in self._parts.values()]
        least: Vector = np.array([1 / min_variance_direction(each).sum() for each in estimates])
        shares = np.exp(np.log(least).mean()) / least / len(least)
        return sum(
            (share * each for share, each in zip(shares, estimates, strict=True)), np.zeros(1)
        )
