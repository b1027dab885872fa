"""This module defines `Result`, through which users read a run."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from schurfolio.analysis.columns import essential
from schurfolio.analysis.explanations import Explanation, holdings
from schurfolio.analysis.model_selection import ModelSelection
from schurfolio.analysis.record import Record, Strategy, find_strategy, strategy_from_labels
from schurfolio.analysis.statistics import forecasts
from schurfolio.analysis.statistics.criteria import Criterion
from schurfolio.analysis.statistics.forecast_checks import BiasBand
from schurfolio.analysis.statistics.whitening import Selection
from schurfolio.analysis.storage import writing
from schurfolio.analysis.tables import Tables
from schurfolio.analysis.verdict import remarks, verdict
from schurfolio.config.settings import Settings

if TYPE_CHECKING:
    from schurfolio.analysis.report.plots import Plots


class Result:
    """A result holds what a run found. `walk_forward`, `simulate` and `load_result` return one.

    Each table is built when it is first read.

    Attributes
    ----------
    strategies : list of tuple
        Each strategy's estimator and allocator, and in a sweep its value of each varied setting.
    levels : list of str
        The names of the items in those tuples.
    decision_dates : DatetimeIndex
        The dates on which any strategy was due to decide its weights.
    command : str or None
        The command line that made the run, if one did.
    """

    def __init__(self, record: Record, settings: Settings, baseline: Any = None) -> None:
        self._tables = Tables(record, settings, baseline)
        self._selection = ModelSelection(self._tables)
        self.strategies, self.levels = record.strategies, record.levels
        self.decision_dates = record.decision_dates
        self.command: str | None = None

    @property
    def settings(self) -> Settings:
        """These are the run's settings; in a sweep, those of its first variant."""
        return self._tables.settings

    @property
    def baseline(self) -> Strategy:
        """The baseline is the strategy that the others are tested against."""
        return self._tables.baseline

    @property
    def criterion(self) -> Criterion:
        """The criterion is the measure, named by `rank_by`, that ranks the strategies."""
        return self._tables.criterion

    @property
    def varied(self) -> list[str]:
        """These are the names of the settings that a sweep varies."""
        return self._tables.varied

    @property
    def periods_per_year(self) -> float:
        """This is the number of rows in a year, by which figures are annualised."""
        return self._tables.periods_per_year

    @property
    def notes(self) -> list[str]:
        """Each note is a sentence of caution, such as that a setting had no effect."""
        return self._tables.record.notes

    @property
    def provenance(self) -> dict[str, Any]:
        """This holds the run's versions and settings, and the prices' source, span and hash."""
        return self._tables.record.provenance

    def label(self, strategy: Strategy) -> str:
        """Return a strategy in words, as in "nls with hrp".

        Parameters
        ----------
        strategy
            One of `strategies`.
        """
        return self._tables.label(strategy)

    # Performance

    @property
    def summary(self) -> pd.DataFrame:
        """The summary has a row of figures for each strategy, with the best by `rank_by` first."""
        return self._tables.summary

    @property
    def ranked(self) -> list[Strategy]:
        """These are the strategies that have a rank, with the best first."""
        return self._tables.ranked

    @property
    def returns(self) -> pd.DataFrame:
        """These are the returns net of costs, by date and strategy."""
        return self._tables.returns

    @property
    def benchmark(self) -> pd.Series | None:
        """These are the benchmark's returns, if any; in a sweep that varies it, the baseline's."""
        return self._tables.benchmark

    def excess_returns(self, reference: str | None) -> pd.DataFrame:
        """Return `returns` less those of a reference.

        Parameters
        ----------
        reference
            "cash", "benchmark", or None to subtract nothing.
        """
        return self._tables.excess_returns(reference)

    @property
    def by_year(self) -> pd.DataFrame:
        """This table has the summary's figures for each strategy and calendar year.

        Its returns are what was earned, and are not annualised in part years: `total_return`,
        and with a benchmark, `benchmark_return`.
        """
        return self._tables.by_year

    @property
    def by_month(self) -> pd.DataFrame:
        """This table has the returns by strategy and year, from `Jan` to `Dec` and in `total`."""
        return self._tables.by_month

    def periods(self, spans: Mapping[str, Sequence[Any]] | None = None) -> pd.DataFrame:
        """Return the summary's figures and `total_return` for each strategy and named period.

        Parameters
        ----------
        spans
            Each period's first and last date, both of which count. By default the run's `periods`.
        """
        return self._tables.periods(spans)

    # Money

    @property
    def values(self) -> pd.DataFrame:
        """These are the values in money, by date and strategy, after each day's flow.

        Like `flows` and `paid_in`, they need a run that was given `capital` or `flows`.
        """
        return self._tables.money.values

    @property
    def flows(self) -> pd.DataFrame:
        """This is the money really paid in at each close, or out if it is negative."""
        return self._tables.money.flows

    @property
    def paid_in(self) -> pd.DataFrame:
        """This is the money paid in so far: the opening value and deposits, less withdrawals."""
        return self._tables.money.paid_in

    # Decisions and data

    def weights(self, estimator: str, allocator: str, *values: Any, **named: Any) -> pd.DataFrame:
        """Return a strategy's target weights, by decision date and asset.

        A weight is 0 where the asset is not held, and NaN on a date without an answer.

        Parameters
        ----------
        estimator, allocator
            The strategy's labels, as in the summary.
        *values, **named
            In a sweep, its value of each varied setting: in order, or by name.
        """
        record = self._tables.record
        return record.weights(strategy_from_labels(record, (estimator, allocator, *values), named))

    def holdings(self, estimator: str, allocator: str, *values: Any, **named: Any) -> pd.DataFrame:
        """Return the weights that a strategy really held after each close, drift included.

        The first row is the close of the first trade. Cash is 1 minus the sum of a row.

        Parameters
        ----------
        estimator, allocator, *values, **named
            The strategy, as for `weights`.
        """
        labels = estimator, allocator, *values
        return holdings(self._tables, strategy_from_labels(self._tables.record, labels, named))

    def attribution(
        self, estimator: str, allocator: str, *values: Any, by: str = "asset", active: bool = False,
        period: Any = None, groups: Mapping[Any, Any] | None = None, **named: Any,
    ) -> pd.DataFrame:  # fmt: skip
        """Return where a strategy's return came from.

        Parameters
        ----------
        estimator, allocator, *values, **named
            The strategy, as for `weights`.
        by
            "asset", "group" or "factor". The factors are the market, the groups and the run's
            exposures, with the rest as `specific`.
        active
            Whether to explain the return over the benchmark's. Groups then also have `allocation`
            and `selection`, if the benchmark has weights.
        period
            A year or a month, such as "2025"; a pair of first and last dates; or the name of one of
            the run's `periods`. By default, the whole run.
        groups
            Groups to take in place of the run's, as in `Constraints`.

        Returns
        -------
        DataFrame
            The mean `weight` or `exposure`, and the `contribution`, with rows for costs and cash.
            Contributions sum to the compounded return, or to its excess over the benchmark's.
        """
        strategy = strategy_from_labels(self._tables.record, (estimator, allocator, *values), named)
        return self.explain(strategy, active, period, groups).table(by)

    def explain(
        self, strategy: Any = None, active: bool = False, period: Any = None,
        groups: Mapping[Any, Any] | None = None,
    ) -> Explanation:  # fmt: skip
        """Return a strategy's attribution in every way at once, with a sentence and a page.

        Parameters
        ----------
        strategy
            Its labels, or one text such as "nls | hrp". By default, the best.
        active, period, groups
            As for `attribution`.
        """
        chosen = (
            self.summary.index[0] if strategy is None else find_strategy(strategy, self.strategies)
        )
        return Explanation(self._tables, chosen, active, period, groups)

    @property
    def rebalances(self) -> pd.DataFrame:
        """Each row shows what a strategy traded and forecast on a date, and what followed."""
        return self._tables.rebalances

    def by_date(self, figure: str) -> pd.DataFrame:
        """Return one column of `rebalances`, as a table by decision date and strategy.

        Parameters
        ----------
        figure
            The column's name, such as "turnover".
        """
        return self._tables.by_date(figure)

    @property
    def exposures(self) -> list[str]:
        """These are the names of the columns of `rebalances` that are exposures."""
        return self._tables.exposures

    @property
    def events(self) -> pd.DataFrame:
        """This table lists exclusions, data set aside, halts, delistings and missing answers."""
        return self._tables.events

    @property
    def exclusions(self) -> pd.DataFrame:
        """By reason and asset, this counts the dates excluded, and gives the first and last."""
        return self._tables.exclusions

    @property
    def findings(self) -> pd.DataFrame:
        """This table lists the doubtful prices that the audit found.

        `held` is the largest target weight that a finding touched, and the columns after it name
        the strategy that had it.
        """
        return self._tables.findings

    # Estimators

    @property
    def estimates(self) -> pd.DataFrame:
        """Each row shows what an estimator forecast and learned on a date, and what followed."""
        return self._tables.estimates

    @property
    def spectra(self) -> pd.DataFrame:
        """These are each estimate's eigenvalues on the last decision date, beside the sample's."""
        return self._tables.spectra

    @property
    def scores(self) -> pd.DataFrame:
        """These are each estimator's mean losses out of sample. Lower is better."""
        return self._tables.scores

    @property
    def bias(self) -> pd.DataFrame:
        """This is the bias statistic, by date and strategy. Above 1, risk was underrated.

        It is the rolling standard deviation of the returns, each over the volatility that was
        forecast for it. It is NaN unless every row of the window had a forecast.
        """
        return self._tables.bias

    @property
    def bias_band(self) -> BiasBand:
        """These are the `rows` in a window of `bias`, and the `low` and `high` of its 95% band."""
        return self._tables.forecast_record.band

    @property
    def coverage(self) -> pd.DataFrame:
        """This table tests each strategy's forecasts of risk, in the summary's order.

        Returns
        -------
        DataFrame
            `rows` counts the returns that had a forecast, and `bias` is over all of them, with its
            95% band from `band_low` to `band_high`. `exceptions` counts the losses beyond a normal
            99% value at risk, beside the number `expected` and their `exception_rate`.
            `p_coverage` is Kupiec's test of that rate, and `p_independence` is Christoffersen's
            test that they do not come in runs.
        """
        return self._tables.coverage

    def informative_forecasts(self, **options: Any) -> Selection:
        """Select the estimators whose log forecasts help to explain the log realised variance.

        Parameters
        ----------
        **options
            The options of `select_regression`.
        """
        return forecasts.informative_forecasts(self.estimates, **options)

    # Model selection

    @property
    def trials(self) -> list[Strategy]:
        """The trials are the strategies that the winner was picked from, failed ones included.

        They are all those that share its costs, its capital and its lag.
        """
        return self._selection.trials

    @property
    def can_test_overfitting(self) -> bool:
        """This is True if there is a winner, and enough trials and rows, for `overfitting`."""
        return self._selection.can_test_overfitting

    @property
    def overfitting(self) -> pd.Series:
        """These figures say how far to believe the best of the trials.

        Returns
        -------
        Series
            `probability` is the probability of backtest overfitting: how often the winner on half
            of the history is below the median on the other half, by `rank_by`. It is about 0.5
            among equals. `deflated_sharpe` is the confidence that the best Sharpe ratio,
            `best_sharpe`, is above `sharpe_by_luck`, which as many `trials` without skill would
            reach. These ratios are of the returns over `skill_reference`, since a long book earns
            the market's return without any skill.
        """
        return self._selection.overfitting

    @property
    def skill_reference(self) -> str:
        """This names, in words, what the deflated Sharpe ratio measures returns against."""
        return self._selection.skill_reference

    @property
    def candidates(self) -> list[Strategy]:
        """`choices` picks from these, which share the first strategy's costs, capital and lag."""
        return self._selection.candidates

    @property
    def choices(self) -> pd.Series:
        """Each year's choice is the candidate that ranked first on all earlier rows.

        A year needs half a year of rows before it. A strategy that failed later can be chosen.
        """
        return self._selection.choices

    @property
    def chosen_so_far(self) -> pd.Series:
        """These are the returns of holding each year's entry in `choices`. Switching is free.

        The dates on which that strategy had no money left are not among them.
        """
        return self._selection.chosen_so_far

    def followed(self, returns: pd.DataFrame) -> pd.Series:
        """Return one series that takes each year from the column that `choices` names for it.

        It leaves out the same dates as `chosen_so_far`.

        Parameters
        ----------
        returns
            Dates by strategies, laid out like the run's `returns`.
        """
        return self._selection.followed(returns)

    @property
    def timing_luck(self) -> pd.DataFrame:
        """This table shows how the ranked figure varies over `offset`, all else being the same.

        Its columns are the mean, the standard deviation, the minimum and the maximum.
        """
        return self._selection.timing_luck

    @property
    def importance(self) -> pd.Series:
        """This is the share of the ranked figure's variance that each varying level explains."""
        return self._selection.importance

    # Words, figures and files

    @property
    def verdict(self) -> str:
        """The verdict says what won, whether that is more than luck, and what it costs to trade."""
        return verdict(self._tables, self._selection)

    @property
    def remarks(self) -> list[str]:
        """Remarks add a sentence each on money, hindsight, timing, capacity and decay."""
        return remarks(self._tables, self._selection)

    @property
    def plot(self) -> "Plots":
        """Each method of this object draws one of the report's figures, or gives its data."""
        from schurfolio.analysis.report.plots import Plots  # matplotlib is slow to import

        return Plots(self._tables, self._selection)

    def report(self) -> str:
        """Return the report, as one self-contained HTML page."""
        from schurfolio.analysis.report.page import render

        return render(self._tables, self._selection, self.command)

    def save(self, folder: str | PathLike[str], report: bool = True) -> None:
        """Write the run's files. An earlier run there is replaced; any other file is left alone.

        Parameters
        ----------
        folder
            The folder to write in. It is made if it does not exist.
        report
            Whether to write report.html too.

        Raises
        ------
        InputError
            If that would replace a file that schurfolio did not write, or that was edited.
        NoAnswerError
            If no strategy is ranked, and the earlier run has one that is.
        """
        writing.save(Path(folder), self._tables, self.command, self.report if report else None)

    def __repr__(self) -> str:
        shown = ["rank", *essential(self.summary, self.settings)]
        return "\n\n".join([self.verdict, str(self.summary[shown]), *self.remarks, *self.notes])

    def _repr_html_(self) -> str:
        from schurfolio.analysis.report.page import render_brief

        return render_brief(self._tables, self._selection)
