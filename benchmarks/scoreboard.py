"""Minimum variance with each estimator, as realised variance over Ledoit-Wolf's, on every panel.

Window 252, rebalanced every 21 rows, no lag and no costs. Peers run through the same engine.

Usage: python benchmarks/scoreboard.py FOLDER [estimators|ablation|bridge|gamma]...
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import precise
from skfolio.moments import RegimeAdjustedEWCovariance

import schurfolio as sf
from schurfolio.estimators import (
    Blend,
    Calibrated,
    LedoitWolf,
    NonlinearShrinkage,
    PowerLawShrinkage,
    StreamingEstimator,
    Tamed,
    VolatilityScaled,
)
from schurfolio.estimators.streaming.moments import Moments

BOOKS = {"long-short": False, "long-only": True}


class PeerStream(StreamingEstimator):
    """Feeds a peer's streaming estimator each row once, as its users would."""

    def __init__(self, peer: Any) -> None:
        self.peer = peer

    def _new_moments(self, count: int) -> Moments:
        return Moments(0, 0)

    def _learn(self, returns: np.ndarray) -> None:
        self.peer.partial_fit(returns)

    def _estimate(self) -> np.ndarray:
        return self.peer.covariance_


PEERS = {
    "precise EwaNLS 0.008": PeerStream(precise.EwaNonlinearShrinkageCovariance(0.008)),
    "precise WindowedNLS 252": PeerStream(precise.WindowedNonlinearShrinkageCovariance(252)),
    "precise SchurLW 0.004": PeerStream(precise.SchurLedoitWolfCovariance(0.004)),
    "skfolio RegimeAdjustedEW": PeerStream(
        RegimeAdjustedEWCovariance(half_life=40, corr_half_life=250, nearest=False)
    ),
}


def views(inner: Any = None, spread: float = 1.2, **changes: Any) -> list[Tamed]:
    """The two halves of `adaptive`, with something changed."""
    return [
        Tamed(inner=inner or PowerLawShrinkage(onset=120), **changes),
        VolatilityScaled(inner=inner or PowerLawShrinkage(onset=35), spread=spread, **changes),
    ]


ABLATION = {
    "adaptive": "adaptive",
    "not calibrated": Blend(parts=views()),
    "slow view alone": Calibrated(inner=views()[0]),
    "fast view alone": Calibrated(inner=views()[1]),
    "no spread": Calibrated(inner=Blend(parts=views(spread=1))),
    "no damping": Calibrated(inner=Blend(parts=views(damping=0))),
    "nls on 252 rows as the cleaner": Calibrated(inner=Blend(parts=views(NonlinearShrinkage()))),
    "the cleaner alone": "nls-power",
}


def run(prices: pd.DataFrame, estimators: Any, allocators: Any, long_only: bool) -> sf.Result:
    return sf.walk_forward(
        prices, estimators, allocators, rebalance=21, lag=0, cost_bps=0,
        constraints=sf.Constraints(long_only),
    )  # fmt: skip


def geometric_mean(table: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(table).mean(axis=1, skipna=False))


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n|---{'|---' * table.shape[1]}|")
    for name, row in table.iterrows():
        print(
            f"| {name} | {' | '.join('-' if np.isnan(x) else f'{x:.3f}' for x in row)} |",
            flush=True,
        )


def compare(panels: dict[str, pd.DataFrame], estimators: dict[str, Any]) -> None:
    for book, long_only in BOOKS.items():
        figures = {}
        for name, prices in panels.items():
            result = run(prices, {"base": LedoitWolf(), **estimators}, "min-variance", long_only)
            summary = result.summary.droplevel("allocator")
            summary = summary[summary["rank"].notna()]
            ratios = (
                summary[["variance", "turnover"]] / summary.loc["base", ["variance", "turnover"]]
            )
            misses = result.estimates["realised"] / result.estimates["forecast"]
            figures[name] = ratios.assign(
                least=summary["realised_over_forecast"], equal=misses.groupby("estimator").mean()
            ).reindex([*estimators])
        by_figure = pd.concat(figures, axis=1).swaplevel(axis=1)
        show(book, by_figure["variance"].assign(**{
            "all": geometric_mean(by_figure["variance"]),
            "turnover": geometric_mean(by_figure["turnover"]),
            "calibration": by_figure["least"].median(axis=1),
            "at equal weights": by_figure["equal"].median(axis=1),
        }))  # fmt: skip


def bridge(panels: dict[str, pd.DataFrame]) -> None:
    """`adaptive` over Ledoit-Wolf with each allocator, and its forecasts of single assets."""
    allocators = ["inverse-variance", "hrp", "schur:gamma=0.5/0.9", "min-variance"]
    rows = {}
    for book, long_only in BOOKS.items():
        variances = pd.DataFrame({
            name: run(prices, ["adaptive", "ledoit-wolf"], allocators, long_only).returns.var()
            for name, prices in panels.items()
        })  # fmt: skip
        rows[book] = geometric_mean(variances.loc["adaptive"] / variances.loc["ledoit-wolf"])
    show("bridge", pd.DataFrame(rows).T)
    misses = {}
    for name, prices in panels.items():
        returns, estimator = prices.pct_change().to_numpy()[1:], sf.estimator("adaptive")
        misses[name] = np.mean([
            np.mean(returns[row : row + 21] ** 2, axis=0)
            / estimator.fit(returns[:row]).covariance_.diagonal()
            for row in range(252, len(returns) - 21, 21)
        ])  # fmt: skip
    show("single assets", pd.DataFrame(misses, ["realised over forecast"]))


def auto_gamma(panels: dict[str, pd.DataFrame]) -> None:
    """`schur:gamma=auto` over each panel's own best fixed gamma."""
    rows = {}
    for estimator, most_assets in (("ledoit-wolf", np.inf), ("sample:window=100", 99)):
        for book, long_only in BOOKS.items():
            rows[f"{estimator}, {book}"] = ratios = {}
            for name, prices in panels.items():
                if prices.shape[1] <= most_assets:
                    gammas = "schur:gamma=auto/0/0.25/0.5/0.6/0.7/0.8/0.9/0.95/1"
                    variance = run(prices, estimator, gammas, long_only).summary.loc[
                        estimator, "variance"
                    ]
                    ratios[name] = (
                        variance["schur:gamma=auto"] / variance.drop("schur:gamma=auto").min()
                    )
    table = pd.DataFrame(rows).T
    show("gamma=auto", table.assign(all=np.exp(np.log(table).mean(axis=1))))


if __name__ == "__main__":
    folder, *parts = sys.argv[1:]
    panels = {path.stem: sf.load_prices(path) for path in sorted(Path(folder).glob("*.parquet"))}
    for part in parts or ["estimators"]:
        if part == "gamma":
            auto_gamma(panels)
        elif part == "bridge":
            bridge(panels)
        else:
            ours = {name: name for name in ("adaptive", "online", "nls")}
            compare(panels, ABLATION if part == "ablation" else ours | PEERS)
