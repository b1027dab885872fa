"""Today's weights, or any book's risk, are reported on one offline HTML page."""

from typing import Any

import pandas as pd

from schurfolio.analysis.learned import describe
from schurfolio.analysis.report.templates import origin, template
from schurfolio.backtest.recording.provenance import provenance
from schurfolio.config.declared import declarations
from schurfolio.config.risk import RiskArguments
from schurfolio.data.quality.calendar import show
from schurfolio.errors import NoAnswerError
from schurfolio.trading.book_risk import PortfolioRisk, risk_of
from schurfolio.trading.contributions import SPLITS, touched
from schurfolio.trading.orders import Orders
from schurfolio.trading.targets import RISK_FORMS, Targets

_FINDING = ["asset", "date", "finding", "detail"]
_FORMS: dict[str, tuple[str, Any]] = {
    "weight": RISK_FORMS["weight"],
    "exposure": ("Exposure", "{:z.3f}".format),
    "before": ("Before", "{:z.2%}".format),
    "exposure_before": ("Before", "{:z.3f}".format),
    "change": ("Change", "{:+z.2%}".format),
    "beta": RISK_FORMS["beta"],
    "contribution_before": ("Contribution before", "{:z.2%}".format),
    **RISK_FORMS,
    "level": ("Level", "{:z.3f}".format),
    "priced": ("Book with prices", "{:.0%}".format),
    "return": ("Return", "{:.1%}".format),
    "quantity": ("Quantity", "{:,.10g}".format),
    "price": ("Price", "{:,.6g}".format),
    "value": ("Value", "{:,.2f}".format),
    "cost": ("Estimated cost", "{:,.2f}".format),
    "volume_share": ("Share of a day's trading", "{:.2%}".format),
}
_ACTIVE_FORMS = _FORMS | {"weight": ("Active weight", "{:+z.2%}".format)}
_SHOCK_FORMS = {name: _FORMS[name] for name in ("weight", "return", "contribution")}


def render(targets: Targets, orders: Orders | None = None, command: str | None = None) -> str:
    """Return the page's HTML: the targets, their risk, any orders and the `command` line."""
    held, before, failure = orders.before if orders else targets.before, None, None
    try:
        before = None if held is None else risk_of(held, targets.estimator, targets.model)
    except NoAnswerError as error:  # the orders that sell such a book must still be written
        failure = str(error)
    sections = _sections(targets.portfolio_risk, before)
    positions = sections["total"]["asset"]
    positions = positions.reindex(positions.index.union(targets.weights.index, sort=False))
    positions = positions.fillna({"weight": targets.weights, "contribution": 0.0, "share": 0.0})
    if held is not None:
        positions = positions.assign(before=held, change=targets.weights - held)
    sections["total"]["asset"] = touched(positions).rename_axis("asset")
    doubtful = targets.findings.query("weight != 0")
    doubtful = doubtful.sort_values("weight", key=abs, ascending=False, kind="stable")
    return template("today.html").render(
        **origin(provenance(targets.study), command),
        **sections,
        targets=targets,
        orders=orders,
        before=before,
        failure=failure,
        learned=describe(targets.learned),
        start=None if held is None else "the account" if orders else "the book that is held",
        exposures=targets.exposures.rename_axis("exposure").to_frame("level"),
        excluded=targets.left_out,
        doubtful=doubtful.assign(date=doubtful["first"].map(show)).set_index(_FINDING),
    )


def render_risk(risk: PortfolioRisk, command: str | None = None) -> str:
    """Return the HTML of the page on a book's `risk`, with the `command` line that made it."""
    made = origin(provenance(risk.model.study), command)
    settings = made["settings"].items()
    made["settings"] = {"estimator": risk.estimator} | {
        name: value for name, value in settings if name in declarations(RiskArguments)
    }
    return template("risk.html").render(**made, **_sections(risk), shock_forms=_SHOCK_FORMS)


def _sections(risk: PortfolioRisk, before: PortfolioRisk | None = None) -> dict[str, Any]:
    """Return what both pages show of a book's `risk`, beside that of the book `before` trading."""
    has_benchmark = risk.tracking_error is not None
    return {
        "risk": risk,
        "total": {by: _compared(risk, before, by, False) for by in SPLITS},
        "active": {by: _compared(risk, before, by, True) for by in SPLITS if has_benchmark},
        "forms": _FORMS,
        "active_forms": _ACTIVE_FORMS,
    }


def _compared(
    risk: PortfolioRisk, before: PortfolioRisk | None, by: str, active: bool
) -> pd.DataFrame:
    """Return one table of contributions, with the sizes and contributions `before` beside them."""
    table = risk.contributions(by, active)
    if before is not None:
        names = {"weight": "before", "exposure": "exposure_before"}
        names |= {"contribution": "contribution_before"}
        earlier = before.contributions(by, active).filter(names).rename(columns=names)
        rows = table.index.union(earlier.index, sort=False)
        table = table.reindex(rows, fill_value=0.0).assign(beta=table.get("beta"))
        table = table.join(earlier.reindex(rows, fill_value=0.0))
    return touched(table) if by == "asset" else table.drop(columns="beta", errors="ignore")
