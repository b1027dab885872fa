"""Our estimators inside skfolio, which must be installed."""

from typing import Any, Self

from skfolio.moments import BaseCovariance
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from schurfolio.estimators.registry import ESTIMATORS


class SkfolioCovariance(BaseCovariance):  # type: ignore[misc]
    """A spec or an estimator, as skfolio's `covariance_estimator`."""

    def __init__(self, estimator: Any = "adaptive") -> None:
        super().__init__()
        self.estimator = estimator

    def fit(self, X: Any, y: None = None) -> Self:
        validate_data(self, X, ensure_all_finite="allow-nan")  # notes the assets' names
        given = self.estimator
        self.estimator_ = ESTIMATORS.build(given) if isinstance(given, str) else clone(given)
        self._set_covariance(self.estimator_.fit(X).covariance_.copy())
        return self
