"""These functions draw the figures that compare strategies. `Plots` describes each."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from schurfolio.analysis.record import LEVELS
from schurfolio.analysis.report.context import PlotContext
from schurfolio.analysis.report.style import GREY, canvas, legend, marker, percent, short, styled
from schurfolio.analysis.statistics.criteria import CRITERIA, VARIANCE
from schurfolio.analysis.statistics.ranking import interval_columns
from schurfolio.errors import InputError
from schurfolio.strategies import ALLOCATORS, HRP, MinVariance, Schur

_MOST_BARS = 30
_MOST_WRITTEN_ROWS, _MOST_WRITTEN_COLUMNS = 36, 16  # of a heatmap that has figures in its cells
_DASHES = ("-", "--", ":", "-.")  # one for each linkage


def worth_drawing(context: PlotContext) -> Iterator[str]:
    """Yield the names of this module's figures that have something to show."""
    yield from ["ratios"] * bool(_intervals(context).iloc[:, 1].notna().any())
    yield from ["heatmap"] * (len(context.rows_at_best_settings) > 1)
    yield from ["gamma_curve"] * (len(gammas(context)) > 1)
    yield from ["risk_and_turnover"] * (len(context.tables.ranked_rows) > 1)


def _intervals(context: PlotContext) -> pd.DataFrame:
    """Return the leaders' estimates against the baseline, and the ends of their intervals."""
    names = interval_columns(context.tables.criterion)
    return context.tables.summary.loc[context.leaders(_MOST_BARS), names]


@styled
def ratios(context: PlotContext) -> Figure:
    rows = context.tables.summary.loc[context.leaders(_MOST_BARS)]
    criterion = context.tables.criterion
    middle, low, high = _intervals(context).to_numpy().T
    figure, axes = canvas(0.9 + 0.22 * len(rows))
    leading = context.colours()
    colours = [leading.get(strategy, GREY) for strategy in rows.index]
    faces, places = np.where(rows["in_confidence_set"], colours, "white"), np.arange(len(rows))
    axes.axvline(1 if criterion is VARIANCE else 0, color=GREY, linewidth=1)
    axes.hlines(places, low, high, colors=colours, linewidth=1.6)
    axes.scatter(middle, places, 34, faces, edgecolors=colours, zorder=3)
    axes.set_yticks(places, [short(context.short_name(strategy), 70) for strategy in rows.index])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    baseline = short(context.short_name(context.tables.baseline), 70)
    if criterion is VARIANCE:
        axes.set_xlabel(f"variance over that of {baseline}")
    else:
        context.label_criterion(axes.xaxis, f"{criterion.words}, less that of {baseline}")
    return figure


@styled
def heatmap(context: PlotContext) -> Figure:
    palette, criterion = context.palette, context.tables.criterion
    grid = context.rows_at_best_settings[criterion.column].unstack()
    grid = grid.reindex(index=palette.estimators, columns=palette.allocators)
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
    has_room = len(grid) <= _MOST_WRITTEN_ROWS and grid.shape[1] <= _MOST_WRITTEN_COLUMNS
    for (row, column), value in np.ndenumerate(grid):
        if has_room and np.isfinite(value):
            ink = "white" if image.norm(value) > 0.55 else "black"
            axes.text(
                column,
                row,
                criterion.form(value),
                ha="center",
                va="center",
                color=ink,
                fontsize=9 - 2 * crowded,
            )
    bar = figure.colorbar(image, pad=0.015, aspect=max(12, 2 * len(grid)))
    context.label_criterion(bar.ax.yaxis, criterion.words)
    return figure


def gammas(context: PlotContext) -> pd.DataFrame:
    points: dict[str, dict[float, float]] = {}
    ends: dict[str, float] = {}
    for (estimator, allocator), volatility in context.rows_at_best_settings["volatility"].items():
        built = None
        with suppress(InputError):  # a label need not be a spec
            built = None if allocator.startswith("py:") else ALLOCATORS.build(allocator)
        if isinstance(built, MinVariance):
            ends[estimator] = volatility
        elif isinstance(built, HRP | Schur) and getattr(built, "gamma", 0) != "auto":
            name = estimator + f", {built.linkage}" * (built.linkage != HRP.linkage)
            points.setdefault(name, {})[float(getattr(built, "gamma", 0))] = volatility
    for name, curve in points.items():  # minimum variance ends the curve of every linkage
        if (estimator := _estimator_of(context, name)) in ends:
            curve.setdefault(1.0, ends[estimator])
    return pd.DataFrame(points).sort_index()


