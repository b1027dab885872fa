"""This module describes a real account, as its owner reports it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from schurfolio.errors import as_mapping, require_number


@dataclass(frozen=True)
class Account:
    """An account lists the positions and the cash that you hold with a broker.

    Parameters
    ----------
    holdings
        The number of shares or coins by asset, which is negative for a short.
    cash
        The money in the account, in the currency of the prices.
    """

    holdings: Mapping[Any, float] = field(default_factory=dict)
    cash: float = 0.0

    def __post_init__(self) -> None:
        require_number("cash", self.cash)
        object.__setattr__(self, "holdings", as_mapping("holdings", self.holdings))
        for asset, quantity in self.holdings.items():
            require_number(f"The quantity of {asset}", quantity)
