"""Put prices from several sources on one calendar, before any return is taken."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from schurfolio.data.quality.calendar import bar_days, show
from schurfolio.data.quality.open_days import holidays
from schurfolio.data.quality.panel import as_panel, merge_repeats
from schurfolio.data.quotes import Quotes, require_size
from schurfolio.errors import InputError

_log = logging.getLogger(__name__)


def align(parts: Sequence[Quotes], calendar: str) -> Quotes:
    """Join the parts on the rows where every market was open and every provider has reported."""
    _require_one_bar(parts)
    prices = _join([part.prices for part in parts])
    limits = [(part.known_until, part.prices.columns[0]) for part in parts if part.known_until]
    if limits and len(prices) and prices.index[-1] >= min(limits)[0]:
        limit, asset = min(limits)
        _log.warning("Rows from %s on are left out: %s has not reported them.", show(limit), asset)
        prices = prices[prices.index < limit]
    prices = as_panel(prices, calendar)

    markets: dict[str | None, list[str]] = {}
    for part in parts:
        markets.setdefault(part.market, []).extend(part.prices.columns)
    if len(markets) > 1 and calendar != "all":
        trading = (prices[assets].notna().any(axis=1).to_numpy() for assets in markets.values())
        closed = np.any([*map(holidays, trading)], axis=0)
        if closed.any():
            _log.warning("%d rows are left out because one market had a holiday.", closed.sum())
            prices = prices[~closed]

    def beside(tables: Iterable[pd.DataFrame | None]) -> pd.DataFrame | None:
        given = [table for table in tables if table is not None]
        return _join(given, strict=False).reindex(prices.index) if given else None

    return Quotes(
        prices,
        beside(part.traded for part in parts),
        adjustments=beside(part.adjustments for part in parts),
        currency=next((part.currency for part in parts if part.currency), None),
        from_returns=any(part.from_returns for part in parts),
    )


def _join(tables: Sequence[pd.DataFrame], strict: bool = True) -> pd.DataFrame:
    """Join tables side by side, merging shared assets, whose values must agree if `strict`."""
    if len(tables) == 1:
        return tables[0]
    stamps = [table.index.to_numpy("M8[us]") for table in tables]
    dates = pd.DatetimeIndex(np.sort(pd.unique(np.concatenate(stamps))), name="date")
    assets = pd.Index([*dict.fromkeys(asset for table in tables for asset in table.columns)])
    require_size(len(dates), len(assets))
    joined = np.full((len(assets), len(dates)), np.nan)
    for table, its_dates in zip(tables, stamps, strict=True):
        rows = dates.to_numpy().searchsorted(its_dates)
        for asset, new in zip(table.columns, table.to_numpy().T, strict=True):
            column = joined[assets.get_loc(asset)]
            old = column[rows]
            if strict and (np.abs(old - new) > 0).any():
                # Raises, naming the asset, the date and both prices.
                merge_repeats(
                    pd.DataFrame({asset: np.append(old, new)}, table.index.append(table.index))
                )
            column[rows] = np.fmax(old, new)
    return pd.DataFrame(joined.T, dates, assets, copy=False)


def _require_one_bar(parts: Sequence[Quotes]) -> None:
    """Refuse sources whose bars differ in length, such as daily beside monthly ones."""
    bars = [
        (bar_days(p.prices.index[-500:]), p.prices.columns[0]) for p in parts if len(p.prices) > 9
    ]
    if bars and max(bars)[0] > 3.5 * min(bars)[0]:
        (short, first), (long, second) = min(bars), max(bars)
        raise InputError(
            f"{first} has a price every {short * 24:g} hours, and {second} every {long * 24:g}. "
            "Sources must have bars of the same length."
        )
