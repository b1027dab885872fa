"""A feed gives an estimator the past returns, one decision date after another."""

import copy
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from schurfolio.backtest.market.bars import Bars
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.model.aligned import AlignedModel, ModelFeed
from schurfolio.backtest.study import Study
from schurfolio.config.arguments import DEFAULT_ESTIMATORS, DEFAULT_WITH_BARS
from schurfolio.errors import InputError, NoAnswerError
from schurfolio.estimators import (
    ESTIMATORS,
    Estimator,
    FactorModel,
    Intraday,
    StreamingEstimator,
    WindowEstimator,
)
from schurfolio.estimators.factors import Covariance
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.registry import is_ours
from schurfolio.numerics.arrays import Indices, Matrix

_MOST_SLIDES = 16  # decisions from one fit from scratch to the next, at most
_FEWEST_PARTS = 3  # a fit slides only if it moves by less than the window divided by this
_CHECKPOINT_ROWS = 21  # rows between the checkpoints of a stream
FEWEST_MOVES = 5  # of each asset of a mix, for its estimator to be asked
_RIDGE, LEAST_VARIANCE = 1e-8, 1e-20  # keep a plain covariance invertible

Eligible = Callable[[int], Indices]  # the columns to estimate on a row


class Feed(Protocol):
    """A feed fits its estimator on each row that it is asked for, in order."""

    @property
    def estimator(self) -> Estimator: ...
    def covariance(self, row: int, columns: Indices) -> Covariance: ...


class _PastReturns:
    """Serves the market's past returns to one estimator.

    A third-party estimator gets a read-only copy, because it could reach later rows through the
    `base` of a view.
    """

    def __init__(self, market: Market, estimator: Estimator) -> None:
        self.market, self.ours = market, is_ours(estimator)

    def __call__(self, row: int, length: int, columns: Indices, today: int) -> Matrix:
        returns = self.market.history(row, length, columns, today)
        if not self.ours:
            returns = returns.copy()
            returns.flags.writeable = False
        return returns


def fits_from_scratch(decision: int) -> bool:
    """Return whether the decision with this number is fitted from scratch, not by sliding.

    Such an estimate does not depend on earlier ones, even in its rounding, so work is split among
    workers only at these decisions. They are frequent at first, so that a short run can be split
    too.
    """
    return decision % min(1 << max(decision.bit_length() - 2, 0), _MOST_SLIDES) == 0


class _Fitted(NamedTuple):
    """Records the last window that was fitted, so that the next fit can slide on from it."""

    row: int
    columns: bytes
    filled: Matrix


class WindowFeed:
    """Fits an estimator on the trailing window, by updating the last fit where that is possible."""

    def __init__(
        self, estimator: WindowEstimator, market: Market, window: int, rows: Indices
    ) -> None:
        self.estimator = copy.copy(estimator)
        self._past = _PastReturns(market, estimator)
        self._window = estimator.span(window)
        self._sliding = {
            row
            for at, row in enumerate(rows.tolist())
            if self._past.ours and not fits_from_scratch(at)
        }
        self._last: _Fitted | None = None

    def covariance(self, row: int, columns: Indices) -> Covariance:
        market, last, self._last = self._past.market, self._last, None
        returns, assets = self._past(row, self._window, columns, row), market.assets[columns]
        if not self._past.ours:
            return self.estimator.fit_window(returns, assets).estimate_
        filled = returns if market.is_complete else fill_gaps(returns, assets, overwrite=True)
        if last and row in self._sliding and self._overlaps(last, row, columns, filled):
            self.estimator.slide(filled, last.filled[: row - last.row])
        else:
            self.estimator.fit_complete(filled, assets)
        self._last = _Fitted(row, columns.tobytes(), filled)
        return self.estimator.estimate_

    def _overlaps(self, last: _Fitted, row: int, columns: Indices, filled: Matrix) -> bool:
        """Return whether this window has the last one's assets and most of its rows, unchanged."""
        moved = row - last.row
        if last.columns != columns.tobytes() or not 0 < moved < self._window / _FEWEST_PARTS:
            return False
        # Filled gaps and revised prices can change old rows, so then the rows are compared.
        return len(last.filled) == len(filled) == self._window and (
            self._past.market.is_complete or np.array_equal(last.filled[moved:], filled[:-moved])
        )


class BarFeed:
    """Refits an estimator on the intraday bars of the trailing days, up to the decision's close."""

    def __init__(self, estimator: Intraday, market: Market, window: int) -> None:
        self.estimator = copy.copy(estimator)
        self._assets, self._bars = market.assets, _require_bars(market)
        self._window = estimator.span(window)

    def covariance(self, row: int, columns: Indices) -> Covariance:
        bars, ends = self._bars.history(row, self._window, columns)
        return self.estimator.fit_bars(bars, ends, self._assets[columns]).estimate_


