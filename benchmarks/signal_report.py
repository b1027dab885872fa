"""A signal's report beside alphalens-reloaded, each in a process of its own.

Both get a month's reversal, four horizons and five quantiles, and give the ICs, the quantiles'
returns, the turnover and the signal's persistence. Without prices, on simulated ones.

Usage: python benchmarks/signal_report.py [[PRICES] BROAD_PRICES]
"""

import contextlib
import io
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pandas as pd

import schurfolio as sf

HORIZONS = (1, 5, 21, 63)
Report = Callable[[pd.DataFrame, pd.DataFrame], object]


def ours(prices: pd.DataFrame, signal: pd.DataFrame) -> object:
    return sf.signal_report(prices, signal, HORIZONS).verdict


def theirs(prices: pd.DataFrame, signal: pd.DataFrame) -> object:
    from alphalens import performance, utils

    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        data = utils.get_clean_factor_and_forward_returns(
            signal.shift(1).iloc[253:].stack(), prices, periods=HORIZONS, max_loss=1
        )
        return (
            performance.factor_information_coefficient(data),
            performance.mean_return_by_quantile(data),
            [
                performance.quantile_turnover(data["factor_quantile"], quantile, horizon)
                for quantile in (1, 5)
                for horizon in HORIZONS
            ],
            performance.factor_rank_autocorrelation(data),
        )


def measure(report: Report, path: str | None) -> tuple[float, float]:
    """Return the seconds of one call, and the process's peak memory in GB as Linux reports it."""
    prices = pd.read_parquet(path) if path else sf.simulated_market(assets=1839, rows=2659)
    signal = 1 - prices / prices.shift(21)
    report(prices.iloc[:400, :20], signal.iloc[:400, :20])  # loads the modules and kernels
    began = time.perf_counter()
    report(prices, signal)
    seconds = time.perf_counter() - began
    status = Path("/proc/self/status").read_text()
    return seconds, int(status.partition("VmHWM:")[2].split()[0]) / 2**20


def main() -> None:
    path, figures = sys.argv[-1] if sys.argv[1:] else None, []
    for title, report in (("schurfolio", ours), ("alphalens", theirs)):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            figures.append(pool.submit(measure, report, path).result())
        print("{}: {:.2f} s, {:.2f} GB".format(title, *figures[-1]), flush=True)
    (fast, small), (slow, large) = figures
    print(f"{slow / fast:.0f} times faster, in {small / large:.0%} of the memory")


if __name__ == "__main__":
    main()
