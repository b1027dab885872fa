"""Estimators from outside: any object whose `fit(X)` leaves a `covariance_`."""

import copy
from dataclasses import dataclass
from typing import Any

from schurfolio.errors import InputError
from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.numerics.arrays import Matrix


@dataclass(eq=False)
class ForeignEstimator(WindowEstimator):
    """Fits a fresh copy of the object each time, so that nothing carries over between dates."""

    wrapped: Any = None

    def estimate(self, returns: Matrix) -> Matrix:
        private = returns.copy()  # its fellow parts of a blend read the same rows
        private.flags.writeable = False
        self.fitted_ = copy.deepcopy(self.wrapped)
        self.fitted_.fit(private)
        return self.fitted_.covariance_


def as_estimator(item: Any) -> Estimator:
    if isinstance(item, WindowEstimator | StreamingEstimator):
        return item
    if isinstance(item, type) or not hasattr(item, "fit"):
        raise InputError(
            f"{item!r} is not an estimator. Give a spec, or an instance whose fit(X) sets "
            "covariance_."
        )
    return ForeignEstimator(wrapped=item)
