"""The report's figures. Each method returns a matplotlib figure."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from schurfolio.analysis.record import Strategy
from schurfolio.analysis.report.style import (
    COLOURS,
    GREY,
    Palette,
    canvas,
    legend,
    percent,
    plain_log,
    short,
    styled,
)
from schurfolio.analysis.statistics import drawdowns, find_strategy
from schurfolio.analysis.tables import Tables
from schurfolio.errors import InputError
from schurfolio.strategies import ALLOCATORS, HRP, MinVariance, Schur

_MOST_BARS, _MOST_LINES, _MOST_ASSETS = 30, 4, 10
_DASHES = ("-", "--", ":", "-.")  # one for each linkage
_NULL = 1e-9  # of the largest eigenvalue; smaller ones are rounding error


class Plots:
    """A result's figures. Those over time show the best few strategies and the baseline."""

    def __init__(self, result: Tables) -> None:
        self._result, summary = result, result.summary
        self._ranked = summary[summary["rank"].notna()]
        self._palette = Palette(result.strategies, summary.index)
        self.best: Strategy = summary.index[0]

    def _leaders(self, count: int) -> list[Strategy]:
        ranked, baseline = [*self._ranked.index] or [self.best], self._result.baseline
        return [*ranked[: count - 1], baseline] if baseline in ranked[count:] else ranked[:count]

    @styled
    def ratios(self) -> Figure:
        """Variance ratios to the baseline, with 95% intervals; filled if in the confidence set.

        At most the best 30 strategies are shown.
        """
        rows = self._result.summary.loc[self._leaders(_MOST_BARS)]
        figure, axes = canvas(0.9 + 0.22 * len(rows))
        colours = [self._palette.colour(estimator) for estimator, _ in rows.index]
        faces, places = np.where(rows["in_confidence_set"], colours, "white"), np.arange(len(rows))
        axes.axvline(1, color=GREY, linewidth=1)
        axes.hlines(places, rows["ratio_low"], rows["ratio_high"], colors=colours, linewidth=1.6)
        axes.scatter(rows["variance_ratio"], places, 34, faces, edgecolors=colours, zorder=3)
        axes.set_yticks(places, map(short, rows.index))
        axes.set(
            ylim=(len(rows) - 0.4, -0.6),
            xlabel=f"variance over that of {short(self._result.baseline)}",
        )
        return figure

    @styled
    def heatmap(self) -> Figure:
        """Realised volatility, by estimator and allocator. A blank is not ranked."""
        palette, summary = self._palette, self._result.summary
        grid = summary["volatility"].where(summary["rank"].notna()).unstack()
        grid = grid.loc[palette.estimators, palette.allocators]
        figure, axes = canvas(min(1.3 + 0.36 * len(grid), 14))
        image = axes.imshow(grid, cmap="Blues", aspect="auto")
        crowded = grid.shape[1] > 6 or grid.shape[1] * max(map(len, grid.columns)) > 100
        axes.set_xticks(
            range(grid.shape[1]),
            map(short, grid.columns),
            rotation=35 * crowded,
            ha="right" if crowded else "center",
        )
        axes.set_yticks(range(len(grid)), map(short, grid.index))
        axes.grid(False)
        for (row, column), value in np.ndenumerate(
            grid if grid.shape[1] <= 16 and len(grid) <= 36 else []
        ):
            if np.isfinite(value):
                ink = "white" if image.norm(value) > 0.55 else "black"
                axes.text(
                    column,
                    row,
                    f"{value:.2%}",
                    ha="center",
                    va="center",
                    color=ink,
                    fontsize=9 - 2 * crowded,
                )
        percent(figure.colorbar(image, pad=0.015, aspect=max(12, 2 * len(grid))).ax.yaxis)
        return figure

    def gammas(self) -> pd.DataFrame:
        """Realised volatility by gamma, from HRP (0) through `schur` to minimum variance (1).

        There is a column for each estimator and linkage, named "nls" or "nls, single".
        """
        points: dict[str, dict[float, float]] = {}
        ends: dict[str, float] = {}
        for (estimator, allocator), volatility in self._ranked["volatility"].items():
            built = None
            with suppress(InputError):  # a label need not be a spec
                built = None if allocator.startswith("py:") else ALLOCATORS.build(allocator)
            if isinstance(built, MinVariance):
                ends[estimator] = volatility
            elif isinstance(built, HRP | Schur) and getattr(built, "gamma", 0) != "auto":
                name = estimator + f", {built.linkage}" * (built.linkage != HRP.linkage)
                points.setdefault(name, {})[float(getattr(built, "gamma", 0))] = volatility
        for name, curve in points.items():  # minimum variance ends the curve of every linkage
            if (estimator := self._estimator_of(name)) in ends:
                curve.setdefault(1.0, ends[estimator])
        return pd.DataFrame(points).sort_index()

    def _estimator_of(self, curve: str) -> str:
        return curve if curve in self._palette.estimators else curve.rpartition(", ")[0]

    @styled
    def gamma_curve(self) -> Figure:
        """Realised volatility from HRP (gamma 0) to minimum variance (gamma 1)."""
        figure, axes = canvas(3.6, 5)
        curves = self.gammas()
        lines, drawn = {}, Counter[str]()
        for name, curve in curves.items():
            estimator = self._estimator_of(name)
            (lines[name],) = axes.plot(
                curve.dropna(), marker="o", markersize=4, color=self._palette.colour(estimator),
                linestyle=_DASHES[drawn[estimator]],
            )  # fmt: skip
            drawn[estimator] += 1
        axes.set(xlabel="gamma, from HRP to minimum variance", ylabel="realised volatility")
        percent(axes.yaxis)
        named = [name for name in lines if self._estimator_of(name) in self._palette.coloured]
        legend(
            axes, [lines[name] for name in named], [short(name, 22) for name in named], below=True
        )
        return figure

    @styled
    def risk_and_turnover(self) -> Figure:
        """Each ranked strategy's realised volatility against its turnover a rebalance."""
        figure, axes = canvas(3.6, 5)
        palette = self._palette
        for allocator, rows in self._ranked.groupby(level="allocator"):
            colours = [palette.colour(estimator) for estimator, _ in rows.index]
            axes.scatter(
                rows["turnover"],
                rows["volatility"],
                30,
                colours,
                marker=palette.marker(allocator),
                linewidths=0,
            )
        axes.set(xlabel="turnover a rebalance", ylabel="realised volatility")
        percent(axes.xaxis)
        percent(axes.yaxis)
        marked = palette.marked[:6]
        keys = [
            Line2D([], [], color=palette.colour(name), linewidth=4) for name in palette.coloured
        ]
        keys += [
            Line2D([], [], color=GREY, marker=palette.marker(name), linestyle="") for name in marked
        ]
        legend(axes, keys, [short(name, 22) for name in palette.coloured + marked], below=True)
        return figure

    def _over_time(self, axes: Any, values: pd.DataFrame, with_legend: bool = True) -> None:
        leaders = self._leaders(_MOST_LINES)
        lines = [
            axes.plot(values[name], **self._palette.line(name), linewidth=1)[0] for name in leaders
        ]
        axes.margins(x=0)
        if with_legend:
            legend(axes, lines, leaders)

    @styled
    def rolling_volatility(self) -> Figure:
        """Annualised volatility over a rolling quarter of a year."""
        figure, axes = canvas(2.8)
        returns, periods = self._result.returns, self._result.settings.periods_per_year or 1
        rows = int(np.clip(periods / 4, 6, max(len(returns) / 4, 2)))
        self._over_time(
            axes, returns[self._leaders(_MOST_LINES)].rolling(rows).std() * np.sqrt(periods)
        )
        axes.set(ylabel=f"volatility over {rows} rows", ylim=(0, None))
        percent(axes.yaxis)
        return figure

    @styled
    def growth(self) -> Figure:
        """The value of 1 after costs, and its fall from the last peak."""
        figure, (above, below) = canvas(4.2, nrows=2, sharex=True, height_ratios=(2, 1))
        returns = self._result.returns[self._leaders(_MOST_LINES)]
        self._over_time(above, (1 + returns).cumprod())
        self._over_time(below, returns * 0 + drawdowns(returns.to_numpy()), with_legend=False)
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
            An (estimator, allocator) pair of labels. By default, the best.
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
        axes.set_title(short(chosen, 90))
        percent(axes.yaxis)
        return figure

    @styled
    def forecasts(self) -> Figure:
        """Each holding period's realised volatility against its forecast, both annualised."""
        figure, axes = canvas(3.6, 5)
        leaders, dots = self._leaders(2), []
        table = (
            self._result.rebalances[["forecast", "realised"]]
            * self._result.settings.periods_per_year
        )
        for name in leaders:
            rows = np.sqrt(table.xs(name[0]).xs(name[1]).where(lambda cells: cells > 0))
            style = {
                "color": self._palette.colour(name[0]),
                "marker": self._palette.marker(name[1]),
            }
            dots.append(
                axes.scatter(
                    rows["forecast"], rows["realised"], 12, alpha=0.6, linewidths=0, **style
                )
            )
        span = np.nan_to_num(
            [axes.dataLim.min.min(), axes.dataLim.max.max()], posinf=0.1, neginf=0.2
        )
        axes.plot(span, span, color=GREY, linewidth=1)
        axes.set(
            xscale="log", yscale="log", xlabel="forecast volatility", ylabel="realised volatility"
        )
        for axis in (axes.xaxis, axes.yaxis):
            plain_log(axis, "{x:.0%}")
        figure.legend(dots, map(short, leaders), loc="outside lower center")
        return figure

    @styled
    def spectrum(self) -> Figure:
        """The last estimate's eigenvalues after cleaning, beside the sample's before it."""
        figure, axes = canvas(3.6, 5)
        spectra = self._result.spectra
        lines: dict[str, Line2D] = {}
        for name in spectra.index.unique("estimator").intersection(
            self._palette.coloured, sort=False
        ):
            rows = spectra.loc[name].where(lambda cells: cells > _NULL * cells.max())
            if not lines:
                lines["before: the sample"] = axes.plot(
                    rows["sample"], color="black", linestyle=":"
                )[0]
            lines[name] = axes.plot(rows["estimate"], color=self._palette.colour(name))[0]
        axes.set(xlabel="eigenvalue, largest first", ylabel="variance a period")
        if lines:
            axes.set_yscale("log")
            plain_log(axes.yaxis)
            legend(axes, [*lines.values()], [short(name, 22) for name in lines], below=True)
        return figure

    def learned_values(self) -> dict[tuple[str, str], pd.Series]:
        """Each gamma or shrinkage that an estimator learned, by date."""
        estimates = self._result.estimates
        return {
            (name, value): estimates.loc[name, value]
            for name in self._palette.coloured
            for value in estimates.columns.intersection(["gamma", "shrinkage"])
            if estimates.loc[name, value].notna().any()
        }

    @styled
    def learned(self) -> Figure:
        """Learned values over time: gamma, the share kept of correlations between clusters.

        Shrinkage intensities are dashed.
        """
        figure, axes = canvas(2.4)
        lines = {
            f"{short(name, 30)}: {value}": axes.plot(
                series,
                color=self._palette.colour(name),
                linestyle="-" if value == "gamma" else "--",
            )[0]
            for (name, value), series in self.learned_values().items()
        }
        axes.set_ylim(-0.02, 1.02)
        axes.margins(x=0)
        legend(axes, [*lines.values()], [*lines])
        return figure
