"""Backtests of the optimisers, beside a cvxpy loop and PyPortfolioOpt. One thread.

Usage: python benchmarks/optimisers.py [PRICES]
"""

import warnings
from collections.abc import Callable
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
from pypfopt import EfficientCVaR, EfficientFrontier, objective_functions
from sklearn.covariance import LedoitWolf
from threadpoolctl import threadpool_limits
from timing import prices_from_arguments, race

import schurfolio as sf

WINDOW, STEP, YEAR = 252, 21, 252
AVERSION, VOLATILITY, ERROR, ACTIVE = 5, 0.06, 0.03, 0.01
Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the window, and expected returns


def covariance(returns: np.ndarray) -> np.ndarray:
    return YEAR * LedoitWolf(store_precision=False).fit(returns).covariance_


def by_cvxpy(job: str, returns: np.ndarray, mu: np.ndarray) -> np.ndarray:
    w, equal = cp.Variable(len(mu)), np.full(len(mu), 1 / len(mu))
    rules = [cp.sum(w) == 1, w >= 0]
    if job == "CVaR":
        level = cp.Variable()
        gain = -level - cp.sum(cp.pos(-returns @ w - level)) / (0.05 * len(returns))
    elif job == "mean-variance":
        gain = mu @ w - AVERSION / 2 * cp.quad_form(w, cp.psd_wrap(covariance(returns)))
    else:
        root, gain = np.linalg.cholesky(risk := covariance(returns)).T, mu @ w
        if job == "neutral book":
            rules = [cp.sum(w) == 0, equal @ risk @ w == 0, cp.norm(root @ w) <= VOLATILITY]
        else:
            rules += [
                cp.norm(root @ (w - equal)) <= ERROR,
                w <= equal + ACTIVE,
                w >= equal - ACTIVE,
            ]
    cp.Problem(cp.Maximize(gain), rules).solve()
    return w.value


def by_pypfopt(job: str, returns: np.ndarray, mu: np.ndarray) -> np.ndarray:
    equal = np.full(len(mu), 1 / len(mu))
    if job == "CVaR":
        (model := EfficientCVaR(mu, returns)).min_cvar()
    elif job == "mean-variance":
        (model := EfficientFrontier(mu, covariance(returns))).max_quadratic_utility(AVERSION)
    elif job == "neutral book":
        model = EfficientFrontier(mu, risk := covariance(returns), (-1, 1))
        model.add_constraint(lambda w: equal @ risk @ w == 0)
        # efficient_risk refuses a target below the least volatility of an invested book.
        model.add_constraint(lambda w: cp.sum(w) == 0)
        model.add_constraint(lambda w: cp.quad_form(w, cp.psd_wrap(risk)) <= VOLATILITY**2)
        model.convex_objective(lambda w: -mu @ w, weights_sum_to_one=False)
    else:
        bounds = max(equal[0] - ACTIVE, 0), equal[0] + ACTIVE
        model = EfficientFrontier(mu, risk := covariance(returns), bounds, solver="CLARABEL")
        error = partial(objective_functions.ex_ante_tracking_error, benchmark_weights=equal)
        model.add_constraint(lambda w: error(w, cp.psd_wrap(risk)) <= ERROR**2)
        model.convex_objective(lambda w: -mu @ w)
    return model.weights


JOBS = {
    "mean-variance": ("mean-variance", {}, None),
    "neutral book": (
        "max-return",
        {"long_only": False, "budget": 0, "target_volatility": VOLATILITY,
         "exposure_bounds": {"beta": (0, 0)}},
        None,
    ),
    "enhanced index": (
        "max-return", {"max_tracking_error": ERROR, "max_active_weight": ACTIVE}, "equal"
    ),
    "CVaR": ("min-cvar", {}, None),
}  # fmt: skip


def peer_backtest(prices: pd.DataFrame, signal: pd.DataFrame, rule: Rule) -> float:
    returns, earned = np.ascontiguousarray(prices.pct_change().to_numpy()[1:]), []
    for row, mu in zip(range(WINDOW, len(returns), STEP), signal.to_numpy(), strict=False):
        weights = rule(returns[row - WINDOW : row], mu)
        values = 1 + (np.cumprod(1 + returns[row : row + STEP], axis=0) - 1) @ weights
        earned.append(values / np.append(1, values[:-1]) - 1)
    return float(np.concatenate(earned).var(ddof=1))


def our_backtest(prices: pd.DataFrame, signal: pd.DataFrame, job: str) -> float:
    allocator, limits, benchmark = JOBS[job]
    result = sf.walk_forward(
        prices, "ledoit-wolf", allocator, window=WINDOW, rebalance=STEP, lag=0, cost_bps=0, jobs=1,
        signals={"mu": signal}, constraints=sf.Constraints(**limits), benchmark=benchmark,
        keep=prices.columns,
    )  # fmt: skip
    return float(result.returns.to_numpy().var(ddof=1))


def main() -> None:
    panel, ratios = prices_from_arguments(), {job: [] for job in JOBS}
    print("| job | assets | ours, ms | cvxpy, ms | PyPortfolioOpt, ms | ratio | variance ratio |")
    print("|---|---|---|---|---|---|---|")
    for job in JOBS:
        for assets, rebalances in ((20, 120), (100, 48), (400, 12)):
            prices = panel.iloc[-(WINDOW + rebalances * STEP + 1) :, :assets]
            signal = 0.1 * prices.pct_change(WINDOW)[WINDOW::STEP].clip(upper=1)
            runners = [partial(our_backtest, prices, signal, job)] + [
                partial(peer_backtest, prices, signal, partial(peer, job))
                for peer in (by_cvxpy, by_pypfopt)
            ]
            agreement = runners[0]() / runners[1]()
            ours, *peers = (1e3 * seconds / rebalances for seconds in race(*runners, rounds=2))
            ratios[job].append(min(peers) / ours)
            print(
                f"| {job} | {assets} | {ours:.3f} | {peers[0]:.1f} | {peers[1]:.1f} "
                f"| {ratios[job][-1]:.1f} | {agreement:.4f} |",
                flush=True,
            )
    for name, found in (("CVaR", ratios.pop("CVaR")), ("the others", [*ratios.values()])):
        print(f"Geometric mean for {name}: {np.exp(np.log(found).mean()):.1f}")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
