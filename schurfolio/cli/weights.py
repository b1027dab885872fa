"""`schurfolio weights`."""

import re
from typing import Any

import numpy as np

from schurfolio import data
from schurfolio.cli import findings, terminal
from schurfolio.cli.commands import TradingFiles
from schurfolio.cli.sources import CONCENTRATED, CONCENTRATION_CURE, take_quotes
from schurfolio.cli.values import take
from schurfolio.data.calendar import show
from schurfolio.errors import InputError, listing
from schurfolio.trading import Account, Orders, Targets, files, plan_orders, target_weights
from schurfolio.trading.account import is_cash
from schurfolio.trading.files import plain_number

_PAIR = re.compile(r"[^/]+/\w{3,}(:.+)?")  # BTC/USDT, but no share class such as BRK/B
_WIDE_GAP = 0.05
_LATELY = 21  # rows
_MOST_ROWS = 30  # of a table that is also written to a file


def main(options: dict[str, Any]) -> None:
    given, command = TradingFiles(**take(options, TradingFiles)), options.pop("command")
    emit = options.pop("emit", None)
    out, orders_out, holdings, cash = given.out, given.orders, given.holdings, given.cash
    files.check_destinations(out, orders_out, given.covariance, given.report)
    reading: dict[str, Any] = {name: options.get(name) for name in ("decimal", "encoding")}
    reading |= {"asset_column": given.asset_column, "quantity_column": given.quantity_column}
    if orders_out and holdings is None and cash is None:
        raise InputError("--orders needs --holdings FILE, --cash X, or both.")
    venues = _venues(given.exchange, options.get("sources", []))
    lookup: dict[str, Any] = {
        name: options[name] for name in ("offline", "cache") if name in options
    }
    quotes, account = take_quotes(options), None
    if holdings is not None or cash is not None:
        held = data.load_holdings(holdings, assets=quotes.prices, **reading) if holdings else {}
        account = Account(held, cash or 0.0)

    targets = target_weights(quotes, account=account, **options)
    orders = None
    if account:
        lots = given.lot_size or _lots(targets, account, venues, lookup)
        orders = plan_orders(targets, account, lots)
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
        _print_targets(targets, _MOST_ROWS if out else None)
        if orders:
            _print_orders(orders, quotes.currency, _MOST_ROWS if orders_out else None)
    if orders:
        _warn_of_holdings(orders)
    _warn(targets, account)
    if written := [path for path in (out, orders_out, given.covariance, given.report) if path]:
        terminal.console(stderr=True).print(f"Wrote {listing(written)}", soft_wrap=True)


def _venues(exchange: str | None, sources: list[str]) -> list[str]:
    # binance-archive holds Binance's pairs.
    matches = (re.match(r"(\w\w+)(?:-archive)?:", source.lower()) for source in sources)
    named = {match[1] for match in matches if match}
    return [exchange.lower()] if exchange else sorted(named - {"yahoo", "french"})


def _lots(
    targets: Targets, account: Account, venues: list[str], lookup: dict[str, Any]
) -> dict[str, data.Lot]:
    """The exchange's rules for every pair that may be traded. Other assets go in whole shares."""
    position = account.position(targets.study.market)
    traded = targets.weights.index[
        position.priced & ((targets.weights != 0) | (position.units != 0))
    ]
    pairs = [asset for asset in traded if _PAIR.fullmatch(str(asset))]
    if pairs and len(venues) != 1:
        raise InputError(
            f"Whose lot sizes apply to {pairs[0]}? Pass --exchange ID or --lot-size X."
        )
    if venues and not any("/" in str(asset) for asset in targets.weights.index):
        raise InputError(
            f"{venues[0]} knows pairs such as BTC/USDT, not {traded[0]}. Pass --lot-size X."
        )
    return data.load_lots(venues[0], pairs, **lookup) if pairs else {}


def _details(targets: Targets, orders: Orders | None) -> dict[str, Any]:
    """What `--json` adds to the file of weights."""
    account = ("cash", "gap", "outside", "unpriced")
    return {
        "forecast_tracking_error": targets.tracking_error,
        "risk": targets.risk,
        "exposures": targets.exposures,
        "notes": targets.notes,
        "findings": targets.findings,
        "orders": orders.table if orders else None,
        "account": {name: getattr(orders, name) for name in account} if orders else None,
    }


def _print_targets(targets: Targets, most: int | None) -> None:
    console, weights, held = terminal.console(), targets.weights, targets.held
    console.print(
        f"{targets.estimator} with {targets.allocator}, as of {show(targets.date)}", style="bold"
    )
    console.print(f"{targets.headline}\n")
    shares = targets.risk["share"]
    rows = [(str(asset), f"{weight:.2%}", f"{shares[asset]:.1%}") for asset, weight in held.items()]
    _print_table(("asset", "weight", "of risk"), rows, most)
    if len(weights) > 10 and held.max() > CONCENTRATED:
        console.print(f"Over half the book is in {held.idxmax()}. {CONCENTRATION_CURE}")
    for reason, assets in targets.left_out.items():
        console.print(f"Excluded ({reason}): {listing(assets)}", soft_wrap=True)
    for note in targets.notes:
        console.print(note, soft_wrap=True)


def _warn(targets: Targets, account: Account | None) -> None:
    """Doubtful prices in the window. One that is not held may be why it is not."""
    found = targets.findings
    units = account.position(targets.study.market).units if account else 0
    stakes = (targets.weights.abs() + (units != 0)).reindex(found["asset"]).to_numpy()
    lately = found["first"] >= targets.study.market.dates[-_LATELY:][0]
    lately &= found["asset"].isin(targets.snapshot.assets)  # the others were never candidates
    misleading = (lately | found["finding"].isin(["suspected split", "unit switch"])).to_numpy()
    order = np.argsort(-stakes, kind="stable")
    findings.warn(
        "Warning: these prices in the window are doubtful.",
        found.iloc[order[((stakes > 0) | misleading)[order]]],
        targets.study.settings.keep,
        lambda row: f"target {row.weight:.2%}",
    )


def _print_orders(orders: Orders, currency: str | None, most: int | None) -> None:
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
        _print_table((*columns,), [*zip(*columns.values(), strict=True)], most)
    money = f"Costs {orders.table['cost'].sum():,.2f}, cash left {orders.cash:,.2f}"
    console.print(f"{money} {currency}" if currency else money)
    console.print(f"Gap between the rounded book and the target: {orders.gap:.2%} of its value")
    if orders.gap > _WIDE_GAP:
        console.print("If fractions can be traded, a smaller --lot-size narrows it.")


def _warn_of_holdings(orders: Orders) -> None:
    warnings = terminal.console(stderr=True)
    for assets, why in (
        (orders.outside, "Held outside the universe"),
        (orders.unpriced, "Without a price that day"),
    ):
        if assets:
            warnings.print(f"{why}, and left alone: {listing(assets, 99)}", soft_wrap=True)
    if any(map(is_cash, orders.outside)):
        warnings.print("Cash among the holdings is not counted. Give it as --cash.")


def _print_table(headers: tuple[str, ...], rows: list[Any], most: int | None) -> None:
    table = terminal.table(*headers, left=("asset", "side"))
    for row in rows[:most]:
        table.add_row(*row)
    terminal.console().print(table)
    if most and len(rows) > most:
        terminal.console().print(f"and {len(rows) - most} more in the file")
