"""The audit finds gaps and suspect prices in a panel. Nothing here alters a price."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.data.quality import quiet
from schurfolio.data.quality.calendar import periods_per_year
from schurfolio.data.quality.jumps import Jump, find_jumps
from schurfolio.data.quality.panel import as_panel
from schurfolio.numerics.arrays import Mask, Matrix, Vector

STALE_RUN = 10  # zero returns in a row
_TWIN_CORRELATION = 0.995
_FLAT = 1e-12  # a sum of squared returns that is only rounding error
_MIN_SHARED_RETURNS = 20  # with fewer, a correlation means little
_PAIRS_PER_BLOCK = 4_000_000  # bounds the memory that the search for twins needs
_QUIET_FINDINGS = {
    quiet.CASH_LIKE: ("cash-like", "a peg, a currency or a metal"),
    quiet.PINNED: ("pinned", "its volatility collapsed, as under a takeover bid"),
}

_Finding = tuple[str, int, int, int, str]  # kind, column, first row, last row, detail


def coverage(prices: pd.DataFrame) -> pd.DataFrame:
    """Return the span and the completeness of each asset's prices.

    Parameters
    ----------
    prices
        Dates by assets; NaN where there is no price.

    Returns
    -------
    DataFrame
        By asset: the `first` and `last` dates with a price, the number of `prices`, and the number
        of rows `missing` between them.
    """
    priced = as_panel(prices).notna()
    listed = priced.cummax() & priced[::-1].cummax()[::-1]
    return pd.DataFrame({
        "first": priced.idxmax().where(priced.any()),
        "last": priced[::-1].idxmax().where(priced.any()),
        "prices": priced.sum(),
        "missing": (listed & ~priced).sum(),
    }).rename_axis("asset")  # fmt: skip


def audit(prices: pd.DataFrame) -> pd.DataFrame:
    """List gaps, stale prices, spikes, jumps, suspected splits, twins and pegged assets.

    Parameters
    ----------
    prices
        Dates by assets; NaN where there is no price.

    Returns
    -------
    DataFrame
        A row for each finding, by date: its kind (`finding`), the `asset`, its `first` and `last`
        dates, and a `detail` in words.
    """
    panel = as_panel(prices)
    return findings(panel, find_jumps(panel.to_numpy()))


def findings(panel: pd.DataFrame, jumps: Sequence[Jump]) -> pd.DataFrame:
    """Return the `audit` of a `panel` that is already checked, and whose `jumps` are known."""
    values = panel.to_numpy()
    returns = np.vstack([np.full(values.shape[1], np.nan), values[1:] / values[:-1] - 1])
    periods = periods_per_year(panel.index) if len(panel) > 1 else 1
    calm = quiet.find_quiet(
        lambda columns: values[:, columns], returns, panel.index, panel.columns.to_numpy(), periods
    )
    found = [*_quiet_spells(calm, values), *_twins(returns, panel.columns), *_jumps(jumps, values)]
    for column, series in enumerate(values.T):
        found += _gaps_and_stale_runs(column, series)
    table = pd.DataFrame(found, columns=["finding", "asset", "first", "last", "detail"])
    for name, labels in (("asset", panel.columns), ("first", panel.index), ("last", panel.index)):
        table[name] = labels[table[name].to_numpy(int)]
    return table.sort_values("first", kind="stable", ignore_index=True)


def _runs(flags: Mask) -> Iterator[tuple[int, int]]:
    """Return the first and last position of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True)


def _gaps_and_stale_runs(column: int, series: Vector) -> Iterator[_Finding]:
    """Yield one asset's gaps and runs of unchanged prices, or that it has no prices at all."""
    rows = np.flatnonzero(~np.isnan(series))
    if not len(rows):
        yield "no prices", column, 0, len(series) - 1, "its column is empty"
        return
    for before in np.flatnonzero(np.diff(rows) > 1):
        first, last = rows[before] + 1, rows[before + 1] - 1
        yield "gap", column, first, last, f"rows without a price: {last - first + 1}"
    prices = series[rows]
    moves = np.diff(np.log(prices))
    for first, last in _runs(moves == 0):
        if last - first + 1 >= STALE_RUN:
            detail = f"{prices[first]:.6g} for {last - first + 1} rows"
            yield "stale", column, rows[first + 1], rows[last + 1], detail


def _jumps(jumps: Sequence[Jump], prices: Matrix) -> Iterator[_Finding]:
    """Yield the jumps worth reporting: spikes, unit switches, suspected splits and glaring ones."""
    for jump in jumps:
        kinds = {"spike": jump.void, "unit switch": jump.unit, "suspected split": jump.ratio}
        kinds |= {"jump": jump.is_glaring}
        if kind := next((name for name, applies in kinds.items() if applies), None):
            last = jump.settled if jump.void else jump.row
            path = prices[jump.row : last + 1, jump.column]
            detail = " to ".join(f"{price:.6g}" for price in (jump.before, *path[path > 0]))
            detail += ", which earns nothing" * jump.is_split
            yield kind, jump.column, jump.row, last, detail


def _quiet_spells(calm: quiet.Quiet, prices: Matrix) -> Iterator[_Finding]:
    """Yield each span of rows in which an asset was cash-like or pinned."""
    for code, (kind, detail) in _QUIET_FINDINGS.items():
        for column in np.flatnonzero((calm.verdicts == code).any(axis=0)).tolist():
            for first, last in _runs(calm.verdicts[:, column] == code):
                start = first * calm.week
                rows = start + np.flatnonzero(prices[start : (last + 1) * calm.week, column] > 0)
                if len(rows):
                    yield kind, column, rows[0], rows[-1], detail


def _twins(returns: Matrix, assets: Any) -> Iterator[_Finding]:
    """Yield, for each asset, the first later column whose returns are almost the same as its own.

    Assets are compared a block at a time, so that memory does not grow with their number squared.
    """
    known = np.isfinite(returns)
    x = np.log1p(returns, where=known, out=np.zeros(returns.shape, np.float32), casting="unsafe")
    x -= known * (x.sum(axis=0) / np.maximum(known.sum(axis=0), 1)).astype(np.float32)
    squares, seen, complete = x * x, known.astype(np.float32), known[1:].all()
    step, totals = max(_PAIRS_PER_BLOCK // len(assets), 1), squares.sum(axis=0)
    for start in range(0, len(assets), step):
        block, rest = slice(start, start + step), slice(start, None)
        # Each asset's sum of squares, over the rows on which the other has returns too.
        own = totals[block, None] if complete else squares[:, block].T @ seen[:, rest]
        other = totals[rest] if complete else seen[:, block].T @ squares[:, rest]
        close = x[:, block].T @ x[:, rest] > _TWIN_CORRELATION * np.sqrt(own) * np.sqrt(other)
        close = np.triu(close & (own > _FLAT) & (other > _FLAT), 1)
        for first in np.flatnonzero(close.any(axis=1)).tolist():
            for second in start + np.flatnonzero(close[first]):
                shared = np.flatnonzero(known[:, start + first] & known[:, second])
                if len(shared) >= _MIN_SHARED_RETURNS:
                    detail = f"moves with {assets[second]}"
                    yield "twins", start + first, shared[0], shared[-1], detail
                    break
