"""Real holdings, matched by name to a panel's assets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from schurfolio.arrays import Mask, Vector
from schurfolio.backtest.market import Market
from schurfolio.errors import InputError, as_mapping, listing, require_number
from schurfolio.names import match


def is_cash(name: object) -> bool:
    return bool(re.search("cash|^(usd[tc]?|eur|gbp)$", str(name), re.IGNORECASE))


class Position(NamedTuple):
    """An account over a market's assets, on its last row."""

    units: Vector
    prices: Vector  # the last known; 0 if there never was one
    priced: Mask  # on the last row, so that it can be traded
    value: float  # with the cash, and without the holdings outside the market
    outside: list[Any]

    @property
    def weights(self) -> Vector | None:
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

    def position(self, market: Market) -> Position:
        """The account's quantities, prices and value on the last row of a `market`."""
        prices = market.panel.ffill().iloc[-1].fillna(0).to_numpy(float, copy=True)
        units, outside = np.zeros(len(prices)), []
        columns = match(self.holdings, market.assets, "holdings")
        for name, quantity in self.holdings.items():
            if name in columns and prices[columns[name]]:
                units[columns[name]] += quantity
            elif quantity:
                outside.append(name)
        if not units.any() and (unmatched := [name for name in outside if not is_cash(name)]):
            raise InputError(
                f"None of the holdings ({listing(unmatched)}) is in the prices "
                f"({listing(market.assets, 3)}), so all would be bought again. Use the prices' "
                "names or pass `asset_column`; if none is meant to match, leave the holdings out."
            )
        market.require_believable(units != 0)
        value = self.cash + units @ prices
        if value <= 0:
            strangers = f" These have no prices: {listing(outside)}." if outside else ""
            raise InputError(f"The holdings and cash are worth {value:g}. Pass `cash`.{strangers}")
        return Position(units, prices, market.quoted[-1] > 0, float(value), outside)
