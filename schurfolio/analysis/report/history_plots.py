"""These functions draw the figures of strategies over time. `Plots` describes each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from schurfolio.analysis.record import find_strategy
from schurfolio.analysis.report.context import MOST_LINES, MOST_OTHERS, PlotContext
from schurfolio.analysis.report.style import (
    COLOURS,
    GREY,
    canvas,
    legend,
    money,
    percent,
    short,
    styled,
)
from schurfolio.analysis.statistics.summary import drawdowns
from schurfolio.errors import InputError

_MOST_ASSETS, _MOST_EXPOSURES = 10, 6


def worth_drawing(context: PlotContext) -> Iterator[str]:
    """Yield the names of this module's figures that have something to show."""
    if context.tables.summary["variance"].notna().any():
        yield from ("rolling_volatility", "growth", "weights")
        yield from ["relative_growth", "active_risk"] * (context.tables.benchmark is not None)
        yield from ["values"] * context.tables.has_values
        yield from ["exposures"] * (_drawn_exposures(context) != [])


def _plot_rolling_risk(context: PlotContext, axes: Any, returns: pd.DataFrame, words: str) -> None:
    """Draw the annualised deviation of `returns` over a window of about a quarter."""
    periods = context.tables.periods_per_year
    rows = int(np.clip(periods / 4, 6, max(len(returns) / 4, 2)))
    context.plot_over_time(
        axes, returns[context.leaders(MOST_LINES)].rolling(rows).std() * periods**0.5
    )
    axes.set(ylabel=f"{words} over {rows} rows", ylim=(0, None))
    percent(axes.yaxis)


@styled
def rolling_volatility(context: PlotContext) -> Figure:
    figure, axes = canvas(2.8)
    _plot_rolling_risk(context, axes, context.tables.returns, "volatility")
    return figure


@styled
def active_risk(context: PlotContext) -> Figure:
    figure, axes = canvas(2.8)
    active = context.tables.excess_returns("benchmark")
    forecast = context.tables.by_date("active_forecast")[context.best].dropna()
    axes.step(
        forecast.index, np.sqrt(forecast * context.tables.periods_per_year), GREY, where="post"
    )
    _plot_rolling_risk(context, axes, active, "tracking error")
    return figure


@styled
def relative_growth(context: PlotContext) -> Figure:
    figure, axes = canvas(2.8)
    returns = context.tables.returns
    benchmark = returns - context.tables.excess_returns("benchmark")
    axes.axhline(1, color=GREY, linewidth=1)
    context.plot_over_time(axes, ((1 + returns) / (1 + benchmark)).cumprod())
    axes.set_ylabel("value over the benchmark's")
    return figure


def _drawn_exposures(context: PlotContext) -> list[str]:
    """Return the names of the first few exposures that have any value."""
    known = (
        name for name in context.tables.exposures if context.tables.by_date(name).count().any()
    )
    return [*known][:_MOST_EXPOSURES]


@styled
def exposures(context: PlotContext) -> Figure:
    if not (names := _drawn_exposures(context)):
        raise InputError("This run has no `benchmark`, `budget` or `exposures`.")
    figure, panels = canvas(0.5 + 1.5 * len(names), nrows=len(names), sharex=True, squeeze=False)
    for axes, name in zip(panels.flat, names, strict=True):
        values = context.tables.by_date(name).round(6)  # or rounding would set the scale
        context.plot_over_time(axes, values, with_legend=False, drawstyle="steps-post")
        axes.set_ylabel(short(name.partition(":")[2], 18))
    # Lines that are the same in one panel may differ in the next, so the legend only names them.
    legend(axes, axes.lines, [*map(context.short_name, context.leaders(MOST_LINES))])
    return figure


@styled
def growth(context: PlotContext) -> Figure:
    figure, (above, below) = canvas(4.2, nrows=2, sharex=True, height_ratios=(2, 1))
    returns = context.tables.returns[context.leaders(MOST_LINES)]
    falls = pd.DataFrame(drawdowns(returns.to_numpy()), returns.index, returns.columns)
    context.plot_over_time(above, (1 + returns).cumprod())
    context.plot_over_time(below, falls, with_legend=False)
    if (benchmark := context.tables.benchmark) is not None:
        grown = (1 + benchmark).cumprod()
        above.plot(grown, color="black", linewidth=0.8)
        above.annotate(" benchmark", (grown.index[-1], grown.iloc[-1]), fontsize=8)
    above.set_ylabel("value of 1")
    below.set_ylabel("drawdown")
    percent(below.yaxis)
    return figure


@styled
def values(context: PlotContext) -> Figure:
    account, leaders = context.tables.money, context.leaders(MOST_LINES)
    final = account.values.iloc[-1]
    emptied = [name for name in final.index[final == 0] if name not in leaders]
    drawn = {name: account.values[name].dropna() for name in leaders + emptied[:MOST_OTHERS]}
    figure, axes = canvas(3.2)
    paid_in = account.paid_in[[*drawn]].round(2).T.drop_duplicates().T  # most often they share it
    steps = axes.plot(paid_in, color=GREY, linewidth=1, drawstyle="steps-post")
    lines = context.plot_lines(axes, drawn)
    legend(axes, [*lines, steps[0]], [*context.line_names(drawn), "paid in"])
    axes.margins(x=0)
    axes.set_ylabel("value")
    axes.yaxis.set_major_formatter(lambda amount, _: money(amount))
    return figure


@styled
def weights(context: PlotContext, strategy: Any = None) -> Figure:
    chosen = (
        context.best if strategy is None else find_strategy(strategy, context.tables.strategies)
    )
    targets = context.tables.record.weights(chosen).ffill().fillna(0)
    targets.loc[context.tables.returns.index[-1]] = targets.iloc[-1]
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
    axes.set_title(short(context.tables.label(chosen), 110))
    percent(axes.yaxis)
    return figure
