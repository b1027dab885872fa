"""Today's weights are reported on one offline HTML page, for a risk committee."""

from typing import Any

import pandas as pd

from schurfolio.analysis.learned import describe
from schurfolio.analysis.report.templates import origin, template
from schurfolio.backtest.ordering import DUST
from schurfolio.backtest.recording.provenance import provenance
from schurfolio.data.quality.calendar import show
from schurfolio.trading.orders import Orders
from schurfolio.trading.targets import RISK_FORMS, Targets

_FINDING = ["asset", "date", "finding", "detail"]
_FORMS: dict[str, tuple[str, Any]] = {
    "weight": RISK_FORMS["weight"],
    "before": ("Before", "{:.2%}".format),
    "change": ("Change", "{:+.2%}".format),
    "active": ("Active weight", "{:+.2%}".format),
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


def render(targets: Targets, orders: Orders | None = None, command: str | None = None) -> str:
    """Return the page's HTML: the targets, their risk, any orders and the `command` line."""
    positions = targets.risk.reindex(targets.risk.index.union(targets.weights.index, sort=False))
    positions = positions.fillna({"weight": targets.weights, "contribution": 0.0, "share": 0.0})
    before = orders.before if orders else targets.before
    if before is not None:
        positions = positions.assign(before=before, change=positions["weight"] - before)
    if (index := targets.snapshot.risk.tracked.weights) is not None:
        positions["active"] = positions["weight"] - pd.Series(index, targets.snapshot.assets)
    touched = positions.filter(["weight", "before", "active"]).abs().max(axis=1) > DUST
    doubtful = targets.findings.query("weight != 0")
    doubtful = doubtful.sort_values("weight", key=abs, ascending=False, kind="stable")
    return template("today.html").render(
        **origin(provenance(targets.study), command),
        targets=targets,
        orders=orders,
        forms=_FORMS,
        learned=describe(targets.learned),
        positions=positions[touched].rename_axis("asset"),
        start=None if before is None else "the account" if orders else "the book that is held",
        exposures=targets.exposures.rename_axis("exposure").to_frame("level"),
        stress=targets.stress,
        excluded=targets.left_out,
        doubtful=doubtful.assign(date=doubtful["first"].map(show)).set_index(_FINDING),
    )
