"""This module holds what all of a run's figures share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from schurfolio.analysis.model_selection import ModelSelection
from schurfolio.analysis.record import LEVELS, Strategy, joined, written
from schurfolio.analysis.report.style import STRATEGY_COLOURS, Palette, legend, marks, percent
from schurfolio.analysis.tables import Tables

MOST_LINES = 4
MOST_OTHERS = len(STRATEGY_COLOURS) - MOST_LINES  # that a figure may draw beside the leaders
_WIDEST, _NARROWING = 1.8, 0.82  # the first line's width in points, and each next one's share


class PlotContext:
    """A context gives each figure the run's data, and the same names and colours for strategies.

    Attributes
    ----------
    best : tuple
        The strategy in the summary's first row.
    rows_at_best_settings : DataFrame
        The ranked rows whose varied settings are the best strategy's, by estimator and allocator.
    """

    def __init__(self, tables: Tables, selection: ModelSelection) -> None:
        self.tables, self.selection, summary = tables, selection, tables.summary
        self.palette = Palette(tables.strategies, summary.index)
        self.best: Strategy = summary.index[0]
        alike = [strategy[len(LEVELS) :] == self.best[len(LEVELS) :] for strategy in tables.ranked]
        self.rows_at_best_settings = tables.ranked_rows.loc[alike].droplevel(tables.varied)

    def leaders(self, count: int) -> list[Strategy]:
        """Return the best `count` strategies. A baseline ranked below them replaces the last."""
        ranked, baseline = self.tables.ranked or [self.best], self.tables.baseline
        return [*ranked[: count - 1], baseline] if baseline in ranked[count:] else ranked[:count]

    def short_name(self, strategy: Strategy, without: str = "") -> str:
        """Name a strategy by only the levels that vary, leaving out the level `without`."""
        strategies = self.tables.returns.columns
        parts = [
            value if level in LEVELS else f"{level} {written(value)}"
            for level, value in zip(strategies.names, strategy, strict=True)
            if level != without and len(strategies.unique(level)) > 1
        ]
        return (", " if self.tables.varied else " | ").join(parts) or joined(
            strategy[: len(LEVELS)]
        )

    def colours(self, others: Sequence[Strategy] = ()) -> dict[Strategy, str]:
        """Return the colours that the leaders have in every figure, and spare ones for `others`."""
        return {name: STRATEGY_COLOURS[place] for name, place in self._places(others).items()}

    def plot_lines(
        self, axes: Any, values: dict[Strategy, pd.Series], **style: Any
    ) -> list[Line2D]:
        """Draw a line for each strategy, in its own colour and with its own marks.

        Each is narrower than the one beneath it, and one that repeats another is dashed over it.
        """
        places, colours = self._places([*values]), self.colours([*values])
        lines: dict[Strategy, Line2D] = {}
        for strategy, original in _originals(values).items():
            place, series = places[strategy], values[strategy]
            own = {"color": colours[strategy], "linewidth": _WIDEST * _NARROWING**place}
            if original != strategy:
                own |= {"linewidth": lines[original].get_linewidth(), "dashes": (3, 2 + place)}
            marked = marks(place, len(places), len(series))
            (lines[strategy],) = axes.plot(series, **own | marked | style)
        return [*lines.values()]

    def line_names(self, values: dict[Strategy, pd.Series], without: str = "") -> list[str]:
        """Name each strategy for a legend, and say so if its line repeats an earlier one."""
        return [
            self.short_name(strategy, without)
            + f"\n(same as {self.short_name(original, without)})" * (original != strategy)
            for strategy, original in _originals(values).items()
        ]

    def plot_over_time(
        self, axes: Any, values: pd.DataFrame, with_legend: bool = True, **style: Any
    ) -> None:
        """Draw the leading strategies' columns of `values` as lines."""
        drawn = {name: values[name].dropna() for name in self.leaders(MOST_LINES)}
        lines = self.plot_lines(axes, drawn, **style)
        axes.margins(x=0)
        if with_legend:
            legend(axes, lines, self.line_names(drawn))

    def label_criterion(self, axis: Any, words: str) -> None:
        """Label an axis that shows the ranked figure, in percent unless that is a ratio."""
        axis.set_label_text(words)
        if not self.tables.criterion.is_ratio:
            percent(axis)

    def _places(self, others: Sequence[Strategy]) -> dict[Strategy, int]:
        """Number the leaders, and then any `others`, to choose their colours and marks."""
        strategies = dict.fromkeys([*self.leaders(MOST_LINES), *others])
        return {strategy: place for place, strategy in enumerate(strategies)}


def _originals(values: dict[Strategy, pd.Series]) -> dict[Strategy, Strategy]:
    """Map each strategy to the first one that has the same line, which is most often itself."""
    return {
        strategy: next(other for other in values if _coincide(values[other], series))
        for strategy, series in values.items()
    }


def _coincide(first: pd.Series, second: pd.Series) -> bool:
    """Return whether two lines differ only by rounding."""
    return first.index.equals(second.index) and np.allclose(first, second, equal_nan=True)
