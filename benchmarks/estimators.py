"""Each estimator over a backtest, beside its counterpart in precise or scikit-learn. One thread.

Both sides give a covariance every 21 rows: streams by taking the new rows, the rest by refitting
on the last 252.

Usage: python benchmarks/estimators.py [PRICES]
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import precise
import sklearn.covariance
from threadpoolctl import threadpool_limits
from timing import prices_from_arguments, race

import schurfolio as sf
from schurfolio.estimators import ESTIMATORS

WINDOW, STEP, ROWS, RATE = 252, 21, 1260, 0.005
PEERS: dict[str, Callable[[], Any]] = {
    "sample": partial(sklearn.covariance.EmpiricalCovariance, store_precision=False),
    "ledoit-wolf": partial(sklearn.covariance.LedoitWolf, store_precision=False),
    "oas": partial(sklearn.covariance.OAS, store_precision=False),
    "schur-lw": partial(precise.SchurLedoitWolfCovariance, RATE),
    "schur-fixed": partial(precise.SchurCovariance, RATE),
    "schur-conditional": partial(precise.SchurConditionalCovariance, RATE),
    "nls": partial(precise.WindowedNonlinearShrinkageCovariance, WINDOW),
    "factor": partial(precise.FactorCovariance, r=RATE),  # tracks two factors, approximately
    "constant-correlation": partial(precise.ShrunkCovariance, RATE, delta=1.0),
    "diagonal": partial(precise.DiagonalCovariance, RATE),
    "ew": partial(precise.EwaCovariance, RATE),
    "ew-lw": partial(precise.LedoitWolfCovariance, RATE),
    "ew-oas": partial(precise.OASCovariance, RATE),
    "nls-expanding": precise.NonlinearShrinkageCovariance,
}


def walk(make: Callable[[], Any], returns: np.ndarray) -> np.ndarray:
    estimator, seen = make(), 0
    for row in range(WINDOW, len(returns) + 1, STEP):
        if hasattr(estimator, "partial_fit"):
            estimator.partial_fit(returns[seen:row])
        else:
            estimator.fit(returns[row - WINDOW : row])
        covariance, seen = estimator.covariance_, row
    return covariance


def main() -> None:
    returns = prices_from_arguments().pct_change().to_numpy()[-ROWS:]
    estimates = len(range(WINDOW, ROWS + 1, STEP))
    print("Milliseconds an estimate, and in brackets the peer's time over ours.\n")
    print("| estimator | 30 assets | 100 | 400 |\n|---|---|---|---|")
    for name in (name for name in ESTIMATORS.classes if not sf.estimator(name).reads_bars):
        makers = [partial(sf.estimator, name), *([PEERS[name]] if name in PEERS else [])]
        cells = []
        for assets in (30, 100, 400):
            rows = np.ascontiguousarray(returns[:, :assets])
            runners = [partial(walk, make, rows) for make in makers]
            ours, *peer = race(*runners, rounds=2 if assets == 400 else 5)
            ratio = f" ({peer[0] / ours:.1f})" if peer else ""
            cells.append(f"{1e3 * ours / estimates:.2f}{ratio}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
