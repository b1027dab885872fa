"""A whole study beside the peers, the distance from bare LAPACK, cores, and size.

Usage: python benchmarks/scale.py [PRICES [BROAD_PRICES]]
"""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import blas, lapack
from threadpoolctl import threadpool_limits
from timing import prices_from_arguments, race

import schurfolio as sf

WINDOW, STEP = 252, 21
FRICTIONLESS = {"rebalance": STEP, "lag": 0, "cost_bps": 0}
GAMMAS = (0.25, 0.5, 0.75, 0.9)


def our_study(prices: pd.DataFrame) -> pd.Series:
    estimators = ["sample", "ledoit-wolf", "oas", "factor"]
    allocators = [
        "equal",
        "inverse-variance",
        "hrp",
        "min-variance",
        *(f"schur:gamma={g}" for g in GAMMAS),
    ]
    return sf.walk_forward(prices, estimators, allocators, jobs=1, **FRICTIONLESS).returns.var()


def skfolio_study(prices: pd.DataFrame) -> None:
    from skfolio import moments, optimization
    from skfolio.model_selection import WalkForward, cross_val_predict
    from skfolio.prior import EmpiricalPrior

    returns = prices.pct_change()[1:]
    for covariance in (
        moments.EmpiricalCovariance,
        moments.LedoitWolf,
        moments.OAS,
        moments.DenoiseCovariance,
    ):
        prior = {"prior_estimator": EmpiricalPrior(covariance_estimator=covariance())}
        models = [optimization.EqualWeighted(), optimization.InverseVolatility(**prior)]
        models += [optimization.HierarchicalRiskParity(**prior), optimization.MeanRisk(**prior)]
        models += [optimization.SchurComplementary(gamma=gamma, **prior) for gamma in GAMMAS]
        for model in models:
            cross_val_predict(model, returns, cv=WalkForward(test_size=STEP, train_size=WINDOW))


def looped_study(prices: pd.DataFrame) -> None:
    """Shares each estimate and its tree. The bridge is left long-short, which spares it a solve."""
    from allocation._schur.bridge import bridge_weights
    from peers import peer_min_variance, peer_tree
    from skfolio.moments import DenoiseCovariance
    from sklearn.covariance import OAS, EmpiricalCovariance, LedoitWolf

    returns = np.ascontiguousarray(prices.pct_change().to_numpy()[1:])
    estimators = [make(store_precision=False) for make in (EmpiricalCovariance, LedoitWolf, OAS)]
    for row in range(WINDOW, len(returns), STEP):
        for estimator in (*estimators, DenoiseCovariance(nearest=False)):
            covariance = estimator.fit(returns[row - WINDOW : row]).covariance_
            tree, precisions = peer_tree(covariance), 1 / covariance.diagonal()
            weights = [np.full(len(covariance), 1 / len(covariance)), precisions / precisions.sum()]
            weights += [bridge_weights(covariance, tree, gamma=g, eta=g) for g in (0, *GAMMAS)]
            weights += [peer_min_variance(covariance)]
            np.cumprod(1 + returns[row : row + STEP], axis=0) @ np.transpose(weights)


def study(prices: pd.DataFrame) -> None:
    prices = prices.iloc[-WINDOW - 24 * STEP - 1 :, :: max(prices.shape[1] // 100, 1)]
    (ours,) = race(partial(our_study, prices))
    loop, library = race(partial(looped_study, prices), partial(skfolio_study, prices), rounds=1)
    print(
        f"4 estimators by 8 allocators, {prices.shape[1]} assets, 24 rebalances: {ours:.2f} s; "
        f"{library / ours:.0f}x skfolio, {loop / ours:.0f}x a loop over the fastest peers"
    )


def bare_calls(returns: np.ndarray, rows: range) -> None:
    """What `nls` and minimum variance cannot do without, when assets outnumber rows."""
    for row in rows:
        x = returns[row - WINDOW : row].T
        _, vectors, _ = lapack.dsyevd(blas.dsyrk(1.0, x, trans=1), overwrite_a=True)
        covariance = blas.dsyrk(1.0, blas.dgemm(1.0, x, vectors), lower=True)
        covariance[np.diag_indices_from(covariance)] += 1
        factor, _ = lapack.dpotrf(covariance, lower=True, clean=False, overwrite_a=True)
        lapack.dpotrs(factor, np.ones(len(x)), lower=True)


def against_the_limit(assets: int, rebalances: int) -> None:
    prices = sf.simulated_market(assets, WINDOW + rebalances * STEP + 1, complete=True)
    returns = np.ascontiguousarray(prices.pct_change().to_numpy()[1:])
    book = sf.Constraints(long_only=False)
    ours, bare = race(
        partial(
            sf.walk_forward, prices, "nls", "min-variance", constraints=book, jobs=1, **FRICTIONLESS
        ),
        partial(bare_calls, returns, range(WINDOW, len(returns) + 1, STEP)),
    )
    print(
        f"nls, long-short minimum variance, {assets} assets: {ours / bare:.2f} times the bare calls"
    )


def cores(prices: pd.DataFrame) -> None:
    for estimators in (["nls"], ["ledoit-wolf", "schur-lw", "nls", "online"]):
        one, two = race(
            *(partial(sf.walk_forward, prices, estimators, jobs=n) for n in (1, 2)), rounds=2
        )
        print(f"jobs=2 over jobs=1, {'+'.join(estimators)}: {one / two:.2f}x")
    fast, slow = race(
        *(
            partial(sf.walk_forward, prices, name, "min-variance", jobs=1)
            for name in ("nls", "adaptive")
        ),
        rounds=1,
    )
    print(f"adaptive: {slow:.1f} s, {slow / fast:.1f} times nls")


def _measure(load: Callable[[], pd.DataFrame], *strategies: Any) -> tuple[float, float]:
    prices = load()
    sf.walk_forward(prices.iloc[:300, :20], *strategies)  # loads the kernels
    began = time.perf_counter()
    sf.walk_forward(prices, *strategies).returns.var()
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line
    )
    return time.perf_counter() - began, int(peak.split()[1]) / 2**20


def size(title: str, load: Callable[[], pd.DataFrame], *strategies: Any) -> None:
    """On all cores, in a process of its own, whose peak memory Linux reports."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, gigabytes = pool.submit(_measure, load, *strategies).result()
    print(f"{title}: {seconds:.1f} s, peak {gigabytes:.2f} GB", flush=True)


def main() -> None:
    prices = prices_from_arguments()
    with threadpool_limits(1):
        study(prices)
        against_the_limit(400, 60)
        against_the_limit(1800, 20)
    cores(prices)
    broad = (
        partial(sf.load_prices, sys.argv[2])
        if sys.argv[2:]
        else partial(sf.simulated_market, 1839, 2659)
    )
    size("The broad panel, 3 by 3", broad, ["ledoit-wolf", "schur-lw", "nls"])
    for rows in (2520, 25200):
        size(
            f"200 assets, {rows} rows tested",
            partial(sf.simulated_market, 200, WINDOW + rows),
            ["ledoit-wolf", "nls", "online"],
        )
    size(
        "5,000 assets, 3 rebalances",
        partial(sf.simulated_market, 5000, 310, complete=True),
        ["ledoit-wolf", "nls"],
    )


if __name__ == "__main__":
    main()
