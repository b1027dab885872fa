"""A real account's holdings are matched by name to the market's assets, and valued."""

from collections.abc import Collection, Hashable, Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schurfolio.accounting import Account
from schurfolio.accounting.bookkeeping import DELISTED_AFTER
from schurfolio.accounting.portfolio import Portfolio
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.universe import BARRED, OUTSIDER
from schurfolio.backtest.study import Study
from schurfolio.config.loading import Column, DecimalMark, ReadOptions
from schurfolio.config.names import match
from schurfolio.data import Quotes
from schurfolio.data.readers.balances import is_cash, spendable
from schurfolio.data.readers.holdings import read_statement
from schurfolio.data.readers.text import about
from schurfolio.errors import InputError, listing, unknown
from schurfolio.numerics.arrays import Mask, Vector

_TOLERANCE = 1e-12  # the rounding tolerance, as a share of the account's value


class Instructions(NamedTuple):
    """Holds the `hold` and `leave_cash` arguments of `target_weights`, for planning the orders."""

    hold: Collection[Hashable] = ()
    leave_cash: float = 0.0


class Position(NamedTuple):
    """Holds the part of an account that is to be invested, valued on the market's last row.

    Attributes
    ----------
    portfolio
        The holdings and cash that count in its value, at the last traded prices. An asset that
        never had a price has a price of 0.
    priced, locked, ruled_out
        Whether each asset has a price on the day, and whether its owner has said to hold it, or to
        be out of it.
    unconfirmed
        The units that the owner has said to close, but whose price is in doubt. They do not count.
    outside, delisted
        The other holdings that do not count: those that the prices lack, and those that ended.
    """

    portfolio: Portfolio
    priced: Mask
    locked: Mask
    ruled_out: Mask
    unconfirmed: Vector
    outside: list[Any]
    delisted: list[Any]


def position_of(account: Account, study: Study, instructions: Instructions) -> Position:
    """Value an `account` on the last row of a `study`, under its owner's `instructions`."""
    market = study.market
    prices = market.trading_prices()
    units, outside = by_column(account.holdings, market, "holdings")
    unmatched = [name for name in outside if not is_cash(name) and name not in instructions.hold]
    if unmatched and not units.any():
        raise InputError(
            f"None of the holdings ({listing(unmatched)}) is in the prices "
            f"({listing(market.assets, 3)}), so all would be bought again. Use the prices' "
            "names or pass `asset_column`; if none is meant to match, leave the holdings out."
        )
    if owed := [name for name in unmatched if account.holdings[name] < 0]:
        raise InputError(
            f"The short in {listing(owed)} has no price, so the cash that covers it cannot be "
            f"set aside. Add its prices, or pass `hold={owed!r}` and the sum as `leave_cash`."
        )
    ended = (units != 0) & ~is_listed(market)
    locked = _locked(account, study, instructions.hold) & ~ended
    cash, unconfirmed = account.cash - instructions.leave_cash, np.zeros(len(units))
    cash += np.minimum(units, 0) @ (prices * ended)  # a delisted short is still owed
    ruled_out = _ruled_out(study) & ~ended & ~locked
    for jump in market.unsettled:
        if ruled_out[jump.column]:
            unconfirmed[jump.column] = units[jump.column]
            # A sale may raise nothing, and a short may cost the higher price to cover.
            cash += min(units[jump.column], 0) * max(prices[jump.column], jump.before)
    portfolio = Portfolio(np.where(ended, 0, units - unconfirmed), float(cash), prices)
    position = Position(
        portfolio, market.quoted[-1] > 0, locked, ruled_out, unconfirmed, outside,
        market.assets[ended].tolist(),
    )  # fmt: skip
    if portfolio.value <= 0 and (portfolio.units.any() or cash < 0 or not unconfirmed.any()):
        raise _nothing_to_invest(position, instructions.leave_cash)
    kept = portfolio.units @ (prices * locked)
    most_invested = portfolio.value * max(study.settings.constraints.invested.most, 1)
    if kept > 0 and kept > most_invested * (1 + _TOLERANCE):
        raise InputError(
            f"Selling all that `hold` allows still leaves the cash "
            f"{kept - portfolio.value:,.2f} short. Hold less, or leave less cash."
        )
    return position


