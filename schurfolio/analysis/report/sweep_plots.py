"""These functions draw the figures of a sweep. `Plots` describes each."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from matplotlib.figure import Figure

from schurfolio.analysis.record import written
from schurfolio.analysis.report.context import MOST_LINES, PlotContext
from schurfolio.analysis.report.style import (
    GREY,
    PALE_GREY,
    canvas,
    legend,
    money,
    percent,
    short,
    styled,
)
from schurfolio.errors import InputError

_PANELS_PER_ROW = 4


def worth_drawing(context: PlotContext) -> Iterator[str]:
    """Yield the names of this module's figures that have something to show."""
    if context.tables.varied and len(context.tables.ranked_rows) > 1:
        yield "sensitivity"
        yield from ["capacity"] * ("capital" in context.tables.varied)
        yield from ["chosen_so_far"] * bool(len(context.selection.choices))


@styled
def sensitivity(context: PlotContext) -> Figure:
    criterion, shares = context.tables.criterion, context.selection.importance
    values = context.tables.ranked_rows[criterion.column]
    rows, columns = -(-len(shares) // _PANELS_PER_ROW), min(len(shares), _PANELS_PER_ROW)
    figure, grid = canvas(2.7 * rows, nrows=rows, ncols=columns, sharey=True, squeeze=False)
    for axes, (level, share) in zip(grid.flat, shares.items(), strict=False):
        labels = context.tables.returns.columns.unique(level)
        places = labels.get_indexer(values.index.get_level_values(level))
        jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(places))
        axes.scatter(places + jitter, values, 9, GREY, alpha=0.7, linewidths=0)
        axes.plot(values.groupby(places).mean(), color="black", marker="o", markersize=3)
        step = 1 + len(labels) // 13
        names = [short(written(label), 18) for label in labels[::step]]
        slanted = sum(map(len, names)) > 100 / columns
        axes.set_xticks(
            range(0, len(labels), step), names, rotation=35 * slanted,
            ha="right" if slanted else "center",
        )  # fmt: skip
        axes.set(title=f"{level}: {share:.0%}", xlim=(-0.5, len(labels) - 0.5))
    for axes in grid.flat[len(shares) :]:
        axes.set_visible(False)
    for axes in grid[:, 0]:
        context.label_criterion(axes.yaxis, criterion.words)
    return figure


@styled
def capacity(context: PlotContext) -> Figure:
    if "capital" not in context.tables.varied:
        raise InputError("A capacity curve needs a sweep over `capital`.")
    figure, panels = canvas(3.2, ncols=2)
    others = [level for level in context.tables.levels if level != "capital"]
    groups = islice(context.tables.ranked_rows.groupby(others, sort=False), MOST_LINES)
    # Each curve takes the colour of its best strategy.
    curves = {rows.index[0]: rows.droplevel(others).sort_index() for _, rows in groups}
    for axes, column in zip(panels, ("annual_return", "cost_drag"), strict=True):
        drawn = {name: curve[column] for name, curve in curves.items()}
        lines = context.plot_lines(axes, drawn, markevery=None)
    for axes, words in zip(panels, ("return after costs", "trading costs"), strict=True):
        axes.set(xscale="log", xlabel="first value of the book", ylabel=f"{words}, a year")
        axes.xaxis.set_major_formatter(lambda value, _: money(value))
        axes.xaxis.set_minor_formatter("")
        percent(axes.yaxis)
    returns = {name: curve["annual_return"] for name, curve in curves.items()}
    legend(panels[0], lines, context.line_names(returns, without="capital"), below=True)
    return figure


@styled
def chosen_so_far(context: PlotContext) -> Figure:
    figure, axes = canvas(2.8)
    chosen = context.selection.chosen_so_far
    returns = context.tables.returns[context.tables.ranked]
    returns = returns[returns.index >= chosen.index.min()]
    growth, followed = (1 + returns).cumprod(), (1 + chosen).cumprod().reindex(returns.index)
    lines = [
        axes.fill_between(growth.index, growth.min(axis=1), growth.max(axis=1), color=PALE_GREY),
        axes.plot(growth.iloc[:, 0], color=context.colours()[context.best], linewidth=1.9)[0],
        axes.plot(followed, color="black", linewidth=0.8)[0],
    ]
    axes.margins(x=0)
    axes.set_ylabel("value of 1")
    legend(axes, lines, ["all strategies", "the winner", "the leader so far"])
    return figure
