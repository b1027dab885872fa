"""Define `Quotes`, which holds prices with their traded values, currency and origin."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pandas as pd

from schurfolio.data.frames import by_date, to_pandas
from schurfolio.errors import InputError

MOST_CELLS = 500_000_000  # 4 GB of prices


@dataclass(frozen=True)
class Quotes:
    """Quotes are prices with their traded values, currency and origin, as `load_quotes` returns.

    Parameters
    ----------
    prices
        Dates by assets; NaN where there is no price.
    traded
        Dates by assets: the value traded, in money, for the assets that have it. Its bars may be
        of another length than the prices'.
    currency
        The currency of both tables, if it is known.
    market
        Where the assets trade, if it is known. Those of one market share its holidays.
    known_until
        A provider's prices are final before this time. A later one may be yet to come.
    from_returns
        Whether the prices were compounded from returns, so that their level is arbitrary.
    files, readings
        The files that they were read from, and a line on how each was read.
    bars
        The finer prices, if these are their daily closes.
    adjustments
        Dates by assets: the price that traded over the adjusted one, where a file has both.
    stamps
        For each series that was read, its stamps as they were written, by the rows of `prices`.
    """

    prices: pd.DataFrame
    traded: pd.DataFrame | None = None
    currency: str | None = None
    market: str | None = None
    known_until: pd.Timestamp | None = None
    from_returns: bool = False
    files: tuple[Path, ...] = ()
    readings: tuple[str, ...] = ()
    bars: pd.DataFrame | None = None
    adjustments: pd.DataFrame | None = None
    stamps: tuple[pd.Series, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(prices=by_date(self.prices), traded=to_pandas(self.traded))

    def bare_prices(self) -> pd.DataFrame:
        """Return the prices alone. Their `attrs` keep the last adjustments, which size orders."""
        if self.adjustments is not None:
            ratios = self.adjustments.iloc[-1]
            if (ratios := ratios[(ratios > 0) & (ratios != 1)]).size:
                self.prices.attrs["adjustments"] = {str(ratios.name): ratios.to_dict()}
        return self.prices

    def adjustments_on(self, date: pd.Timestamp) -> pd.Series:
        """Return each asset's ratio of the price that traded on `date` to the one in `prices`.

        Parameters
        ----------
        date
            One of the prices' dates. An asset without an adjustment then has a ratio of 1.
        """
        if self.adjustments is None:
            last = self.prices.attrs.get("adjustments", {}).get(str(date), {})
            ratios = pd.Series(last, dtype=float)
        else:
            ratios = self.adjustments.where(self.adjustments > 0).ffill().asof(date, subset=[])
        return ratios.reindex(self.prices.columns).fillna(1.0)

    def without(self, assets: Collection[Hashable]) -> Self:
        """Return the quotes without some assets.

        Parameters
        ----------
        assets
            The names to drop. Any that the quotes lack are ignored.
        """
        if not assets:
            return self
        return replace(self, prices=self.prices.drop(columns=[*assets], errors="ignore"))


def require_size(rows: int, assets: int) -> None:
    """Refuse a panel that would be too large, before any memory is taken for it."""
    if rows * assets > MOST_CELLS:
        raise InputError(
            f"{rows:,} dates by {assets:,} assets is past the limit of {MOST_CELLS:,} prices. "
            "Use longer bars or fewer assets."
        )
