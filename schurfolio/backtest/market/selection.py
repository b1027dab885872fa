"""These screens narrow the universe to the index members or the most traded assets of the time."""

import logging

import numpy as np
import pandas as pd

from schurfolio.backtest.market.conditions import traded_values
from schurfolio.backtest.market.prices import Market
from schurfolio.config.names import match
from schurfolio.errors import InputError, listing
from schurfolio.numerics.arrays import Mask


class Membership:
    """Tells which assets were members on each row, from the dates when they joined and left."""

    def __init__(self, market: Market, members: pd.DataFrame) -> None:
        if not isinstance(members, pd.DataFrame) or not {"asset", "from", "to"} <= {*members}:
            raise InputError("members needs the columns asset, from and to.")
        found = match(members["asset"].unique(), market.assets, "members")
        columns = np.array([found.get(name, -1) for name in members["asset"]], np.intp)
        if (columns < 0).all():
            raise InputError(f"No member has prices. The assets are {listing(market.assets)}.")
        if (columns < 0).any():
            logging.getLogger(__name__).warning(
                "These members have no prices, which flatters the result if they failed: %s.",
                listing(members["asset"][columns < 0].unique()),
            )
        members, self._columns = members[columns >= 0], columns[columns >= 0]
        self._days = market.dates.tz_localize(None).normalize().to_numpy()
        self._joins, self._leaves = (
            pd.to_datetime(members[end]).to_numpy() for end in ("from", "to")
        )
        self._count = len(market.assets)

    def on(self, row: int) -> Mask:
        # An open end is NaT, which is neither before nor after any day.
        outside = (self._days[row] < self._joins) | (self._days[row] > self._leaves)
        return np.bincount(self._columns[~outside], minlength=self._count) > 0


class Liquidity:
    """Ranks the assets by traded value, so that only the `top` ones are held."""

    def __init__(self, market: Market, top: int) -> None:
        self._traded, self._top = traded_values(market, "top"), top

    def outside(self, first_row: int, row: int, candidates: Mask) -> Mask:
        """Return the candidates outside the `top` by value traded from `first_row` to `row`.

        Assets that tie for the last place all stay in.
        """
        values = np.nansum(self._traded[first_row : row + 1], axis=0)
        ranked = np.sort(values[candidates])
        return candidates & (values < ranked[-self._top] if len(ranked) > self._top else False)
