"""A cross-section pairs the signal of one date with the returns that followed it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from schurfolio.accounting.bookkeeping import DELISTED_AFTER
from schurfolio.analysis.explaining.factors import Groups, named_factors
from schurfolio.backtest.study import Study
from schurfolio.numerics.arrays import Indices, Matrix, frozen
from schurfolio.numerics.compiled import kernel

FEWEST_ASSETS = 3  # on a date, for it to count
_BLOCK_CELLS = 40_000  # dates times assets in a block, so that it stays in the processor's cache
_VOLATILITY_KEPT = 0.5 ** (1 / 63)  # of a squared return's weight, from one row to the next
_ROUNDING = 1e-9  # a residual below this share of the largest value is 0


class Sections(NamedTuple):
    """Sections hold consecutive dates' cross-sections, with NaN for assets that do not count."""

    rows: Indices
    signal: Matrix  # dates x assets
    returns: Matrix  # horizons x dates x assets; NaN also where the prices end too soon
    volatility: Matrix  # dates x assets, of one row's return, as known on the date


def signal_rows(study: Study) -> Indices:
    """Return the rows that have a window behind them, and a return after the lag."""
    return np.arange(study.settings.window, len(study.market.dates) - study.settings.lag - 1)


def cross_sections(study: Study, signal: Matrix, horizons: Sequence[int]) -> Iterator[Sections]:
    """Yield the cross-sections of all the `signal_rows`, in blocks.

    An asset counts if it is eligible and has a signal on the date, and has a price to trade at
    after the lag. Nothing that happens later takes it out.
    """
    prices, lag, every = frozen(study.market.prices), study.settings.lag, signal_rows(study)
    spans, delisting_return = np.array(horizons), float(study.settings.delisting_return)
    moments, size = np.zeros((2, prices.shape[1])), max(_BLOCK_CELLS // prices.shape[1], 1)
    _volatilities(prices[: every[0]], moments)
    for rows in np.split(every, range(size, len(every), size)):
        counted = study.eligible_masks(rows)
        scores, paid = signal[rows], prices[rows + lag]
        counted &= ~np.isnan(scores) & (paid > 0)
        counted[counted.sum(axis=1) < FEWEST_ASSETS] = False
        scores[~counted] = paid[~counted] = np.nan
        returns = _forward_returns(paid, prices[rows[0] + lag :], spans, delisting_return)
        volatility = _volatilities(prices[rows[0] - 1 : rows[-1] + 1], moments)
        yield Sections(rows, scores, returns, volatility)


def netted(sections: Sections, study: Study, groups: Groups) -> Sections:
    """Return what a regression on the groups and exposures leaves of the signal and the returns."""
    stacked = np.concatenate([sections.signal[None], sections.returns])
    for place, row in enumerate(sections.rows.tolist()):
        if not (counted := ~np.isnan(sections.signal[place])).any():
            continue
        exposures = {name: table.on(row) for name, table in study.inputs.exposures.items()}
        factors = named_factors(counted, groups, exposures)
        values = np.where(counted, stacked[:, place], 0)
        left = stacked[:, place] - values @ factors.portfolios.T @ factors.loadings.T
        left[np.abs(left) < _ROUNDING * np.abs(values).max(axis=1, keepdims=True)] = 0
        stacked[:, place] = left
    return sections._replace(signal=stacked[0], returns=stacked[1:])


@kernel
def _forward_returns(
    paid: Matrix, prices: Matrix, horizons: Indices, delisting_return: float
) -> Matrix:
    """Return by horizon the returns from the prices `paid` to the `prices` so many rows later.

    An asset without a price then counts at its last, and with the delisting return if that is old.
    """
    returns = np.full((len(horizons), *paid.shape), np.nan)
    for place, horizon in enumerate(horizons):
        for row in range(min(len(paid), len(prices) - horizon)):
            line, end = returns[place, row], row + horizon
            for i in range(len(line)):
                line[i] = prices[end, i] / paid[row, i] - 1
            for i in range(len(line)):
                if np.isnan(line[i]) and not np.isnan(paid[row, i]):
                    last = end
                    while np.isnan(prices[last, i]):
                        last -= 1
                    kept = 1 + delisting_return * (end - last >= DELISTED_AFTER)
                    line[i] = kept * prices[last, i] / paid[row, i] - 1
    return returns


@kernel
def _volatilities(prices: Matrix, moments: Matrix) -> Matrix:
    """Return the volatilities on each row after the first, and advance their `moments`.

    The moments are each asset's decayed count of returns, and its decayed sum of their squares.
    """
    volatilities, counts, squares = np.empty(prices[1:].shape), moments[0], moments[1]
    for row in range(len(volatilities)):
        for i in range(prices.shape[1]):
            move = prices[row + 1, i] / prices[row, i] - 1
            is_known = np.isfinite(move)
            counts[i] = _VOLATILITY_KEPT * counts[i] + is_known
            squares[i] = _VOLATILITY_KEPT * squares[i] + (move**2 if is_known else 0.0)
            volatilities[row, i] = np.sqrt(squares[i] / counts[i])
    return volatilities
