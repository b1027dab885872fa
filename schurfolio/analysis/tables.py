"""The outcome of a run, as labelled tables."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.record import LEVELS, Record, Strategy, find_strategy, label, level_label
from schurfolio.analysis.statistics import forecasts
from schurfolio.analysis.statistics import summary as statistics
from schurfolio.analysis.statistics.criteria import CRITERIA
from schurfolio.analysis.statistics.whitening import Selection
from schurfolio.config.settings import Settings
from schurfolio.data.quality.calendar import show
from schurfolio.data.sources import date_span
from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import Mask, Matrix


class Tables:
    """A run's figures. Each table is built when it is first read.

    Attributes
    ----------
    strategies : list of tuple
        Each one's estimator and allocator; and in a sweep, its value of each varied setting.
    levels : list of str
        What those are called.
    baseline : tuple
        The strategy that the others are tested against.
    settings
        The run's; in a sweep, those of its first variant.
    """

    def __init__(self, record: Record, settings: Settings, baseline: Any = None) -> None:
        self._record, self.settings = record, settings
        self.strategies, self.decision_dates = record.strategies, record.decision_dates
        self.levels, self.criterion = record.levels, CRITERIA[settings.rank_by]
        self.baseline = (
            statistics.default_baseline(record.strategies, record.reasons)
            if baseline is None
            else find_strategy(baseline, record.strategies)
        )
        self.command: str | None = None  # the command line that made it, if one did

    @property
    def varied(self) -> list[str]:
        """The settings of a sweep."""
        return self.levels[len(LEVELS) :]

    @property
    def returns(self) -> pd.DataFrame:
        """Dates by strategy, net of costs."""
        return self._record.returns

    @property
    def benchmark(self) -> pd.Series | None:
        """Its returns on the same dates; in a sweep that varies it, the baseline's."""
        returns = self._record.references.get("benchmark")
        return None if returns is None else returns[self.baseline].rename("benchmark")

    def excess_returns(self, reference: str | None) -> pd.DataFrame:
        """`returns`, less those of a `reference`: "cash", "benchmark", or None for nothing."""
        return self.returns - self._reference(reference) if reference else self.returns

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per strategy, with the best by `rank_by` first."""
        figures = self._figures(slice(None), slice(None))
        for name, masks in self._spans(self.settings.periods).items():
            during = self._figures(*masks)
            figures |= {f"{name}_{key}": during[key] for key in ("total_return", "volatility")}
        return statistics.ranked_table(
            figures, self.excess_returns(self.criterion.reference), self._record.reasons,
            self.baseline, self.criterion, self.periods_per_year,
        )  # fmt: skip

    @cached_property
    def by_year(self) -> pd.DataFrame:
        """The summary's figures for each strategy and calendar year.

        Its returns are what was earned, in part years too: `total_return`, and with a benchmark,
        `benchmark_return`.
        """
        years, decided = self.returns.index.year, self.decision_dates.year
        spans = {year: (years == year, decided == year) for year in years.unique()}
        table = self._by_span(spans, "year")
        return table.assign(annual_return=table["total_return"])

    def periods(self, spans: Mapping[str, Sequence[Any]] | None = None) -> pd.DataFrame:
        """The summary's figures for each strategy and named period, and its `total_return`.

        Parameters
        ----------
        spans
            Each period's first and last date, both of which count. By default the run's `periods`.
        """
        if not (spans := spans or self.settings.periods):
            raise InputError('Name some periods, as in {"covid": ("2020-02-19", "2020-03-23")}.')
        return self._by_span(self._spans(spans), "period")

    @property
    def notes(self) -> list[str]:
        """A sentence for each setting that had no effect, and for what a signal lacked."""
        return self._record.notes

    @cached_property
    def rebalances(self) -> pd.DataFrame:
        """By strategy and decision date: what was traded and forecast, and what followed."""
        figures = self._record.rebalances
        places, dates = np.nonzero(~np.isnan(figures["available"].T))
        strategies = self.returns.columns[places]
        keys = [*map(strategies.get_level_values, self.levels), self.decision_dates[dates]]
        columns = {name: values[dates, places] for name, values in figures.items()}
        return pd.DataFrame(columns, pd.MultiIndex.from_arrays(keys))

    def by_date(self, figure: str) -> pd.DataFrame:
        """One `figure` of `rebalances`, by decision date and strategy."""
        if figure not in (figures := self._record.rebalances):
            raise unknown("figure", figure, figures)
        return pd.DataFrame(figures[figure], self.decision_dates, self.returns.columns)

    @property
    def exposures(self) -> list[str]:
        """The figures of `rebalances` that are exposures."""
        return [name for name in self._record.rebalances if name.startswith("exposure:")]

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

    def weights(self, estimator: str, allocator: str, *values: Any, **named: Any) -> pd.DataFrame:
        """Targets by decision date and asset: 0 where not held, NaN on a date without an answer.

        Parameters
        ----------
        estimator, allocator
            The strategy's labels, as in the summary.
        *values, **named
            In a sweep, its value of each varied setting: in order, or by name.
        """
        given = dict(zip(self.levels, (estimator, allocator, *values), strict=False)) | named
        if given.keys() != {*self.levels} or len(values) + len(named) != len(self.varied):
            raise InputError(f"A strategy of this run is named by {', '.join(self.levels)}.")
        strategy = tuple(level_label(given[level], str(given[level])) for level in self.levels)
        for place, level in enumerate(self.levels):
            if strategy[place] not in (labels := [each[place] for each in self.strategies]):
                raise unknown(level, strategy[place], labels)
        return self._record.weights(strategy)

    def label(self, strategy: Strategy) -> str:
        """A `strategy` in words."""
        return label(strategy, self.levels)

    @property
    def periods_per_year(self) -> float:
        return self.settings.periods_per_year or np.nan

    def _reference(self, name: str) -> Matrix:
        if name == "cash" and name not in self._record.references:
            rate: Any = self.settings.cash_rate
            return np.full((len(self.returns), 1), rate / self.periods_per_year)
        if name not in self._record.references:
            raise InputError(f"This run has no {name}.")
        return self._record.references[name].to_numpy()

    def _spans(self, spans: Mapping[str, Sequence[Any]]) -> dict[str, list[Mask]]:
        """Each period's rows of returns, and its decision dates."""
        both = self.returns.index, self.decision_dates
        return {name: period_masks(name, span, *both) for name, span in spans.items()}

    def _by_span(self, spans: Mapping[Any, Sequence[Mask]], level: str) -> pd.DataFrame:
        tables = {
            name: pd.DataFrame(self._figures(*masks), self.returns.columns)
            for name, masks in spans.items()
        }
        table = pd.concat(tables, names=[level]).reorder_levels([*self.levels, level])
        return table.iloc[np.arange(len(table)).reshape(len(tables), -1).T.ravel()]

    def _figures(self, rows: Any, dates: Any) -> dict[str, Any]:
        rebalances, returns = self._record.rebalances, self.returns.to_numpy()[rows]
        benchmark = self._record.references.get("benchmark")
        figures = statistics.figures(
            returns,
            self._reference("cash")[rows],
            None if benchmark is None else benchmark.to_numpy()[rows],
            {name: values[dates] for name, values in rebalances.items()},
            np.isfinite(rebalances["cost"]).sum(axis=0) > 0,
            self.periods_per_year,
        )
        if isinstance(rows, slice):
            return figures
        figures["total_return"] = np.prod(1 + returns, axis=0) - 1
        if benchmark is not None:
            figures["benchmark_return"] = np.prod(1 + benchmark.to_numpy()[rows], axis=0) - 1
        return figures


def period_masks(name: str, span: Sequence[Any], *indexes: pd.DatetimeIndex) -> list[Mask]:
    """The dates of each index that are in a named period. The first index must have some."""
    if isinstance(span, str) or len(span) != 2:
        raise InputError(f"The period {name} needs a first and a last date, not {span!r}.")
    first, last = date_span(*span)
    first, last = first or pd.Timestamp.min, last or pd.Timestamp.max
    masks = [(first <= dates) & (dates <= last) for dates in (i.tz_localize(None) for i in indexes)]
    if not masks[0].any():
        raise InputError(
            f"The period {name} is outside the run, which is from {show(indexes[0][0])} to "
            f"{show(indexes[0][-1])}."
        )
    return masks
