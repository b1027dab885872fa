"""The outcome of a run, as labelled tables."""

from collections.abc import Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest import diagnostics, storage
from schurfolio.backtest.events import event_table, held_findings
from schurfolio.backtest.record import LEVELS, Record, Strategy
from schurfolio.backtest.statistics import summarise
from schurfolio.backtest.study import Study
from schurfolio.backtest.whitening import Selection
from schurfolio.errors import InputError, unknown


class Result:
    """Tables are built when they are first read."""

    def __init__(
        self,
        study: Study,
        records: Mapping[Strategy, Record],
        notes: dict[str, list[diagnostics.Notes]],
    ) -> None:
        self._notes = notes
        self.settings = study.settings
        self.decision_dates = study.market.dates[study.rows]
        self._study, self._market, self._records = study, study.market, records

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per (estimator, allocator), least variance first."""
        return summarise(self._records, self._market.dates, self._study.periods_per_year)

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Dates by (estimator, allocator), net of costs."""
        values = np.column_stack([record.ledger.returns for record in self._records.values()])
        strategies = pd.MultiIndex.from_tuples(self._records, names=LEVELS)
        return pd.DataFrame(values, self._market.dates[-len(values) :], strategies)

    @cached_property
    def events(self) -> pd.DataFrame:
        """Exclusions, halts, delistings, unfilled orders, and dates without an answer."""
        return event_table(self._market, self._study.universe, self._study.rows, self._records)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The prices' audit; `held` is the largest target weight that a finding touched."""
        return held_findings(self._market, self._study.rows + self.settings.lag, self._records)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """By estimator and decision date: its forecast, what followed, and what it learned."""
        return diagnostics.estimate_table(self._study, self._notes)

    @property
    def scores(self) -> pd.DataFrame:
        """Each estimator's mean losses on the rows after each decision. Lower is better."""
        if not self.settings.scores:
            raise InputError("This run has no scores. Pass scores=True (--scores).")
        return diagnostics.mean_losses(self.estimates)

    def informative_forecasts(self, **options: Any) -> Selection:
        """The estimators whose log forecasts help to explain the log variance that followed.

        It takes the options of `select_regression`.
        """
        return diagnostics.informative_forecasts(self.estimates, **options)

    @property
    def exclusions(self) -> pd.DataFrame:
        """For each reason and asset, the number of decision dates left out, the first and last."""
        excluded = self.events.query("event == 'excluded'").rename(columns={"detail": "reason"})
        dates = excluded.groupby(["reason", "asset"], sort=False)["date"]
        return dates.agg(dates="size", first="min", last="max")

    def weights(self, estimator: str, allocator: str) -> pd.DataFrame:
        """Targets by decision date and asset: 0 where not held, NaN on a date without an answer."""
        for kind, label, labels in zip(
            LEVELS, (estimator, allocator), zip(*self._records, strict=True), strict=True
        ):
            if label not in labels:
                raise unknown(kind, label, labels)
        targets = self._records[estimator, allocator].decisions.targets
        return pd.DataFrame(targets, self.decision_dates, self._market.columns, copy=True)

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the run's files. An earlier run there is replaced; any other file is left alone."""
        weights = {strategy: self.weights(*strategy) for strategy in self._records}
        tables = {
            "summary": self.summary.reset_index(),
            "returns": self.returns.set_axis(
                self.returns.columns.map(" | ".join), axis=1
            ).reset_index(),
            "events": self.events,
            "audit": self.findings,
            "estimates": self.estimates.reset_index(),
        } | ({"scores": self.scores.reset_index()} if self.settings.scores else {})
        storage.save(Path(folder), tables, weights, storage.provenance(self._study))

    def __repr__(self) -> str:
        return repr(self.summary)
