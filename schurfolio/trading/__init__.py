"""This package finds today's target weights, the orders that reach them, and any book's risk."""

from schurfolio.accounting import Account
from schurfolio.trading.any_book import portfolio_risk
from schurfolio.trading.book_risk import PortfolioRisk
from schurfolio.trading.files import save_risk_report, save_trading_files
from schurfolio.trading.holdings import load_account
from schurfolio.trading.orders import Orders, plan_orders
from schurfolio.trading.targets import Targets
from schurfolio.trading.today import target_weights

__all__ = [
    "Account",
    "Orders",
    "PortfolioRisk",
    "Targets",
    "load_account",
    "plan_orders",
    "portfolio_risk",
    "save_risk_report",
    "save_trading_files",
    "target_weights",
]
