"""The registry maps the names in specs to estimator classes.

The package's `__init__` fills it, so that the estimators which look others up can import it.
"""

from schurfolio.config.specs import Registry
from schurfolio.estimators.base import Estimator
from schurfolio.estimators.foreign import as_estimator
from schurfolio.estimators.vendor import FactorModel

ESTIMATORS: Registry[Estimator] = Registry("estimator", {}, as_estimator, {"model": FactorModel})


def is_ours(estimator: Estimator) -> bool:
    """Return whether only schurfolio's code runs, so that output and errors need no checking."""
    return isinstance(estimator, FactorModel) or (ESTIMATORS.owns(estimator) and estimator.is_plain)
