"""The registry of estimators.

The package's `__init__` fills it, so that the estimators which look others up can import it.
"""

from schurfolio.config.specs import Registry
from schurfolio.estimators.base import Estimator
from schurfolio.estimators.foreign import as_estimator

ESTIMATORS: Registry[Estimator] = Registry("estimator", {}, as_estimator)


def is_ours(estimator: Estimator) -> bool:
    """Whether it runs no code but schurfolio's, so that its output and errors need no check."""
    return ESTIMATORS.owns(estimator) and estimator.is_plain
