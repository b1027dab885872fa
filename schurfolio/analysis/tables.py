"""The outcome of a run, as labelled tables."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis import forecasts, statistics
from schurfolio.analysis.record import LEVELS, Record
from schurfolio.analysis.verdict import verdict
from schurfolio.analysis.whitening import Selection
from schurfolio.errors import InputError, unknown
from schurfolio.settings.study import Settings


class Tables:
    """A run's figures. Each table is built when it is first read."""

    def __init__(self, record: Record, settings: Settings, baseline: Any = None) -> None:
        self._record, self.settings = record, settings
        self.strategies, self.decision_dates = record.strategies, record.decision_dates
        self.baseline = (
            statistics.default_baseline(record.strategies, record.reasons)
            if baseline is None
            else statistics.find_strategy(baseline, record.strategies)
        )
        self.command: str | None = None  # the command line that made it, if one did

    @property
    def returns(self) -> pd.DataFrame:
        """Dates by (estimator, allocator), net of costs."""
        return self._record.returns

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per (estimator, allocator), least variance first."""
        figures = self._figures(slice(None), slice(None))
        return statistics.ranked_table(figures, self.returns, self._record.reasons, self.baseline)

    @cached_property
    def by_year(self) -> pd.DataFrame:
        """The summary's figures for each strategy and calendar year."""
        years = self.returns.index.year
        tables = {
            year: pd.DataFrame(
                self._figures(years == year, self.decision_dates.year == year), self.returns.columns
            )
            for year in years.unique()
        }
        table = pd.concat(tables, names=["year"]).reorder_levels([*LEVELS, "year"])
        return table.iloc[np.arange(len(table)).reshape(len(tables), -1).T.ravel()]

    @property
    def verdict(self) -> str:
        """What won, whether that is more than luck, and what it costs to trade."""
        return verdict(self.summary, self.returns, self.baseline)

    @property
    def notes(self) -> list[str]:
        """A sentence for each setting that had no effect."""
        return self._record.notes

    @cached_property
    def rebalances(self) -> pd.DataFrame:
        """By strategy and decision date: what was traded and forecast, and what followed."""
        figures = self._record.rebalances
        tables = {
            strategy: pd.DataFrame(
                {name: by_date[:, place] for name, by_date in figures.items()}, self.decision_dates
            )
            for place, strategy in enumerate(self.strategies)
        }
        return pd.concat(tables, names=LEVELS)

    @cached_property
    def events(self) -> pd.DataFrame:
        """Exclusions, rows and prices set aside, halts, delistings, and dates with no answer."""
        return self._record.table("events")

    @property
    def exclusions(self) -> pd.DataFrame:
        """For each reason and asset, the number of decision dates left out, the first and last."""
        excluded = self.events.query("event == 'excluded'").rename(columns={"detail": "reason"})
        dates = excluded.groupby(["reason", "asset"], sort=False)["date"]
        return dates.agg(dates="size", first="min", last="max")

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The prices' audit; `held` is the largest target that a finding touched, and whose."""
        return self._record.table("audit")

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """By estimator and decision date: its forecast, what followed, and what it learned."""
        return self._record.table("estimates")

    @cached_property
    def spectra(self) -> pd.DataFrame:
        """On the last decision date, each estimate's eigenvalues beside the window's own."""
        return self._record.table("spectra")

    @property
    def scores(self) -> pd.DataFrame:
        """Each estimator's mean losses on the rows after each decision. Lower is better."""
        if not self.settings.scores:
            raise InputError("This run has no scores. Pass `scores=True`.")
        return forecasts.mean_losses(self.estimates)

    @property
    def provenance(self) -> dict[str, Any]:
        """Versions, settings, and the prices' source, span and hash."""
        return self._record.provenance

    def informative_forecasts(self, **options: Any) -> Selection:
        """The estimators whose log forecasts help to explain the log variance that followed.

        It takes the options of `select_regression`.
        """
        return forecasts.informative_forecasts(self.estimates, **options)

    def weights(self, estimator: str, allocator: str) -> pd.DataFrame:
        """Targets by decision date and asset: 0 where not held, NaN on a date without an answer.

        Parameters
        ----------
        estimator, allocator
            The strategy's labels, as in the summary.
        """
        for level, label in enumerate((estimator, allocator)):
            if label not in (labels := [strategy[level] for strategy in self.strategies]):
                raise unknown(LEVELS[level], label, labels)
        return self._record.weights((estimator, allocator))

    def _figures(self, rows: Any, dates: Any) -> dict[str, Any]:
        rebalances = self._record.rebalances
        return statistics.figures(
            self.returns.to_numpy()[rows],
            {name: values[dates] for name, values in rebalances.items()},
            np.isfinite(rebalances["cost"]).sum(axis=0) > 0,
            self.settings.periods_per_year or np.nan,
            self.settings.cash_rate,
        )

    def __repr__(self) -> str:
        shown = ["rank", "volatility", "variance_ratio", "p_value", "turnover", "availability"]
        return "\n\n".join([self.verdict, str(self.summary[shown]), *self.notes])
