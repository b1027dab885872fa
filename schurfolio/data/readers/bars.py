"""Recognise prices, volumes and bars by their numbers alone. Rows must be in date order."""

import itertools
from typing import NamedTuple

import numpy as np
import pandas as pd

SAMPLE_ROWS = 250  # the latest rows, by which columns are judged
MAX_FIELDS = 60  # a table with more columns is not taken for one asset's fields
MIN_ROWS = 10  # with fewer rows, headings say more than numbers
_ALMOST_ALL = 0.95  # the share of rows on which a high must be highest, since bars have flaws
_MAX_RANGE = 6  # a bar's usual range is at most this many of its usual moves
_CLEARLY_SHORTER = 0.85  # the ratio of two distances at which one is the shorter
_LARGE_STEP = 0.12  # in logs; most of a volume's are larger, and few of a price's
_LARGE_COUNT = 1e5
_LOG_TOLERANCE = 1e-3
_ROUNDING = 1e-9  # in log prices


class Bars(NamedTuple):
    """These columns were recognised as one asset's bars."""

    columns: list[int]  # the high, the low, and all that lies between them
    closes: list[int]  # the likeliest first; none if the numbers leave it in doubt


def price_like(values: pd.DataFrame) -> pd.Series:
    """Mark the columns that could be prices: changes go negative, and volumes zigzag."""
    x = values.to_numpy(float, na_value=np.nan)
    steps = np.diff(np.log(np.where(x > 0, x, np.nan)), axis=0)
    known = np.sum(~np.isnan(steps), axis=0)
    steps[np.isnan(steps)] = 0
    zigzag = np.sum(steps[1:] * steps[:-1], axis=0) < -0.2 * np.sum(steps**2, axis=0)
    jagged = (
        zigzag & (2 * np.sum(np.abs(steps) > _LARGE_STEP, axis=0) > known) & (known >= MIN_ROWS)
    )
    return pd.Series(
        (np.sum(x <= 0, axis=0) <= 0.1 * np.sum(x > 0, axis=0)) & ~jagged, values.columns
    )


def count_like(values: pd.DataFrame) -> pd.Series:
    """Mark the columns of large whole numbers, such as shares outstanding or open interest."""
    return ((values % 1).fillna(0) == 0).all() & (values.median() > _LARGE_COUNT)


def are_one_price(values: pd.DataFrame) -> bool:
    """Tell whether a few columns are one price in several forms: multiples, an open, a product."""
    logs = np.log(values.where(values > 0))
    steps = logs.diff().dropna().to_numpy().T
    if not 2 <= len(steps) <= 4 or steps.shape[1] < MIN_ROWS:
        return False
    noise, x = 0.015 * np.abs(steps).mean(), logs.dropna().to_numpy().T
    changes = values.diff().dropna().to_numpy().T
    if np.median(np.ptp(steps, axis=0)) < noise:  # multiples of each other, as in two units
        return True
    if np.median(np.ptp(changes, axis=0)) < 0.01 * np.abs(changes).mean():  # a bid and an offer
        return True
    if len(x) == 2:  # an open, which follows the last close
        return bool(min(_lead_ratio(x[0], x[1]), _lead_ratio(x[1], x[0])) < _CLEARLY_SHORTER**3)
    # A price, a number of shares and their product.
    is_product = len(x) == 3 and np.abs(x.sum(axis=0) - 2 * x.max(axis=0)).max() < _LOG_TOLERANCE
    return bool(is_product and count_like(values).any())


def volume_like(values: pd.DataFrame, price: int) -> list[int]:
    """Return the columns that are never negative, and that move far more than the price."""
    moves = np.log(values.where(values > 0)).diff().abs().median()
    return values.columns[
        (moves > max(_LARGE_STEP, 3 * moves[price])) & (values.min() >= 0)
    ].tolist()


