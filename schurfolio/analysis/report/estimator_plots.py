"""Figures of what the estimators forecast and learned."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from schurfolio.analysis.report.figures import Figures
from schurfolio.analysis.report.style import (
    GREY,
    canvas,
    legend,
    plain_log,
    short,
    styled,
)

_NULL = 1e-9  # of the largest eigenvalue; smaller ones are rounding error


class EstimatorPlots(Figures):
    def worth_drawing(self) -> Iterator[str]:
        yield from super().worth_drawing()
        yield from ["forecasts"] * bool(
            self._result.summary["realised_over_forecast"].notna().any()
        )
        yield from ["spectrum"] * bool(len(self._result.spectra))
        yield from ["learned"] * bool(self.learned_values())

    @styled
    def forecasts(self) -> Figure:
        """Each holding period's realised volatility against its forecast, both annualised."""
        figure, axes = canvas(3.6, 5)
        leaders, dots = self._leaders(2), []
        for name in leaders:
            both = {
                figure: self._result.by_date(figure)[name] for figure in ("forecast", "realised")
            }
            rows = np.sqrt(
                pd.DataFrame(both).where(lambda cells: cells > 0) * self._result.periods_per_year
            )
            style = {
                "color": self._line(name)["color"],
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
        figure.legend(
            dots, [short(self._name(name), 60) for name in leaders], loc="outside lower center"
        )
        return figure

    def _shown(self, table: pd.DataFrame) -> list[str]:
        """One label in the table for each estimator that has a colour."""
        labels = table.index.unique("estimator")[::-1]
        first = {self._palette.colour(label): label for label in labels}
        return [
            label
            for label in labels[::-1]
            if first[self._palette.colour(label)] == label and self._palette.colour(label) != GREY
        ]

    @styled
    def spectrum(self) -> Figure:
        """The last estimate's eigenvalues after cleaning, beside the sample's before it."""
        figure, axes = canvas(3.6, 5)
        spectra = self._result.spectra
        lines: dict[str, Line2D] = {}
        for name in self._shown(spectra):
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
            for name in self._shown(estimates)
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
