"""This base class lets an estimator advance row by row, through gaps and changes of assets."""

import copy
import math
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from schurfolio.errors import InputError, require_distinct
from schurfolio.estimators.base import Estimator
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.sample import as_returns
from schurfolio.estimators.streaming.moments import Moments
from schurfolio.numerics.arrays import Matrix, Names
from schurfolio.numerics.caching import cached_property

_CONTEXT_ROWS = 252  # this many recent rows are kept, to impute the gaps in new rows
_NEGLIGIBLE_WEIGHT = 1e-6  # the weight at which an old row is no longer worth rereading
_RETURNS_TO_JOIN = 21  # a new asset joins the estimate once it has this many returns
_LEAST_RATE = 1e-12  # keeps `memory` finite at rate 0, where nothing is forgotten


class StreamingEstimator(Estimator):
    """A streaming estimator is updated row by row, from exponentially weighted moments.

    `covariance_` is formed only when it is read.

    Attributes
    ----------
    waiting_ : dict
        The returns so far of each new asset that has too few to join.
    """

    # This maps each key of a saved state to its attribute. Saved files rely on these keys.
    STATE: ClassVar[dict[str, str]] = {
        "recent": "_recent",
        **{
            name: f"_moments.{name}"
            for name in ("rows", "mean", "covariance", "squared_weights", "fourth")
        },
    }

    def _new_moments(self, count: int) -> Moments:
        """Return empty moments for `count` assets, with this estimator's rate of decay."""
        raise NotImplementedError

    def _estimate(self) -> Matrix:
        """Compute the covariance from the present state."""
        raise NotImplementedError

    def _learn(self, returns: Matrix) -> None:
        """Update the state with rows that have no gaps."""
        self._moments.update(returns)

    def _adopt(self, moments: Moments) -> None:
        """Replace the moments, as when the assets change. State that is not per asset stays."""
        self._moments = moments

    def fork(self) -> Self:
        """Return a copy that advances independently, and shares arrays that never change."""
        shared = (vars(self).get(name) for name in ("feature_names_in_", "_recent", "_basis"))
        return copy.deepcopy(self, {id(array): array for array in shared})

    def prepare(self) -> None:
        """Do any deferred work now, so that later copies do not each repeat it."""

    def reset(self, assets: Names) -> None:
        """Forget every row, and start again.

        Parameters
        ----------
        assets : ndarray of shape (assets,)
            The names of the assets to start with.
        """
        self._adopt(self._new_moments(len(assets)))
        self._remember(np.empty((0, len(assets))), assets)
        self.waiting_: dict[Any, list[float]] = {}

    @cached_property
    def covariance_(self) -> Matrix:
        """Return the covariance of one period's returns, of shape (assets, assets)."""
        return self._estimate()

    @property
    def memory(self) -> int:
        """Return the number of past rows that still carry weight, and at least 252."""
        rate = max(self._moments.rate, _LEAST_RATE)
        return max(_CONTEXT_ROWS, math.ceil(-math.log(_NEGLIGIBLE_WEIGHT) / rate))

    def fit(self, X: Any, y: None = None) -> Self:
        self.start(*as_returns(X, least_rows=2))
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Update the estimate with new rows, and return the estimator.

        Parameters
        ----------
        X : array, Series or DataFrame of shape (assets,) or (rows, assets)
            Returns as fractions, oldest first; NaN where missing. Labelled columns are matched by
            name. An asset that is not among them leaves at once, and a new one joins the end of
            `feature_names_in_` once it has 21 returns.
        y
            Ignored.
        """
        if np.ndim(X) == 1:
            X = X.to_frame().T if isinstance(X, pd.Series) else [X]
        returns, assets = as_returns(X, least_rows=1)
        if not hasattr(self, "_moments"):
            self.start(returns, assets)
        elif isinstance(X, pd.DataFrame):
            self._advance_by_name(returns, X.columns)
        elif len(assets) == len(self.feature_names_in_):
            self.advance(returns)
        else:
            raise InputError(f"Expected {len(self.feature_names_in_)} assets, got {len(assets)}.")
        return self

    def start(self, returns: Matrix, assets: Names) -> None:
        """Fit from scratch, as `fit` does, on returns that are already validated.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            Returns as fractions, oldest first. NaN marks a missing one.
        assets : ndarray of shape (assets,)
            The assets' names.
        """
        complete = fill_gaps(returns, assets)
        self.reset(assets)
        self._learn(complete)
        self._remember(_without_empty_rows(returns[-_CONTEXT_ROWS:]), assets)

    def advance(self, returns: Matrix) -> None:
        """Update the estimate, as `partial_fit` does, with rows that are already validated.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            New returns of the present assets, in their order. NaN marks a missing one.
        """
        has_gaps = np.isnan(returns.sum())
        returns = _without_empty_rows(returns) if has_gaps else returns
        context = np.concatenate([self._recent, returns])
        if has_gaps and len(returns):
            returns = fill_gaps(context, self.feature_names_in_)[-len(returns) :]
        self._learn(returns)
        self._remember(context, self.feature_names_in_)

    def follow(self, history: Matrix, assets: Names, new_rows: int) -> None:
        """Change the set of assets, and rebuild the moments from their history.

        Parameters
        ----------
        history : ndarray of shape (rows, assets)
            The returns of the new set of assets, oldest first. NaN marks a missing one.
        assets : ndarray of shape (assets,)
            The assets' names.
        new_rows
            How many of the last rows the stream has yet to learn from.
        """
        complete = fill_gaps(history, assets)
        seen = max(len(_without_empty_rows(history[:-new_rows])), 1)
        moments = self._new_moments(len(assets))
        moments.update(complete[:seen])
        self._adopt(moments)
        self._learn(complete[seen:])
        self._remember(_without_empty_rows(history[-_CONTEXT_ROWS:]), assets)

    def _advance_by_name(self, returns: Matrix, columns: pd.Index) -> None:
        """Advance over labelled columns, dropping absent assets and queueing new ones."""
        require_distinct(columns.tolist())
        places = columns.get_indexer(self.feature_names_in_)
        staying = places >= 0
        if not staying.any():
            raise InputError("None of the stream's assets is among these columns. Use fit().")
        if not staying.all():
            self._adopt(self._moments.restricted_to(staying))
            self._remember(
                _without_empty_rows(self._recent[:, staying]), self.feature_names_in_[staying]
            )
        known = returns.take(places[staying], axis=1)
        self.advance(known)

        arrivals = returns[~np.isnan(known).all(axis=1)]
        waiting = {
            columns[at]: self.waiting_.get(columns[at], []) + arrivals[:, at].tolist()
            for at in np.setdiff1d(np.arange(len(columns)), places)
        }
        self.waiting_ = {asset: own[-_CONTEXT_ROWS:] for asset, own in waiting.items()}
        for asset, own in [*self.waiting_.items()]:
            if np.isfinite(own).sum() >= _RETURNS_TO_JOIN:
                self._join(asset, np.array(self.waiting_.pop(asset)))

    def _join(self, asset: Any, own: Matrix) -> None:
        """Add a waiting asset to the estimate, given its `own` returns so far."""
        own = own[-len(self._recent) :]
        column = np.append(np.full(len(self._recent) - len(own), np.nan), own)
        others = fill_gaps(self._recent, self.feature_names_in_)
        seen = np.isfinite(column)
        self._adopt(self._moments.with_new_asset(column[seen], others[seen]))
        assets = np.append(self.feature_names_in_.astype(object), np.array([asset], object))
        self._remember(np.column_stack([self._recent, column]), assets)

    def _remember(self, returns: Matrix, assets: Names) -> None:
        """Keep the latest rows and the assets' names, and discard the cached covariance."""
        self._recent = returns[-_CONTEXT_ROWS:]
        self.feature_names_in_ = assets
        vars(self).pop("covariance_", None)


def _without_empty_rows(returns: Matrix) -> Matrix:
    """Return a copy without the rows in which every return is missing."""
    return returns[~np.isnan(returns).all(axis=1)]
