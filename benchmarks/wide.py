"""`adaptive` with `min-variance` on wide markets: speed, memory and variance, on one thread.

Usage: python benchmarks/wide.py DATA_FOLDER OTHER_CHECKOUT [speed] [scale] [peer] [scoreboard]

`git worktree add ../0.2.0 9265abb` makes the checkout of 0.2.0, whose `adaptive` is dense.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from characteristics import CharacteristicsCovariance, characteristics, optimiser
from markets import ragged_market
from replay import PROTOCOL
from threadpoolctl import threadpool_limits
from timing import race

import schurfolio as sf
from schurfolio.estimators import Blend, Calibrated, PowerLawShrinkage, Tamed, VolatilityScaled

# Each backtest is a process of its own, so that it can be of another release, and has its own peak.
BACKTEST = """
import json, sys, time, schurfolio as sf
prices = sf.load_prices(sys.argv[1])
sf.walk_forward(prices.iloc[:300, :400], "adaptive", "min-variance", jobs=1).summary  # compiles
began = time.perf_counter()
variance = sf.walk_forward(prices, "adaptive", "min-variance", jobs=1).summary["variance"].item()
print(json.dumps([time.perf_counter() - began, variance]))
"""
DENSE = Calibrated(
    inner=Blend(
        parts=[
            Tamed(inner=PowerLawShrinkage(onset=120)),
            VolatilityScaled(inner=PowerLawShrinkage(onset=35)),
        ]
    )
)
MARKETS = ("panels/us_large", "raw/us_index_members", "raw/us_2000_2012_all", "raw/us_broad")
OURS, ROWS, HELD = Path(__file__).parents[1], 1260, 21


def backtest(checkout: Path, prices: pd.DataFrame) -> tuple[float, float, float]:
    """Return the seconds, the realised variance and the peak memory in GB."""
    with tempfile.TemporaryDirectory() as folder:
        prices.to_parquet(file := Path(folder) / "prices.parquet")
        done = subprocess.run(
            ["/usr/bin/time", "-f", "%M", sys.executable, "-c", BACKTEST, file], cwd=folder,
            env=os.environ | {"PYTHONPATH": str(checkout)}, capture_output=True, text=True,
            check=True,
        )  # fmt: skip
    seconds, variance = json.loads(done.stdout)
    return seconds, variance, int(done.stderr.split()[-1]) / 2**20


def speed() -> None:
    print(
        "| market | ours, s | other, s | ratio | variance over the other's |\n|---|---|---|---|---|"
    )
    markets = {name: load(name) for name in ("panels/us_large", "raw/us_broad")}
    for name, prices in (markets | {"ragged": ragged_market()}).items():
        (ours, variance, _), (theirs, base, _) = (backtest(each, prices) for each in (OURS, OTHER))
        figures = f"{ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} | {variance / base:.3f}"
        print(f"| {name} | {figures} |", flush=True)


def scale() -> None:
    print("| assets over ten years | seconds | peak GB |\n|---|---|---|")
    for assets in (500, 5000):
        seconds, _, peak = backtest(OURS, sf.simulated_market(assets, 2520))
        print(f"| {assets} | {seconds:.2f} | {peak:.2f} |", flush=True)


def peer() -> None:
    """Time a rebalance on the last two years of us_large. The peer is refitted, or updated."""
    prices, rebalances = load("panels/us_large").dropna(axis=1), 24
    returns = prices.pct_change()[-ROWS - rebalances * HELD :]
    panel, ends = characteristics(returns, SECTORS), ROWS + HELD * np.arange(1, rebalances + 1)

    def refit() -> None:
        for end in ends:
            optimiser().fit(returns[end - ROWS : end], characteristics=panel[end - ROWS : end])

    def update() -> None:
        model = optimiser()
        for start, end in zip([0, *ends], ends, strict=False):
            model.partial_fit(returns[start:end], characteristics=panel[start:end])

    def ours() -> None:
        recent = prices[-len(returns) :]
        result = sf.walk_forward(
            recent, "adaptive", "min-variance", window=ROWS, jobs=1, **PROTOCOL
        )
        assert len(result.decision_dates) == rebalances

    with threadpool_limits(1):
        own, *others = (1000 * each / rebalances for each in race(ours, refit, update, rounds=2))
    print(f"A rebalance takes us {own:.1f} ms.")
    for name, theirs in zip(("refitted", "updated"), others, strict=True):
        print(f"skfolio, {name}: {theirs:.0f} ms, or {theirs / own:.0f} times as long.")


def scoreboard() -> None:
    """Print variance over Ledoit-Wolf's, in all and in the geometric mean of the periods held."""
    for name in MARKETS:
        estimators = {"base": "ledoit-wolf", "adaptive": "adaptive", "dense": DENSE}
        estimators["skfolio"] = CharacteristicsCovariance(SECTORS)
        vary = {"long_only": [False, True]}
        result = sf.walk_forward(load(name), estimators, "min-variance", vary=vary, **PROTOCOL)
        returns = result.returns.droplevel("allocator", axis=1)
        periods = (returns**2).groupby(np.arange(len(returns)) // HELD).sum()
        figures = {"in all": returns.var(), "typical": np.exp(np.log(periods).mean())}
        table = pd.concat({kind: its.unstack() for kind, its in figures.items()}, axis=1)
        print(name, (table / table.loc["base"]).drop("base").round(3), sep="\n", flush=True)
        print(*filter(None, result.summary["reason"]), sep="\n")


def load(name: str) -> pd.DataFrame:
    return sf.load_prices(DATA / f"{name}.parquet")


if __name__ == "__main__":
    DATA, OTHER = (Path(word).resolve() for word in sys.argv[1:3])
    SECTORS = pd.read_csv(DATA / "raw" / "us_sectors.csv", index_col="asset")["sector"]
    parts = {part.__name__: part for part in (speed, scale, peer, scoreboard)}
    for chosen in sys.argv[3:] or parts:
        parts[chosen]()
