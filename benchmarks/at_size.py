"""Trading at size: net Sharpe ratios with planted signals, and a decision beside cvxportfolio's.

Usage: python benchmarks/at_size.py RAW_FOLDER [sharpe] [multi-period] [speed]
"""

import logging
import sys
import time
import warnings
from itertools import product
from multiprocessing import Pool
from pathlib import Path

import cvxportfolio as cvx
import numpy as np
import pandas as pd
from planted import AVERSION, COST_BPS, LARGEST, SIGNALS, YEAR, Planted, backtest, plant, stocks
from threadpoolctl import threadpool_limits

import schurfolio as sf

SEEDS, WINDOW = 8, 252
HORIZONS = "none/12/21/35/60/110/160"  # none is the measured one
FEW_ASSETS, FEW_SEEDS = 30, 2  # for the multi-period policy, which is slow
PLANS = [(2, 0.2), (2, 0.5), (5, 0.5), (5, 1), (5, 2), (10, 1)]  # periods, cost multiple


def sharpe_ratios(market: sf.Quotes, seed: int, mirrored: bool, step: int) -> pd.DataFrame:
    planted = plant(market, seed, mirrored)
    summary = backtest(planted, HORIZONS, rebalance=step, vary={"capital": [1e7, 1e9]}).summary
    table = summary["sharpe"].droplevel("estimator").reset_index()
    return table.assign(
        horizon=table["allocator"].str.rpartition("=")[2], step=step, mirrored=mirrored, seed=seed
    )


def report_sharpe(raw: Path) -> None:
    """A seed's mirror has the opposite signals, so a pair cancels most luck in the real returns."""
    market = stocks(raw, 300)
    with Pool() as pool:
        cases = product([market], range(SEEDS), (False, True), (1, 5, 21))
        table = pd.concat(pool.starmap(sharpe_ratios, cases, 1))
    print("| capital | rows | measured horizon | error | with mirrors | best fixed, with mirrors |")
    print("|---|---|---|---|---|---|")
    for (capital, step), rows in table.groupby(["capital", "step"]):
        plain = rows.query("horizon == 'none' and not mirrored")["sharpe"]
        means = rows.groupby("horizon")["sharpe"].mean()
        fixed = means.drop("none")
        print(
            f"| {capital:,.0f} | {step} | {plain.mean():.2f} | {plain.sem():.2f} "
            f"| {means['none']:.3f} | {fixed.max():.3f} ({fixed.idxmax()}) |"
        )


def peer_inputs(planted: Planted) -> dict[str, pd.DataFrame]:
    """Our tables as cvxportfolio takes them: it dates a return by the start of its period."""
    returns, traded = planted.quotes.prices.pct_change(), planted.quotes.traded
    return {
        "returns": returns.shift(-1).assign(cash=0.0)[:-1],
        "volumes": traded.shift(-1)[:-1],
        "sigma": returns.rolling(63, 2).std(),
        "volume_hat": traded.rolling(63, 1).mean(),
    }


def peer_step(
    planted: Planted, inputs: dict[str, pd.DataFrame], risk: object, ahead: int, multiple: float
) -> tuple[object, list[object]]:
    """One period's objective and limits, with each signal decayed by its true half-life."""
    decayed = (planted.signals[name] * 0.5 ** (ahead / life) for name, (life, _) in SIGNALS.items())
    cost = cvx.TransactionCost(
        a=COST_BPS / 1e4, b=1.0, sigma=inputs["sigma"], volume_hat=inputs["volume_hat"]
    )
    objective = cvx.ReturnsForecast(sum(decayed) / YEAR) - AVERSION / 2 * risk - multiple * cost
    return objective, [cvx.DollarNeutral(), cvx.MaxWeights(LARGEST), cvx.MinWeights(-LARGEST)]


def peer_weights(planted: Planted, policy: object, capital: float, first: int) -> pd.DataFrame:
    """Run a policy in cvxportfolio's own simulator, and return its weights after trading."""
    inputs = peer_inputs(planted)
    data = cvx.UserProvidedMarketData(
        inputs["returns"], inputs["volumes"], cash_key="cash", min_history=pd.Timedelta(0)
    )
    start = planted.quotes.prices.index[first]
    result = cvx.MarketSimulator(market_data=data).backtest(policy, start, initial_value=capital)
    return result.w_plus.drop(columns="cash").dropna()


