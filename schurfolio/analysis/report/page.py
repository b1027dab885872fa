"""Filling the report's template."""

import base64
import io
import re
import shlex
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from schurfolio.analysis.record import GIVEN
from schurfolio.analysis.tables import Tables
from schurfolio.analysis.verdict import p_text
from schurfolio.data.calendar import show
from schurfolio.files import without_folders

_MOST_ROWS = 40  # of a list that stands whole in a CSV file
# A summary column's heading and format.
COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "volatility": ("Volatility", "{:.2%}".format),
    "availability": ("Available", "{:.1%}".format),
    "variance_ratio": ("Variance ratio", "{:.3f}".format),
    "p_value": ("p", p_text),
    "turnover": ("Turnover", "{:.0%}".format),
    "cost_drag": ("Cost", "{:.2%}".format),
    "annual_return": ("Return", "{:.1%}".format),
    "sharpe": ("Sharpe", "{:.2f}".format),
    "max_drawdown": ("Drawdown", "{:.0%}".format),
    "expected_shortfall": ("Shortfall", "{:.1%}".format),
    "leverage": ("Leverage", "{:.2f}".format),
    "effective_holdings": ("Holdings", "{:.0f}".format),
    "realised_over_forecast": ("Realised / forecast", "{:.2f}".format),
}


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("schurfolio.analysis.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(known=pd.notna, day=show, columns=COLUMNS, most_rows=_MOST_ROWS)
    environment.filters["keywords"] = _keywords
    return environment.get_template(name)


def _keywords(message: str) -> str:
    """With what stands in backticks set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def render_brief(result: Tables) -> str:
    """The verdict and the ranked table, for a notebook."""
    return _template("ranking.html").render(result=result, shown=[*COLUMNS][:6], verdict=True)


def render(result: Tables) -> str:
    from schurfolio.analysis.report.plots import Plots  # matplotlib is slow to import

    plot, events = Plots(result), result.events
    ranked = int(result.summary["rank"].notna().sum())
    wanted = {
        "ratios": result.summary["ratio_low"].notna().any(),
        "heatmap": ranked > 1,
        "gamma_curve": len(plot.gammas()) > 1,
        "risk_and_turnover": ranked > 1,
        **dict.fromkeys(
            ("rolling_volatility", "growth", "weights"),
            result.summary["variance"].notna().any(),
        ),
        "forecasts": result.summary["realised_over_forecast"].notna().any(),
        "spectrum": len(result.spectra),
        "learned": plot.learned_values(),
    }
    settings = dict(result.provenance["settings"])
    settings |= settings.pop("constraints")
    if given := result.strategies[0][0] == GIVEN:
        settings = {name: settings[name] for name in settings.keys() - {"window", "rebalance"}}
        settings = dict(sorted(settings.items())) | {"long_only": None}
    delistings = events.query("event == 'delisted'")
    return _template("report.html").render(
        result=result,
        shown=[*COLUMNS],
        verdict=False,
        given=given,
        # The page may be passed on, so it names files and not where they are kept.
        source=" ".join(map(without_folders, (result.provenance["data"]["source"] or "").split())),
        command=shlex.join(map(without_folders, shlex.split(result.command or ""))),
        figures={name: _image(getattr(plot, name)) for name, want in wanted.items() if want},
        years=result.by_year.xs(plot.best[0]).xs(plot.best[1]),
        best=plot.best,
        settings={key: value for key, value in settings.items() if value not in (None, {}, [], ())},
        event_counts=events["event"].value_counts(),
        delistings=delistings.sort_values("weight", key=abs, ascending=False).drop_duplicates(
            "asset"
        ),
        findings=result.findings.sort_values("held", ascending=False, kind="stable"),
    )


def _image(draw: Callable[[], Any]) -> dict[str, str]:
    png = io.BytesIO()
    # A name in a script that the font lacks is drawn as boxes, and stands whole in the tables.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        draw().savefig(png, format="png", dpi=150, metadata={"Software": None})
    return {"data": base64.b64encode(png.getvalue()).decode(), "caption": draw.__doc__ or ""}
