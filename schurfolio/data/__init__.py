"""Loading prices into an aligned panel, and checking them."""

from schurfolio.data.calendar import periods_per_year
from schurfolio.data.checks import audit, coverage
from schurfolio.data.holdings import load_holdings
from schurfolio.data.lists import load_bounds, load_costs, load_groups, load_members, load_numbers
from schurfolio.data.lots import Lot, load_lots
from schurfolio.data.panel import as_panel
from schurfolio.data.quotes import Quotes
from schurfolio.data.simulated import simulated_market
from schurfolio.data.sources import load_prices, load_quotes
from schurfolio.data.tables import load_benchmark, load_dated_costs, load_table, load_values

__all__ = [
    "Lot",
    "Quotes",
    "as_panel",
    "audit",
    "coverage",
    "load_benchmark",
    "load_bounds",
    "load_costs",
    "load_dated_costs",
    "load_groups",
    "load_holdings",
    "load_lots",
    "load_members",
    "load_numbers",
    "load_prices",
    "load_quotes",
    "load_table",
    "load_values",
    "periods_per_year",
    "simulated_market",
]
