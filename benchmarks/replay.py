"""An estimator's covariances, computed once and then served to any number of backtests."""

from contextlib import suppress
from typing import Any, Self

import numpy as np

from schurfolio.backtest.feeds import open_feed
from schurfolio.backtest.study import Study
from schurfolio.errors import NoAnswerError
from schurfolio.estimators import ESTIMATORS, WindowEstimator

HELD = 21  # rows
PROTOCOL: dict[str, Any] = {"rebalance": HELD, "lag": 0, "cost_bps": 0}
KEY_ROWS = 5  # of returns, by which a date is recognised


class Replay(WindowEstimator):
    """Stands in for `estimator` in backtests with the prices and the schedule of `study`."""

    def __init__(self, study: Study, estimator: Any) -> None:
        self.window, self._market = KEY_ROWS, study.market
        self._learned: dict[bytes, dict[str, Any]] = {}
        self._variances = []
        feed = open_feed(
            *ESTIMATORS.resolve([estimator]).values(), study, study.market, study.universe.eligible
        )
        for row in study.rows.tolist():
            columns = study.universe.eligible(row)
            with suppress(NoAnswerError):
                covariance = np.array(feed.covariance(row, columns))
                fitted = vars(feed.estimator).items()
                learned = {name: value for name, value in fitted if name.endswith("_")}
                key = study.market.history(row, KEY_ROWS, columns).tobytes()
                self._learned[key] = learned | {"covariance_": covariance}
                self._variances.append((row, columns, covariance.diagonal()))

    def fit_window(self, returns: np.ndarray, assets: np.ndarray) -> Self:
        if returns.tobytes() not in self._learned:
            raise NoAnswerError("The estimator had no answer.")
        vars(self).update(self._learned[returns.tobytes()])
        return self

    def misses(self) -> float:
        """Single assets' variance while held over its forecast: the mean over assets and dates."""
        returns = self._market.returns
        ratios = [
            np.nanmean(returns[row + 1 : row + 1 + HELD, columns] ** 2 / variances)
            for row, columns, variances in self._variances
            if row + HELD < len(returns)
        ]
        return float(np.mean(ratios))
