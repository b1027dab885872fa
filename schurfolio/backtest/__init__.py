"""Walking forward through prices: decisions, books, results and trading files."""

from schurfolio.backtest.account import Account
from schurfolio.backtest.engine import walk_forward
from schurfolio.backtest.orders import Orders, plan_orders
from schurfolio.backtest.result import Result, load_result
from schurfolio.backtest.settings import Settings
from schurfolio.backtest.significance import confidence_set, variance_test
from schurfolio.backtest.targets import Targets, target_weights
from schurfolio.backtest.trading_files import save_trading_files
from schurfolio.backtest.whitening import select_regression

__all__ = [
    "Account",
    "Orders",
    "Result",
    "Settings",
    "Targets",
    "confidence_set",
    "load_result",
    "plan_orders",
    "save_trading_files",
    "select_regression",
    "target_weights",
    "variance_test",
    "walk_forward",
]
