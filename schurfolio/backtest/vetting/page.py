"""A signal's report is shown on one offline HTML page."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from schurfolio.analysis.report import style
from schurfolio.analysis.report.png import as_png
from schurfolio.analysis.report.templates import origin, template
from schurfolio.backtest.recording.provenance import provenance
from schurfolio.backtest.vetting.evidence import Evidence
from schurfolio.backtest.vetting.forms import BY_HORIZON, DECAY, by_horizon, in_rows
from schurfolio.config.declared import declarations
from schurfolio.config.signal_report import SignalArguments


def render(report: Any, command: str | None = None) -> str:
    """Return the HTML of a `SignalReport`, with the `command` line that made it."""
    made, horizons = origin(provenance(report.study), command), report.ic.index
    read = {*declarations(SignalArguments), "signals"}
    made["settings"] = {
        "horizons": ", ".join(map(str, horizons)),
        "quantiles": len(report.quantiles),
        **{name: value for name, value in made["settings"].items() if name in read},
    }
    parts: Mapping[str, Evidence | None] = {
        "The signal as given": report,
        f"Net of {report.netted_of}": report.net,
    }
    return template("signal.html").render(
        **made,
        report=report,
        parts=[
            (title, part, by_horizon(part), as_png(_figure(part)))
            for title, part in parts.items()
            if part and len(part.ic_by_date)
        ],
        forms={
            "horizon": BY_HORIZON,
            "decay": DECAY,
            "year": {rows: (in_rows(rows), "{:z.3f}".format) for rows in horizons},
            "quantile": {rows: (in_rows(rows), "{:z.2%}".format) for rows in horizons},
        },
    )


@style.styled
def _figure(evidence: Evidence) -> Figure:
    """Draw the mean IC so far, and the quantiles' returns, in one colour for each horizon."""
    figure, (over_time, by_quantile) = style.canvas(3.1, ncols=2)
    horizons, width = evidence.ic.index, 0.8 / len(evidence.ic)
    so_far = evidence.ic_by_date.cumsum() / evidence.ic_by_date.count().clip(lower=1)
    for place, rows in enumerate(horizons):
        colour = style.COLOURS[place % len(style.COLOURS)]
        over_time.plot(so_far.index.tz_localize(None), so_far[rows], color=colour)
        places = evidence.quantiles.index + width * (place + 0.5) - 0.4
        by_quantile.bar(places, 1e4 * evidence.quantiles[rows] / rows, width, color=colour)
    over_time.set_title("Cumulative rank IC, scaled to end at its mean")
    by_quantile.set_title("Excess return by quantile, in basis points a row")
    count = len(evidence.quantiles)
    by_quantile.set_xticks(np.arange(1, count + 1, -(-count // 10)))
    for axes in (over_time, by_quantile):
        axes.axhline(0, color=style.GREY, linewidth=0.8)
    style.legend(over_time, over_time.lines[: len(horizons)], [*map(in_rows, horizons)])
    return figure
