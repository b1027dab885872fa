"""Walking forward through prices: when and what to decide, the decisions, and the books."""

from schurfolio.analysis import select_regression
from schurfolio.backtest.engine import walk_forward
from schurfolio.backtest.given import simulate

__all__ = ["select_regression", "simulate", "walk_forward"]