def by_column(sizes: Mapping[Any, float], market: Market, what: str) -> tuple[Vector, list[Any]]:
    """Lay out `sizes` over the market's assets, and list the names that never had a price.

    `what` names the sizes in messages.
    """
    columns = match(sizes, market.assets, what)
    vector, outside = np.zeros(len(market.assets)), []
    for name, size in sizes.items():
        if name in columns and (market.quoted[:, columns[name]] > 0).any():
            vector[columns[name]] += size
        elif size:
            outside.append(name)
    return vector, outside


def is_listed(market: Market) -> Mask:
    """Return whether each asset has had a price lately, and so is not taken to be delisted."""
    return np.sum(market.quoted[-DELISTED_AFTER:] > 0, axis=0) > 0


def _locked(account: Account, study: Study, hold: Collection[Hashable]) -> Mask:
    """Return the mask of the assets in `hold`, and refuse any that is unknown or excluded."""
    assets = study.market.assets
    columns = match(hold, assets, "`hold`")
    for name in hold:
        if name not in columns and name not in account.holdings:
            raise unknown("asset to hold", name, [*account.holdings, *assets])
        if name in columns and assets[columns[name]] in study.settings.exclude:
            raise InputError(f"`exclude` would sell {name}, and `hold` keep it. Leave one out.")
    return np.isin(np.arange(len(assets)), [*columns.values()])


def _ruled_out(study: Study) -> Mask:
    """Return the mask of the assets that the user said not to own, which are sold at any price."""
    limits, status = study.settings.constraints, study.universe.status(len(study.market.dates) - 1)
    caps = {name: most for name, (_, most) in limits.bounds.items()}
    capped = study.asset_index.vector("bounds", caps, np.inf) == 0
    return np.isin(status, (BARRED, OUTSIDER)) | (capped & limits.long_only)


def _nothing_to_invest(position: Position, leave_cash: float) -> InputError:
    """Return the error for an account that has nothing to invest."""
    worth = f"The holdings and cash are worth {position.portfolio.value + leave_cash:,.2f}"
    unpriced = listing([*position.outside, *position.delisted])
    return InputError(
        (
            f"{worth}, no more than `leave_cash={leave_cash:g}`."
            if leave_cash
            else f"{worth}. Pass `cash`."
        )
        + (unpriced and f" These have no prices: {unpriced}.")
    )


def load_account(
    source: str | PathLike[str],
    prices: pd.DataFrame | Quotes,
    cash: float | None = None,
    *,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    asset_column: Column = None,
    quantity_column: Column = None,
) -> Account:
    """Read an account from a broker's export: its positions, and its cash if it lists that.

    Parameters
    ----------
    source
        A file with a column of assets and one of quantities.
    prices
        The prices that will size the orders. Their names and currency help to read the file.
    cash
        The cash to take in place of the file's.
    decimal
        The decimal mark in the file's numbers, where one such as 1,234 is ambiguous.
    encoding
        The file's text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    asset_column, quantity_column
        The headings, or the column numbers from 1, of the assets and of their quantities.

    Returns
    -------
    Account
        The quantities by asset, and the cash.
    """
    quotes = prices if isinstance(prices, Quotes) else Quotes(prices)
    options, assets = ReadOptions(decimal=decimal, encoding=encoding), quotes.prices.columns
    holdings, balances = read_statement(source, options, asset_column, quantity_column, assets)
    if cash is None:
        quoted_in = {str(asset).partition("/")[2].partition(":")[0] for asset in assets}
        currency = quotes.currency or (len(quoted_in) == 1 and quoted_in.pop()) or None
        with about(source):
            cash = spendable(balances, currency)
    return Account(holdings, cash)