def find_bars(values: pd.DataFrame) -> Bars | None:
    """Find a high and a low that stay close, with other prices that move about between them.

    Of those, the close is the one that the next row's open follows.
    """
    if not 3 <= values.shape[1] <= MAX_FIELDS:
        return None
    # A column of changes would take with it every row on which the price fell.
    logs = np.log(values.where(values > 0)).loc[:, (values < 0).mean() < 0.1]
    logs = logs.loc[:, logs.count() >= 0.5 * logs.count().max()].dropna()
    x, found = logs.to_numpy(), list[tuple[int, float, Bars]]()
    if len(x) < 4:
        return None
    above, move = x[:, :, None] >= x[:, None] - _ROUNDING, np.abs(np.diff(x, axis=0)).mean(axis=0)
    over = above.mean(axis=0) >= _ALMOST_ALL
    for high, low in np.argwhere(over & ~np.eye(len(over), dtype=bool)).tolist():
        inner = [
            i for i in np.flatnonzero(over[high] & over[:, low]).tolist() if i not in (high, low)
        ]
        span = x[:, high] - x[:, low]
        if not inner or not move[low] or np.median(span) > _MAX_RANGE * move[low]:
            continue
        # Among assets that merely have similar prices, each keeps its place between the others.
        places = (x[span > 0][:, inner] - x[span > 0][:, [low]]) / span[span > 0, None]
        if len(places) > 1 and np.abs(np.diff(places, axis=0)).mean() < 0.2:
            continue
        middle = x[:, [high, low]].mean(axis=1)
        guides = [x[:, i] for i in inner] if len(inner) > 1 else [middle]
        leads = [min(_lead_ratio(x[:, i], guide) for guide in guides) for i in inner]
        ranked = sorted(zip(leads, inner, strict=True))
        closes = [
            logs.columns[i] for lead, i in ranked if lead < _CLEARLY_SHORTER or not span.any()
        ]
        # Failing a clear order, opens and closes at least come near the ends of the range.
        if not closes and len(x) > 2 * MIN_ROWS and np.mean(np.abs(places - 0.5) > 0.4) < 0.15:
            continue
        bars = Bars([*logs.columns[[high, low, *inner]]], closes)
        found.append((len(inner), -float(np.median(span)), bars))
    return max(found)[2] if found else None


def adjusted_close(values: pd.DataFrame, close: int) -> int | None:
    """Find a column that moves as the close does, except for the steps of dividends and splits."""
    ratios = np.log(values.where(values > 0).div(values[close], axis=0))
    steps, move = ratios.diff().abs(), np.log(values[close]).diff().abs().mean()
    alike = (
        (steps.quantile(0.8) < 0.1 * move)
        & (steps.max() > _LOG_TOLERANCE)
        & (ratios.median() < _LOG_TOLERANCE)
    )
    return next(iter(values.columns[alike]), None)


def moves_with(values: pd.DataFrame, price: int) -> pd.Series:
    """Mark the columns that are prices of the same asset: their ratio to `price` does not drift."""
    logs = np.log(values.where(values > 0))
    gaps = logs.sub(logs[price], axis=0)
    drift = gaps.diff(min(len(gaps) // 4, 20)).abs().median()
    return (drift <= 1.5 * gaps.diff().abs().median() + _LOG_TOLERANCE) | (
        gaps.std() < 0.2 * logs[price].std()
    )


def is_change(values: pd.DataFrame, column: int, prices: list[int]) -> bool:
    """Tell whether a column holds the changes of one of the prices."""
    changes = values[prices].pct_change(fill_method=None).rank()
    return bool((changes.corrwith(values[column].rank()) > 0.9).any())


def traded_value(volumes: pd.DataFrame, price: pd.Series) -> tuple[int, float] | None:
    """Find a column that equals a volume times the price, and the scale that turns it into money.

    The volume may count lots of 100, in which case the traded value may be in thousands.
    """
    logs = np.log(volumes.where(volumes > 0))
    for ratio, scale in ((1, 1), (100, 1), (0.1, 1000)):
        for units, value in itertools.permutations(volumes.columns, 2):
            lot = logs[value] - logs[units] - np.log(price.where(price > 0))
            if (lot - np.log(ratio)).abs().median() < 0.03:
                return value, scale
    return None


def _lead_ratio(column: np.ndarray, guide: np.ndarray) -> float:
    """Return a ratio under 1 if a column is nearer the guide's next row than its previous one."""
    ahead, behind = np.abs(column[:-1] - guide[1:]).mean(), np.abs(column[1:] - guide[:-1]).mean()
    return ahead / behind if behind else np.inf
