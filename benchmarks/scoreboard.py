"""Minimum variance with each estimator, as realised variance over Ledoit-Wolf's, on every panel.

Window 252, rebalanced every 21 days, no lag and no costs. Peers run through the same engine.
Panels of finer bars are traded daily, and add `intraday` to the estimators.

Usage: python benchmarks/scoreboard.py FOLDER_OR_FILE... [PART]...
The parts are estimators (the default), peers, ablation, bridge, turnover and gamma.
"""

import copy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import precise
from replay import PROTOCOL, Replay
from skfolio.moments import RegimeAdjustedEWCovariance

import schurfolio as sf
from schurfolio.backtest.study import Study
from schurfolio.config.settings import Settings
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
BASE = {"base": LedoitWolf()}
FIRST_PENALTY, BISECTIONS = 0.002, 2  # the rest of the way to a turnover is interpolated


class PeerStream(StreamingEstimator):
    """Feeds a peer's streaming estimator each row once, as its users would."""

    def __init__(self, peer: Any) -> None:
        self.peer = self._blank = peer

    def follow(self, history: np.ndarray, assets: np.ndarray, new_rows: int) -> None:
        """A peer cannot change its assets, so it starts again."""
        self.start(history, assets)

    def _new_moments(self, count: int) -> Moments:
        self.peer = copy.deepcopy(self._blank)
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


class Panel:
    """Prices, with each estimator's covariances on them, which are computed once."""

    def __init__(self, path: Path) -> None:
        self.study = Study(sf.load_prices(path), Settings(**PROTOCOL, trade_on="1d"))
        self._replays: dict[str, Replay] = {}

    def replay(self, label: str, estimator: Any) -> Replay:
        if label not in self._replays:
            self._replays[label] = Replay(self.study, estimator)
        return self._replays[label]

    def run(
        self, estimators: dict[str, Any], allocators: Any, long_only: bool, **limits: Any
    ) -> sf.Result:
        replays = {label: self.replay(label, each) for label, each in estimators.items()}
        book = sf.Constraints(long_only, **limits)
        return sf.walk_forward(
            self.study.market.panel, replays, allocators, constraints=book, jobs=1, **PROTOCOL
        )


Panels = dict[str, Panel]


def ours(panels: Panels, *others: str) -> dict[str, Any]:
    finer = all(panel.study.market.bars for panel in panels.values())
    return {name: name for name in (*["intraday"] * finer, "adaptive", *others)}


def without_largest_day(returns: pd.Series, base: pd.Series) -> float:
    """The ratio of variances without the day on which the two books moved most."""
    largest = (returns**2 + base**2).idxmax()
    return returns.drop(largest).var() / base.drop(largest).var()


def geometric_mean(table: pd.DataFrame) -> pd.Series:
    return np.exp(np.log(table).mean(axis=1, skipna=False))


