"""This module scores the estimators' forecasts on the rows that followed them."""

from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.statistics.whitening import Selection, select_regression
from schurfolio.estimators.scores import LOSSES


def mean_losses(estimates: pd.DataFrame) -> pd.DataFrame:
    """Return each estimator's mean losses, and the share of dates on which it was scored.

    A mean is NaN if the loss is missing on a date that others were scored on, since the mean of
    the remaining dates would flatter the estimator.
    """
    losses = estimates.reindex(columns=[*LOSSES])
    scored = losses.notna().any(axis=1).groupby(level="date").transform("any")
    by_estimator = losses[scored].groupby(level="estimator", sort=False)
    availability = by_estimator.count().min(axis=1) / by_estimator.size()
    return by_estimator.agg(lambda loss: loss.mean(skipna=False)).assign(availability=availability)


def informative_forecasts(estimates: pd.DataFrame, **options: Any) -> Selection:
    """Regress the log realised variance on the log forecasts, and select the best subset."""
    forecasts = estimates["forecast"].unstack("estimator")[estimates.index.unique("estimator")]
    realised = estimates["realised"].groupby(level="date").first()
    usable = (forecasts > 0).all(axis=1) & (realised > 0)
    return select_regression(np.log(realised[usable]), np.log(forecasts[usable]), **options)
