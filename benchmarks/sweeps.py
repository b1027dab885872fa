"""A sweep beside its separate runs, and `simulate` beside vectorbt. One thread.

Usage: python benchmarks/sweeps.py [PRICES]
"""

from itertools import product

import numpy as np
import pandas as pd
import vectorbt
from threadpoolctl import threadpool_limits
from timing import prices_from_arguments, race

import schurfolio as sf

VARY = {"window": [126, 252], "max_weight": [0.03, 0.05, 0.1], "cost_bps": [0, 5, 10, 20]}


def sweeps(prices: pd.DataFrame, estimator: str) -> None:
    def together() -> object:
        return sf.walk_forward(prices, estimator, "min-variance", vary=VARY, jobs=1).summary

    def apart() -> object:
        return [
            sf.walk_forward(
                prices, estimator, "min-variance", window=window, cost_bps=cost, jobs=1,
                constraints=sf.Constraints(max_weight=cap),
            ).summary
            for window, cap, cost in product(*VARY.values())
        ]  # fmt: skip

    one, many = race(together, apart, rounds=2)
    print(
        f"24 variants of {estimator}: {one:.2f} s, or {one / many:.2f} of the separate runs' time"
    )


def books(prices: pd.DataFrame, step: int) -> None:
    draws = np.random.default_rng(0).dirichlet(np.ones(prices.shape[1]), len(prices))
    weights = pd.DataFrame(draws, prices.index, prices.columns)[::step]
    sizes = weights.reindex(prices.index)

    def ours() -> float:
        return (1 + sf.simulate(prices, weights, lag=0, cost_bps=5).returns).prod().item()

    def theirs() -> float:
        book = vectorbt.Portfolio.from_orders(
            prices, sizes, size_type="targetpercent", group_by=True, cash_sharing=True,
            call_seq="auto", fees=5e-4, init_cash=1e6,
        )  # fmt: skip
        return (1 + book.returns()).prod()

    agreement = ours() / theirs()
    our_time, their_time = race(ours, theirs, rounds=7)
    print(
        f"simulate, every {step} rows: {1e3 * our_time:.1f} ms, {their_time / our_time:.1f} "
        f"times faster than vectorbt; final value {agreement:.4f} of its"
    )


if __name__ == "__main__":
    panel = prices_from_arguments().iloc[:, :100]
    with threadpool_limits(1):
        for name in ("ledoit-wolf", "nls"):
            sweeps(panel, name)
        for rows in (21, 1):
            books(panel[-2520:], rows)
