"""This module fills the report's templates with a run's tables and figures."""

import inspect
import re
from collections.abc import Callable
from functools import partial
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
_IMAGE = re.compile(r"<png (\w+)>")  # no name in a run can pass for this, since names are escaped


def render_brief(tables: Tables, selection: ModelSelection) -> str:
    """Return the verdict and the ranked table as HTML, for a notebook."""
    return template("brief_result.html").render(
        tables=tables, columns=ALL_COLUMNS, shown=essential(tables.summary, tables.settings),
        verdict=verdict(tables, selection), notes=tables.record.notes, brief=True,
    )  # fmt: skip


def render(tables: Tables, selection: ModelSelection, command: str | None) -> str:
    """Return the whole report as one HTML page, with its figures embedded."""
    from schurfolio.analysis.report.plots import Plots  # matplotlib is slow to import
    from schurfolio.analysis.report.png import as_png

    plot = Plots(tables, selection)
    figures = {name: getattr(plot, name) for name in plot.worth_drawing()}
    captions = {name: _caption(draw) for name, draw in figures.items()}
    jobs = [partial(_text, tables, selection, command, captions)]  # the longest, so the first
    jobs += [partial(lambda draw: as_png(draw()), draw) for draw in figures.values()]
    workers = min(forks.available_cores(), _MOST_WORKERS)
    made = dict(forks.spread(lambda at: jobs[at](), len(jobs), workers))
    images = {name: made[at] for at, name in enumerate(figures, start=1)}
    return _IMAGE.sub(lambda mark: images[mark[1]], made[0])


def _text(
    tables: Tables, selection: ModelSelection, command: str | None, captions: dict[str, str]
) -> str:
    """Return the report, with an `_IMAGE` mark in the place of each figure that has a caption."""
    events, summary, best = tables.events, tables.summary, tables.summary.index[0]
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
        figures=captions,
        years=tables.by_year.xs(best, level=tables.levels).drop(columns="annual_return"),
        months=monthly_returns(tables.returns[[best]]).droplevel(tables.levels),
        best=best,
        selection=selection,
        overfitting=selection.overfitting if selection.can_test_overfitting else None,
        event_counts=events["event"].value_counts(),
        delistings=delistings.drop_duplicates("asset"),
        findings=tables.findings.sort_values("held", ascending=False, kind="stable"),
    )


def _caption(draw: Callable[[], Any]) -> str:
    """Return the caption of a figure, which is its method's docstring without the parameters."""
    return (inspect.getdoc(draw) or "").partition("\n\nParameters")[0]
