"""These functions draw what the estimators forecast and learned. `Plots` describes each."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from schurfolio.analysis.report.context import MOST_LINES, PlotContext
from schurfolio.analysis.report.style import (
    GREY,
    PALE_GREY,
    canvas,
    legend,
    marker,
    marks,
    plain_log,
    short,
    styled,
)

_LOG_BIAS = 4  # a bias above this is drawn on a log scale
_ZERO_EIGENVALUE = 1e-9  # of the largest eigenvalue; smaller ones are rounding error


def worth_drawing(context: PlotContext) -> Iterator[str]:
    """Yield the names of this module's figures that have something to show."""
    yield from ["forecasts"] * bool(context.tables.summary["realised_over_forecast"].notna().any())
    yield from ["bias"] * bool(_leading_bias(context).count().any())
    yield from ["spectrum"] * bool(len(context.tables.spectra))
    yield from ["learned"] * bool(learned_values(context))


@styled
def forecasts(context: PlotContext) -> Figure:
    figure, axes = canvas(3.6, 5)
    leaders, dots = context.leaders(2), []
    for place, name in enumerate(leaders):
        both = {figure: context.tables.by_date(figure)[name] for figure in ("forecast", "realised")}
        rows = np.sqrt(
            pd.DataFrame(both).where(lambda cells: cells > 0) * context.tables.periods_per_year
        )
        # The marks are hollow and of two shapes, so that neither hides the other.
        style = {"edgecolors": context.colours()[name], "facecolors": "none", "linewidths": 0.7}
        dots.append(
            axes.scatter(rows["forecast"], rows["realised"], 14, marker=marker(place), **style)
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


def _leading_bias(context: PlotContext) -> pd.DataFrame:
    return context.tables.forecast_record.bias(context.leaders(MOST_LINES))


@styled
def bias(context: PlotContext) -> Figure:
    figure, axes = canvas(2.8)
    band = context.tables.forecast_record.band
    axes.axhspan(band.low, band.high, color=PALE_GREY, zorder=0)
    axes.axhline(1, color=GREY, linewidth=1)
    context.plot_over_time(axes, _leading_bias(context))
    if axes.dataLim.ymax > _LOG_BIAS:  # or one bad forecast would flatten the band and the rest
        axes.set_yscale("log")
        plain_log(axes.yaxis)
    axes.set_ylabel(f"bias over {band.rows} rows")
    return figure


def _coloured_estimators(context: PlotContext, table: pd.DataFrame) -> list[str]:
    """Return the table's first label for each estimator that has a colour.

    In a sweep an estimator has a label for each variant of its estimates, all in one colour.
    """
    first: dict[str, str] = {}
    for label in table.index.unique("estimator"):
        first.setdefault(context.palette.colour(label), label)
    return [label for colour, label in first.items() if colour != GREY]


@styled
def spectrum(context: PlotContext) -> Figure:
    figure, axes = canvas(3.6, 5)
    spectra = context.tables.spectra
    lines: dict[str, Line2D] = {}
    names = _coloured_estimators(context, spectra)
    for place, name in enumerate(names):
        rows = spectra.loc[name].where(lambda cells: cells > _ZERO_EIGENVALUE * cells.max())
        if not lines:
            lines["before: the sample"] = axes.plot(rows["sample"], color="black", linestyle=":")[0]
        marked = marks(place, len(names), rows["estimate"].count())
        lines[name] = axes.plot(rows["estimate"], color=context.palette.colour(name), **marked)[0]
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
    learned = learned_values(context)
    lines = {
        f"{short(name, 30)}: {value}": axes.plot(
            series,
            color=context.palette.colour(name),
            linestyle="-" if value == "gamma" else "--",
            **marks(place, len(learned), len(series)),
        )[0]
        for place, ((name, value), series) in enumerate(learned.items())
    }
    axes.set_ylim(-0.02, 1.02)
    axes.margins(x=0)
    legend(axes, [*lines.values()], [*lines])
    return figure
