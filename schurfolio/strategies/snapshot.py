"""All that is known on one decision date."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix, Vector
from schurfolio.errors import InputError
from schurfolio.strategies.risk import RiskModel


class Window(NamedTuple):
    """The eligible assets' returns up to the decision date."""

    dates: pd.DatetimeIndex
    returns: Matrix  # NaN where one is missing
    filled: Matrix  # as estimators read them: without gaps, or rows that have nothing


def _no_window() -> Window:
    raise InputError("This allocator reads returns. Use it in walk_forward or target_weights.")


@dataclass(eq=False, repr=False)
class Snapshot:
    """What every allocator decides from. A rule of your own gets copies, and no later row.

    The fields are the arrays that our allocators read. The attributes below label them.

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

    risk: RiskModel
    read_window: Callable[[], Window] = _no_window
    book: Vector | None = None

    def sealed(self) -> Self:
        """A copy from which nothing else can be reached or changed, for other people's code."""
        dates, returns, filled = self.read_window()
        window = Window(dates.copy(deep=True), returns.copy(), filled.copy())
        return replace(deepcopy(replace(self, read_window=_no_window)), read_window=lambda: window)

    @cached_property
    def window(self) -> Window:
        return self.read_window()

    @property
    def date(self) -> pd.Timestamp:
        return self.window.dates[-1]

    @cached_property
    def assets(self) -> pd.Index:
        return pd.Index(self.risk.assets.tolist())

    @cached_property
    def returns(self) -> pd.DataFrame:
        return pd.DataFrame(self.window.returns, self.window.dates, self.assets, copy=True)

    @cached_property
    def filled_returns(self) -> pd.DataFrame:
        dates, returns, filled = self.window
        return pd.DataFrame(filled, dates[~np.isnan(returns).all(axis=1)], self.assets, copy=True)

    @cached_property
    def covariance(self) -> pd.DataFrame:
        return pd.DataFrame(self.risk.covariance, self.assets, self.assets, copy=True)

    @cached_property
    def held(self) -> pd.Series:
        return pd.Series(0.0 if self.book is None else self.book.copy(), self.assets, name="weight")
