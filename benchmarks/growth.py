"""Every feature on a ragged market: small, usual, and with ten times the rows or the assets.

Each cell is the processor time of one call on one core, once the kernels are loaded. Commands are
timed by the clock, as whole processes.

Usage: python benchmarks/growth.py [WORD ...], to time only the features that have one of the words
"""

import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import schurfolio as sf

SIZES = {"5 x 504": (5, 504), "100 x 1,260": (100, 1260)}
SIZES |= {"10 x rows": (100, 12_600), "10 x assets": (1000, 1260)}
CAPITAL = 1e8


class Case:
    """A simulated market with listings, delistings, halts and holes, and tables to go with it."""

    def __init__(self, assets: int, rows: int, folder: Path) -> None:
        random, self.folder = np.random.default_rng(assets + rows), folder
        market = sf.simulated_market(assets, rows, seed=assets + rows, complete=True)
        values = market.to_numpy(copy=True)
        for column in range(2, assets):
            row, fate = random.integers(rows), random.random()
            gone = slice(row) if fate < 0.15 else slice(row, None if fate < 0.3 else row + 5)
            values[gone if fate < 0.4 else random.integers(rows, size=3), column] = np.nan
        self.prices = pd.DataFrame(values, market.index, market.columns)
        self.first = market.columns[0]
        self.mix = dict(zip(market.columns[:2], (0.6, 0.4), strict=True))
        self.quotes = sf.Quotes(self.prices, traded=self.noise(random, 17, 1).pipe(np.exp))
        self.signal = self.noise(random, 0, 1).rolling(21, 1).mean()
        self.size = pd.Series(random.normal(size=assets), market.columns)
        self.groups = {name: name[:4] for name in market}
        last = self.prices.iloc[-1].dropna()
        self.account = sf.Account((1e4 / last).round().to_dict(), 1e4)

    def noise(self, random: np.random.Generator, mean: float, spread: float) -> pd.DataFrame:
        return self.prices * 0 + random.normal(mean, spread, self.prices.shape)

    def run(
        self, allocator: Any = "min-variance", estimator: Any = "adaptive", **given: Any
    ) -> Any:
        result = sf.walk_forward(self.quotes, estimator, allocator, jobs=1, **given)
        _ = result.summary
        return result

    def limited(self, allocator: str = "min-variance", **limits: Any) -> Any:
        return self.run(allocator, constraints=sf.Constraints(**limits), benchmark="equal")

    def with_signal(self, allocator: str, **given: Any) -> Any:
        return self.run(allocator, signals={"score": self.signal}, **{"ic": 0.05} | given)

    @cached_property
    def result(self) -> Any:
        limits = sf.Constraints(groups=self.groups)
        return self.run(["min-variance", "hrp"], constraints=limits, benchmark="equal")

    @cached_property
    def files(self) -> Path:
        self.prices.to_csv(self.folder / "prices.csv", float_format="%.6g")
        self.signal.to_csv(self.folder / "signal.csv", float_format="%.4f")
        self.prices.stack().dropna().rename_axis(["date", "asset"]).rename("close").to_csv(
            self.folder / "long.csv", float_format="%.6g"
        )
        held = pd.Series(self.account.holdings, name="quantity").rename_axis("asset")
        held.to_csv(self.folder / "held.csv")
        self.result.save(self.folder / "saved")
        return self.folder

    def command(self, words: str) -> None:
        arguments = [sys.executable, "-m", "schurfolio", *words.split()]
        subprocess.run(arguments, cwd=self.files, check=True, capture_output=True)


