"""A simulated market that is as ragged as a real one, and the time that a backtest takes on it."""

import resource
import sys
import time

import numpy as np
import pandas as pd

import schurfolio as sf

SECTORS = 10


def ragged_market(assets: int = 3601, rows: int = 2520, seed: int = 0) -> pd.DataFrame:
    """Return the daily prices of stocks that list, delist, halt and miss prints.

    Returns come from a market factor, a sector's factor and fat-tailed noise. A third of the stocks
    list late and a fifth delist. A halted stock repeats its price for two to twelve weeks, and then
    catches up in one jump. Half of the stocks halt, about once in two years.
    """
    rng = np.random.default_rng(seed)
    market = 0.01 * rng.standard_t(5, rows) * np.sqrt(3 / 5)
    sectors = 0.006 * rng.standard_normal((SECTORS, rows))
    prices = np.empty((assets, rows))
    for asset, path in enumerate(prices):  # one at a time, so that the backtest sets peak memory
        noise = 0.015 * rng.lognormal(0, 0.4) * rng.standard_t(4, rows) * np.sqrt(1 / 2)
        returns = rng.normal(1, 0.3) * market + sectors[asset % SECTORS] + noise
        path[:] = 50 * np.exp(np.cumsum(returns))
        for start in rng.integers(rows, size=rng.poisson(rows / 504) * (rng.random() < 0.5)):
            path[start : start + rng.integers(10, 61)] = path[start]
        path[rng.random(rows) < 0.002 * (rng.random() < 0.3)] = np.nan
        first = rng.integers(rows) if rng.random() < 1 / 3 else 0
        path[:first] = np.nan
        if rng.random() < 1 / 5:
            path[rng.integers(first, rows) + 1 :] = np.nan
    dates = pd.bdate_range("2010-01-04", periods=rows)
    return pd.DataFrame(prices.T, dates, [f"S{asset:04}" for asset in range(assets)], copy=False)


def main() -> None:
    sf.walk_forward(ragged_market(200, 600), "diagonal", "min-variance", jobs=1)  # compiles
    print("| assets | CPU seconds | peak GB |\n|---|---|---|")
    for assets in (3601, 5000):
        prices, start = ragged_market(assets), time.process_time()
        sf.walk_forward(prices, "diagonal", "min-variance", jobs=1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        peak /= 1e9 if sys.platform == "darwin" else 1e9 / 1024
        print(f"| {assets:,} | {time.process_time() - start:.1f} | {peak:.2f} |")


if __name__ == "__main__":
    main()
