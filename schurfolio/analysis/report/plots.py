"""This module gathers a run's figures in one object, which is `result.plot`."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from schurfolio.analysis.model_selection import ModelSelection
from schurfolio.analysis.report import comparison_plots, estimator_plots, history_plots, sweep_plots
from schurfolio.analysis.report.context import PlotContext
from schurfolio.analysis.tables import Tables


class Plots:
    """These methods draw a run's matplotlib figures. Two return a figure's data instead.

    Figures over time show the best few strategies and the baseline, each of which has one colour
    in all figures. The description of each figure is also its caption in the report.
    """

    def __init__(self, tables: Tables, selection: ModelSelection) -> None:
        self._context = PlotContext(tables, selection)
        self.best = self._context.best

    def worth_drawing(self) -> Iterator[str]:
        """Yield the names of the figures that have something to show for this run."""
        for module in (comparison_plots, history_plots, estimator_plots, sweep_plots):
            yield from module.worth_drawing(self._context)

    def ratios(self) -> Figure:
        """Up to 30 strategies are compared with the baseline, with 95% intervals.

        A filled dot marks a strategy in the confidence set. Those in colour are drawn over time.
        """
        return comparison_plots.ratios(self._context)

    def heatmap(self) -> Figure:
        """Each cell shows the ranked figure for an estimator and an allocator.

        In a sweep, the other settings are the winner's.
        """
        return comparison_plots.heatmap(self._context)

    def gammas(self) -> pd.DataFrame:
        """Return realised volatility by gamma, from HRP (0) to minimum variance (1).

        The points between are those of `schur`. There is a column for each estimator and linkage,
        named "nls" or "nls, single".
        """
        return comparison_plots.gammas(self._context)

    def gamma_curve(self) -> Figure:
        """Each line shows realised volatility from HRP (gamma 0) to minimum variance (gamma 1)."""
        return comparison_plots.gamma_curve(self._context)

    def risk_and_turnover(self) -> Figure:
        """Each mark is a ranked strategy. The line joins those that no other beats on both axes.

        Rings mark the strategies that are drawn over time, in the colours of their lines.
        """
        return comparison_plots.risk_and_turnover(self._context)

    def rolling_volatility(self) -> Figure:
        """Each line is a strategy's annualised volatility over a rolling quarter of a year."""
        return history_plots.rolling_volatility(self._context)

    def active_risk(self) -> Figure:
        """Each line is a strategy's tracking error over a rolling quarter of a year.

        Any grey steps are the winner's forecast.
        """
        return history_plots.active_risk(self._context)

    def relative_growth(self) -> Figure:
        """Each line is the growth of 1 after costs, divided by the benchmark's growth."""
        return history_plots.relative_growth(self._context)

    def exposures(self) -> Figure:
        """Each panel shows an exposure of the target weights, as forecast on each decision date."""
        return history_plots.exposures(self._context)

    def growth(self) -> Figure:
        """The top panel shows the growth of 1 after costs, and the bottom one its drawdown."""
        return history_plots.growth(self._context)

    def values(self) -> Figure:
        """Each line is a strategy's value in money. The grey steps are the money paid in, net.

        Up to three strategies whose money ran out are drawn beside the best ones.
        """
        return history_plots.values(self._context)

    def weights(self, strategy: Any = None) -> Figure:
        """The bands show the target weights of the ten largest assets, and of the rest together.

        Parameters
        ----------
        strategy
            The strategy's labels, as in the summary. By default, the best strategy.
        """
        return history_plots.weights(self._context, strategy)

    def forecasts(self) -> Figure:
        """Each dot is a holding period's realised volatility against its forecast, annualised."""
        return estimator_plots.forecasts(self._context)

    def bias(self) -> Figure:
        """Each line is the rolling standard deviation of returns over their forecast volatility.

        A right forecast of normal returns is inside the grey band 95% of the time.
        """
        return estimator_plots.bias(self._context)

    def spectrum(self) -> Figure:
        """The last estimates' eigenvalues, after cleaning, are drawn beside the sample's."""
        return estimator_plots.spectrum(self._context)

    def learned_values(self) -> dict[tuple[str, str], pd.Series]:
        """Return each gamma or shrinkage that was learned, by date, keyed by estimator and name."""
        return estimator_plots.learned_values(self._context)

    def learned(self) -> Figure:
        """Solid lines show the learned gamma, the share kept of correlations between clusters.

        Dashed lines show shrinkage intensities.
        """
        return estimator_plots.learned(self._context)

    def sensitivity(self) -> Figure:
        """Each panel plots the ranked figure by one thing that varies, most important first.

        A dot is a strategy, and the line is their mean. The title gives the share of the figure's
        variance that is explained.
        """
        return sweep_plots.sensitivity(self._context)

    def capacity(self) -> Figure:
        """The panels show how the best few strategies' net returns and costs change with size."""
        return sweep_plots.capacity(self._context)

    def chosen_so_far(self) -> Figure:
        """One line holds each year the leader until then. The other is the winner in hindsight.

        The leader's line breaks off where its money has run out.
        """
        return sweep_plots.chosen_so_far(self._context)
