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
_FINEST_STEP = -8  # as a power of ten; exchanges take no finer


def is_pair(asset: object) -> bool:
    """Return whether a name is written as an exchange's pair, such as BTC/USDT."""
    return bool(_PAIR.fullmatch(str(asset)))


def order_sizes(lots: Lots, study: Study, prices: Vector, min_order: float) -> LotSizes:
    """Return the lot sizes of a study's assets at these `prices`.

    `lots` and `min_order` are as for `plan_orders`.
    """
    prices = np.where(prices > 0, prices, 1)
    powers = np.clip(np.floor(np.log10(_COIN_STEP_VALUE / prices)), _FINEST_STEP, 0)
    fractions = [float(f"1e{power:.0f}") for power in powers]
    usual = np.where(_are_coins(study, prices), fractions, 1.0).tolist()
    given = [
        lots.get(asset) if isinstance(lots, Mapping) else lots for asset in study.market.assets
    ]
    rules = [
        lot if isinstance(lot, Lot) else Lot(step if lot is None else lot)
        for lot, step in zip(given, usual, strict=True)
    ]
    steps, amounts, values = np.array([[*vars(rule).values()] for rule in rules], float).T
    # A broker closes a whole position, odd lot and all. An exchange keeps to its rules.
    odd_lots = np.array([not isinstance(lot, Lot) for lot in given])
    days, most = study.settings.constraints.max_trade_volume, np.full(len(prices), np.inf)
    if days and (traded := study.conditions.daily_trading(len(study.market.dates) - 1)) is not None:
        most = days * traded / prices
    return LotSizes(steps, np.maximum(amounts, values / prices), odd_lots, min_order, most)


def _are_coins(study: Study, prices: Vector) -> Mask:
    """Guess which assets are coins, from their trading at weekends and from their names."""
    market = study.market
    names = [str(asset).upper() for asset in market.assets]
    bases = np.array([coin_names.split_pair(name)[0] for name in names])
    majors = np.isin(bases, [*coin_names.MAJORS])
    quoted = np.array([bool(re.search(r"[-_/\w]USD[TC]?$|-EUR$", name)) for name in names])
    coins = market.trades_at_weekends() | [*map(is_pair, names)]
    coins |= quoted & (quoted & majors).any()
    coins |= majors & (majors & (prices > _MAX_NAMESAKE_PRICE)).any()
    # A bare name, such as LINK, is a stock's unless the market is one of coins.
    if study.universe.quiet.among_coins[-1] and not coins.any():
        return majors | (bar_days(market.dates) > 1.5)
    return coins
