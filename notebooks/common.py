"""What the notebooks share: their size, and real prices where there are any."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import schurfolio as sf

QUICK = bool(os.environ.get("SCHURFOLIO_QUICK"))  # a reduced size, for the tests
PANELS = Path(os.environ.get("SCHURFOLIO_PANELS", "../../shared/data/panels"))
plt.rcParams.update({"figure.figsize": (6.5, 3.4), "figure.dpi": 80})


def panel(name: str) -> pd.DataFrame:
    """A real panel from the folder in $SCHURFOLIO_PANELS, or else a simulated stand-in."""
    path = PANELS / f"{name}.parquet"
    if path.exists():
        prices = sf.load_prices(path)
    else:
        print(f"{name} is not at hand, so these prices are SIMULATED.")
        prices = sf.simulated_market(assets=72, seed=sum(name.encode()), complete=True)
    return prices.iloc[-500:, :30] if QUICK else prices
