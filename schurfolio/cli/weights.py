"""`schurfolio weights` gives today's target weights, and the orders that reach them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from schurfolio import data
from schurfolio.analysis.learned import describe
from schurfolio.backtest.lots import is_pair
from schurfolio.cli import findings, terminal
from schurfolio.cli.account import account_reader
from schurfolio.cli.commands import TradingFiles
from schurfolio.cli.sources import CONCENTRATED_WEIGHT, CONCENTRATION_ADVICE, take_quotes
from schurfolio.cli.values import pop_settings
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, listing
from schurfolio.trading import Account, Orders, Targets, files, plan_orders, target_weights
from schurfolio.trading.files import plain_number
from schurfolio.trading.holdings import by_column

_RECENT_ROWS = 21  # about a month of daily prices
_MOST_POSITIONS = 20  # to print


def main(options: dict[str, Any]) -> None:
    given, command = TradingFiles(**pop_settings(options, TradingFiles)), options.pop("command")
    emit = options.pop("emit", None)
    out, orders_out, holdings, cash = given.out, given.orders, given.holdings, given.cash
    files.check_destinations(out, orders_out, given.covariance, given.report)
    read_account = account_reader(given, options)
    if orders_out and holdings is None and cash is None:
        raise InputError("--orders needs --holdings FILE, --cash X, or both.")
    if given.if_due and not orders_out:
        raise InputError("--if-due goes by the orders that were last written. Pass --orders FILE.")
    exchanges = _exchanges(given.exchange, options.get("sources", []))
    lookup: dict[str, Any] = {
        name: options[name] for name in ("offline", "cache") if name in options
    }
    quotes = take_quotes(options)
    account = read_account(quotes)

    targets = target_weights(
        quotes, account=account, if_due=orders_out if given.if_due else None, **options
    )
    orders = None
    if account:
        lots = options.get("lot_size") or _lots(targets, account, exchanges, lookup)
        orders = plan_orders(targets, account, lots)
    # These are found before saving, so that little can fail once the orders count as written.
    doubtful, details = _doubtful_prices(targets), _details(targets, orders)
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
        emit(files.weights_document(targets, given.decimals) | details)
    else:
        _print_targets(targets)
        if orders:
            _print_orders(orders, quotes.currency)
    for note in orders.notes if orders else ():
        terminal.tell(note)
    findings.warn(
        "Warning: these prices in the window are doubtful.",
        doubtful,
        targets.study.settings.keep,
        lambda row: f"target {row.weight:z.2%}",
    )
    if written := [path for path in (out, orders_out, given.covariance, given.report) if path]:
        terminal.tell(f"Wrote {listing(written)}")


def _exchanges(exchange: str | None, sources: list[str]) -> list[str]:
    """Return the exchange that was given, or else those that the sources name."""
    # binance-archive holds Binance's pairs.
    matches = (re.match(r"(\w\w+)(?:-archive)?:", source.lower()) for source in sources)
    named = {match[1] for match in matches if match}
    return [exchange.lower()] if exchange else sorted(named - {"yahoo", "french"})


def _lots(
    targets: Targets, account: Account, exchanges: list[str], lookup: dict[str, Any]
) -> dict[str, data.Lot]:
    """Return the exchange's lot sizes for each pair that may be traded, if an exchange is known."""
    market = targets.study.market
    units, _ = by_column(account.holdings, market, "holdings")
    traded = targets.weights.index[
        ((units != 0) | (targets.weights != 0)) & (market.quoted[-1] > 0)
    ]
    pairs = [*filter(is_pair, traded)] if exchanges else []
    if pairs and len(exchanges) > 1:
        raise InputError(
            f"Whose lot sizes apply to {pairs[0]}? Pass --exchange ID or --lot-size X."
        )
    if exchanges and not any("/" in str(asset) for asset in targets.weights.index):
        name = targets.weights.index[0]
        raise InputError(
            f"{exchanges[0]} knows pairs such as BTC/USDT, not {name}. Pass --lot-size X."
        )
    return data.load_lots(exchanges[0], pairs, **lookup) if pairs else {}


def _details(targets: Targets, orders: Orders | None) -> dict[str, Any]:
    """Return what `--json` prints beyond the contents of the file of weights."""
    account = ("cash", "gap", "outside", "unpriced", "delisted")
    return {
        "forecast_tracking_error": targets.tracking_error,
        "horizon": targets.horizon,
        "half_lives": targets.half_lives,
        "ics": targets.ics,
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
    rows: list[tuple[str, ...]] = [
        (str(asset), f"{weight:z.2%}", f"{shares[asset]:z.1%}" if asset in shares else "-")
        for asset, weight in held.iloc[:_MOST_POSITIONS].items()
    ]
    headings = ["asset", "weight", "of risk"]
    if targets.before is not None:
        headings.append("held now")
        rows = [
            (*row, f"{now:z.2%}")
            for row, now in zip(rows, targets.before[held.index], strict=False)
        ]
    terminal.print_table(headings, rows, left=("asset",))
    if len(rest := held.iloc[_MOST_POSITIONS:]):
        size = f"{rest.abs().sum():.1%} of the book"
        console.print(f"and {len(rest)} smaller positions, {size}; --out and --json have them all")
    if len(weights) > 10 and held.max() > CONCENTRATED_WEIGHT:
        console.print(f"Over half the book is in {held.idxmax()}. {CONCENTRATION_ADVICE}")
    for reason, assets in targets.left_out.items():
        console.print(f"Excluded ({reason}): {listing(assets)}", soft_wrap=True)
    for note in (*describe(targets.learned), *targets.notes):
        console.print(note, soft_wrap=True)


def _doubtful_prices(targets: Targets) -> pd.DataFrame:
    """Return the audit's findings that may have affected the targets, largest weight first.

    A finding in an asset that is neither held nor wanted counts too, since a bad price may be why
    the asset got no weight. It must be a suspected split, a unit switch, or recent and in an
    eligible asset.
    """
    found = targets.findings
    is_involved = (targets.weights != 0) | (targets.before is not None and targets.before != 0)
    priority = (targets.weights.abs() + is_involved).reindex(found["asset"]).to_numpy()
    recent = found["first"] >= targets.study.market.dates[-_RECENT_ROWS:][0]
    recent &= found["asset"].isin(targets.snapshot.assets)  # the others were never candidates
    misleading = (recent | found["finding"].isin(["suspected split", "unit switch"])).to_numpy()
    order = np.argsort(-priority, kind="stable")
    return found.iloc[order[((priority > 0) | misleading)[order]]]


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
        terminal.print_table(columns, zip(*columns.values(), strict=True), left=("asset", "side"))
    money = f"Costs {orders.table['cost'].sum():,.2f}, cash left {orders.cash:,.2f}"
    console.print(f"{money} {currency}" if currency else money)
    console.print(f"Gap between the rounded book and the target: {orders.gap:.2%} of its value")