def variants(count: int) -> dict[str, Any]:
    return {"cost_bps": [*range(count // 2)], "max_weight": [0.6, 1]}


ESTIMATORS = ("adaptive", "ledoit-wolf", "schur-lw", "nls", "spiked", "online", "ew-lw")
ALLOCATORS = ("hrp", "schur", "risk-parity", "max-diversification", "herc", "nco", "min-cvar")
STRATEGY = "adaptive", "hrp"
NEUTRAL = {"long_only": False, "budget": 0, "target_volatility": 0.06}
FEATURES: dict[str, Callable[[Case], Any]] = {
    "load a wide file": lambda case: sf.load_prices(case.files / "prices.csv"),
    "load a long file": lambda case: sf.load_prices(case.files / "long.csv"),
    "audit": lambda case: sf.audit(case.prices),
    **{name: lambda case, name=name: case.run(estimator=name) for name in ESTIMATORS},
    **{name: lambda case, name=name: case.run(name) for name in ALLOCATORS},
    "young assets": lambda case: case.run(min_history=63),
    "top 50": lambda case: case.run(top=50),
    "benchmark of prices": lambda case: case.run(benchmark=case.first),
    "caps on groups": lambda case: case.limited(groups=case.groups, max_group_weight=0.4),
    "turnover": lambda case: case.limited(max_turnover=0.1),
    "no-trade band": lambda case: case.limited(no_trade_band=0.005),
    "holdings": lambda case: case.limited("hrp", max_holdings=30, min_position=0.01),
    "tracking error": lambda case: case.limited(max_tracking_error=0.03),
    "volatility target": lambda case: case.limited("hrp", target_volatility=0.1, budget=(0, 1)),
    "mean-variance": lambda case: case.with_signal("mean-variance"),
    "max-sharpe": lambda case: case.with_signal("max-sharpe"),
    "learned ic": lambda case: case.with_signal("mean-variance", ic="auto"),
    "neutral book": lambda case: case.with_signal(
        "max-return", constraints=sf.Constraints(**NEUTRAL), borrow_rate=0.01
    ),
    "impact": lambda case: case.with_signal("mean-variance", capital=CAPITAL, impact=1),
    "limits on volume": lambda case: case.run(
        capital=CAPITAL, constraints=sf.Constraints(max_trade_volume=0.01, max_position_volume=2)
    ),
    "whole shares and flows": lambda case: case.run(capital=1e6, flows=1e3, whole_shares=True),
    "fixed mix": lambda case: case.run("fixed", mix=case.mix, drift=0.05),
    "own rule": lambda case: case.run(lambda now: pd.Series(1 / len(now.assets), now.assets)),
    "20 variants": lambda case: case.run(vary=variants(20)).verdict,
    "200 variants": lambda case: case.run(vary=variants(200)).verdict,
    "simulate": lambda case: sf.simulate(case.prices, case.result.weights(*STRATEGY)).summary,
    "attribution": lambda case: case.result.attribution(*STRATEGY, by="factor"),
    "save with report": lambda case: case.result.save(case.folder / "again"),
    "open a saved run": lambda case: sf.load_result(case.files / "saved").summary,
    "today's orders": lambda case: sf.plan_orders(
        sf.target_weights(case.prices, account=case.account, allow_stale=True), case.account
    ),
    "a book's risk": lambda case: sf.portfolio_risk(
        case.prices, case.account, shocks={case.first: -0.2}, allow_stale=True
    ),
    "signal report": lambda case: sf.signal_report(case.prices, case.signal).verdict,
}  # fmt: skip
COMMANDS = (
    "check prices.csv",
    "run prices.csv --out out",
    "report saved",
    "explain saved --by factor",
    "weights prices.csv --allow-stale --holdings held.csv --cash 1e4 --report today.html",
    "risk prices.csv --allow-stale --holdings held.csv --report risk.html",
    "signal prices.csv --signal signal.csv --report signal.html",
)
FEATURES |= {
    f"`{line.split()[0]}`": lambda case, line=line: case.command(line) for line in COMMANDS
}


def main(folder: Path) -> None:
    logging.disable(logging.WARNING)
    cases = []
    for place, size in enumerate(SIZES.values()):
        (folder / str(place)).mkdir()
        cases.append(Case(*size, folder / str(place)))
        _ = cases[-1].files
    print(f"| seconds | {' | '.join(SIZES)} |\n|---|{'---|' * len(SIZES)}")
    for name, feature in FEATURES.items():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        clock, cells = time.perf_counter if "`" in name else time.process_time, []
        for case in (cases[1], *cases):  # the first call loads the kernels
            began = clock()
            feature(case)
            cells.append(f"{clock() - began:.2f}")
        print(f"| {name} | {' | '.join(cells[1:])} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        main(Path(scratch))
