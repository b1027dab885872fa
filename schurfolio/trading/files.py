"""Weights and orders are written to files here, with their covariance and report."""

import json
import re
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.backtest.recording.provenance import provenance
from schurfolio.data.quality.calendar import show
from schurfolio.data.receipts import remembering, require_page, require_replaceable
from schurfolio.errors import InputError, require_integer, require_number
from schurfolio.files import protect, to_json, write_table
from schurfolio.trading.book_risk import PortfolioRisk
from schurfolio.trading.due import recording, require_due
from schurfolio.trading.orders import Orders
from schurfolio.trading.targets import Targets

FORMAT, FORMAT_VERSION = "schurfolio-weights", 1
DECIMALS, _MOST_DECIMALS = 10, 14
_LARGEST_FILE = 50_000_000  # characters; a million assets would need less
# These match whole files that schurfolio wrote. Weights have one date and a fixed number of
# decimals, and orders have a side and numbers without exponents.
_OUR_WEIGHTS = r"date,asset,weight\n([-\d :]+),.+,-?\d+\.\d{%d}\n(?:\1,.+,-?\d+\.\d{%d}\n)*"
_OUR_ORDERS = r"asset,side,quantity,price,value,cost\n(?:.+,(?:buy|sell)(?:,[\d.]+){4}\n)*"
_LEAST_DECIMALS = 10  # a file with fewer could have been saved by a spreadsheet
_DUST = 1e-11  # a weight that is only the solver's rounding error
_BUDGET_DECIMALS = 11  # the weights' sum is accurate to this many decimals


def round_weights(weights: pd.Series, decimals: int = DECIMALS) -> pd.Series:
    """Round the weights to Decimals that keep their sum, and drop those that round to 0.

    Any shortfall or excess in the last digit goes to the weights that rounding moved the most, and
    never to a weight that is only the solver's rounding error.
    """
    require_integer("decimals", decimals, 1)
    require_number("decimals", decimals, 1, _MOST_DECIMALS)
    scaled = weights[weights.abs() > _DUST] * 10.0**decimals
    digits = scaled.round().astype(np.int64)
    shortfall = round(round(weights.sum(), _BUDGET_DECIMALS) * 10**decimals) - int(digits.sum())
    by_remainder = np.argsort(-np.sign(shortfall) * (scaled - digits).to_numpy(), kind="stable")
    digits += np.sign(shortfall) * np.bincount(
        np.resize(by_remainder, abs(shortfall)), minlength=len(digits)
    )
    return digits[digits != 0].map(lambda count: Decimal(count).scaleb(-decimals))


def check_destinations(
    weights_path: Path | None,
    orders_path: Path | None,
    covariance_path: Path | None = None,
    report_path: Path | None = None,
) -> None:
    """Refuse paths that have the wrong ending, repeat, or would replace someone else's file.

    A file may be replaced only if schurfolio wrote it and it has not been changed since.
    """
    endings = ((weights_path, ".csv", ".json"), (covariance_path, ".csv"), (report_path, ".html"))
    for path, *allowed in endings:
        if path and path.suffix.lower() not in allowed:
            raise InputError(f"Cannot write {path}. End its name in {' or '.join(allowed)}.")
    paths = [p.resolve() for p in (weights_path, orders_path, covariance_path, report_path) if p]
    if len({*paths}) < len(paths):
        raise InputError("The weights, orders, covariance and report need a file each.")
    for path, kind in ((covariance_path, "covariance"), (report_path, "report")):
        if path:
            require_replaceable(path, kind, lambda _: False)
    if weights_path:
        require_replaceable(weights_path, "weights", _looks_like_our_weights)
    if orders_path:
        require_replaceable(
            orders_path, "orders", lambda path: bool(re.fullmatch(_OUR_ORDERS, _text(path)))
        )


def _looks_like_our_weights(path: Path) -> bool:
    """Return whether a file has exactly the layout in which schurfolio writes weights."""
    text = _text(path)
    if path.suffix.lower() == ".json":
        document = json.loads(text)
        return document["format"] == FORMAT and text == to_json(document)
    decimals = len(text.rstrip().rpartition(".")[2])
    pattern = _OUR_WEIGHTS % (decimals, decimals)
    return _LEAST_DECIMALS <= decimals <= _MOST_DECIMALS and bool(re.fullmatch(pattern, text))


