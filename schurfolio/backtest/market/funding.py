"""Funding is the money that an account opens with, and that is later paid in or out."""

from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schurfolio.backtest.market.prices import Market
from schurfolio.config.settings import Settings
from schurfolio.data.dated.files import load_flows
from schurfolio.data.dated.table import Dated
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Indices, Vector


class Funding(NamedTuple):
    """Holds an account's money, in the prices' currency."""

    capital: float | None  # all that is paid in by the first trade; None if the run has no size
    flows: Vector = np.zeros(0)  # by row of the market, after the first trade; empty if none
    note: str | None = None  # on any dated flows that fall outside the run


def funding_of(settings: Settings, market: Market, rows: Indices) -> Funding:
    """Return the funding of a book whose decisions are on `rows`, which must not be empty."""
    given: Any = settings.flows
    if given is None:
        return Funding(settings.capital)
    count, trades, outside = len(market.dates), rows + settings.lag, 0
    if isinstance(given, int | float):
        if settings.rebalance == "never":
            raise InputError(
                "One sum of `flows` is paid at each rebalance, and `rebalance='never'` has none. "
                "Give the flows by date; or to save monthly and never rebalance, pass `drift=1`."
            )
        # The last decisions see the flows of their trades, even if the prices end before those.
        flows = given * np.isin(np.arange(count + settings.lag), trades).astype(float)
    else:
        given = load_flows(given) if isinstance(given, str | PathLike) else given
        if isinstance(given, pd.Series | pd.DataFrame) and given.index.has_duplicates:
            given = given.groupby(level=0).sum()
        table = Dated("`flows`", given, market.timeline)
        flows = np.bincount(table.arrivals, table.values[:, 0], count + 1)[:count].astype(float)
        outside = int(((table.arrivals < rows[0]) | (table.arrivals == count)).sum())
    first = min(int(trades[0]), count - 1)
    capital = (settings.capital or 0) + float(flows[: first + 1].sum())
    flows[: first + 1] = 0
    if capital <= 0:
        raise InputError(
            f"`capital` and the `flows` up to the first trade, on {show(market.dates[first])}, "
            f"come to {capital:,.2f}. Pass a larger `capital`."
        )
    note = (
        f"{outside} of the `flows` are outside the run. Those before {show(market.dates[first])} "
        "count as paid on that day, and those after the last price are left out."
    )
    return Funding(capital, flows, note if outside else None)
