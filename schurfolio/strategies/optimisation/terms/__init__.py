"""Constraints and costs. Each term has its settings, checks, limits and messages in one class."""

from schurfolio.declared import documented
from schurfolio.strategies.optimisation.terms.active import Active, Exposures
from schurfolio.strategies.optimisation.terms.budget import Budget, Leverage
from schurfolio.strategies.optimisation.terms.costs import Costs
from schurfolio.strategies.optimisation.terms.groups import Groups
from schurfolio.strategies.optimisation.terms.trading import Turnover
from schurfolio.strategies.optimisation.terms.weights import Positions

__all__ = ["Constraints", "Costs"]


class Constraints(Turnover, Exposures, Active, Leverage, Groups, Positions, Budget):
    """Limits on target weights. Weights are fractions of the book's value: 0.1 is 10%."""


Constraints.__doc__ = documented(Constraints, Constraints)
