"""This package holds the covariance estimators, by family, and the registry that names them."""

from schurfolio.estimators import scores
from schurfolio.estimators.base import Estimator, WindowEstimator
from schurfolio.estimators.composite.adaptive import Adaptive
from schurfolio.estimators.composite.blend import Blend
from schurfolio.estimators.composite.calibrated import Calibrated
from schurfolio.estimators.composite.intraday import Intraday
from schurfolio.estimators.composite.select import Select
from schurfolio.estimators.composite.volatility import Tamed, VolatilityScaled
from schurfolio.estimators.dynamic.dcc import DynamicCorrelation
from schurfolio.estimators.linear.shrinkage import OAS, LedoitWolf, Sample
from schurfolio.estimators.linear.structured import ConstantCorrelation, Diagonal, Factor, Identity
from schurfolio.estimators.linear.tapered import Tapered
from schurfolio.estimators.registry import ESTIMATORS
from schurfolio.estimators.schur.conditional import SchurConditional, reliability
from schurfolio.estimators.schur.cross_block import (
    BlockLedoitWolf,
    SchurFixed,
    SchurLedoitWolf,
    SchurOAS,
)
from schurfolio.estimators.spectral.nls import NonlinearShrinkage
from schurfolio.estimators.spectral.power_law import PowerLawShrinkage
from schurfolio.estimators.spectral.qis import QuadraticInverseShrinkage
from schurfolio.estimators.spectral.spiked import Spiked
from schurfolio.estimators.state import load_state, save_state
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.estimators.streaming.ew import (
    ExponentiallyWeighted,
    WeightedLedoitWolf,
    WeightedOAS,
)
from schurfolio.estimators.streaming.expanding import ExpandingNonlinearShrinkage
from schurfolio.estimators.streaming.online import OnlineCleaner
from schurfolio.estimators.vendor import FactorModel

__all__ = [
    "ESTIMATORS",
    "OAS",
    "Adaptive",
    "Blend",
    "BlockLedoitWolf",
    "Calibrated",
    "ConstantCorrelation",
    "Diagonal",
    "DynamicCorrelation",
    "Estimator",
    "ExpandingNonlinearShrinkage",
    "ExponentiallyWeighted",
    "Factor",
    "FactorModel",
    "Identity",
    "Intraday",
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
    "Spiked",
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

ESTIMATORS.classes.update(
    {
        "adaptive": Adaptive,
        "intraday": Intraday,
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
        "dcc-nl": DynamicCorrelation,
        "factor": Factor,
        "constant-correlation": ConstantCorrelation,
        "diagonal": Diagonal,
        "identity": Identity,
        "select": Select,
        "nls-power": PowerLawShrinkage,
        "spiked": Spiked,
        "tamed": Tamed,
        "vol-scaled": VolatilityScaled,
        "blend": Blend,
        "calibrated": Calibrated,
        "ew": ExponentiallyWeighted,
        "ew-lw": WeightedLedoitWolf,
        "ew-oas": WeightedOAS,
        "nls-expanding": ExpandingNonlinearShrinkage,
        "online": OnlineCleaner,
    }
)


def estimator(spec: str) -> Estimator:
    """Build the estimator that a spec names.

    Parameters
    ----------
    spec
        A name and any settings, as in "nls:window=250" or "tamed:inner=oas,inner__window=100".
        "py:package.module.Class" names another library's estimator, and "model:FOLDER" a
        vendor's `FactorModel`.

    Returns
    -------
    Estimator
        The estimator, not yet fitted.
    """
    return ESTIMATORS.build(spec)
