"""A simulated market supplies prices for examples and tests."""

import numpy as np
import pandas as pd

from schurfolio.errors import require_integer
from schurfolio.numerics.arrays import Matrix

_SECTORS = ("TECH", "BANK", "FUEL", "CARE", "SHOP", "GRID")
_DEGREES_OF_FREEDOM = 5  # of the shocks' Student t distribution


def simulated_market(
    assets: int = 60, rows: int = 2520, seed: int = 0, *, complete: bool = False
) -> pd.DataFrame:
    """Simulate weekday prices with sectors, fat tails, volatility clusters and drifting betas.

    Parameters
    ----------
    assets, rows
        The numbers of assets and of weekdays, which start on 2015-01-01.
    seed
        The same seed gives the same prices.
    complete
        If False, the last asset lists a third of the way in, and the first is delisted two thirds
        of the way in.

    Returns
    -------
    DataFrame of shape (rows, assets)
    """
    require_integer("assets", assets, 1)
    require_integer("rows", rows, 3)
    random = np.random.default_rng(seed)
    sectors = np.arange(assets) % len(_SECTORS)

    def ar1_paths(width: int, halflife: float) -> Matrix:
        """Draw `width` mean-reverting paths of unit variance."""
        persistence = 0.5 ** (1 / halflife)
        paths = random.standard_normal((rows, width))
        for row in range(1, rows):
            paths[row] = persistence * paths[row - 1] + np.sqrt(1 - persistence**2) * paths[row]
        return paths

    def shocks(width: int) -> Matrix:
        """Draw fat-tailed shocks of unit variance, whose volatility comes in clusters."""
        tails = random.standard_t(_DEGREES_OF_FREEDOM, (rows, width)) * np.sqrt(
            1 - 2 / _DEGREES_OF_FREEDOM
        )
        return tails * np.exp(0.3 * ar1_paths(width, halflife=40) - 0.09)

    betas = random.uniform(0.5, 1.4, assets) + 0.2 * ar1_paths(assets, halflife=250)
    loadings = random.uniform(0.6, 1.3, assets) + 0.3 * ar1_paths(assets, halflife=250)
    log_returns = (
        0.0003
        + 0.009 * betas * shocks(1)
        + 0.006 * loadings * shocks(len(_SECTORS))[:, sectors]
        + random.uniform(0.007, 0.018, assets) * shocks(assets)
    )
    prices = random.uniform(20, 200, assets) * np.exp(log_returns.cumsum(axis=0))
    if not complete and assets > 2:
        prices[: rows // 3, -1] = prices[2 * rows // 3 :, 0] = np.nan

    names = [f"{_SECTORS[sector]}{i // len(_SECTORS) + 1}" for i, sector in enumerate(sectors)]
    panel = pd.DataFrame(prices, pd.bdate_range("2015-01-01", periods=rows, name="date"), names)
    panel.attrs["source"] = f"SIMULATED market (seed {seed}), not real prices"
    return panel
