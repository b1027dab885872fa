"""Estimators that keep their own bounded memory and advance row by row."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix, Names
from schurfolio.errors import InputError, listing
from schurfolio.estimators.base import Estimator, as_returns
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.moments import Moments

_CONTEXT_ROWS = 252  # kept to fill the gaps of rows that arrive a few at a time
_FORGOTTEN = 1e-6  # the weight at which an old row is no longer worth rereading


class StreamingEstimator(Estimator):
    """Built on exponentially weighted moments. `covariance_` is formed only when it is read."""

    _moments: Moments
    _recent: Matrix

    def _rate(self) -> float:
        """The weight of each new row."""
        raise NotImplementedError

    def _reset(self, count: int) -> None:
        """Forget everything, and expect `count` assets."""
        self._moments = Moments(count, self._rate())

    def _learn(self, returns: Matrix) -> None:
        """Advance over complete rows."""
        self._moments.update(returns)

    def _swap_assets(self, history: Matrix) -> None:
        """Rebuild what belongs to particular assets, and keep anything else that was learned."""
        self._moments = Moments(history.shape[1], self._rate())
        self._moments.update(history)

    def _estimate(self) -> Matrix:
        raise NotImplementedError

    @cached_property
    def covariance_(self) -> Matrix:
        return self._estimate()

    @property
    def memory(self) -> int:
        """The number of past rows that still carry weight."""
        return max(_CONTEXT_ROWS, math.ceil(-math.log(_FORGOTTEN) / max(self._rate(), 1e-12)))

    def fit(self, X: Any, y: None = None) -> Self:
        self.start(*as_returns(X, least_rows=2))
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Learn from one more row, or several. Labelled columns are matched by name."""
        if np.ndim(X) == 1:
            X = X.to_frame().T if isinstance(X, pd.Series) else [X]
        returns, assets = as_returns(X, least_rows=1)
        if not hasattr(self, "_moments"):
            self.start(returns, assets)
            return self
        known = self.feature_names_in_
        if isinstance(X, pd.DataFrame) and not np.array_equal(assets, known):
            if differing := set(assets) ^ set(known):
                raise InputError(
                    f"The stream's assets have changed: {listing(sorted(map(str, differing)))}. "
                    "Call follow() with the history of the new assets."
                )
            returns = np.ascontiguousarray(returns[:, X.columns.get_indexer(known)])
        if returns.shape[1] != len(known):
            raise InputError(f"Expected returns of {len(known)} assets, got {returns.shape[1]}.")
        self.advance(returns)
        return self

    def advance(self, returns: Matrix) -> None:
        """`partial_fit` on rows that are already checked."""
        missing = np.isnan(returns)
        returns = returns[~missing.all(axis=1)]
        context = np.concatenate([self._recent, returns])
        if missing.any() and len(returns):
            returns = fill_gaps(context, self.feature_names_in_)[-len(returns) :]
        self._learn(returns)
        self._remember(context, self.feature_names_in_)

    def follow(self, history: Any, assets: Names | None = None, new_rows: int = 0) -> Self:
        """Switch to other assets, given their returns. The last `new_rows` are not yet seen."""
        returns, columns = as_returns(history, least_rows=2)
        assets = columns if assets is None else assets
        complete = fill_gaps(returns, assets)
        fresh = np.sum(~np.isnan(returns[len(returns) - new_rows :]).all(axis=1))
        seen = max(len(complete) - int(fresh), 1)
        self._swap_assets(complete[:seen])
        self._learn(complete[seen:])
        self._remember(returns, assets)
        return self

    def start(self, returns: Matrix, assets: Names) -> None:
        """`fit` on rows that are already checked."""
        complete = fill_gaps(returns, assets)
        self._reset(len(assets))
        self._learn(complete)
        self._remember(returns, assets)

    def _remember(self, returns: Matrix, assets: Names) -> None:
        self._recent = returns[-_CONTEXT_ROWS:].copy()
        self.feature_names_in_ = assets
        vars(self).pop("covariance_", None)
