"""Lot sizes come from the user or an exchange, or else from whether an asset is a coin."""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from schurfolio.accounting.orders import LotSizes
from schurfolio.backtest.study import Study
from schurfolio.data import Lot, coin_names
from schurfolio.data.quality.calendar import bar_days
from schurfolio.numerics.arrays import Mask, Vector

Lots: TypeAlias = float | Lot | Mapping[Any, Lot] | None
_PAIR = re.compile(r"[^/]+/\w{3,}(:.+)?")  # BTC/USDT, but no share class such as BRK/B
_COIN_STEP_VALUE = 1e-3  # the most that a coin's default step is worth, in money
_MAX_NAMESAKE_PRICE = 500  # no share that has a major coin's ticker costs more
_STEPS = np.array([float(f"1e-{places}") for places in range(9)])  # exchanges take no finer


def is_pair(asset: object) -> bool:
    """Return whether a name is written as an exchange's pair, such as BTC/USDT."""
    return bool(_PAIR.fullmatch(str(asset)))


class LotRules:
    """Holds the sizes in which a study's assets can be ordered.

    Parameters
    ----------
    study
        The study, whose `lot_size` and `min_order` are the defaults.
    lots, min_order
        As for `plan_orders`.
    """

    def __init__(self, study: Study, lots: Lots = None, min_order: float | None = None) -> None:
        self._study, assets = study, study.market.assets
        self._min_order = study.settings.min_order if min_order is None else min_order
        named = [lots.get(asset) if isinstance(lots, Mapping) else lots for asset in assets]
        given = [study.settings.lot_size if lot is None else lot for lot in named]
        rules = [lot if isinstance(lot, Lot) else Lot(1.0 if lot is None else lot) for lot in given]
        table = np.array([[*vars(rule).values()] for rule in rules], float)
        self._steps, self._amounts, self._values = table.T.copy()
        # A broker closes a whole position, odd lot and all. An exchange keeps to its rules.
        self._odd_lots = np.array([not isinstance(lot, Lot) for lot in given])
        self._fractional = np.array([lot is None for lot in given]) & _are_coins(study)

    def on(self, row: int, prices: Vector) -> LotSizes:
        """Return the lot sizes of a decision on a `row`, at these positive `prices`."""
        steps, most = self._steps, np.full(len(prices), np.inf)
        if self._fractional.any():
            places = np.clip(-np.floor(np.log10(_COIN_STEP_VALUE / prices)), 0, len(_STEPS) - 1)
            steps = np.where(self._fractional, _STEPS[places.astype(int)], steps)
        days = self._study.settings.constraints.max_trade_volume
        if days and (traded := self._study.conditions.daily_trading(row)) is not None:
            most = days * traded / prices
        least = np.maximum(self._amounts, self._values / prices)
        return LotSizes(steps, least, self._odd_lots, self._min_order, most)


def _are_coins(study: Study) -> Mask:
    """Guess which assets are coins, from their trading at weekends and from their names."""
    market = study.market
    names = [str(asset).upper() for asset in market.assets]
    bases = np.array([coin_names.split_pair(name)[0] for name in names])
    majors = np.isin(bases, [*coin_names.MAJORS])
    quoted = np.array([bool(re.search(r"[-_/\w]USD[TC]?$|-EUR$", name)) for name in names])
    coins = market.trades_at_weekends() | [*map(is_pair, names)]
    coins |= quoted & (quoted & majors).any()
    if majors.any() and (market.trading_prices()[majors] > _MAX_NAMESAKE_PRICE).any():
        coins |= majors
    # A bare name, such as LINK, is a stock's unless the market is one of coins.
    if not coins.any() and (bare := majors | (bar_days(market.dates) > 1.5)).any():
        return bare & study.universe.quiet.among_coins[-1]
    return coins