def multi_period_sharpe(market: sf.Quotes, seed: int, mirrored: bool) -> dict[object, float]:
    """Both sides get the same risk, and our books charge both, at the same size for each name."""
    planted, capital = plant(market, seed, mirrored), 1e9 * FEW_ASSETS / 300
    settings = {"capital": capital, "rebalance": 1}
    model, risk = risk_models(planted, factors=3)
    found = {"ours": backtest(planted, estimator=model, **settings).summary["sharpe"].iloc[0]}
    for periods, multiple in PLANS:
        inputs = peer_inputs(planted)
        steps = [peer_step(planted, inputs, risk(), ahead, multiple) for ahead in range(periods)]
        policy = cvx.MultiPeriodOptimization(
            *map(list, zip(*steps, strict=True)), include_cash_return=False, solver="CLARABEL"
        )
        weights = peer_weights(planted, policy, capital, WINDOW)
        booked = sf.simulate(
            planted.quotes, weights, capital=capital, cost_bps=COST_BPS, impact=1, lag=0
        )
        found[f"{periods} periods, costs x {multiple}"] = booked.summary["sharpe"].iloc[0]
    return found


def report_multi_period(raw: Path) -> None:
    with Pool() as pool:
        cases = product([stocks(raw, FEW_ASSETS)], range(FEW_SEEDS), (False, True))
        print(pd.DataFrame(pool.starmap(multi_period_sharpe, cases, 1)).mean().round(3).to_string())


def risk_models(planted: Planted, factors: int) -> tuple[sf.FactorModel, object]:
    """The first window's principal components, as our model and as a maker of cvxportfolio's."""
    returns = planted.quotes.prices.pct_change()[1 : WINDOW + 1]
    _, values, vectors = np.linalg.svd(returns - returns.mean(), full_matrices=False)
    loadings = pd.DataFrame(vectors[:factors].T * values[:factors] / WINDOW**0.5, returns.columns)
    loadings = loadings.add_prefix("factor ")
    specific = returns.var() - (loadings**2).sum(axis=1)
    covariance = pd.DataFrame(YEAR * np.eye(factors), loadings.columns, loadings.columns)
    ours = sf.FactorModel(loadings, covariance, YEAR * specific)
    return ours, lambda: cvx.FactorModelCovariance(F=loadings.T, d=specific)


def report_speed(raw: Path) -> None:
    """Time a later date. Ours has two solves and the books; theirs is the policy alone."""
    prices = pd.read_parquet(raw / "us_broad.parquet").astype(float)[-(2 * WINDOW + 1) :]
    prices = prices.ffill().bfill()
    print("| assets | ours, ms | cvxportfolio, ms | ratio |\n|---|---|---|---|")
    ratios = []
    for assets in (100, 350, 1800):
        panel = prices.iloc[:, :assets]
        sizes = np.random.default_rng(0).lognormal(np.log(1e8), 1, assets)
        planted = plant(sf.Quotes(panel, traded=0 * panel + sizes), 0)
        model, risk = risk_models(planted, factors=15)
        ours = min(our_seconds(planted, model) for _ in range(3))
        theirs = min(peer_seconds(planted, risk(), solver) for solver in ("CLARABEL", "ECOS"))
        ratios.append(theirs / ours)
        print(
            f"| {assets} | {1e3 * ours:.2f} | {1e3 * theirs:.1f} | {ratios[-1]:.1f} |", flush=True
        )
    print(f"Geometric mean: {np.exp(np.log(ratios).mean()):.1f}")


def our_seconds(planted: Planted, model: sf.FactorModel) -> float:
    ticks = []
    backtest(
        planted, estimator=model, capital=1e9, rebalance=1,
        progress=lambda *_: ticks.append(time.perf_counter()),
    )  # fmt: skip
    return float(np.diff(ticks)[1:].mean())


def peer_seconds(planted: Planted, risk: object, solver: str, dates: int = 12) -> float:
    inputs = peer_inputs(planted)
    objective, limits = peer_step(planted, inputs, risk, 0, 1 / 30)
    policy = cvx.SinglePeriodOptimization(
        objective, limits, False, fallback_solver="CLARABEL", solver=solver
    )
    data = cvx.UserProvidedMarketData(
        inputs["returns"], inputs["volumes"], cash_key="cash", min_history=pd.Timedelta(0)
    )
    start = inputs["returns"].index[-dates]
    result = cvx.MarketSimulator(market_data=data).backtest(policy, start, initial_value=1e9)
    return float(result.policy_times[1:].median())


if __name__ == "__main__":
    reports = {"sharpe": report_sharpe, "multi-period": report_multi_period, "speed": report_speed}
    logging.disable(logging.WARNING)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in sys.argv[2:] or reports:
            reports[name](Path(sys.argv[1]))
