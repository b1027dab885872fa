"""Minimum variance under sector bounds and a turnover cap, per rebalance. One thread.

Usage: python benchmarks/constraints.py [PRICES]
"""

from collections.abc import Callable
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
from pypfopt import EfficientFrontier
from skfolio.moments import LedoitWolf as SkfolioLedoitWolf
from skfolio.optimization import MeanRisk
from skfolio.prior import EmpiricalPrior
from sklearn.covariance import LedoitWolf
from threadpoolctl import threadpool_limits
from timing import prices_from_arguments, race

import schurfolio as sf

WINDOW, STEP, ROWS = 252, 21, 1260
SECTORS, LEAST, MOST, TURNOVER = 10, 0.05, 0.15, 0.2
Rule = Callable[[np.ndarray, np.ndarray, np.ndarray | None], np.ndarray]


def pypfopt(returns: np.ndarray, sectors: np.ndarray, held: np.ndarray | None) -> np.ndarray:
    covariance = LedoitWolf(store_precision=False).fit(returns).covariance_
    frontier = EfficientFrontier(None, covariance * 252)
    frontier.add_constraint(lambda w: sectors @ w >= LEAST)
    frontier.add_constraint(lambda w: sectors @ w <= MOST)
    if held is not None:
        frontier.add_constraint(lambda w: cp.norm1(w - held) <= TURNOVER)
    frontier.min_volatility()
    return frontier.weights


def skfolio(returns: np.ndarray, sectors: np.ndarray, held: np.ndarray | None) -> np.ndarray:
    covariance = SkfolioLedoitWolf(store_precision=False, nearest=False)
    model = MeanRisk(
        prior_estimator=EmpiricalPrior(covariance_estimator=covariance),
        left_inequality=np.vstack([sectors, -sectors]),
        right_inequality=np.repeat([MOST, -LEAST], SECTORS),
        # Its own max_turnover caps each asset, not the sum.
        add_constraints=None if held is None else lambda w: cp.norm1(w - held) <= TURNOVER,
    )
    return model.fit(returns).weights_


def peer_backtest(prices: pd.DataFrame, rule: Rule) -> float:
    returns = np.ascontiguousarray(prices.pct_change().to_numpy()[1:])
    sectors = np.eye(SECTORS)[:, np.arange(prices.shape[1]) % SECTORS]
    held, earned = None, []
    for row in range(WINDOW, len(returns), STEP):
        weights = rule(returns[row - WINDOW : row], sectors, held)
        holdings = np.cumprod(1 + returns[row : row + STEP], axis=0) * weights
        values = holdings.sum(axis=1)
        held = holdings[-1] / values[-1]
        earned.append(values / np.append(1, values[:-1]) - 1)
    return float(np.concatenate(earned).var(ddof=1) * 252)


def our_backtest(prices: pd.DataFrame) -> float:
    constraints = sf.Constraints(
        groups={asset: place % SECTORS for place, asset in enumerate(prices)},
        group_bounds=dict.fromkeys(range(SECTORS), (LEAST, MOST)),
        max_turnover=TURNOVER,
    )
    result = sf.walk_forward(
        prices, "ledoit-wolf", "min-variance", window=WINDOW, rebalance=STEP, lag=0, cost_bps=0,
        constraints=constraints, jobs=1, keep=prices.columns,
    )  # fmt: skip
    return float(result.summary["variance"].item())


def main() -> None:
    panel = prices_from_arguments()[-ROWS:]
    rebalances = len(range(WINDOW, len(panel) - 1, STEP))
    print("| assets | ours, ms | PyPortfolioOpt, ms | skfolio, ms | ratio | variance over theirs |")
    print("|---|---|---|---|---|---|")
    for assets in (100, 400):
        prices = panel.iloc[:, :assets]
        runners = [partial(our_backtest, prices)]
        runners += [partial(peer_backtest, prices, rule) for rule in (pypfopt, skfolio)]
        variance, *theirs = (runner() for runner in runners)
        ours, *peers = (1e3 * seconds / rebalances for seconds in race(*runners, rounds=2))
        print(
            f"| {assets} | {ours:.2f} | {peers[0]:.1f} | {peers[1]:.1f} | {min(peers) / ours:.1f} "
            f"| {variance / theirs[0]:.4f}, {variance / theirs[1]:.4f} |"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
