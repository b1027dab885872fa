"""Constraints and costs. Each term has its settings, checks, limits and messages in one class."""

from schurfolio.accounting.costs import Costs
from schurfolio.config.declared import documented
from schurfolio.strategies.constraints.active import Active, Exposures
from schurfolio.strategies.constraints.budget import Budget, Leverage
from schurfolio.strategies.constraints.groups import Groups
from schurfolio.strategies.constraints.trading import Turnover
from schurfolio.strategies.constraints.weights import Positions

__all__ = ["Constraints", "Costs"]


class Constraints(Turnover, Exposures, Active, Leverage, Groups, Positions, Budget):
    """Limits on target weights. Weights are fractions of the book's value: 0.1 is 10%."""


Constraints.__doc__ = documented(Constraints, Constraints)
