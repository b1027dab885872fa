"""What the benchmarks share: their prices, and a fair stopwatch."""

import sys
import time
from collections.abc import Callable

import pandas as pd

import schurfolio as sf


def prices_from_arguments() -> pd.DataFrame:
    """The complete panel named on the command line, or a simulated one of the same size."""
    if len(sys.argv) > 1:
        return sf.load_prices(sys.argv[1])
    return sf.simulated_market(assets=400, rows=4169, complete=True)


def race(*runners: Callable[[], object], rounds: int = 3) -> list[float]:
    """Each runner's best time in seconds. They take turns, so a busy spell slows all alike."""
    best = [float("inf")] * len(runners)
    for _ in range(rounds):
        for lane, runner in enumerate(runners):
            began = time.perf_counter()
            runner()
            best[lane] = min(best[lane], time.perf_counter() - began)
    return best
