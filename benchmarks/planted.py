"""Real stocks with two planted signals, one fast and one slow, for trading at size."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import schurfolio as sf

YEAR = 252
SIGNALS = {"fast": (3, 0.012), "slow": (60, 0.004)}  # half-life, and share of a daily deviation
AVERSION, LARGEST, COST_BPS = 30, 0.02, 5
NEUTRAL = sf.Constraints(long_only=False, budget=0, max_weight=LARGEST, min_weight=-LARGEST)
_LEAST_TRADED, _LARGEST_MOVE = 1e7, 0.35


class Planted(NamedTuple):
    quotes: sf.Quotes
    signals: dict[str, pd.DataFrame]  # yearly expected returns


def stocks(raw: Path, count: int) -> sf.Quotes:
    """The first stocks of us_index_members that are complete, liquid and calm."""
    prices = pd.read_parquet(raw / "us_index_members.parquet").astype(float)
    traded = pd.read_parquet(raw / "us_index_members_volume.parquet").astype(float)
    complete = prices.notna().all() & traded.notna().all()
    calm = prices.pct_change().abs().max() < _LARGEST_MOVE
    names = prices.columns[complete & calm & (traded.median() > _LEAST_TRADED)][:count]
    return sf.Quotes(prices[names], traded=traded[names])


def plant(market: sf.Quotes, seed: int, mirrored: bool = False) -> Planted:
    """Add to each return two expected returns that were known a day before, or their opposites."""
    random, returns = np.random.default_rng(seed), market.prices.pct_change()
    signals = {}
    for name, (half_life, share) in SIGNALS.items():
        kept, scores = 0.5 ** (1 / half_life), random.standard_normal(returns.shape)
        for row in range(1, len(scores)):
            scores[row] = kept * scores[row - 1] + np.sqrt(1 - kept**2) * scores[row]
        scores *= -1 if mirrored else 1
        signals[name] = YEAR * share * returns.std() * pd.DataFrame(scores, *returns.axes)
    prices = 100 * (1 + (returns + sum(signals.values()).shift() / YEAR).fillna(0)).cumprod()
    return Planted(sf.Quotes(prices, traded=market.traded), signals)


def backtest(
    planted: Planted, horizons: str = "none", estimator: object = "adaptive", **settings: object
) -> sf.Result:
    """Run the neutral book at each of the `horizons`, of which "none" is the measured one."""
    return sf.walk_forward(
        planted.quotes, estimator,
        f"mean-variance:signal=fast+slow,risk_aversion={AVERSION},horizon={horizons}",
        signals=planted.signals, constraints=NEUTRAL, cost_bps=COST_BPS, impact=1, lag=0,
        jobs=1, **settings,
    )  # fmt: skip
