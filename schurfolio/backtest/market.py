"""A price panel as read-only arrays."""

import hashlib

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices, Matrix
from schurfolio.data import Quotes, as_panel


class Market:
    """`returns[t]` leads from row t - 1 to row t, and is NaN if either has no price."""

    def __init__(self, prices: pd.DataFrame | Quotes) -> None:
        quotes = prices if isinstance(prices, Quotes) else Quotes(prices)
        panel = as_panel(quotes.prices)
        self.traded, self.from_returns = quotes.traded, quotes.from_returns
        self.source: str | None = panel.attrs.get("source")
        self.dates: pd.DatetimeIndex = panel.index
        self.columns: pd.Index = panel.columns
        self.assets = panel.columns.to_numpy()
        self.prices = np.array(panel.to_numpy(), order="C")
        self.returns = np.empty_like(self.prices)
        self.returns[0] = np.nan
        np.divide(self.prices[1:], self.prices[:-1], out=self.returns[1:])
        self.returns -= 1
        self.prices.flags.writeable = self.returns.flags.writeable = False

    @property
    def panel(self) -> pd.DataFrame:
        return pd.DataFrame(self.prices, self.dates, self.columns, copy=False)

    def history(self, row: int, length: int, columns: Indices) -> Matrix:
        """Up to `length` returns of some assets, ending on `row`: all that a decision may see."""
        returns = self.returns[max(1, row + 1 - length) : row + 1]
        return returns if len(columns) == len(self.assets) else returns.take(columns, axis=1)

    def fingerprint(self) -> str:
        """A hash of the dates, names and prices."""
        digest = hashlib.sha256(self.dates.as_unit("us").asi8.tobytes())
        digest.update("\0".join(map(str, self.assets)).encode())
        digest.update(np.nan_to_num(self.prices))  # NaN has many spellings, and no price is 0
        return digest.hexdigest()