def _estimator_of(context: PlotContext, curve: str) -> str:
    """Return the estimator in the name of a gamma curve, such as "nls" in "nls, single"."""
    return curve if curve in context.palette.estimators else curve.rpartition(", ")[0]


@styled
def gamma_curve(context: PlotContext) -> Figure:
    figure, axes = canvas(3.6, 5)
    curves = gammas(context)
    lines: dict[str, Line2D] = {}
    drawn = Counter[str]()
    for name, curve in curves.items():
        estimator = _estimator_of(context, name)
        (lines[name],) = axes.plot(
            curve.dropna(), color=context.palette.colour(estimator), fillstyle="none",
            marker=marker(len(lines)), markersize=6, linestyle=_DASHES[drawn[estimator]],
        )  # fmt: skip
        drawn[estimator] += 1
    axes.set(xlabel="gamma, from HRP to minimum variance", ylabel="realised volatility")
    percent(axes.yaxis)
    named = [name for name in lines if _estimator_of(context, name) in context.palette.coloured]
    legend(axes, [lines[name] for name in named], [short(name, 22) for name in named], below=True)
    return figure


def _nested(points: pd.DataFrame) -> pd.DataFrame:
    """Give each point's mark an `area`, which is larger if other marks will be drawn on top of it.

    Of variants that would have the same mark at the same point, only one is kept.
    """
    places = points.astype(np.float32)
    kept = ~places.reset_index(LEVELS).duplicated().to_numpy()
    above = places[kept].groupby([*places], dropna=False).cumcount(ascending=False).to_numpy()
    return points[kept].assign(area=30 * 2.5 ** np.minimum(above, 2))


@styled
def risk_and_turnover(context: PlotContext) -> Figure:
    figure, axes = canvas(3.6, 5)
    palette, is_active = context.palette, context.tables.criterion.reference == "benchmark"
    criterion = CRITERIA["tracking_error"] if is_active else VARIANCE
    # Turnover a rebalance would flatter whatever rebalances most often.
    yearly = "rebalance" in context.tables.varied
    years = len(context.tables.returns) / context.tables.periods_per_year
    turnover = (
        context.tables.by_date("turnover").sum() / years
        if yearly
        else context.tables.ranked_rows["turnover"]
    )
    points = context.tables.ranked_rows.assign(turnover=turnover).sort_values("turnover")
    risks = points[criterion.column]
    frontier = points[risks <= risks.cummin()]
    axes.plot(frontier["turnover"], frontier[criterion.column], color=GREY, zorder=0.9)
    marked_points = _nested(points[["turnover", criterion.column]])
    for allocator, rows in marked_points.groupby(level="allocator"):
        colours = [palette.colour(estimator) for estimator, *_ in rows.index]
        axes.scatter(
            rows["turnover"],
            rows[criterion.column],
            rows["area"],
            colours,
            marker=palette.marker(allocator),
            linewidths=0,
        )
    axes.set(
        xlabel=f"turnover a {'year' if yearly else 'rebalance'}",
        ylabel=f"realised {criterion.words}",
    )
    percent(axes.xaxis)
    percent(axes.yaxis)
    axes.margins(0.07)
    marked = palette.marked[:6]
    keys = [Line2D([], [], color=palette.colour(name), linewidth=4) for name in palette.coloured]
    keys += [
        Line2D([], [], color=GREY, marker=palette.marker(name), linestyle="") for name in marked
    ]
    names = [short(name, 22) for name in palette.coloured + marked]
    for place, (strategy, colour) in enumerate(context.colours().items()):
        if strategy in points.index:  # rings differ in size, since strategies may share a point
            point = points.loc[strategy, ["turnover", criterion.column]]
            ring = {"marker": "o", "markersize": 10 + 2.5 * place, "fillstyle": "none"}
            axes.plot(*point, color=colour, **ring)
    legend(axes, keys, names, below=True)
    return figure
