"""Splitting the history of a symbol that passed to another coin, as LUNA's did in May 2022."""

from dataclasses import replace

import numpy as np
import pandas as pd

from schurfolio.data.coin_names import LEVERAGED
from schurfolio.data.quotes import Quotes

_DAY = pd.Timedelta(days=1)
_HALT = _DAY / 2  # without a bar; Binance halts a pair for a day or more to swap its coin
_REVERSE_SPLIT = np.log(10)  # a leveraged token's, whose halt can hide within a daily bar
_OTHER_UNIT = np.log(2)  # a move across a halt
_DELISTING = 14 * _DAY  # whatever the price is afterwards


def lifetimes(pair: Quotes, start: pd.Timestamp | None, until: pd.Timestamp) -> list[Quotes]:
    """Each coin of a pair: the last under its name, earlier ones as LUNA-20220513/USDT.

    A break is known from the first bar after it, so no later price changes an earlier decision.

    Parameters
    ----------
    pair
        One pair's bars.
    start
        Coins that ended before this time are left out.
    until
        Bars from this time on are left out, so that names do not depend on what else is cached.
    """
    closes = pair.prices.iloc[:, 0].dropna()
    closes = closes[closes.index < until]
    if closes.empty or pair.traded is None:
        return []
    pauses, moves = closes.index.diff(), np.log(closes).diff()
    bar = _DAY if closes.index.is_normalized else pd.Timedelta(0)
    breaks = (pauses > _DELISTING) | ((pauses >= bar + _HALT) & (moves.abs() >= _OTHER_UNIT))
    if LEVERAGED.fullmatch(str(closes.name).partition("/")[0]):
        breaks |= moves >= _REVERSE_SPLIT
    # A whole day without a bar is an end, where a provider that is behind would cut the panel.
    silent = pair.known_until and pair.prices.index[-1].normalize() + 2 * _DAY <= pair.known_until
    coins = []
    for _, life in closes.groupby(breaks.cumsum()):
        if start is not None and life.index[-1] < start:
            continue
        name, latest = str(closes.name), life.index[-1] == closes.index[-1]
        name = name if latest else name.replace("/", f"-{life.index[-1]:%Y%m%d}/")
        coins.append(
            replace(
                pair,
                prices=life.to_frame(name),
                traded=pair.traded.loc[life.index].set_axis([name], axis=1),
                known_until=pair.known_until if latest and not silent else None,
            )
        )
    return coins