def show(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    print(f"\n{title}\n\n| | {' | '.join(table.columns)} |\n|---{'|---' * table.shape[1]}|")
    for name, row in table.iterrows():
        print(
            f"| {name} | {' | '.join('-' if np.isnan(x) else f'{x:.{digits}f}' for x in row)} |",
            flush=True,
        )


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(all=geometric_mean(table))


def compare(panels: Panels, estimators: dict[str, Any]) -> None:
    for book, long_only in BOOKS.items():
        figures = {}
        for name, panel in panels.items():
            result = panel.run(BASE | estimators, "min-variance", long_only)
            summary = result.summary.droplevel("allocator")
            summary = summary[summary["rank"].notna()]
            ratios = (
                summary[["variance", "turnover"]] / summary.loc["base", ["variance", "turnover"]]
            )
            returns = result.returns.droplevel("allocator", axis=1)[summary.index]
            misses = result.estimates["realised"] / result.estimates["forecast"]
            figures[name] = ratios.assign(
                trimmed=returns.apply(without_largest_day, base=returns["base"]),
                least=summary["realised_over_forecast"],
                equal=misses.groupby("estimator").mean(),
            ).reindex([*estimators])
        by_figure = pd.concat(figures, axis=1).swaplevel(axis=1)
        show(book, with_mean(by_figure["variance"]).assign(**{
            "turnover": geometric_mean(by_figure["turnover"]),
            "calibration": by_figure["least"].median(axis=1),
            "at equal weights": by_figure["equal"].median(axis=1),
        }))  # fmt: skip
        show(f"{book}, without the largest day", with_mean(by_figure["trimmed"]))


def bridge(panels: Panels) -> None:
    """Variance over Ledoit-Wolf's with each allocator, and the forecasts of single assets."""
    allocators = ["inverse-variance", "hrp", "schur:gamma=0.5/0.9", "min-variance"]
    estimators, rows = ours(panels, "dcc-nl"), {}
    everyone = BASE | estimators
    for book, long_only in BOOKS.items():
        variances = pd.DataFrame({
            name: panel.run(everyone, allocators, long_only).returns.var()
            for name, panel in panels.items()
        })  # fmt: skip
        for label in estimators:
            rows[f"{label}, {book}"] = geometric_mean(variances.loc[label] / variances.loc["base"])
    show("bridge", pd.DataFrame(rows).T, digits=4)
    misses = {
        name: {label: panel.replay(label, each).misses() for label, each in everyone.items()}
        for name, panel in panels.items()
    }
    show("single assets, realised over forecast", with_mean(pd.DataFrame(misses)))


def at_turnover(figures: Callable[[float], np.ndarray]) -> float:
    """The variance at a turnover of 1, from `figures`: both ratios under a turnover penalty."""
    low, busy = 0.0, figures(0.0)
    if busy[1] <= 1:
        return busy[0]
    high = FIRST_PENALTY
    while (calm := figures(high))[1] > 1:
        low, busy, high = high, calm, 2 * high
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        if (found := figures(middle))[1] > 1:
            low, busy = middle, found
        else:
            high, calm = middle, found
    return np.interp(1, [calm[1], busy[1]], [calm[0], busy[0]])


def same_turnover(panels: Panels) -> None:
    """Variance with the `turnover_penalty` at which an estimator trades as Ledoit-Wolf does.

    One that already trades less has no penalty. The penalty is chosen in hindsight.
    """

    def score(panel: Panel, estimator: dict[str, Any], long_only: bool) -> float:
        def figures(estimators: dict[str, Any], **limits: Any) -> np.ndarray:
            summary = panel.run(estimators, "min-variance", long_only, **limits).summary
            return summary[["variance", "turnover"]].to_numpy()[0]

        base = figures(BASE)
        return at_turnover(lambda penalty: figures(estimator, turnover_penalty=penalty) / base)

    estimators = ours(panels, "dcc-nl").items()
    for book, long_only in BOOKS.items():
        scores = {
            name: {label: score(panel, {label: each}, long_only) for label, each in estimators}
            for name, panel in panels.items()
        }
        show(f"{book}, at Ledoit-Wolf's turnover", with_mean(pd.DataFrame(scores)))


def auto_gamma(panels: Panels) -> None:
    """`schur:gamma=auto` over each panel's own best fixed gamma."""
    rows = {}
    for estimator, most_assets in (("ledoit-wolf", np.inf), ("sample:window=100", 99)):
        for book, long_only in BOOKS.items():
            rows[f"{estimator}, {book}"] = ratios = {}
            for name, panel in panels.items():
                if len(panel.study.market.assets) <= most_assets:
                    gammas = "schur:gamma=auto/0/0.25/0.5/0.6/0.7/0.8/0.9/0.95/1"
                    result = panel.run({estimator: estimator}, gammas, long_only)
                    variance = result.summary.loc[estimator, "variance"]
                    ratios[name] = (
                        variance["schur:gamma=auto"] / variance.drop("schur:gamma=auto").min()
                    )
    table = pd.DataFrame(rows).T
    show("gamma=auto", table.assign(all=np.exp(np.log(table).mean(axis=1))))


PARTS: dict[str, Callable[[Panels], None]] = {
    "estimators": lambda panels: compare(panels, ours(panels, "dcc-nl", "online", "nls")),
    "peers": lambda panels: compare(panels, PEERS),
    "ablation": lambda panels: compare(panels, ABLATION),
    "bridge": bridge,
    "turnover": same_turnover,
    "gamma": auto_gamma,
}

if __name__ == "__main__":
    named = [Path(word) for word in sys.argv[1:] if word not in PARTS]
    paths = [file for path in named for file in sorted(path.glob("*.parquet")) or [path]]
    panels = {path.stem: Panel(path) for path in paths}
    for part in [word for word in sys.argv[1:] if word in PARTS] or ["estimators"]:
        PARTS[part](panels)
