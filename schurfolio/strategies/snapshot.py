"""All that is known on one decision date."""

from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix, Vector
from schurfolio.strategies.risk import RiskModel


class Snapshot:
    """What a rule decides from. It holds copies, so no later row can be reached through it.

    Attributes
    ----------
    date : Timestamp
        The decision date.
    assets : Index
        The assets that may be held on it.
    returns : DataFrame, window x assets
        Simple returns, ending on `date`. NaN where one is missing.
    filled_returns : DataFrame, window x assets
        The same with the gaps filled, as estimators read them.
    covariance : DataFrame, assets x assets
        The estimator's, per period.
    held : Series
        The book's weights in `assets`, once pending trades are made; 0 before the first purchase.
    """

    def __init__(
        self,
        risk: RiskModel,
        dates: pd.DatetimeIndex,
        returns: Matrix,
        filled: Matrix,
        held: Vector,
    ) -> None:
        self._covariance, self._dates = risk.covariance.copy(), dates.copy(deep=True)
        self._returns, self._filled, self._held = map(np.array, (returns, filled, held))
        self.date: pd.Timestamp = dates[-1]
        self.assets = pd.Index(risk.assets.tolist())

    @cached_property
    def returns(self) -> pd.DataFrame:
        return pd.DataFrame(self._returns, self._dates, self.assets)

    @cached_property
    def filled_returns(self) -> pd.DataFrame:
        informative = ~np.isnan(self._returns).all(axis=1)
        return pd.DataFrame(self._filled, self._dates[informative], self.assets)

    @cached_property
    def covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self._covariance, self.assets, self.assets)

    @cached_property
    def held(self) -> pd.Series:
        return pd.Series(self._held, self.assets, name="weight")
