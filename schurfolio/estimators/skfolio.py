"""This module lets skfolio, which must be installed, use schurfolio's estimators."""

from typing import Any, Self

from skfolio.moments import BaseCovariance
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from schurfolio.config.specs import split_nested
from schurfolio.estimators.registry import ESTIMATORS


class SkfolioCovariance(BaseCovariance):  # type: ignore[misc]
    """This adapter lets one of our estimators be skfolio's `covariance_estimator`.

    Parameters
    ----------
    estimator
        A spec or an estimator. A copy is fitted, and kept as `estimator_`.
    """

    def __init__(self, estimator: Any = "adaptive") -> None:
        super().__init__()
        self.estimator = estimator

    def fit(self, X: Any, y: None = None) -> Self:
        """Estimate `covariance_`, per period, and return the adapter.

        Parameters
        ----------
        X : array or DataFrame of shape (rows, assets)
            Returns as fractions, oldest first. NaN marks a missing one.
        y
            Ignored.
        """
        validate_data(self, X, ensure_all_finite="allow-nan")  # also records the assets' names
        self.estimator_ = _fresh(self.estimator)
        self._set_covariance(self.estimator_.fit(X).covariance_.copy())
        return self

    def set_params(self, **settings: Any) -> Self:
        """Change settings, and return the adapter.

        Parameters
        ----------
        **settings
            New values by name. Nested ones, such as `estimator__window`, work even if `estimator`
            is a spec.
        """
        if nested := split_nested(settings)[1].get("estimator"):
            changed = _fresh(settings.get("estimator", self.estimator)).set_params(**nested)
            settings = {key: settings[key] for key in settings if not key.startswith("estimator__")}
            settings["estimator"] = changed
        return super().set_params(**settings)


def _fresh(given: Any) -> Any:
    """Return a new, unfitted estimator from a spec or from an existing estimator."""
    return ESTIMATORS.build(given) if isinstance(given, str) else clone(given)
