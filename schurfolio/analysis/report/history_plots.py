"""Figures over time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schurfolio.analysis.record import find_strategy
from schurfolio.analysis.report.figures import MOST_LINES, Figures
from schurfolio.analysis.report.style import (
    COLOURS,
    GREY,
    canvas,
    legend,
    percent,
    short,
    styled,
)
from schurfolio.analysis.statistics.summary import drawdowns
from schurfolio.errors import InputError

_MOST_ASSETS, _MOST_EXPOSURES = 10, 6


class HistoryPlots(Figures):
    def worth_drawing(self) -> Iterator[str]:
        yield from super().worth_drawing()
        if self._result.summary["variance"].notna().any():
            yield from ("rolling_volatility", "growth", "weights")
            yield from ["relative_growth", "active_risk"] * (self._result.benchmark is not None)
            yield from ["exposures"] * (self._drawn_exposures() != [])

    def _rolling(self, axes: Any, returns: pd.DataFrame, words: str) -> None:
        periods = self._result.periods_per_year
        rows = int(np.clip(periods / 4, 6, max(len(returns) / 4, 2)))
        self._over_time(axes, returns[self._leaders(MOST_LINES)].rolling(rows).std() * periods**0.5)
        axes.set(ylabel=f"{words} over {rows} rows", ylim=(0, None))
        percent(axes.yaxis)

    @styled
    def rolling_volatility(self) -> Figure:
        """Annualised volatility over a rolling quarter of a year."""
        figure, axes = canvas(2.8)
        self._rolling(axes, self._result.returns, "volatility")
        return figure

    @styled
    def active_risk(self) -> Figure:
        """Tracking error over a rolling quarter. Any grey steps are the winner's forecast."""
        figure, axes = canvas(2.8)
        active = self._result.excess_returns("benchmark")
        forecast = self._result.by_date("active_forecast")[self.best].dropna()
        axes.step(
            forecast.index, np.sqrt(forecast * self._result.periods_per_year), GREY, where="post"
        )
        self._rolling(axes, active, "tracking error")
        return figure

    @styled
    def relative_growth(self) -> Figure:
        """The value of 1 after costs, over the benchmark's."""
        figure, axes = canvas(2.8)
        returns = self._result.returns
        benchmark = returns - self._result.excess_returns("benchmark")
        axes.axhline(1, color=GREY, linewidth=1)
        self._over_time(axes, ((1 + returns) / (1 + benchmark)).cumprod())
        axes.set_ylabel("value over the benchmark's")
        return figure

    def _drawn_exposures(self) -> list[str]:
        known = (
            name for name in self._result.exposures if self._result.by_date(name).count().any()
        )
        return [*known][:_MOST_EXPOSURES]

    @styled
    def exposures(self) -> Figure:
        """The targets' exposures, as they were forecast on each decision date."""
        if not (names := self._drawn_exposures()):
            raise InputError("This run has no `benchmark`, `budget` or `exposures`.")
        figure, panels = canvas(
            0.5 + 1.5 * len(names), nrows=len(names), sharex=True, squeeze=False
        )
        for axes, name in zip(panels.flat, names, strict=True):
            values = self._result.by_date(name).round(6)  # or rounding would set the scale
            self._over_time(axes, values, with_legend=name == names[0], drawstyle="steps-post")
            axes.set_ylabel(short(name.partition(":")[2], 18))
        return figure

    @styled
    def growth(self) -> Figure:
        """The value of 1 after costs, and its fall from the last peak."""
        figure, (above, below) = canvas(4.2, nrows=2, sharex=True, height_ratios=(2, 1))
        returns = self._result.returns[self._leaders(MOST_LINES)]
        self._over_time(above, (1 + returns).cumprod())
        self._over_time(below, returns * 0 + drawdowns(returns.to_numpy()), with_legend=False)
        if (benchmark := self._result.benchmark) is not None:
            growth = (1 + benchmark).cumprod()
            above.plot(growth, color="black", linewidth=0.8)
            above.annotate(" benchmark", (growth.index[-1], growth.iloc[-1]), fontsize=8)
        above.set_ylabel("value of 1")
        below.set_ylabel("drawdown")
        percent(below.yaxis)
        return figure

    @styled
    def weights(self, strategy: Any = None) -> Figure:
        """Target weights over time: the ten largest assets, and the rest together.

        Parameters
        ----------
        strategy
            Its labels, as in the summary. By default, the best.
        """
        chosen = self.best if strategy is None else find_strategy(strategy, self._result.strategies)
        targets = self._result.weights(*chosen).ffill().fillna(0)
        targets.loc[self._result.returns.index[-1]] = targets.iloc[-1]
        sizes = targets.abs().mean()
        largest = sizes[sizes > 0].nlargest(_MOST_ASSETS).index
        figure, axes = canvas(3.2)
        for side in (targets.clip(upper=0), targets.clip(lower=0)):
            layers = [*side[largest].to_numpy().T, side.drop(columns=largest).sum(axis=1)]
            colours = [*COLOURS[: len(largest)], "#d9dce1"]
            bands = axes.stackplot(side.index, layers, colors=colours, step="post", linewidth=0)
        rest = targets.shape[1] - len(largest)
        names = [*largest, *[f"{rest} others"] * (rest > 0)]
        legend(axes, bands[: len(names)], names)
        axes.margins(0)
        axes.set_title(short(self._result.label(chosen), 110))
        percent(axes.yaxis)
        return figure
