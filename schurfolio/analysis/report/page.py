"""This module fills the report's templates with a run's tables and figures."""

import inspect
from collections.abc import Callable
from typing import Any

from schurfolio import forks
from schurfolio.analysis.columns import (
    ACTIVE_COLUMNS,
    ALL_COLUMNS,
    COLUMNS,
    COVERAGE_COLUMNS,
    MONEY_COLUMNS,
    essential,
)
from schurfolio.analysis.model_selection import ModelSelection
from schurfolio.analysis.record import are_given
from schurfolio.analysis.report.templates import origin, template
from schurfolio.analysis.statistics.months import monthly_returns
from schurfolio.analysis.tables import Tables
from schurfolio.analysis.verdict import on_money, remarks, verdict

_MOST_WORKERS = 4


def render_brief(tables: Tables, selection: ModelSelection) -> str:
    """Return the verdict and the ranked table as HTML, for a notebook."""
    return template("brief_result.html").render(
        tables=tables, columns=ALL_COLUMNS, shown=essential(tables.summary, tables.settings),
        verdict=verdict(tables, selection), notes=tables.record.notes, brief=True,
    )  # fmt: skip


def render(tables: Tables, selection: ModelSelection, command: str | None) -> str:
    """Return the whole report as one HTML page, with its figures embedded."""
    from schurfolio.analysis.report.plots import Plots  # matplotlib is slow to import

    plot, events, summary = Plots(tables, selection), tables.events, tables.summary
    run_origin = origin(tables.record.provenance, command)
    if given := are_given(tables.strategies):
        for name in ("window", "rebalance", "offset", "long_only"):
            run_origin["settings"].pop(name, None)
    for name in tables.varied:
        run_origin["settings"][name] = " / ".join(map(str, tables.returns.columns.unique(name)))
    delistings = events.query("event == 'delisted'").sort_values(
        "weight", key=abs, ascending=False, kind="stable"
    )
    money_remarks = [*on_money(tables, selection)]
    names = [*plot.worth_drawing()]
    images = forks.spread(
        lambda at: _image(getattr(plot, names[at])),
        len(names),
        min(forks.available_cores(), _MOST_WORKERS),
    )
    return template("report.html").render(
        **run_origin,
        tables=tables,
        verdict=verdict(tables, selection),
        remarks=[each for each in remarks(tables, selection) if each not in money_remarks],
        money_remarks=money_remarks,
        notes=tables.record.notes,
        columns=ALL_COLUMNS,
        absolute=COLUMNS,
        active=ACTIVE_COLUMNS,
        coverage=COVERAGE_COLUMNS,
        money=MONEY_COLUMNS | {"annual_return": COLUMNS["annual_return"]},
        shown=[
            name for name in dict.fromkeys([tables.criterion.column, *COLUMNS]) if name in summary
        ],
        brief=False,
        given=given,
        figures={names[place]: image for place, image in images},
        years=tables.by_year.xs(plot.best, level=tables.levels).drop(columns="annual_return"),
        months=monthly_returns(tables.returns[[plot.best]]).droplevel(tables.levels),
        best=plot.best,
        selection=selection,
        overfitting=selection.overfitting if selection.can_test_overfitting else None,
        event_counts=events["event"].value_counts(),
        delistings=delistings.drop_duplicates("asset"),
        findings=tables.findings.sort_values("held", ascending=False, kind="stable"),
    )


def _image(draw: Callable[[], Any]) -> dict[str, str]:
    """Draw a figure, and return it as a base64 PNG with its docstring as the caption."""
    from schurfolio.analysis.report.png import as_png  # matplotlib is slow to import

    caption = (inspect.getdoc(draw) or "").partition("\n\nParameters")[0]
    return {"data": as_png(draw()), "caption": caption}
