"""The audit finds gaps and suspect prices in a panel. Nothing here alters a price."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from schurfolio.data.quality import quiet
from schurfolio.data.quality.calendar import periods_per_year
from schurfolio.data.quality.jumps import Jump, find_jumps
from schurfolio.data.quality.panel import as_panel
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

STALE_RUN = 10  # zero returns in a row
_TWIN_CORRELATION = 0.995
_FLAT = 1e-12  # a sum of squared returns that is only rounding error
_MIN_SHARED_RETURNS = 20  # with fewer, a correlation means little
_ROWS_PER_CHECK = 16  # two assets are compared this many rows at a time
_QUIET_FINDINGS = {
    quiet.CASH_LIKE: ("cash-like", "a peg, a currency or a metal"),
    quiet.PINNED: ("pinned", "its volatility collapsed, as under a takeover bid"),
}

_Singles = NDArray[np.float32]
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


def _twins(returns: Matrix, assets: pd.Index) -> Iterator[_Finding]:
    """Yield, for each asset, the first later column whose returns are almost its own."""
    known = np.isfinite(returns.T)
    x = np.log1p(returns.T, where=known, out=np.zeros(known.shape, np.float32), casting="unsafe")
    x -= (x.sum(axis=1) / np.maximum(known.sum(axis=1), 1)).astype(np.float32)[:, None]
    x[~known] = np.nan
    starts, ends = known.argmax(axis=1), len(returns) - known[:, ::-1].argmax(axis=1)
    twins = _first_twins(x, starts, ends, starts.argsort(kind="stable"))
    for first in np.flatnonzero(twins < len(assets)).tolist():
        shared = np.flatnonzero(known[first] & known[twins[first]])
        yield "twins", first, shared[0], shared[-1], f"moves with {assets[twins[first]]}"


@kernel
def _first_twins(x: _Singles, starts: Indices, ends: Indices, by_start: Indices) -> Indices:
    """Return each asset's first later twin, or the number of assets if it has none.

    `x` holds centred returns as assets by rows, with NaN where there is none. Each asset's lie
    from its entry in `starts` up to that in `ends`, and `by_start` sorts the assets by the former.
    """
    count, rows = x.shape
    twins, squares = np.empty(count, np.intp), np.zeros(rows + 1)
    for i in range(count):
        twins[i] = count
    for place in range(count):
        i = by_start[place]
        for t in range(rows):
            squares[t + 1] = squares[t] + (0.0 if np.isnan(x[i, t]) else x[i, t] ** 2)
        for later in range(place + 1, count):
            j = by_start[later]
            start, end = starts[j], min(ends[i], ends[j])
            if start >= ends[i]:
                break
            total = squares[end] - squares[start]
            if (
                total > _FLAT
                and max(i, j) < twins[min(i, j)]
                and _are_twins(x, i, j, start, end, total)
            ):
                twins[min(i, j)] = max(i, j)
    return twins


@step
def _are_twins(x: _Singles, i: int, j: int, start: int, end: int, total: float) -> bool:
    """Tell whether assets i and j are twins on the rows from `start` to `end`.

    `total` is i's sum of squares there. Regressed on a twin, i leaves under 1% of that as
    residuals, and further rows can only add to them. So most pairs are told apart by a few rows.
    """
    allowed = (1 - _TWIN_CORRELATION**2) * total
    own = other = product = 0.0
    shared = 0
    for first in range(start, end, _ROWS_PER_CHECK):
        for t in range(np.uintp(first), np.uintp(min(first + _ROWS_PER_CHECK, end))):
            a, b = x[i, t], x[j, t]
            if not np.isnan(a * b):
                own, other, product, shared = (
                    own + a * a,
                    other + b * b,
                    product + a * b,
                    shared + 1,
                )
        if (own - allowed) * other > product**2:
            return False
    is_measurable = shared >= _MIN_SHARED_RETURNS and min(own, other) > _FLAT
    return is_measurable and product > _TWIN_CORRELATION * np.sqrt(own * other)
