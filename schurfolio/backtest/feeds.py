"""Serving an estimator the past, one decision date after another."""

import copy

import numpy as np

from schurfolio.arrays import Indices, Matrix
from schurfolio.backtest.market import Market
from schurfolio.backtest.study import Study
from schurfolio.backtest.universe import Universe
from schurfolio.estimators import Estimator, StreamingEstimator, WindowEstimator

_STRIDE = 21  # rows between the checkpoints of a stream


class WindowFeed:
    """Refits on the trailing window. Dates are independent, so they can be split among workers."""

    def __init__(self, estimator: WindowEstimator, market: Market, window: int) -> None:
        self.estimator = copy.copy(estimator)
        self._market = market
        self._window = estimator.span(window)

    def covariance(self, row: int, columns: Indices) -> Matrix:
        returns = self._market.history(row, self._window, columns)
        return self.estimator.fit_window(returns, self._market.assets[columns]).covariance_


class StreamFeed:
    """Advances an estimator's state, and follows the eligible assets as they change.

    The state moves between fixed checkpoints, and a decision between two of them works on a copy.
    So an estimate depends on the prices up to its date, and not on the rebalancing schedule.
    """

    def __init__(
        self, estimator: StreamingEstimator, market: Market, universe: Universe, window: int
    ) -> None:
        self.estimator = self._blank = estimator
        self._market, self._universe = market, universe
        self._checkpoint = window
        self._stream: _Stream | None = None

    def covariance(self, row: int, columns: Indices) -> Matrix:
        while self._checkpoint <= row:
            eligible = self._universe.eligible(self._checkpoint)
            if len(eligible):
                self._stream = self._stream or _Stream(self._blank)
                self._stream.reach(self._market, self._checkpoint, eligible)
            self._checkpoint += _STRIDE
        stream = self._stream or _Stream(self._blank)
        if stream.row != row:
            stream = copy.deepcopy(stream)
            stream.reach(self._market, row, columns)
        self.estimator = stream.estimator
        return stream.estimator.covariance_


class _Stream:
    """An estimator, with the row that it has read up to and the assets that it knows."""

    def __init__(self, blank: StreamingEstimator) -> None:
        self.estimator = copy.deepcopy(blank)
        self.row = 0
        self.columns = np.empty(0, np.intp)

    def reach(self, market: Market, row: int, columns: Indices) -> None:
        assets = market.assets[columns]
        if self.row == 0 or row - self.row > _STRIDE:  # at the start, or after an empty market
            self.estimator.start(market.history(row, row, columns), assets)
        elif np.array_equal(columns, self.columns):
            self.estimator.advance(market.history(row, row - self.row, columns))
        else:
            past = market.history(row, self.estimator.memory, columns)
            self.estimator.follow(past, assets, new_rows=row - self.row)
        self.row, self.columns = row, columns


def open_feed(estimator: Estimator, study: Study) -> WindowFeed | StreamFeed:
    if isinstance(estimator, StreamingEstimator):
        return StreamFeed(estimator, study.market, study.universe, study.settings.window)
    assert isinstance(estimator, WindowEstimator)
    return WindowFeed(estimator, study.market, study.settings.window)
