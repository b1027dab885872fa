"""Real holdings, matched by name to a panel's assets."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from schurfolio.arrays import Mask, Vector
from schurfolio.backtest.market import Market
from schurfolio.errors import InputError, listing, require_number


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
    """Quantities by asset, and cash in the prices' currency."""

    holdings: Mapping[Any, float] = field(default_factory=dict)
    cash: float = 0.0

    def __post_init__(self) -> None:
        require_number("cash", self.cash)
        for asset, quantity in self.holdings.items():
            require_number(f"The quantity of {asset}", quantity)

    def position(self, market: Market) -> Position:
        prices = market.panel.ffill().iloc[-1].fillna(0).to_numpy(float, copy=True)
        units, outside = np.zeros(len(prices)), []
        spellings: dict[str, set[int]] = {}
        for column, asset in enumerate(map(str, market.assets)):
            for name in (asset, asset.partition("/")[0]):
                spellings.setdefault(_bare(name), set()).add(column)
        for name, quantity in self.holdings.items():
            # Taking brk.b or BTC for a stranger to BRK-B or BTC/USDT would buy it a second time.
            exact = name in market.columns
            columns = [market.columns.get_loc(name)] if exact else [*spellings.get(_bare(name), ())]
            if len(columns) > 1:
                raise InputError(f"The holding {name} could be {listing(market.assets[columns])}.")
            if columns and prices[columns[0]]:
                units[columns[0]] += quantity
            elif quantity:
                outside.append(name)
        value = self.cash + units @ prices
        if value <= 0:
            strangers = f" These have no prices: {listing(outside)}." if outside else ""
            raise InputError(f"The holdings and cash are worth {value:g}. Pass --cash.{strangers}")
        return Position(units, prices, market.prices[-1] > 0, float(value), outside)


def _bare(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())
