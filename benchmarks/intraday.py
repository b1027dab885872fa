"""`intraday`'s time beside `adaptive`'s on the daily closes, and its memory on a large panel.

Usage: python benchmarks/intraday.py [HOURLY_PRICES]
"""

import resource
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
from timing import race

import schurfolio as sf

backtest = partial(sf.walk_forward, allocators="min-variance", jobs=1)


def simulated_hours(coins: int, days: int, ragged: bool = False) -> pd.DataFrame:
    """One factor. If `ragged`, with listings, delistings, missing hours and impossible prints."""
    random, rows = np.random.default_rng(0), 24 * days
    market, prices = 0.006 * random.standard_normal(rows), np.empty((coins, rows))
    for coin, own in enumerate(prices):
        moves = random.uniform(0.7, 1.3) * market + 0.006 * random.standard_normal(rows)
        own[:] = np.exp(moves.cumsum())
        if ragged:
            own[random.integers(rows)] *= 1000 if coin % 10 == 0 else 1
            own[random.integers(rows, size=rows // 1000)] = np.nan
            own[: random.integers(rows // 2) if coin % 7 == 0 else 0] = np.nan
            own[random.integers(rows // 2, rows) if coin % 23 == 0 else rows :] = np.nan
    hours = pd.date_range("2019", periods=rows, freq="h")
    return pd.DataFrame(prices.T, hours, [f"C{coin}" for coin in range(coins)], copy=False)


def main() -> None:
    hours = sf.load_prices(sys.argv[1]) if len(sys.argv) > 1 else simulated_hours(72, 999)
    days = hours.resample("1D").last()
    slow, quick = race(
        lambda: backtest(hours, "intraday", trade_on="1d").summary,
        lambda: backtest(days, "adaptive").summary,
        rounds=15,
    )
    print(
        f"{hours.shape[1]} coins, monthly: intraday {slow:.3f} s, adaptive on the closes "
        f"{quick:.3f} s, ratio {slow / quick:.1f}"
    )
    hours, began = simulated_hours(500, 5 * 365, ragged=True), time.perf_counter()
    backtest(hours, "intraday", trade_on="1d")
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    seconds = time.perf_counter() - began
    print(f"500 coins, five years of hours: {seconds:.1f} s, {peak:.2f} GB at the process's peak")


if __name__ == "__main__":
    main()
