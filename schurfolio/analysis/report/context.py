"""This module holds what all of a run's figures share."""

from typing import Any

import pandas as pd

from schurfolio.analysis.model_selection import ModelSelection
from schurfolio.analysis.record import Strategy, joined, written
from schurfolio.analysis.report.style import COLOURS, Palette, legend, percent
from schurfolio.analysis.tables import Tables

MOST_LINES = 4


class PlotContext:
    """A context gives each figure the run's data, and the same names and colours for strategies.

    Attributes
    ----------
    best : tuple
        The strategy in the summary's first row.
    ranked_rows : DataFrame
        The summary's rows that have a rank.
    rows_at_best_settings : DataFrame
        Those of them whose varied settings are the best strategy's, by estimator and allocator.
    """

    def __init__(self, tables: Tables, selection: ModelSelection) -> None:
        self.tables, self.selection, summary = tables, selection, tables.summary
        self.ranked_rows = summary[summary["rank"].notna()]
        self.palette = Palette(tables.strategies, summary.index)
        self.best: Strategy = summary.index[0]
        alike = [strategy[2:] == self.best[2:] for strategy in self.ranked_rows.index]
        self.rows_at_best_settings = self.ranked_rows.loc[alike].droplevel(tables.varied)

    def leaders(self, count: int) -> list[Strategy]:
        """Return the best `count` strategies. A baseline ranked below them replaces the last."""
        ranked, baseline = self.tables.ranked or [self.best], self.tables.baseline
        return [*ranked[: count - 1], baseline] if baseline in ranked[count:] else ranked[:count]

    def short_name(self, strategy: Strategy, without: str = "") -> str:
        """Name a strategy by only the levels that vary, leaving out the level `without`."""
        strategies = self.tables.returns.columns
        parts = [
            value if place < 2 else f"{level} {written(value)}"
            for place, (level, value) in enumerate(zip(strategies.names, strategy, strict=True))
            if level != without and len(strategies.unique(level)) > 1
        ]
        return (", " if self.tables.varied else " | ").join(parts) or joined(strategy[:2])

    def line_style(self, strategy: Strategy) -> dict[str, Any]:
        """Return the style of a strategy's line.

        Variants share an estimator and an allocator, so in a sweep the rank sets the colour.
        """
        if self.tables.varied:
            return {"color": COLOURS[self.leaders(MOST_LINES).index(strategy)]}
        return self.palette.line(strategy)

    def plot_over_time(
        self, axes: Any, values: pd.DataFrame, with_legend: bool = True, **style: Any
    ) -> None:
        """Draw the leading strategies' columns of `values` as lines."""
        leaders = self.leaders(MOST_LINES)
        lines = [
            axes.plot(values[name].dropna(), **self.line_style(name) | style, linewidth=1)[0]
            for name in leaders
        ]
        axes.margins(x=0)
        if with_legend:
            legend(axes, lines, [*map(self.short_name, leaders)])

    def label_criterion(self, axis: Any, words: str) -> None:
        """Label an axis that shows the ranked figure, in percent unless that is a ratio."""
        axis.set_label_text(words)
        if not self.tables.criterion.is_ratio:
            percent(axis)
