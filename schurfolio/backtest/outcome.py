"""The record of a run that has just finished. Its tables are built when they are first read."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.record import LEVELS, REBALANCE_FIGURES, Strategy
from schurfolio.analysis.verdict import label
from schurfolio.arrays import TINY, Matrix, Vector
from schurfolio.backtest import diagnostics, events
from schurfolio.backtest.books import RUINED, Ledger
from schurfolio.backtest.decisions import Decisions
from schurfolio.backtest.notes import idle_settings
from schurfolio.backtest.provenance import provenance
from schurfolio.backtest.study import Study
from schurfolio.data.calendar import show
from schurfolio.estimators import Estimator
from schurfolio.strategies.optimisation.terms.base import History


class Outcome:
    def __init__(
        self,
        study: Study,
        estimators: Mapping[str, Estimator],
        decided: dict[Strategy, Decisions],
        notes: dict[str, list[diagnostics.Notes]],
    ) -> None:
        self._study, self._decided, self._notes = study, decided, notes
        self._estimators = estimators
        self._ledgers = {
            strategy: study.open_book(
                study.market.prices, study.rows, made.targets, made.untouched
            ).close()
            for strategy, made in decided.items()
        }
        self.strategies = [*decided]
        self.decision_dates = study.market.dates[study.rows]
        self.reasons = [*map(self._reason_unranked, decided)]

    @cached_property
    def rebalances(self) -> dict[str, Matrix]:
        each = [_rebalances(self._decided[name], self._ledgers[name]) for name in self.strategies]
        return dict(zip(REBALANCE_FIGURES, np.stack(each, axis=-1), strict=True))

    @cached_property
    def returns(self) -> pd.DataFrame:
        values = np.column_stack([ledger.returns for ledger in self._ledgers.values()])
        strategies = pd.MultiIndex.from_tuples(self.strategies, names=LEVELS)
        return pd.DataFrame(values, self._study.market.dates[-len(values) :], strategies)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return provenance(self._study)

    @cached_property
    def notes(self) -> list[str]:
        targets = {label(strategy): made.targets for strategy, made in self._decided.items()}
        volatilities = np.sqrt(self.rebalances["forecast"] * self._study.periods_per_year)
        history = History(targets, volatilities, self.rebalances["turnover"])
        return idle_settings(self._study.settings, self._estimators, history)

    def table(self, name: str) -> pd.DataFrame:
        if name == "events":
            return events.event_table(self._study, self._decided, self._ledgers)
        if name == "audit":
            return events.held_findings(self._study, self._decided)
        build = diagnostics.estimate_table if name == "estimates" else diagnostics.spectra
        return build(self._study, self._notes)

    def weights(self, strategy: Strategy) -> pd.DataFrame:
        targets = self._decided[strategy].targets
        return pd.DataFrame(targets, self.decision_dates, self._study.market.columns, copy=True)

    def _reason_unranked(self, strategy: Strategy) -> str:
        dates, made = self._study.market.dates, self._decided[strategy]
        reasons = [
            f"Its value reached zero on {show(dates[row])}."
            for kind, row, _, _ in self._ledgers[strategy].incidents
            if kind == RUINED
        ]
        if made.failures:
            first = min(made.failures)
            reasons.append(
                f"No answer on {len(made.failures)} of {len(made.targets)} dates, "
                f"first on {show(dates[first])}: {made.failures[first]}"
            )
        return " ".join(reasons)


def _rebalances(made: Decisions, ledger: Ledger) -> list[Vector]:
    turnover, cost = ledger.trades.T.copy()
    turnover[np.isnan(turnover).argmin()] = np.nan  # the first purchase
    realised = np.full(len(turnover), np.nan)
    lengths = np.diff(ledger.starts, append=len(ledger.returns))
    realised[: len(lengths)] = np.add.reduceat(ledger.returns**2, ledger.starts) / lengths
    leverage = np.abs(made.targets).sum(axis=1)
    holdings = leverage**2 / np.maximum(np.vecdot(made.targets, made.targets), TINY)
    available = 1.0 - np.isnan(leverage)
    return [available, turnover, cost, made.forecasts, realised, leverage, holdings]