class StreamFeed:
    """Advances an estimator's state, and follows the eligible assets as they change.

    The state moves between fixed checkpoints, and a decision between two of them works on a copy.
    So an estimate depends on the prices up to its date, and not on the rebalancing schedule.
    """

    def __init__(
        self, estimator: StreamingEstimator, market: Market, window: int, eligible: Eligible
    ) -> None:
        self.estimator = estimator
        self._past, self._eligible = _PastReturns(market, estimator), eligible
        self._checkpoint = window
        self._stream = _Stream(estimator)

    def covariance(self, row: int, columns: Indices) -> Covariance:
        stream = self._stream
        for checkpoint in range(self._checkpoint, row + 1, _CHECKPOINT_ROWS):
            # A price that is still in doubt must not enter the state for good.
            if self._past.market.is_settled(checkpoint, row):
                self._checkpoint += _CHECKPOINT_ROWS
            elif stream is self._stream:
                stream = stream.fork()
            if len(eligible := self._eligible(checkpoint)):
                stream.reach(self._past, checkpoint, eligible, row)
        if stream.row != row:
            if np.array_equal(columns, stream.columns):
                stream.estimator.prepare()
            stream = stream.fork()
            stream.reach(self._past, row, columns, row)
        self.estimator = stream.estimator
        return stream.estimator.estimate_


class _Stream:
    """Holds a streaming estimator, the last row that it has read and the assets that it covers."""

    def __init__(self, unfitted: StreamingEstimator) -> None:
        self.estimator = copy.deepcopy(unfitted)
        self.row = 0
        self.columns = np.empty(0, np.intp)

    def fork(self) -> Self:
        """Return a copy that can advance without changing this stream."""
        other = copy.copy(self)
        ours = ESTIMATORS.owns(self.estimator)
        other.estimator = self.estimator.fork() if ours else copy.deepcopy(self.estimator)
        return other

    def reach(self, past: _PastReturns, row: int, columns: Indices, today: int) -> None:
        """Advance the estimator to `row` and to these `columns`, on the returns known `today`."""
        assets = past.market.assets[columns]
        # It starts afresh at first, and after a time in which no asset was eligible.
        if self.row == 0 or row - self.row > _CHECKPOINT_ROWS:
            self.estimator.start(past(row, row, columns, today), assets)
        elif np.array_equal(columns, self.columns):
            self.estimator.advance(past(row, row - self.row, columns, today))
        else:
            history = past(row, self.estimator.memory, columns, today)
            self.estimator.follow(history, assets, new_rows=row - self.row)
        self.row, self.columns = row, columns


class ForgivingFeed:
    """Serves a given mix, which is held even if an asset is too young or too still to estimate.

    On such dates the covariance is the window's plain one, with missing returns taken as 0.
    """

    def __init__(self, feed: Feed, market: Market, window: int) -> None:
        self._feed, self._market, self._window = feed, market, window

    @property
    def estimator(self) -> Estimator:
        return self._feed.estimator

    def covariance(self, row: int, columns: Indices) -> Covariance:
        returns = np.nan_to_num(self._market.history(row, self._window, columns))
        if np.count_nonzero(returns, axis=0).min() >= FEWEST_MOVES:
            with suppress(NoAnswerError):
                return self._feed.covariance(row, columns)
        plain = returns.T @ returns / len(returns)
        return plain + np.eye(len(columns)) * max(_RIDGE * plain.trace(), LEAST_VARIANCE)


def estimators_for(given: Any, market: Market) -> dict[str, Estimator]:
    """Return the `given` estimators by label, and refuse any that needs bars the market lacks.

    The default estimators depend on whether the market has intraday bars. A factor model's tables
    are read here.
    """
    if given is None:
        given = "intraday" if market.bars else "adaptive"
    elif given is DEFAULT_ESTIMATORS and market.bars:
        given = DEFAULT_WITH_BARS
    estimators = ESTIMATORS.resolve(given)
    if any(estimator.reads_bars for estimator in estimators.values()):
        _require_bars(market).prepare()
    return {
        label: AlignedModel(label, each, market) if isinstance(each, FactorModel) else each
        for label, each in estimators.items()
    }


def _require_bars(market: Market) -> Bars:
    if market.bars is None:
        raise InputError(
            "intraday needs bars finer than those that are traded on. Give hourly prices (from an "
            "exchange, `interval='1h'`) and pass `trade_on='1d'`, or use adaptive."
        )
    return market.bars


def open_feed(estimator: Estimator, study: Study, market: Market, eligible: Eligible) -> Feed:
    """Return the kind of feed that the `estimator` needs.

    `market` and `eligible` are the study's own, or wider ones that include its benchmark.
    """
    window = study.settings.window
    if isinstance(estimator, AlignedModel):
        return ModelFeed(estimator, study)
    if isinstance(estimator, Intraday):
        return BarFeed(estimator, market, window)
    if isinstance(estimator, StreamingEstimator):
        return StreamFeed(estimator, market, window, eligible)
    assert isinstance(estimator, WindowEstimator)
    return WindowFeed(estimator, market, window, study.rows)
