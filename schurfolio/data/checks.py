"""What looks wrong in a panel. Nothing here alters a price."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices, Mask, Matrix, Vector
from schurfolio.data.panel import as_panel

STALE_RUN = 10  # zero returns in a row
CASH_LIKE_SHARE = 0.1  # of the median volatility
_TWINS = 0.995
_ENOUGH = 20  # returns, to speak of an asset's usual move or its correlation
_YEAR = 252
_JUMP = np.log(1.45)  # just short of a three-for-two split
_UNUSUAL = 8  # times the asset's usual move
_RATIOS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50])
_SPLITS = np.array([2 / 3, *_RATIOS, *1 / _RATIOS])  # what a split does to a price

_Finding = tuple[str, int, int, int, str]  # kind, column, first row, last row, detail


def coverage(prices: pd.DataFrame) -> pd.DataFrame:
    """Each asset's first and last date, its prices, and the rows between them without one."""
    priced = as_panel(prices).notna()
    listed = priced.cummax() & priced[::-1].cummax()[::-1]
    return pd.DataFrame({
        "first": priced.idxmax().where(priced.any()),
        "last": priced[::-1].idxmax().where(priced.any()),
        "prices": priced.sum(),
        "missing": (listed & ~priced).sum(),
    }).rename_axis("asset")  # fmt: skip


def audit(prices: pd.DataFrame) -> pd.DataFrame:
    """One row per finding, with the columns finding, asset, first, last and detail."""
    panel = as_panel(prices)
    values = panel.to_numpy()
    returns = np.vstack([np.full(values.shape[1], np.nan), np.diff(np.log(values), axis=0)])
    findings = [
        *(finding for column, series in enumerate(values.T) for finding in _of_one(column, series)),
        *_cash_like(returns),
        *_twins(returns, panel.columns),
    ]
    table = pd.DataFrame(findings, columns=["finding", "asset", "first", "last", "detail"])
    for name, labels in (("asset", panel.columns), ("first", panel.index), ("last", panel.index)):
        table[name] = labels[table[name].to_numpy(int)]
    return table.sort_values("first", kind="stable", ignore_index=True)


def _spells(flags: Mask) -> Iterator[tuple[int, int]]:
    """The first and last position of each run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True)


def _of_one(column: int, series: Vector) -> Iterator[_Finding]:
    rows = np.flatnonzero(~np.isnan(series))
    if not len(rows):
        yield "no prices", column, 0, len(series) - 1, "its column is empty"
        return
    for before in np.flatnonzero(np.diff(rows) > 1):
        first, last = rows[before] + 1, rows[before + 1] - 1
        yield "gap", column, first, last, f"rows without a price: {last - first + 1}"
    prices = series[rows]
    moves = np.diff(np.log(prices))
    for first, last in _spells(moves == 0):
        if last - first + 1 >= STALE_RUN:
            detail = f"{prices[first]:.6g} for {last - first + 1} rows"
            yield "stale", column, rows[first + 1], rows[last + 1], detail
    yield from _jumps(column, rows, prices, moves)


def _jumps(column: int, rows: Indices, prices: Vector, moves: Vector) -> Iterator[_Finding]:
    explained = -1
    for at in np.flatnonzero(np.abs(moves) > _JUMP).tolist():
        around = np.abs(moves[max(at - _ENOUGH, 0) : at + _ENOUGH])
        usual = np.median(around) if len(around) >= _ENOUGH else 0
        size = abs(moves[at])
        if at <= explained or size < _UNUSUAL * usual:
            continue
        undone = np.flatnonzero(np.abs(moves[at : at + 4].cumsum()) < 0.2 * size)
        explained = at + undone[0] if len(undone) else at
        if len(undone):
            kind = "spike"
        elif np.abs(size - np.log([100, 1000])).min() < 0.2:
            kind = "unit switch"
        elif np.abs(moves[at] - np.log(_SPLITS)).min() < 0.02 + 0.015 * size:
            kind = "suspected split"
        else:
            kind = "jump"
        path = " to ".join(f"{price:.6g}" for price in prices[at : explained + 2])
        yield kind, column, rows[at + 1], rows[explained + 1], path


def _cash_like(returns: Matrix) -> Iterator[_Finding]:
    """A year at a time, since a peg that broke once was still a peg before."""
    years = np.array_split(np.arange(len(returns)), max(len(returns) // _YEAR, 1))
    ratios = []
    for rows in years:
        year = pd.DataFrame(returns[rows])
        volatility = year.std().where(year.count() >= min(_ENOUGH, len(rows) - 1))
        moving = volatility[volatility > 0]
        ratios.append(moving.reindex(volatility.index) / (moving.median() if len(moving) else 1))
    for column, by_year in enumerate(np.transpose(ratios)):
        for first, last in _spells(by_year < CASH_LIKE_SHARE):
            detail = f"{by_year[first : last + 1].max():.1%} of the median volatility"
            yield "cash-like", column, years[first][0], years[last][-1], detail


def _twins(returns: Matrix, assets: Any) -> Iterator[_Finding]:
    known = np.isfinite(returns)
    means = returns.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    x, seen = np.where(known, returns - means, 0).astype(np.float32), known.astype(np.float32)
    energy = (x * x).T @ seen  # of the row's asset, while the column's has returns too
    products = x.T @ x
    close = (products > _TWINS * np.sqrt(energy) * np.sqrt(energy.T)) & (energy > 1e-12)
    for first, second in np.argwhere(np.triu(close, 1)):
        shared = np.flatnonzero(known[:, first] & known[:, second])
        if len(shared) >= _ENOUGH:
            yield "twins", first, shared[0], shared[-1], f"moves with {assets[second]}"
