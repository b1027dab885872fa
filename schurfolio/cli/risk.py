"""`schurfolio risk` gives the risk of any book, from its holdings or its weights."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from schurfolio.cli import terminal
from schurfolio.cli.account import account_reader
from schurfolio.cli.commands import RiskFiles
from schurfolio.cli.sources import take_quotes
from schurfolio.cli.values import pop_settings
from schurfolio.data.quality.calendar import show
from schurfolio.data.receipts import require_page
from schurfolio.errors import InputError
from schurfolio.trading import PortfolioRisk, files, portfolio_risk
from schurfolio.trading.contributions import SPLITS, touched

FORMAT, FORMAT_VERSION = "schurfolio-risk", 1
_MOST_ROWS = 10  # of each table, to print
_FORMS = {"weight": "z.2%", "exposure": "z.3f", "return": "z.1%", "contribution": "z.2%"}


def main(options: dict[str, Any]) -> None:
    given, command = RiskFiles(**pop_settings(options, RiskFiles)), options.pop("command")
    emit = options.pop("emit", None)
    if (given.holdings is None) == ("weights" not in options):
        raise InputError("Give the book as either --holdings FILE or --weights FILE.")
    if given.cash is not None and given.holdings is None:
        raise InputError("--cash goes with --holdings. With weights, cash is what they leave of 1.")
    if given.report:
        require_page(given.report, "report")
    read_account = account_reader(given, options)
    quotes = take_quotes(options)
    if account := read_account(quotes):
        options["weights"] = account
    risk = portfolio_risk(quotes, **options)
    if given.report:
        files.save_risk_report(risk, given.report, command)

    if emit:
        emit(_document(risk))
    else:
        _print_risk(risk)
    if given.report:
        terminal.tell(f"Wrote {given.report}")


def _tables(risk: PortfolioRisk, active: bool) -> dict[str, pd.DataFrame]:
    """Return each table of contributions, without the assets that have no weight."""
    tables = {by: risk.contributions(by, active) for by in SPLITS}
    return tables | {"asset": touched(tables["asset"])}


def _document(risk: PortfolioRisk) -> dict[str, Any]:
    """Return what `--json` prints."""
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "date": risk.date,
        "estimator": risk.estimator,
        "forecast_volatility": risk.volatility,
        "forecast_tracking_error": risk.tracking_error,
        "total": _tables(risk, active=False),
        "active": None if risk.tracking_error is None else _tables(risk, active=True),
        "stress": risk.stress,
        "shock": risk.shock._asdict() if risk.shock else None,
        "unpriced": risk.unpriced,
        "notes": risk.notes,
    }


def _print_risk(risk: PortfolioRisk) -> None:
    console = terminal.console()
    console.print(f"Risk by {risk.estimator}, as of {show(risk.date)}", style="bold")
    console.print(risk.headline, soft_wrap=True)
    active = {} if risk.tracking_error is None else _tables(risk, active=True)
    for by, table in _tables(risk, active=False).items():
        if active:
            rows = table.index.union(active[by].index, sort=False)
            table = table.reindex(rows).assign(active=active[by]["contribution"])
        _print_largest(table, _FORMS | {"active": "z.2%"})
    if active:
        console.print("Under active is the contribution to the tracking error.")
    console.print()
    for span, worst in risk.stress["return"].groupby("span"):
        listed = (f"{date} {loss:.1%}" for (_, date), loss in worst.iloc[:3].items())
        console.print(f"Worst {span}s: {', '.join(listed)}", soft_wrap=True)
    if risk.shock:
        console.print(f"\n{risk.shock.headline}", style="bold", soft_wrap=True)
        _print_largest(touched(risk.shock.assets), _FORMS)
    for note in risk.notes[bool(risk.unpriced) :]:  # the unpriced have been warned of
        console.print(note, soft_wrap=True)


def _print_largest(table: pd.DataFrame, forms: Mapping[str, str]) -> None:
    """Print the rows of a `table` that contribute most, in the columns that have `forms`."""
    if table.empty:
        return
    sizes = table.filter(["contribution", "active"]).abs().max(axis=1)
    shown = table[sizes.rank(method="first", ascending=False) <= _MOST_ROWS].filter(forms)
    rows = [
        [str(name), *("-" if pd.isna(x) else format(x, forms[key]) for key, x in row.items())]
        for name, row in shown.iterrows()
    ]
    terminal.console().print()
    terminal.print_table([table.index.name, *shown], rows, left=SPLITS)
    if rest := len(table) - len(shown):
        terminal.console().print(f"and {rest} smaller; --report and --json have them all")
