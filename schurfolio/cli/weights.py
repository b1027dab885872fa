"""`schurfolio weights`."""

import re
from typing import Any

import numpy as np
import pandas as pd

from schurfolio import data
from schurfolio.cli import findings, terminal
from schurfolio.cli.commands import TradingFiles
from schurfolio.cli.sources import CONCENTRATED, CONCENTRATION_CURE, take_quotes
from schurfolio.cli.values import take
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, listing
from schurfolio.trading import (
    Account,
    Orders,
    Targets,
    files,
    load_account,
    plan_orders,
    target_weights,
)
from schurfolio.trading.files import plain_number
from schurfolio.trading.lots import is_pair

_LATELY = 21  # rows
_MOST_POSITIONS = 20  # to print


def main(options: dict[str, Any]) -> None:
    given, command = TradingFiles(**take(options, TradingFiles)), options.pop("command")
    emit = options.pop("emit", None)
    out, orders_out, holdings, cash = given.out, given.orders, given.holdings, given.cash
    files.check_destinations(out, orders_out, given.covariance, given.report)
    reading: dict[str, Any] = {name: options.get(name) for name in ("decimal", "encoding")}
    reading |= {"asset_column": given.asset_column, "quantity_column": given.quantity_column}
    if orders_out and holdings is None and cash is None:
        raise InputError("--orders needs --holdings FILE, --cash X, or both.")
    if given.if_due and not orders_out:
        raise InputError("--if-due goes by the orders that were last written. Pass --orders FILE.")
    venues = _venues(given.exchange, options.get("sources", []))
    lookup: dict[str, Any] = {
        name: options[name] for name in ("offline", "cache") if name in options
    }
    quotes, account = take_quotes(options), None
    if holdings:
        account = load_account(holdings, quotes, cash, **reading)
    elif cash is not None:
        account = Account(cash=cash)

    targets = target_weights(
        quotes, account=account, if_due=orders_out if given.if_due else None, **options
    )
    orders = None
    if account:
        lots = given.lot_size or _lots(targets, venues, lookup)
        orders = plan_orders(targets, account, lots, given.min_order)
    doubtful = _doubtful(targets)  # so that little can fail once the orders count as written
    files.save_trading_files(
        targets,
        out,
        orders,
        orders_out,
        given.decimals,
        covariance_path=given.covariance,
        report_path=given.report,
        command=command,
    )

    if emit:
        emit(files.weights_document(targets, given.decimals) | _details(targets, orders))
    else:
        _print_targets(targets)
        if orders:
            _print_orders(orders, quotes.currency)
    for note in orders.notes if orders else ():
        terminal.console(stderr=True).print(note, soft_wrap=True)
    findings.warn(
        "Warning: these prices in the window are doubtful.",
        doubtful,
        targets.study.settings.keep,
        lambda row: f"target {row.weight:z.2%}",
    )
    if written := [path for path in (out, orders_out, given.covariance, given.report) if path]:
        terminal.console(stderr=True).print(f"Wrote {listing(written)}", soft_wrap=True)


def _venues(exchange: str | None, sources: list[str]) -> list[str]:
    # binance-archive holds Binance's pairs.
    matches = (re.match(r"(\w\w+)(?:-archive)?:", source.lower()) for source in sources)
    named = {match[1] for match in matches if match}
    return [exchange.lower()] if exchange else sorted(named - {"yahoo", "french"})


def _lots(targets: Targets, venues: list[str], lookup: dict[str, Any]) -> dict[str, data.Lot]:
    """The exchange's rules for every pair that may be traded, if an exchange is known."""
    traded = targets.weights.index[_involved(targets) & (targets.study.market.quoted[-1] > 0)]
    pairs = [*filter(is_pair, traded)] if venues else []
    if pairs and len(venues) > 1:
        raise InputError(
            f"Whose lot sizes apply to {pairs[0]}? Pass --exchange ID or --lot-size X."
        )
    if venues and not any("/" in str(asset) for asset in targets.weights.index):
        name = targets.weights.index[0]
        raise InputError(
            f"{venues[0]} knows pairs such as BTC/USDT, not {name}. Pass --lot-size X."
        )
    return data.load_lots(venues[0], pairs, **lookup) if pairs else {}


