"""Realised over forecast risk of optimised neutral and active books, by estimator.

Usage: python benchmarks/calibration.py PANEL... [-e ESTIMATOR]...
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd

import schurfolio as sf

SIGNALS = ("momentum", "reversal", "noise")


def ratios(prices: pd.DataFrame, estimators: list[str]) -> pd.Series:
    """By estimator, book and signal. Each book's limit is a fifth of equal weights' volatility."""
    returns = prices.pct_change().mean(axis=1)
    limit = 0.2 * returns.std() * np.sqrt(sf.data.periods_per_year(prices.index))
    books = {
        "neutral": sf.Constraints(
            long_only=False, budget=0, target_volatility=limit, exposure_bounds={"beta": (0, 0)}
        ),
        "active": sf.Constraints(max_tracking_error=limit),
    }
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=prices.shape), prices.index)
    summary = sf.walk_forward(
        prices, estimators, {name: f"max-return:signal={name}" for name in SIGNALS},
        signals={"noise": noise.set_axis(prices.columns, axis=1)[::63]}, ic=0.05, benchmark="equal",
        cost_bps=0, jobs=1, vary={"constraints": books},
    ).summary  # fmt: skip
    neutral = summary.index.get_level_values("constraints") == "neutral"
    total = summary["volatility"] / summary["forecast_volatility"]
    return total.where(neutral, summary["tracking_error"] / summary["forecast_tracking_error"])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("panels", nargs="+", type=Path)
    parser.add_argument("-e", dest="estimators", action="append")
    given = parser.parse_args()
    estimators = given.estimators or ["ledoit-wolf", "nls", "adaptive"]
    table = pd.DataFrame(
        {path.stem: ratios(sf.load_prices(path), estimators) for path in given.panels}
    )
    table["geometric mean"] = np.exp(np.log(table).mean(axis=1))
    print(table.reorder_levels([0, 2, 1]).sort_index().round(2).to_string())


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main()
