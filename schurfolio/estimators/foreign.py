"""This module adapts any object whose `fit(X)` sets `covariance_` into an estimator."""

import copy
from dataclasses import dataclass
from typing import Any

from schurfolio.errors import InputError
from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.numerics.arrays import Matrix


@dataclass(eq=False)
class ForeignEstimator(WindowEstimator):
    """This adapter runs another library's estimator on each window.

    It fits a fresh copy of `wrapped` each time, so that nothing carries over between dates.
    """

    wrapped: Any = None

    def estimate(self, returns: Matrix) -> Matrix:
        private = returns.copy()  # the other parts of a blend read the same rows
        private.flags.writeable = False
        self.fitted_ = copy.deepcopy(self.wrapped)
        self.fitted_.fit(private)
        return self.fitted_.covariance_


def as_estimator(item: Any) -> Estimator:
    """Return a window or streaming estimator as it is, and wrap any other object with `fit`."""
    if isinstance(item, WindowEstimator | StreamingEstimator):
        return item
    if isinstance(item, type) or not hasattr(item, "fit"):
        raise InputError(
            f"{item!r} is not an estimator. Give a spec, or an instance whose fit(X) sets "
            "covariance_."
        )
    return ForeignEstimator(wrapped=item)