def _involved(targets: Targets) -> pd.Series:
    """By asset, whether it is held or wanted."""
    return (targets.weights != 0) | (False if targets.before is None else targets.before != 0)


def _details(targets: Targets, orders: Orders | None) -> dict[str, Any]:
    """What `--json` adds to the file of weights."""
    account = ("cash", "gap", "outside", "unpriced", "delisted")
    return {
        "forecast_tracking_error": targets.tracking_error,
        "risk": targets.risk,
        "exposures": targets.exposures,
        "notes": [*targets.notes, *(orders.notes if orders else ())],
        "findings": targets.findings,
        "orders": orders.table if orders else None,
        "account": {name: getattr(orders, name) for name in account} if orders else None,
    }


def _print_targets(targets: Targets) -> None:
    console, weights, held = terminal.console(), targets.weights, targets.held
    console.print(
        f"{targets.estimator} with {targets.allocator}, as of {show(targets.date)}", style="bold"
    )
    console.print(f"{targets.headline}\n")
    shares = targets.risk["share"]
    rows = [
        (str(asset), f"{weight:z.2%}", f"{shares[asset]:z.1%}")
        for asset, weight in held.iloc[:_MOST_POSITIONS].items()
    ]
    _print_table(("asset", "weight", "of risk"), rows)
    if len(rest := held.iloc[_MOST_POSITIONS:]):
        size = f"{rest.abs().sum():.1%} of the book"
        console.print(f"and {len(rest)} smaller positions, {size}; --out and --json have them all")
    if len(weights) > 10 and held.max() > CONCENTRATED:
        console.print(f"Over half the book is in {held.idxmax()}. {CONCENTRATION_CURE}")
    for reason, assets in targets.left_out.items():
        console.print(f"Excluded ({reason}): {listing(assets)}", soft_wrap=True)
    for note in targets.notes:
        console.print(note, soft_wrap=True)


def _doubtful(targets: Targets) -> pd.DataFrame:
    """Doubtful prices in the window. One that is not held may be why it is not."""
    found = targets.findings
    stakes = (targets.weights.abs() + _involved(targets)).reindex(found["asset"]).to_numpy()
    lately = found["first"] >= targets.study.market.dates[-_LATELY:][0]
    lately &= found["asset"].isin(targets.snapshot.assets)  # the others were never candidates
    misleading = (lately | found["finding"].isin(["suspected split", "unit switch"])).to_numpy()
    order = np.argsort(-stakes, kind="stable")
    return found.iloc[order[((stakes > 0) | misleading)[order]]]


def _print_orders(orders: Orders, currency: str | None) -> None:
    console = terminal.console()
    console.print(f"\n{len(orders.table)} orders, none placed", style="bold")
    table = orders.table
    columns = {
        "asset": table["asset"].map(str),
        "side": orders.sides,
        "quantity": table["quantity"].map(plain_number),
        "price": table["price"].map("{:.6g}".format),
        "value": table["value"].map("{:,.2f}".format),
        "cost": table["cost"].map("{:,.2f}".format),
    }
    if "volume_share" in table:
        columns["of a day"] = table["volume_share"].map("{:.2%}".format, "ignore").fillna("-")
    if len(table):
        _print_table((*columns,), [*zip(*columns.values(), strict=True)])
    money = f"Costs {orders.table['cost'].sum():,.2f}, cash left {orders.cash:,.2f}"
    console.print(f"{money} {currency}" if currency else money)
    console.print(f"Gap between the rounded book and the target: {orders.gap:.2%} of its value")


def _print_table(headers: tuple[str, ...], rows: list[Any]) -> None:
    table = terminal.table(*headers, left=("asset", "side"))
    for row in rows:
        table.add_row(*row)
    terminal.console().print(table)
