"""A symbol's history is split here where it passed to another coin, as LUNA's did in May 2022."""

from dataclasses import replace

import numpy as np
import pandas as pd

from schurfolio.data.coin_names import LEVERAGED
from schurfolio.data.quotes import Quotes

_DAY = pd.Timedelta(days=1)
# Binance halts a pair for a day or more to swap its coin. This long without a bar is a halt.
_MIN_HALT = _DAY / 2
# A leveraged token's halt can hide within a daily bar, so a rise this large is a break by itself.
_REVERSE_SPLIT = np.log(10)
_REDENOMINATION = np.log(2)  # a move this large across a halt means another coin
_DELISTING_GAP = 14 * _DAY  # a longer gap is a break, whatever the price is afterwards


def lifetimes(pair: Quotes, start: pd.Timestamp | None, until: pd.Timestamp) -> list[Quotes]:
    """Split a pair's bars into one set of quotes for each coin that used its symbol.

    The latest coin keeps the name. An earlier one is named by its last day, as LUNA-20220513/USDT.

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
    breaks = (pauses > _DELISTING_GAP) | (
        (pauses >= bar + _MIN_HALT) & (moves.abs() >= _REDENOMINATION)
    )
    if LEVERAGED.fullmatch(str(closes.name).partition("/")[0]):
        breaks |= moves >= _REVERSE_SPLIT
    # After a whole day without a bar, the pair has ended. If it were taken for a late feed instead,
    # the whole panel would be cut short at its last bar.
    has_ended = (
        pair.known_until and pair.prices.index[-1].normalize() + 2 * _DAY <= pair.known_until
    )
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
                known_until=pair.known_until if latest and not has_ended else None,
            )
        )
    return coins
