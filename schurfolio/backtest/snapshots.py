"""Each date's snapshot is built here from the covariance estimate and the benchmark's risk."""

from collections.abc import Callable
from functools import partial

import numpy as np

from schurfolio.backtest.feeds import Eligible, Feed, ForgivingFeed, open_feed
from schurfolio.backtest.market.benchmark import Benchmark
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.replica import calibrate_replica, replicate
from schurfolio.backtest.study import Study
from schurfolio.errors import InputError, NoAnswerError
from schurfolio.estimators import Estimator, FactorModel
from schurfolio.estimators.factors import Covariance
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.registry import is_ours
from schurfolio.estimators.risk.calibration import UNBIASED, Bias
from schurfolio.estimators.risk.dense import DenseRisk
from schurfolio.estimators.risk.factored import risk_model
from schurfolio.estimators.risk.model import RiskModel, Tracked
from schurfolio.estimators.young import shrink_young
from schurfolio.numerics.arrays import Indices
from schurfolio.strategies.snapshot import Snapshot, Window


class Snapshots:
    """Makes the snapshots of one estimator on a study, date after date."""

    def __init__(self, study: Study, estimator: Estimator) -> None:
        self._study = study
        self._feed = self._open(estimator, study.market, study.universe.eligible)
        self.is_ours = is_ours(estimator)
        self._model: Callable[..., RiskModel] = risk_model if self.is_ours else DenseRisk.checked
        if study.benchmark:  # a second estimate adds the benchmark's assets that are not eligible
            if estimator.reads_bars and not study.benchmark.market.bars:
                raise InputError("intraday needs the `benchmark` in the same bars as the prices.")
            self._joint_feed = self._open(estimator, study.benchmark.market, self._modelled)

    @property
    def estimator(self) -> Estimator:
        """The estimator, as it was last fitted."""
        return self._feed.estimator

    def on(self, row: int, columns: Indices) -> Snapshot:
        """Return the snapshot of the eligible `columns` on a `row`, without holdings or inputs."""
        if not len(columns):
            raise NoAnswerError("No asset is eligible.")
        market, benchmark = self._study.market, self._study.benchmark
        covariance = self._feed.covariance(row, columns)
        fitted = self.estimator
        bias = Bias(fitted.optimism_, active=fitted.active_scale_, trends=fitted.trends_)
        snapshot = Snapshot(
            self._risk(covariance, market, row, columns, bias),
            partial(_window, market, row, self._study.settings.window, columns),
            holdings=None,
            read_traded=partial(self._study.conditions.traded_on, row, columns),
        )
        snapshot.risk.is_definite = self.is_ours and fitted.is_definite
        if benchmark:
            snapshot.risk.benchmark = self._tracked(benchmark, row, columns, snapshot.risk)
        return snapshot

    def _open(self, estimator: Estimator, market: Market, eligible: Eligible) -> Feed:
        feed = open_feed(estimator, self._study, market, eligible)
        return (
            ForgivingFeed(feed, market, self._study.settings.window) if self._study.is_mix else feed
        )

    def _risk(
        self,
        estimate: Covariance,
        market: Market,
        row: int,
        columns: Indices,
        bias: Bias = UNBIASED,
    ) -> RiskModel:
        """Return the risk model of an `estimate`, in which young assets borrow from the others."""
        settings, assets = self._study.settings, market.assets[columns]
        has_young = (settings.min_history or settings.window) < settings.window
        if not has_young or isinstance(self.estimator, FactorModel):  # a vendor has seen to them
            return self._model(estimate, assets, bias)
        if not self.is_ours:
            estimate = self._model(estimate, assets).covariance  # checked before it is used
        counts = np.maximum(row - market.first_rows[columns], 1)
        return risk_model(shrink_young(estimate, counts, settings.window), assets, bias)

    def _tracked(
        self, benchmark: Benchmark, row: int, columns: Indices, risk: RiskModel
    ) -> Tracked:
        """Return the benchmark's replica in the eligible `columns`, and its residual variance."""
        modelled, market = self._modelled(row), benchmark.market
        benchmark.require_modelled(row, modelled, self._study.universe.listed(row))
        weights, inside = benchmark.weights(row, modelled), modelled.searchsorted(columns)
        market_weights = np.zeros(len(market.assets))
        market_weights[modelled] = weights
        if len(modelled) == len(columns):
            return Tracked(weights, weights=weights, market_weights=market_weights)
        joint = self._risk(self._joint_feed.covariance(row, modelled), market, row, modelled)
        tracked = replicate(joint, inside, weights, risk)
        if benchmark.column is None:
            return tracked._replace(weights=weights[inside], market_weights=market_weights)
        if isinstance(self.estimator, FactorModel):  # it gives an index its own specific risk
            return tracked
        returns = _window(market, row, self._study.settings.window, modelled).filled
        return calibrate_replica(tracked, returns[:, inside], returns @ weights, risk)

    def _modelled(self, row: int) -> Indices:
        """Return the columns of the joint estimate: the eligible assets and the benchmark's."""
        universe, benchmark = self._study.universe, self._study.benchmark
        columns = universe.eligible(row)
        if benchmark is None or row < benchmark.first_row or not len(columns):
            return columns
        members = benchmark.members(row, universe.screened.eligible(row), universe.listed(row))
        return columns if members is columns else np.union1d(columns, members)


def _window(market: Market, row: int, length: int, columns: Indices) -> Window:
    returns = market.history(row, length, columns)
    dates = market.dates[row + 1 - len(returns) : row + 1]
    return Window(dates, returns, fill_gaps(returns, market.assets[columns]))
