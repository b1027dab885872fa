"""Loading prices into an aligned panel, and checking them."""

from schurfolio.data.calendar import periods_per_year
from schurfolio.data.checks import audit, coverage
from schurfolio.data.holdings import load_holdings
from schurfolio.data.lists import load_bounds, load_costs, load_groups, load_members
from schurfolio.data.lots import Lot, load_lots
from schurfolio.data.panel import as_panel
from schurfolio.data.quotes import Quotes
from schurfolio.data.simulated import simulated_market
from schurfolio.data.sources import load_prices, load_quotes
from schurfolio.data.weights import load_weights

__all__ = [
    "Lot",
    "Quotes",
    "as_panel",
    "audit",
    "coverage",
    "load_bounds",
    "load_costs",
    "load_groups",
    "load_holdings",
    "load_lots",
    "load_members",
    "load_prices",
    "load_quotes",
    "load_weights",
    "periods_per_year",
    "simulated_market",
]
