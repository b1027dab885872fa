"""The report's figures, in one object."""

from schurfolio.analysis.report.comparison_plots import ComparisonPlots
from schurfolio.analysis.report.estimator_plots import EstimatorPlots
from schurfolio.analysis.report.history_plots import HistoryPlots
from schurfolio.analysis.report.sweep_plots import SweepPlots


class Plots(SweepPlots, EstimatorPlots, HistoryPlots, ComparisonPlots):
    """Each method gives a matplotlib figure. Those over time show the best few and the baseline."""
