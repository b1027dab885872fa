"""What all of a result's figures share."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from schurfolio.analysis.judgement import Judgement
from schurfolio.analysis.record import Strategy, joined, written
from schurfolio.analysis.report.style import COLOURS, Palette, legend, percent

MOST_LINES = 4


class Figures:
    def __init__(self, result: Judgement) -> None:
        self._result, summary = result, result.summary
        self._ranked = summary[summary["rank"].notna()]
        self._palette = Palette(result.strategies, summary.index)
        self.best: Strategy = summary.index[0]
        alike = [strategy[2:] == self.best[2:] for strategy in self._ranked.index]
        # By estimator and allocator, with any varied settings as the winner has them.
        self._alike = self._ranked.loc[alike].droplevel(result.varied)

    def worth_drawing(self) -> Iterator[str]:
        """The names of the figures that have something to show for this result."""
        yield from ()

    def _leaders(self, count: int) -> list[Strategy]:
        ranked, baseline = self._result.ranked or [self.best], self._result.baseline
        return [*ranked[: count - 1], baseline] if baseline in ranked[count:] else ranked[:count]

    def _name(self, strategy: Strategy, without: str = "") -> str:
        """Only what tells it from the others."""
        strategies = self._result.returns.columns
        parts = [
            value if place < 2 else f"{level} {written(value)}"
            for place, (level, value) in enumerate(zip(strategies.names, strategy, strict=True))
            if level != without and len(strategies.unique(level)) > 1
        ]
        return (", " if self._result.varied else " | ").join(parts) or joined(strategy[:2])

    def _line(self, strategy: Strategy) -> dict[str, Any]:
        """Variants share an estimator and an allocator, so in a sweep the rank sets the colour."""
        if self._result.varied:
            return {"color": COLOURS[self._leaders(MOST_LINES).index(strategy)]}
        return self._palette.line(strategy)

    def _over_time(
        self, axes: Any, values: pd.DataFrame, with_legend: bool = True, **style: Any
    ) -> None:
        leaders = self._leaders(MOST_LINES)
        lines = [
            axes.plot(values[name].dropna(), **self._line(name) | style, linewidth=1)[0]
            for name in leaders
        ]
        axes.margins(x=0)
        if with_legend:
            legend(axes, lines, [*map(self._name, leaders)])

    def _label_criterion(self, axis: Any, words: str) -> None:
        axis.set_label_text(words)
        if not self._result.criterion.is_ratio:
            percent(axis)
