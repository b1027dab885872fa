"""This package finds today's target weights, and the orders that take an account to them."""

from schurfolio.accounting import Account
from schurfolio.trading.files import save_trading_files
from schurfolio.trading.holdings import load_account
from schurfolio.trading.orders import Orders, plan_orders
from schurfolio.trading.targets import Targets
from schurfolio.trading.today import target_weights

__all__ = [
    "Account",
    "Orders",
    "Targets",
    "load_account",
    "plan_orders",
    "save_trading_files",
    "target_weights",
]
