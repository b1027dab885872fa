"""Returns in, covariance out."""

from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.ew import ExponentiallyWeighted
from schurfolio.estimators.foreign import as_estimator
from schurfolio.estimators.linear import OAS, LedoitWolf, Sample
from schurfolio.estimators.nls import NonlinearShrinkage
from schurfolio.estimators.online import OnlineCleaner
from schurfolio.estimators.schur import SchurLedoitWolf, SchurOAS
from schurfolio.estimators.streaming import StreamingEstimator
from schurfolio.specs import Registry

__all__ = [
    "ESTIMATORS",
    "OAS",
    "Estimator",
    "ExponentiallyWeighted",
    "LedoitWolf",
    "NonlinearShrinkage",
    "OnlineCleaner",
    "Sample",
    "SchurLedoitWolf",
    "SchurOAS",
    "StreamingEstimator",
    "WindowEstimator",
    "estimator",
]

ESTIMATORS: Registry[Estimator] = Registry(
    "estimator",
    {
        "sample": Sample,
        "ew": ExponentiallyWeighted,
        "ledoit-wolf": LedoitWolf,
        "oas": OAS,
        "schur-lw": SchurLedoitWolf,
        "schur-oas": SchurOAS,
        "nls": NonlinearShrinkage,
        "online": OnlineCleaner,
    },
    as_estimator,
)


def estimator(spec: str) -> Estimator:
    """The estimator that a spec such as `nls:window=250` names."""
    return ESTIMATORS.build(spec)
