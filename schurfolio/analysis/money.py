"""This module reads a run in money: what was paid in, and what that became."""

from functools import cached_property

import numpy as np
import pandas as pd

from schurfolio.analysis.record import Record
from schurfolio.analysis.statistics.money_weighted import money_weighted_return
from schurfolio.numerics.arrays import Mask, Vector


def ended_empty(record: Record) -> Mask:
    """Mark by date and strategy the closes that left no money, after a ruin or a withdrawal."""
    empty = np.logical_or.accumulate(record.returns.to_numpy() <= -1)
    if "values" in record.references:
        empty |= record.references["values"].to_numpy() <= 0
    return empty


def began_empty(record: Record) -> Mask:
    """Mark the returns that had no money behind them. They are recorded as 0, and mean nothing."""
    empty = ended_empty(record)
    return np.vstack([np.zeros_like(empty[:1]), empty[:-1]])


class Money:
    """This class holds a run's tables of money, which are NaN for a variant without any.

    A record without values, such as one saved by an earlier release, gets them from its returns
    and its `capital`. A sweep's own labels take the place of that setting.
    """

    def __init__(self, record: Record, capital: float | None) -> None:
        self._record, self._returns = record, record.returns
        sizes = [capital] * len(record.strategies)
        if "capital" in record.levels:
            sizes = [strategy[record.levels.index("capital")] for strategy in record.strategies]
        self._capital = np.array([None if isinstance(size, str) else size for size in sizes], float)
        self.is_known = "values" in record.references or not np.isnan(self._capital).all()
        self.has_flows = "flows" in record.references

    @cached_property
    def values(self) -> pd.DataFrame:
        """These are the values at each close, after that day's flow."""
        if "values" in self._record.references:
            return self._record.references["values"]
        return (1 + self._returns).cumprod() * self._capital

    @cached_property
    def flows(self) -> pd.DataFrame:
        """This is the money paid in at each close, or out if it is negative."""
        return self._record.references["flows"] if self.has_flows else self.values * 0.0

    @cached_property
    def opening(self) -> Vector:
        """These are the values at the close before the first row of returns."""
        grown = (self.values.iloc[0] - self.flows.iloc[0]).to_numpy()
        growth = 1 + self._returns.iloc[0].to_numpy()
        return np.divide(grown, growth, out=self._capital.copy(), where=growth > 0)

    @cached_property
    def paid_in(self) -> pd.DataFrame:
        """This is the opening value and all flows so far, at each close."""
        return self.flows.cumsum() + self.opening

    def figures(self, periods: float) -> dict[str, Vector]:
        """Return the summary's columns of money, given the number of rows in a year."""
        flows, final = self.flows.to_numpy(), self.values.iloc[-1].to_numpy()
        return {
            "final_value": final,
            "paid_in": self.opening + flows.sum(axis=0),
            "money_weighted_return": money_weighted_return(self.opening, flows, final, periods),
        }
