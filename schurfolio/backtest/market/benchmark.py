"""This module reads a run's benchmark, and gives its members and weights on each date."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting.bookkeeping import DELISTED_AFTER
from schurfolio.backtest.market.prices import Market
from schurfolio.config.names import match
from schurfolio.data import load_benchmark
from schurfolio.data.benchmarks import as_benchmark
from schurfolio.data.dated.table import Dated
from schurfolio.data.frames import to_pandas
from schurfolio.data.quality.calendar import bar_days, has_rows_within_a_day, show
from schurfolio.data.readers.text import about
from schurfolio.errors import InputError, NoAnswerError, listing, unknown
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector

EQUAL = "equal"
_MAX_BAR_RATIO = 1.5  # a benchmark's bars may be at most this many times as long as the prices'
_HIGH_CORRELATION = 0.6  # more than chance would give
_FEWEST_TO_CORRELATE = 24  # returns
_FEWEST_RETURNS = 5  # a member needs this many for its risk to be estimated
_MAX_UNMODELLED = 0.02  # the share of the benchmark that may have too few returns to be modelled


def resolve(given: Any, assets: pd.Index, **loading: Any) -> Any:
    """Return the `given` benchmark as an asset's exact name, "equal", a table or None.

    A path, or other text that names a source, is read with the `loading` options.
    """
    if hasattr(given := to_pandas(given), "keys") or given is None:
        return given
    if not isinstance(given, PathLike):
        if found := match([given], assets.to_numpy(), "benchmark"):
            return assets[found[given]]
        if str(given).lower() == EQUAL:
            return EQUAL
        if not {*":#/\\"} & {*str(given)} and not Path(str(given)).exists():
            raise unknown("benchmark", given, [EQUAL, *assets])
    return load_benchmark(given, **loading)


class Benchmark:
    """A benchmark is one of the assets, a series of prices, equal weights or a table of weights.

    Attributes
    ----------
    market
        The run's market, with one more column if the benchmark is a separate series of prices.
    column
        The benchmark's column in that market, or None if it is given by weights.
    table
        Its table of weights, or None if it is given by prices or has equal weights.
    series
        Its prices, if they are not among the run's.
    name
        The name of its asset or series, "equal", or None if it has none.
    barred
        The run's assets that are the benchmark, and so are not held.
    known_from, first_row
        The first row on which it is known, and the first on which its risk can be estimated.
    """

    def __init__(self, given: Any, market: Market, window: int, as_given: bool) -> None:
        given = resolve(given, market.columns)
        self.market, self.known_from, self._window = market, 0, window
        self.column: int | None = None
        self.table: Dated | None = None
        self.series: Dated | None = None
        if hasattr(given, "keys"):
            with about("`benchmark`"):
                numbers = as_benchmark(given)
            if numbers.ndim == 2 and numbers.shape[1] == 1:
                numbers = numbers.iloc[:, 0]
            given = numbers.name if numbers.ndim == 1 else None
            if numbers.ndim == 1 and isinstance(numbers.index, pd.DatetimeIndex):
                self.series = Dated("`benchmark`", numbers, market.timeline)
                self.market = _with_benchmark_column(market, self.series, as_given)
                self.column = len(market.assets)
            else:
                self.table = Dated("`benchmark`", numbers, market.timeline, market.assets)
                given, self.known_from = None, self.table.first_row
                if not (np.nansum(self.table.values, axis=1) > 0).all():
                    raise InputError("Each row of the `benchmark` needs weights in priced assets.")
        elif given in market.columns:
            self.column = market.columns.get_loc(given)
        self.name = given
        self.barred = np.flatnonzero([asset == given for asset in market.assets.tolist()])
        if self.column is not None:
            self.known_from = self._first_price()
        self.first_row = self.known_from + (0 if self.column is None else window)

    def weights(self, row: int, modelled: Indices) -> Vector:
        """Return the benchmark's weights in the `modelled` assets, rescaled to sum to 1."""
        if self.column is not None:
            return (modelled == self.column).astype(float)
        if self.table is None:
            return np.full(len(modelled), 1 / len(modelled))
        given = self.table.on(row)[modelled]
        given[np.isnan(given)] = 0
        if not (total := given.sum()) > 0:
            raise NoAnswerError("No member of the benchmark has enough prices.")
        return given / total

    def members(self, row: int, eligible: Indices, listed: Mask) -> Indices:
        """Return the columns that are part of the benchmark's risk, given the `eligible` ones.

        Any other member of a table of weights counts only if it is `listed` and has enough returns.
        """
        if self.column is not None:
            return np.array([self.column])
        if self.table is None:
            return eligible
        members = np.flatnonzero(listed & (np.abs(self.table.on(row)) > 0))
        others = np.setdiff1d(members, eligible, True)
        counts = np.isfinite(self.market.history(row, self._window, others)).sum(axis=0)
        return np.setdiff1d(members, others[counts < min(_FEWEST_RETURNS, self._window)], True)

    def require_modelled(self, row: int, modelled: Indices, listed: Mask) -> None:
        """Refuse a forecast that would leave out much of the benchmark's risk."""
        if self.table is not None:
            sizes = np.abs(np.nan_to_num(self.table.on(row))) * listed
            total, sizes[modelled] = sizes.sum(), 0
            if sizes.sum() > _MAX_UNMODELLED * total:
                young = listing(self.market.assets[sizes > 0])
                raise NoAnswerError(f"The benchmark holds {young}, which has too few prices yet.")

    def _first_price(self) -> int:
        """Return the row of the first price, and refuse prices that are absent or end early."""
        priced, dates = np.flatnonzero(self.market.prices[:, self.column] > 0), self.market.dates
        if not len(priced):
            raise InputError("The `benchmark` has no prices on these dates.")
        if priced[-1] < len(dates) - DELISTED_AFTER:
            last = show(dates[priced[-1]])
            raise InputError(
                f"The `benchmark` ends on {last}, and the prices on {show(dates[-1])}. "
                f"Refresh it, or load them with `end={last[:10]!r}`."
            )
        return int(priced[0])


