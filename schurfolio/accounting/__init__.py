"""This package keeps an account's positions and cash, charges its costs, and plans its orders."""

from schurfolio.accounting.account import Account
from schurfolio.accounting.costs import Cost, MarketDay

__all__ = ["Account", "Cost", "MarketDay"]
