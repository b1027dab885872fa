"""A real account, as its owner describes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from schurfolio.errors import as_mapping, require_number


@dataclass(frozen=True)
class Account:
    """What a brokerage account holds.

    Parameters
    ----------
    holdings
        Shares or coins by asset, negative for a short.
    cash
        The money in it, in the prices' currency.
    """

    holdings: Mapping[Any, float] = field(default_factory=dict)
    cash: float = 0.0

    def __post_init__(self) -> None:
        require_number("cash", self.cash)
        object.__setattr__(self, "holdings", as_mapping("holdings", self.holdings))
        for asset, quantity in self.holdings.items():
            require_number(f"The quantity of {asset}", quantity)
