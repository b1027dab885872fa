"""A whole backtest through `sf.walk_forward`, beside the fastest peers in a loop. One thread.

Usage: python benchmarks/peers.py [PRICES]
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from allocation._schur.bridge import bisection_tree, bridge_weights
from pypfopt import EfficientFrontier
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform
from sklearn.covariance import LedoitWolf
from threadpoolctl import threadpool_limits
from timing import prices_from_arguments, race

import schurfolio as sf

WINDOW, STEP = 252, 21
Rule = Callable[[np.ndarray], np.ndarray]


def peer_tree(covariance: np.ndarray) -> tuple:
    deviations = np.sqrt(covariance.diagonal())
    distances = np.sqrt(np.abs(1 - covariance / np.outer(deviations, deviations)) / 2)
    order = leaves_list(linkage(squareform(distances, checks=False), "ward"))
    return bisection_tree(order)


def peer_schur(covariance: np.ndarray) -> np.ndarray:
    return bridge_weights(covariance, peer_tree(covariance), gamma=0.5, eta=0.5)


def peer_min_variance(covariance: np.ndarray) -> np.ndarray:
    frontier = EfficientFrontier(None, covariance * 252)  # annualised, as its solver expects
    frontier.min_volatility()
    return frontier.weights


def peer_backtest(prices: pd.DataFrame, rule: Rule) -> float:
    """The annualised variance. It checks no eligibility and skips the precision matrix."""
    returns = np.ascontiguousarray(prices.pct_change().to_numpy()[1:])
    earned = []
    for row in range(WINDOW, len(returns), STEP):
        fitted = LedoitWolf(store_precision=False).fit(returns[row - WINDOW : row])
        values = np.cumprod(1 + returns[row : row + STEP], axis=0) @ rule(fitted.covariance_)
        earned.append(values / np.append(1, values[:-1]) - 1)
    return float(np.concatenate(earned).var(ddof=1) * 252)


def our_backtest(prices: pd.DataFrame, allocator: str, long_only: bool) -> float:
    result = sf.walk_forward(
        prices, "ledoit-wolf", allocator, window=WINDOW, rebalance=STEP, lag=0, cost_bps=0,
        constraints=sf.Constraints(long_only=long_only), jobs=1, keep=prices.columns,
    )  # fmt: skip
    return float(result.returns.to_numpy().var(ddof=1) * 252)


JOBS = {
    "Schur 0.5, long-short": ("schur:gamma=0.5", False, peer_schur),
    "minimum variance, long-only": ("min-variance", True, peer_min_variance),
}


def main() -> None:
    panel = prices_from_arguments()
    rebalances = len(range(WINDOW, len(panel) - 1, STEP))
    print("| job | assets | ours, ms | peer, ms | ratio | variance, ours over peer's |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for job, (allocator, long_only, rule) in JOBS.items():
        for assets in (20, 100, 400):
            prices = panel.iloc[:, :assets]
            ours = partial(our_backtest, prices, allocator, long_only)
            peer = partial(peer_backtest, prices, rule)
            agreement = ours() / peer()  # also warms both up
            our_time, peer_time = (1e3 * seconds / rebalances for seconds in race(ours, peer))
            ratios.append(peer_time / our_time)
            print(
                f"| {job} | {prices.shape[1]} | {our_time:.3f} | {peer_time:.2f} "
                f"| {peer_time / our_time:.1f} | {agreement:.4f} |",
                flush=True,
            )
    print(f"\nGeometric mean of the ratios: {np.exp(np.log(ratios).mean()):.1f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
