"""This module builds a run's labelled tables from its record."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.forecast_record import ForecastRecord
from schurfolio.analysis.money import Money, began_empty
from schurfolio.analysis.record import LEVELS, Record, Strategy, find_strategy, label
from schurfolio.analysis.statistics import forecasts
from schurfolio.analysis.statistics.criteria import CRITERIA
from schurfolio.analysis.statistics.months import monthly_returns
from schurfolio.analysis.statistics.ranking import default_baseline, ranked_table
from schurfolio.analysis.statistics.summary import performance_metrics
from schurfolio.config.settings import Settings
from schurfolio.data.quality.calendar import show
from schurfolio.data.stamps import date_span, intraday_zone
from schurfolio.errors import InputError, unknown
from schurfolio.numerics.arrays import Mask, Matrix


class Tables:
    """This class builds each of a run's tables when it is first read, and keeps the costly ones.

    The verdict, the report and the saved files read their tables here. Users read them through
    `Result`, which documents each under the same name.
    """

    def __init__(self, record: Record, settings: Settings, baseline: Any = None) -> None:
        self.record, self.settings = record, settings
        self.strategies, self.decision_dates = record.strategies, record.decision_dates
        self.levels, self.criterion = record.levels, CRITERIA[settings.rank_by]
        self.baseline = (
            default_baseline(record.strategies, record.reasons)
            if baseline is None
            else find_strategy(baseline, record.strategies)
        )
        self.varied = self.levels[len(LEVELS) :]
        self.periods_per_year: float = settings.periods_per_year or np.nan

    @property
    def returns(self) -> pd.DataFrame:
        return self.record.returns

    @property
    def benchmark(self) -> pd.Series | None:
        returns = self.record.references.get("benchmark")
        return None if returns is None else returns[self.baseline].rename("benchmark")

    def excess_returns(self, reference: str | None) -> pd.DataFrame:
        return self.returns - self.reference_returns(reference) if reference else self.returns

    @cached_property
    def _money(self) -> Money:
        return Money(self.record, self.settings.capital)

    @property
    def has_values(self) -> bool:
        """This is True if any strategy is known in money, so that `money` can be read."""
        return self._money.is_known

    @property
    def money(self) -> Money:
        if not self.has_values:
            raise InputError("This run has no values in money. Pass `capital` or `flows`.")
        return self._money

    @cached_property
    def summary(self) -> pd.DataFrame:
        figures = self._metrics(slice(None), slice(None))
        if self.has_values:
            figures |= self.money.figures(self.periods_per_year)
        for name, masks in self._period_masks(self.settings.periods).items():
            during = self._metrics(*masks)
            figures |= {f"{name}_{key}": during[key] for key in ("total_return", "volatility")}
        return ranked_table(
            figures, self.excess_returns(self.criterion.reference), self.record.reasons,
            self.baseline, self.criterion, self.periods_per_year,
        )  # fmt: skip

    @cached_property
    def ranked_rows(self) -> pd.DataFrame:
        """These are the summary's rows that have a rank."""
        return self.summary[self.summary["rank"].notna()]

    @cached_property
    def ranked(self) -> list[Strategy]:
        return [*self.ranked_rows.index]

    @cached_property
    def by_year(self) -> pd.DataFrame:
        years, decided = self.returns.index.year, self.decision_dates.year
        spans = {year: (years == year, decided == year) for year in years.unique()}
        table = self._metrics_by_period(spans, "year")
        return table.assign(annual_return=table["total_return"])

    @cached_property
    def by_month(self) -> pd.DataFrame:
        return monthly_returns(self.returns)

    def periods(self, spans: Mapping[str, Sequence[Any]] | None = None) -> pd.DataFrame:
        if not (spans := spans or self.settings.periods):
            raise InputError('Name some periods, as in {"covid": ("2020-02-19", "2020-03-23")}.')
        return self._metrics_by_period(self._period_masks(spans), "period")

    @cached_property
    def rebalances(self) -> pd.DataFrame:
        figures = self.record.rebalances
        places, dates = np.nonzero(~np.isnan(figures["available"].T))
        strategies = self.returns.columns[places]
        keys = [*map(strategies.get_level_values, self.levels), self.decision_dates[dates]]
        columns = {name: values[dates, places] for name, values in figures.items()}
        return pd.DataFrame(columns, pd.MultiIndex.from_arrays(keys))

    def by_date(self, figure: str) -> pd.DataFrame:
        if figure not in (figures := self.record.rebalances):
            raise unknown("figure", figure, figures)
        return pd.DataFrame(figures[figure], self.decision_dates, self.returns.columns)

    @property
    def exposures(self) -> list[str]:
        return [name for name in self.record.rebalances if name.startswith("exposure:")]

    @cached_property
    def events(self) -> pd.DataFrame:
        return self.record.table("events")

    @property
    def exclusions(self) -> pd.DataFrame:
        excluded = self.events.query("event == 'excluded'").rename(columns={"detail": "reason"})
        dates = excluded.groupby(["reason", "asset"], sort=False)["date"]
        return dates.agg(dates="size", first="min", last="max")

    @cached_property
    def findings(self) -> pd.DataFrame:
        return self.record.table("audit")

    @cached_property
    def estimates(self) -> pd.DataFrame:
        return self.record.table("estimates")

    @cached_property
    def spectra(self) -> pd.DataFrame:
        return self.record.table("spectra")

    @property
    def scores(self) -> pd.DataFrame:
        if not self.settings.scores:
            raise InputError("This run has no scores. Pass `scores=True`.")
        return forecasts.mean_losses(self.estimates)

    @cached_property
    def forecast_record(self) -> ForecastRecord:
        return ForecastRecord(self.record, self.settings.lag, self.periods_per_year)

    @cached_property
    def bias(self) -> pd.DataFrame:
        return self.forecast_record.bias()

    @cached_property
    def coverage(self) -> pd.DataFrame:
        return self.forecast_record.coverage.loc[self.summary.index]

    def label(self, strategy: Strategy) -> str:
        return label(strategy, self.levels)

    def reference_returns(self, name: str) -> Matrix:
        """Return the returns of "cash" or "benchmark", shaped to broadcast against `returns`."""
        if name == "cash" and name not in self.record.references:
            rate: Any = self.settings.cash_rate
            return np.full((len(self.returns), 1), rate / self.periods_per_year)
        if name not in self.record.references:
            raise InputError(f"This run has no {name}.")
        return self.record.references[name].to_numpy()

    def _period_masks(self, spans: Mapping[str, Sequence[Any]]) -> dict[str, list[Mask]]:
        """Return two masks for each period: of the rows of returns, and of the decision dates."""
        indexes = self.returns.index, self.decision_dates
        return {name: period_masks(name, span, *indexes) for name, span in spans.items()}

    def _metrics_by_period(self, spans: Mapping[Any, Sequence[Mask]], level: str) -> pd.DataFrame:
        """Return the metrics by strategy and period, with each strategy's rows together."""
        tables = {
            name: pd.DataFrame(self._metrics(*masks), self.returns.columns)
            for name, masks in spans.items()
        }
        table = pd.concat(tables, names=[level]).reorder_levels([*self.levels, level])
        return table.iloc[np.arange(len(table)).reshape(len(tables), -1).T.ravel()]

    def _metrics(self, rows: Any, dates: Any) -> dict[str, Any]:
        """Compute each strategy's metrics over some rows of returns and some decision dates.

        Both are slices for the whole run, or masks for a period, which also gets total returns.
        """
        rebalances, returns = self.record.rebalances, self.returns.to_numpy()[rows]
        benchmark = self.record.references.get("benchmark")
        cash = self.reference_returns("cash")[rows]
        traded = np.isfinite(rebalances["cost"]).sum(axis=0) > 0
        index = None if benchmark is None else benchmark.to_numpy()[rows]

        def metrics(alive: Any, places: Any) -> dict[str, Any]:
            return performance_metrics(
                returns[alive][:, places], np.broadcast_to(cash, returns.shape)[alive][:, places],
                None if index is None else index[alive][:, places],
                {name: values[dates][:, places] for name, values in rebalances.items()},
                traded[places], self.periods_per_year,
            )  # fmt: skip

        figures = metrics(slice(None), slice(None))
        if "flows" in self.record.references:  # the rows after the money ran out would dilute them
            is_alive = ~began_empty(self.record)[rows]
            for place in np.flatnonzero(~is_alive.all(axis=0) & (is_alive.sum(axis=0) > 1)):
                for name, own in metrics(is_alive[:, place], [place]).items():
                    figures[name] = np.where(np.arange(len(traded)) == place, own, figures[name])
        if isinstance(rows, slice):
            return figures
        figures["total_return"] = np.prod(1 + returns, axis=0) - 1
        if index is not None:
            figures["benchmark_return"] = np.prod(1 + index, axis=0) - 1
        return figures


def period_masks(name: str, span: Sequence[Any], *indexes: pd.DatetimeIndex) -> list[Mask]:
    """Return, for each index, a mask of its dates that fall in a named period.

    Raise `InputError` if the period holds no date of the first index.
    """
    if isinstance(span, str) or len(span) != 2:
        raise InputError(f"The period {name} needs a first and a last date, not {span!r}.")
    first, last = date_span(span[0], span[1], intraday_zone(indexes[0]))
    first, last = first or pd.Timestamp.min, last or pd.Timestamp.max
    masks = [(first <= dates) & (dates <= last) for dates in (i.tz_localize(None) for i in indexes)]
    if not masks[0].any():
        raise InputError(
            f"The period {name} is outside the run, which is from {show(indexes[0][0])} to "
            f"{show(indexes[0][-1])}."
        )
    return masks