def _with_benchmark_column(market: Market, series: Dated, as_given: bool) -> Market:
    """Return the market with one more column, which has the `series`' latest price on each date."""
    if not (series.values > 0).all():
        raise InputError("The `benchmark` must be prices. Compound returns: (1 + r).cumprod().")
    stamps = series.stamps
    assert stamps is not None
    if len(stamps) > 1 and bar_days(stamps) > _MAX_BAR_RATIO * bar_days(market.dates):
        raise InputError("The `benchmark` lacks many of the prices' dates. Give it the same bars.")
    values = np.where(series.is_stale, np.nan, series.on(slice(None))[:, 0])
    columns = [*market.columns, "the benchmark"]
    panel = pd.DataFrame(np.column_stack([market.quoted, values]), market.dates, columns)
    wider = Market(panel, "all", as_given)
    _require_aligned(wider.returns)
    if market.bars and has_rows_within_a_day(stamps):
        wider.bars = market.bars.beside(pd.Series(series.values[:, 0], stamps))
    return wider


def _require_aligned(returns: Matrix) -> None:
    """Refuse a benchmark, in the last column, that leads or lags the assets' returns by a row."""
    known = np.isfinite(returns[:, :-1])
    assets = pd.Series(np.nansum(returns[:, :-1], axis=1) / np.maximum(known.sum(axis=1), 1))
    benchmark = pd.Series(returns[:, -1])
    if benchmark.count() < _FEWEST_TO_CORRELATE or not (benchmark.std() > 0 and assets.std() > 0):
        return
    same, *shifted = (assets.corr(benchmark.shift(rows)) for rows in (0, -1, 1))
    if max(shifted) > _HIGH_CORRELATION and max(shifted) > 3 * same:
        raise InputError(
            "The `benchmark` moves a row before or after the assets do. Date both at the end of "
            "each bar: some vendors date a week or a month by its first day."
        )
