"""Walking forward through prices: decisions, books and results."""

from schurfolio.backtest.engine import walk_forward
from schurfolio.backtest.result import Result

__all__ = ["Result", "walk_forward"]
