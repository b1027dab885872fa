"""An account's positions and cash, the costs that it pays, and the orders that change it."""

from schurfolio.accounting.account import Account
from schurfolio.accounting.costs import Cost, MarketDay

__all__ = ["Account", "Cost", "MarketDay"]
