"""How the estimators' forecasts fared on the rows that followed them."""

from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.statistics.whitening import Selection, select_regression
from schurfolio.estimators.scores import LOSSES


def mean_losses(estimates: pd.DataFrame) -> pd.DataFrame:
    """By estimator. A loss that is missing on some date is missing here: the rest would flatter."""
    losses = estimates.reindex(columns=[*LOSSES])
    scored = losses.notna().any(axis=1).groupby(level="date").transform("any")
    by_estimator = losses[scored].groupby(level="estimator", sort=False)
    availability = by_estimator.count().min(axis=1) / by_estimator.size()
    return by_estimator.agg(lambda loss: loss.mean(skipna=False)).assign(availability=availability)


def informative_forecasts(estimates: pd.DataFrame, **options: Any) -> Selection:
    forecasts = estimates["forecast"].unstack("estimator")[estimates.index.unique("estimator")]
    realised = estimates["realised"].groupby(level="date").first()
    usable = (forecasts > 0).all(axis=1) & (realised > 0)
    return select_regression(np.log(realised[usable]), np.log(forecasts[usable]), **options)
