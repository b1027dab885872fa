"""Estimators that keep their own bounded memory and advance row by row."""

import copy
import math
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from schurfolio.errors import InputError
from schurfolio.estimators.base import Estimator
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.sample import as_returns
from schurfolio.estimators.streaming.moments import Moments
from schurfolio.numerics.arrays import Matrix, Names
from schurfolio.numerics.caching import cached_property

_CONTEXT_ROWS = 252  # kept to fill the gaps of rows that arrive a few at a time
_FORGOTTEN = 1e-6  # the weight at which an old row is no longer worth rereading
_TO_JOIN = 21  # returns that a new asset waits for
_LEAST_RATE = 1e-12  # stands in for 0, at which nothing is forgotten


class StreamingEstimator(Estimator):
    """An estimator that is updated row by row, from exponentially weighted moments.

    `covariance_` is formed only when it is read.

    Attributes
    ----------
    waiting_ : dict
        The returns so far of each new asset that has too few to join.
    """

    # The keys of a saved state, which must not change, and where each lives.
    STATE: ClassVar[dict[str, str]] = {
        "recent": "_recent",
        **{
            name: f"_moments.{name}"
            for name in ("rows", "mean", "covariance", "squared_weights", "fourth")
        },
    }

    def _new_moments(self, count: int) -> Moments:
        raise NotImplementedError

    def _estimate(self) -> Matrix:
        raise NotImplementedError

    def _learn(self, returns: Matrix) -> None:
        """Advance over complete rows."""
        self._moments.update(returns)

    def _adopt(self, moments: Moments) -> None:
        """Replace the moments, as when the assets change. Any state that is not by asset stays."""
        self._moments = moments

    def fork(self) -> Self:
        """A copy that can be advanced by itself. It shares the arrays that never change."""
        shared = (vars(self).get(name) for name in ("feature_names_in_", "_recent", "_basis"))
        return copy.deepcopy(self, {id(array): array for array in shared})

    def prepare(self) -> None:
        """Do now any work that was put off, so that copies need not each do it."""

    def reset(self, assets: Names) -> None:
        """Forget every row, and start again with the named `assets`."""
        self._adopt(self._new_moments(len(assets)))
        self._remember(np.empty((0, len(assets))), assets)
        self.waiting_: dict[Any, list[float]] = {}

    @cached_property
    def covariance_(self) -> Matrix:  # type: ignore[override]
        """The covariance of one period's returns, of shape (assets, assets)."""
        return self._estimate()

    @property
    def memory(self) -> int:
        """The number of past rows that still carry weight."""
        rate = max(self._moments.rate, _LEAST_RATE)
        return max(_CONTEXT_ROWS, math.ceil(-math.log(_FORGOTTEN) / rate))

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
        """`fit` on checked `returns` (rows, assets) of the named `assets`."""
        complete = fill_gaps(returns, assets)
        self.reset(assets)
        self._learn(complete)
        self._remember(_informative(returns[-_CONTEXT_ROWS:]), assets)

    def advance(self, returns: Matrix) -> None:
        """`partial_fit` on checked `returns` (rows, assets) of the present assets."""
        ragged = np.isnan(returns.sum())
        returns = _informative(returns) if ragged else returns
        context = np.concatenate([self._recent, returns])
        if ragged and len(returns):
            returns = fill_gaps(context, self.feature_names_in_)[-len(returns) :]
        self._learn(returns)
        self._remember(context, self.feature_names_in_)

    def follow(self, history: Matrix, assets: Names, new_rows: int) -> None:
        """Change the set of assets, and rebuild the moments from their history.

        Parameters
        ----------
        history : ndarray of shape (rows, assets)
            Their returns, oldest first; NaN where missing.
        assets : ndarray of shape (assets,)
            Their names.
        new_rows
            How many of the last rows the stream has yet to learn from.
        """
        complete = fill_gaps(history, assets)
        seen = max(len(_informative(history[:-new_rows])), 1)
        moments = self._new_moments(len(assets))
        moments.update(complete[:seen])
        self._adopt(moments)
        self._learn(complete[seen:])
        self._remember(_informative(history[-_CONTEXT_ROWS:]), assets)

    def _advance_by_name(self, returns: Matrix, columns: pd.Index) -> None:
        places = columns.get_indexer(self.feature_names_in_)
        staying = places >= 0
        if not staying.any():
            raise InputError("None of the stream's assets is among these columns. Use fit().")
        if not staying.all():
            self._adopt(self._moments.of(staying))
            self._remember(_informative(self._recent[:, staying]), self.feature_names_in_[staying])
        known = returns.take(places[staying], axis=1)
        self.advance(known)

        arrivals = returns[~np.isnan(known).all(axis=1)]
        self.waiting_ = {
            columns[at]: (self.waiting_.get(columns[at], []) + arrivals[:, at].tolist())[
                -_CONTEXT_ROWS:
            ]
            for at in np.setdiff1d(np.arange(len(columns)), places)
        }
        for asset, own in [*self.waiting_.items()]:
            if np.isfinite(own).sum() >= _TO_JOIN:
                self._join(asset, np.array(self.waiting_.pop(asset)))

    def _join(self, asset: Any, own: Matrix) -> None:
        own = own[-len(self._recent) :]
        column = np.append(np.full(len(self._recent) - len(own), np.nan), own)
        others = fill_gaps(self._recent, self.feature_names_in_)
        seen = np.isfinite(column)
        self._adopt(self._moments.joined_by(column[seen], others[seen]))
        assets = np.append(self.feature_names_in_.astype(object), np.array([asset], object))
        self._remember(np.column_stack([self._recent, column]), assets)

    def _remember(self, returns: Matrix, assets: Names) -> None:
        self._recent = returns[-_CONTEXT_ROWS:]
        self.feature_names_in_ = assets
        vars(self).pop("covariance_", None)


def _informative(returns: Matrix) -> Matrix:
    """A copy without the rows that have no return at all."""
    return returns[~np.isnan(returns).all(axis=1)]
