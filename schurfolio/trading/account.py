"""Real holdings, matched by name to a panel's assets."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schurfolio.accounting.books import DELISTED_AFTER
from schurfolio.backtest.market.universe import BARRED, OUTSIDER
from schurfolio.backtest.study import Study
from schurfolio.config.loading import Column, DecimalMark, ReadOptions
from schurfolio.config.names import match
from schurfolio.data import Quotes
from schurfolio.data.readers.balances import is_cash, spendable
from schurfolio.data.readers.holdings import read_statement
from schurfolio.data.readers.text import about
from schurfolio.errors import InputError, as_mapping, listing, require_number, unknown
from schurfolio.numerics.arrays import Mask, Vector

_NOISE = 1e-12  # of the value


class Instructions(NamedTuple):
    """What an account's owner asks of today's orders, as `target_weights` was told it."""

    hold: Collection[Hashable] = ()
    leave_cash: float = 0.0


class Position(NamedTuple):
    """The part of an account that is to be invested, over a market's assets on its last row.

    Attributes
    ----------
    units, cash
        What counts in its value. The cash is what may be spent, and is negative if some must be
        raised.
    prices
        The last that traded; 0 if there never was one.
    priced, locked, ruled_out
        Whether each asset has a price on the day, and whether its owner has said to hold it, or to
        be out of it.
    unconfirmed
        The units that the owner has said to close, but whose price is in doubt. They do not count.
    outside, delisted
        The other holdings that do not count: those that the prices lack, and those that ended.
    """

    units: Vector
    cash: float
    prices: Vector
    priced: Mask
    locked: Mask
    ruled_out: Mask
    unconfirmed: Vector
    outside: list[Any]
    delisted: list[Any]

    @property
    def value(self) -> float:
        return float(self.cash + self.units @ self.prices)

    @property
    def weights(self) -> Vector | None:
        """As fractions of the value; None before the first purchase."""
        return self.units * self.prices / self.value if self.units.any() else None


@dataclass(frozen=True)
class Account:
    """What a brokerage account holds.

    Parameters
    ----------
    holdings
        Shares or coins by asset, negative for a short.
    cash
        In the prices' currency.
    """

    holdings: Mapping[Any, float] = field(default_factory=dict)
    cash: float = 0.0

    def __post_init__(self) -> None:
        require_number("cash", self.cash)
        object.__setattr__(self, "holdings", as_mapping("holdings", self.holdings))
        for asset, quantity in self.holdings.items():
            require_number(f"The quantity of {asset}", quantity)

    def position(self, study: Study, instructions: Instructions) -> Position:
        """The account on the last row of a `study`, under its owner's `instructions`."""
        market = study.market
        prices, units, outside = market.trading_prices(), np.zeros(len(market.assets)), []
        columns = match(self.holdings, market.assets, "holdings")
        for name, quantity in self.holdings.items():
            if name in columns and prices[columns[name]]:
                units[columns[name]] += quantity
            elif quantity:
                outside.append(name)
        strangers = [
            name for name in outside if not is_cash(name) and name not in instructions.hold
        ]
        if strangers and not units.any():
            raise InputError(
                f"None of the holdings ({listing(strangers)}) is in the prices "
                f"({listing(market.assets, 3)}), so all would be bought again. Use the prices' "
                "names or pass `asset_column`; if none is meant to match, leave the holdings out."
            )
        if owed := [name for name in strangers if self.holdings[name] < 0]:
            raise InputError(
                f"The short in {listing(owed)} has no price, so the cash that covers it cannot be "
                f"set aside. Add its prices, or pass `hold={owed!r}` and the sum as `leave_cash`."
            )
        ended = (units != 0) & ~(market.quoted[-DELISTED_AFTER:] > 0).any(axis=0)
        locked = self._locked(study, instructions.hold) & ~ended
        cash, unconfirmed = self.cash - instructions.leave_cash, np.zeros(len(units))
        cash += np.minimum(units, 0) @ (prices * ended)  # a delisted short is still owed
        ruled_out = _ruled_out(study) & ~ended & ~locked
        for jump in market.unsettled:
            if ruled_out[jump.column]:
                unconfirmed[jump.column] = units[jump.column]
                # A sale may raise nothing, and a short may cost the higher price to cover.
                cash += min(units[jump.column], 0) * max(prices[jump.column], jump.before)
        position = Position(
            np.where(ended, 0, units - unconfirmed), float(cash), prices, market.quoted[-1] > 0,
            locked, ruled_out, unconfirmed, outside, market.assets[ended].tolist(),
        )  # fmt: skip
        if position.value <= 0 and (position.units.any() or cash < 0 or not unconfirmed.any()):
            raise _worthless(position, instructions.leave_cash)
        kept = position.units @ (prices * locked)
        if kept > 0 and kept > position.value * max(study.settings.constraints.invested.most, 1) * (
            1 + _NOISE
        ):
            raise InputError(
                f"Selling all that `hold` allows still leaves the cash "
                f"{kept - position.value:,.2f} short. Hold less, or leave less cash."
            )
        return position

    def _locked(self, study: Study, hold: Collection[Hashable]) -> Mask:
        assets = study.market.assets
        columns = match(hold, assets, "`hold`")
        for name in hold:
            if name not in columns and name not in self.holdings:
                raise unknown("asset to hold", name, [*self.holdings, *assets])
            if name in columns and assets[columns[name]] in study.settings.exclude:
                raise InputError(f"`exclude` would sell {name}, and `hold` keep it. Leave one out.")
        return np.isin(np.arange(len(assets)), [*columns.values()])


def _ruled_out(study: Study) -> Mask:
    """The assets that the user has said not to own, so that they are sold at any price."""
    limits, status = study.settings.constraints, study.universe.status(len(study.market.dates) - 1)
    caps = {name: most for name, (_, most) in limits.bounds.items()}
    capped = study.asset_index.vector("bounds", caps, np.inf) == 0
    return np.isin(status, (BARRED, OUTSIDER)) | (capped & limits.long_only)


def _worthless(position: Position, leave_cash: float) -> InputError:
    worth = f"The holdings and cash are worth {position.value + leave_cash:,.2f}"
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
        Those that orders will be sized by. Their names and currency help to read the file.
    cash
        The cash to take in place of the file's.
    decimal, encoding, asset_column, quantity_column
        As for `load_holdings`.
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
