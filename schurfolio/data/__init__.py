"""Sources in, an aligned price panel out."""

from schurfolio.data.calendar import periods_per_year
from schurfolio.data.panel import as_panel
from schurfolio.data.simulated import simulated_market
from schurfolio.data.sources import load_prices

__all__ = ["as_panel", "load_prices", "periods_per_year", "simulated_market"]