def _text(path: Path) -> str:
    with path.open(encoding="utf-8") as file:
        return file.read(_LARGEST_FILE)


def save_trading_files(
    targets: Targets,
    weights_path: Path | str | None,
    orders: Orders | None = None,
    orders_path: Path | str | None = None,
    decimals: int = DECIMALS,
    *,
    covariance_path: Path | str | None = None,
    report_path: Path | str | None = None,
    command: str | None = None,
) -> None:
    """Write target weights, orders and their risk. No file is replaced until all are drafted.

    An existing file is replaced only if schurfolio wrote it, and it has not been changed since.

    Parameters
    ----------
    targets
        The result of `target_weights`.
    weights_path
        A .csv or .json file, or None to write no weights.
    orders, orders_path
        The result of `plan_orders`, and a CSV file for it. Orders are written only if both are
        given.
    decimals
        The number of decimals in the weights, from 1 to 14. Rounding keeps their sum.
    covariance_path
        A .csv file for the per-period covariance that the decision used.
    report_path, command
        An .html file for an offline report, and a command line to show in it.

    Raises
    ------
    NotDueError
        If the targets were found with `if_due`, and their orders have since been written there.
    """
    paths = weights_path, orders_path, covariance_path, report_path
    weights_path, orders_path, covariance_path, report_path = (
        Path(p) if p else None for p in paths
    )
    check_destinations(weights_path, orders_path, covariance_path, report_path)
    weights = round_weights(targets.weights, decimals)
    with ExitStack() as drafts:
        if weights_path and weights_path.suffix.lower() == ".json":
            drafts.enter_context(remembering(weights_path, "weights")).write_text(
                to_json(weights_document(targets, decimals)), "utf-8"
            )
        elif weights_path:
            table = pd.DataFrame(
                {"date": show(targets.date), "asset": weights.index, "weight": weights.to_numpy()}
            )
            write_table(table, drafts.enter_context(remembering(weights_path, "weights")))
        if orders and orders_path:
            # Entered before the orders, so the date is recorded only after they are in place.
            drafts.enter_context(recording(orders_path, targets.date, orders.is_complete))
            draft = drafts.enter_context(remembering(orders_path, "orders"))
            table = orders.table.round({"value": 6, "cost": 6})
            # Brokers' importers expect the same columns, whatever the prices came with.
            table = table.drop(columns="volume_share", errors="ignore")
            write_table(table, draft, float_format=plain_number)
        if covariance_path:
            draft = drafts.enter_context(remembering(covariance_path, "covariance"))
            table = targets.covariance.rename(index=protect, columns=protect)
            table.to_csv(draft, index_label="asset")
        if report_path:
            from schurfolio.trading.page import render  # jinja is slow to import

            draft = drafts.enter_context(remembering(report_path, "report"))
            draft.write_text(render(targets, orders, command), "utf-8")
        if orders and orders_path and targets.if_due:
            require_due(targets.if_due, targets.study)  # an overlapping run may have written them


def save_risk_report(risk: PortfolioRisk, path: Path | str, command: str | None = None) -> None:
    """Write an offline page on a book's risk.

    An existing file is replaced only if schurfolio wrote it, and it has not been changed since.

    Parameters
    ----------
    risk
        The result of `portfolio_risk`.
    path, command
        An .html file, and a command line to show in it.
    """
    from schurfolio.trading.page import render_risk  # jinja is slow to import

    require_page(Path(path), "report")
    with remembering(Path(path), "report") as draft:
        draft.write_text(render_risk(risk, command), "utf-8")


def plain_number(number: float) -> str:
    """Format a number without an exponent, which brokers' importers refuse."""
    return np.format_float_positional(number, trim="-")


def weights_document(targets: Targets, decimals: int) -> dict[str, Any]:
    """Return the contents of a JSON weights file: the rounded weights and their provenance."""
    weights = round_weights(targets.weights, decimals)
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "date": show(targets.date),
        "estimator": targets.estimator,
        "allocator": targets.allocator,
        "weights": {str(asset): float(weight) for asset, weight in weights.items()},
        "cash": float(1 - sum(weights)),
        "forecast_volatility": targets.volatility,
        "excluded": {str(asset): reason for asset, reason in targets.excluded.items()},
    }
    return document | provenance(targets.study)
