"""These functions draw what the estimators forecast and learned. `Plots` describes each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from schurfolio.analysis.report.context import PlotContext
from schurfolio.analysis.report.style import GREY, canvas, legend, plain_log, short, styled

_ZERO_EIGENVALUE = 1e-9  # of the largest eigenvalue; smaller ones are rounding error


def worth_drawing(context: PlotContext) -> Iterator[str]:
    """Yield the names of this module's figures that have something to show."""
    yield from ["forecasts"] * bool(context.tables.summary["realised_over_forecast"].notna().any())
    yield from ["spectrum"] * bool(len(context.tables.spectra))
    yield from ["learned"] * bool(learned_values(context))


@styled
def forecasts(context: PlotContext) -> Figure:
    figure, axes = canvas(3.6, 5)
    leaders, dots = context.leaders(2), []
    for name in leaders:
        both = {figure: context.tables.by_date(figure)[name] for figure in ("forecast", "realised")}
        rows = np.sqrt(
            pd.DataFrame(both).where(lambda cells: cells > 0) * context.tables.periods_per_year
        )
        style = {
            "color": context.line_style(name)["color"],
            "marker": context.palette.marker(name[1]),
        }
        dots.append(
            axes.scatter(rows["forecast"], rows["realised"], 12, alpha=0.6, linewidths=0, **style)
        )
    span = np.nan_to_num([axes.dataLim.min.min(), axes.dataLim.max.max()], posinf=0.1, neginf=0.2)
    axes.plot(span, span, color=GREY, linewidth=1)
    axes.set(xscale="log", yscale="log", xlabel="forecast volatility", ylabel="realised volatility")
    for axis in (axes.xaxis, axes.yaxis):
        plain_log(axis, "{x:.0%}")
    figure.legend(
        dots, [short(context.short_name(name), 60) for name in leaders], loc="outside lower center"
    )
    return figure


def _coloured_estimators(context: PlotContext, table: pd.DataFrame) -> list[str]:
    """Return the table's first label for each estimator that has a colour."""
    labels = table.index.unique("estimator")[::-1]
    first = {context.palette.colour(label): label for label in labels}
    return [
        label
        for label in labels[::-1]
        if first[context.palette.colour(label)] == label and context.palette.colour(label) != GREY
    ]


@styled
def spectrum(context: PlotContext) -> Figure:
    figure, axes = canvas(3.6, 5)
    spectra = context.tables.spectra
    lines: dict[str, Line2D] = {}
    for name in _coloured_estimators(context, spectra):
        rows = spectra.loc[name].where(lambda cells: cells > _ZERO_EIGENVALUE * cells.max())
        if not lines:
            lines["before: the sample"] = axes.plot(rows["sample"], color="black", linestyle=":")[0]
        lines[name] = axes.plot(rows["estimate"], color=context.palette.colour(name))[0]
    axes.set(xlabel="eigenvalue, largest first", ylabel="variance a period")
    if lines:
        axes.set_yscale("log")
        plain_log(axes.yaxis)
        legend(axes, [*lines.values()], [short(name, 22) for name in lines], below=True)
    return figure


def learned_values(context: PlotContext) -> dict[tuple[str, str], pd.Series]:
    estimates = context.tables.estimates
    return {
        (name, value): estimates.loc[name, value]
        for name in _coloured_estimators(context, estimates)
        for value in estimates.columns.intersection(["gamma", "shrinkage"])
        if estimates.loc[name, value].notna().any()
    }


@styled
def learned(context: PlotContext) -> Figure:
    figure, axes = canvas(2.4)
    lines = {
        f"{short(name, 30)}: {value}": axes.plot(
            series,
            color=context.palette.colour(name),
            linestyle="-" if value == "gamma" else "--",
        )[0]
        for (name, value), series in learned_values(context).items()
    }
    axes.set_ylim(-0.02, 1.02)
    axes.margins(x=0)
    legend(axes, [*lines.values()], [*lines])
    return figure
