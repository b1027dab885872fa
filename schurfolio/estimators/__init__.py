"""Returns in, covariance out."""

from schurfolio.estimators import scores
from schurfolio.estimators.adaptive import Adaptive
from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.blend import Blend
from schurfolio.estimators.calibrated import Calibrated
from schurfolio.estimators.conditional import SchurConditional, reliability
from schurfolio.estimators.ew import ExponentiallyWeighted, WeightedLedoitWolf, WeightedOAS
from schurfolio.estimators.foreign import as_estimator
from schurfolio.estimators.linear import OAS, LedoitWolf, Sample
from schurfolio.estimators.nls import ExpandingNonlinearShrinkage, NonlinearShrinkage
from schurfolio.estimators.online import OnlineCleaner
from schurfolio.estimators.power_law import PowerLawShrinkage
from schurfolio.estimators.qis import QuadraticInverseShrinkage
from schurfolio.estimators.schur import BlockLedoitWolf, SchurFixed, SchurLedoitWolf, SchurOAS
from schurfolio.estimators.select import Select
from schurfolio.estimators.state import load_state, save_state
from schurfolio.estimators.streaming import StreamingEstimator
from schurfolio.estimators.structured import ConstantCorrelation, Diagonal, Factor, Identity
from schurfolio.estimators.tapered import Tapered
from schurfolio.estimators.volatility import Tamed, VolatilityScaled
from schurfolio.specs import Registry

__all__ = [
    "ESTIMATORS",
    "OAS",
    "Adaptive",
    "Blend",
    "BlockLedoitWolf",
    "Calibrated",
    "ConstantCorrelation",
    "Diagonal",
    "Estimator",
    "ExpandingNonlinearShrinkage",
    "ExponentiallyWeighted",
    "Factor",
    "Identity",
    "LedoitWolf",
    "NonlinearShrinkage",
    "OnlineCleaner",
    "PowerLawShrinkage",
    "QuadraticInverseShrinkage",
    "Sample",
    "SchurConditional",
    "SchurFixed",
    "SchurLedoitWolf",
    "SchurOAS",
    "Select",
    "StreamingEstimator",
    "Tamed",
    "Tapered",
    "VolatilityScaled",
    "WeightedLedoitWolf",
    "WeightedOAS",
    "WindowEstimator",
    "estimator",
    "load_state",
    "reliability",
    "save_state",
    "scores",
]

ESTIMATORS: Registry[Estimator] = Registry(
    "estimator",
    {
        "adaptive": Adaptive,
        "sample": Sample,
        "tapered": Tapered,
        "ledoit-wolf": LedoitWolf,
        "oas": OAS,
        "schur-lw": SchurLedoitWolf,
        "schur-oas": SchurOAS,
        "schur-fixed": SchurFixed,
        "schur-conditional": SchurConditional,
        "block-lw": BlockLedoitWolf,
        "nls": NonlinearShrinkage,
        "qis": QuadraticInverseShrinkage,
        "factor": Factor,
        "constant-correlation": ConstantCorrelation,
        "diagonal": Diagonal,
        "identity": Identity,
        "select": Select,
        "nls-power": PowerLawShrinkage,
        "tamed": Tamed,
        "vol-scaled": VolatilityScaled,
        "blend": Blend,
        "calibrated": Calibrated,
        "ew": ExponentiallyWeighted,
        "ew-lw": WeightedLedoitWolf,
        "ew-oas": WeightedOAS,
        "nls-expanding": ExpandingNonlinearShrinkage,
        "online": OnlineCleaner,
    },
    as_estimator,
)


def estimator(spec: str) -> Estimator:
    """The estimator that a spec such as `nls:window=250` names."""
    return ESTIMATORS.build(spec)
