"""A tally scores a signal on each date: its correlations, and its quantiles' returns and trades."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from schurfolio.backtest.vetting.sections import Sections
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.numerics.ranks import centred_ranks
from schurfolio.strategies.signals.skill import MOST_DEVIATIONS

_NONE = -1  # the quantile of an asset that does not count


class Tally:
    """A tally gathers the scores of one block of cross-sections after another.

    A date on which all assets have the same signal has no scores, which is marked by NaN.

    Attributes
    ----------
    rank_ics : ndarray of shape (horizons, dates)
        The rank correlation of the signal with the return.
    slopes : ndarray of shape (horizons, dates)
        The mean product of the signal's z-score and the return, in volatilities of one row.
    returns : ndarray of shape (horizons, dates, quantiles)
        Each quantile's mean return, less that of all assets.
    by_asset : ndarray of shape (horizons, 3, assets)
        Each asset's count of dates, and the sums of its signal's ranks and of its return's. Each
        date's ranks are centred, and scaled to a length of 1.
    """

    def __init__(self, rows: Indices, assets: int, horizons: Sequence[int], quantiles: int) -> None:
        self.rows, self.horizons, self.quantiles = rows, horizons, quantiles
        self.rank_ics, self.slopes = np.full((2, len(horizons), len(rows)), np.nan)
        self.returns = np.full((len(horizons), len(rows), quantiles), np.nan)
        self.by_asset = np.zeros((len(horizons), 3, assets))
        self.counts = np.zeros(len(rows), np.intp)  # of the assets on each date
        self._sides = np.zeros((len(rows), assets), np.int8)  # 1 in the top, -1 in the bottom

    def add(self, sections: Sections) -> None:
        """Score the dates of one block."""
        dates = slice(sections.rows[0] - self.rows[0], sections.rows[-1] + 1 - self.rows[0])
        ranks = centred_ranks(sections.signal)
        scores, bins = _sort_out(sections.signal, ranks, self.quantiles, self._sides[dates])
        self.counts[dates] = (bins != _NONE).sum(axis=1)
        for place, (horizon, returns) in enumerate(
            zip(self.horizons, sections.returns, strict=True)
        ):
            self.rank_ics[place, dates] = _correlations(
                ranks, centred_ranks(returns), self.by_asset[place]
            )
            most = MOST_DEVIATIONS * horizon**0.5
            self.slopes[place, dates] = _slopes(scores, returns, sections.volatility, most)
            self.returns[place, dates] = _mean_returns(bins, returns, self.quantiles)
        self.slopes[:, dates][np.isnan(self.rank_ics[:, dates])] = np.nan

    def spreads(self) -> Matrix:
        """Return by horizon and date what the top quantile with assets earns over the bottom."""
        held = ~np.isnan(self.returns)
        lowest, highest = held.argmax(axis=2), -1 - held[..., ::-1].argmax(axis=2)
        ends = np.take_along_axis(self.returns, np.stack([highest, lowest], axis=2), axis=2)
        return ends[..., 0] - ends[..., 1]

    def trades(self, horizon: int, costs: Matrix) -> Matrix:
        """Return by date the value traded, and its cost, to renew the spread after `horizon` rows.

        The book is 1 long and 1 short. `costs` are fractions by asset, in one row or in one a date.
        """
        return _trades(self._sides, horizon, costs)


@kernel
def _sort_out(
    signal: Matrix, ranks: Matrix, quantiles: int, sides: NDArray[np.int8]
) -> tuple[Matrix, NDArray[np.int8]]:
    """Return the z-scores and the quantiles, and mark the two outer quantiles in `sides`.

    The quantiles are those of `pandas.qcut`, except that tied assets go by their mean rank.
    """
    scores, bins = np.zeros(signal.shape), np.full(signal.shape, _NONE, np.int8)
    for row in range(len(signal)):
        counted = np.flatnonzero(~np.isnan(signal[row]))
        if not ranks[row].any():
            continue
        values, steps = signal[row][counted], len(counted) - 1
        mean, deviation, lowest, highest = values.mean(), values.std(), quantiles, 0
        for i in counted:
            scores[row, i] = (signal[row, i] - mean) / deviation
            part = max(int(np.ceil((ranks[row, i] + steps / 2) * quantiles / steps - 1e-9)) - 1, 0)
            bins[row, i], lowest, highest = part, min(lowest, part), max(highest, part)
        for i in counted:
            sides[row, i] = np.int8(bins[row, i] == highest) - np.int8(bins[row, i] == lowest)
    return scores, bins


@kernel
def _correlations(left: Matrix, right: Matrix, by_asset: Matrix) -> Vector:
    """Return the correlation of each row of two centred matrices, and add to those `by_asset`."""
    correlations = np.full(len(left), np.nan)
    for row in range(len(left)):
        product = left_square = right_square = 0.0
        for i in range(left.shape[1]):
            product += left[row, i] * right[row, i]
            left_square += left[row, i] ** 2
            right_square += right[row, i] ** 2
        if left_square * right_square > 0:
            left_scale, right_scale = left_square**-0.5, right_square**-0.5
            correlations[row] = product * left_scale * right_scale
            for i in range(left.shape[1]):
                by_asset[0, i] += (left[row, i] != 0) | (right[row, i] != 0)
                by_asset[1, i] += left[row, i] * left_scale
                by_asset[2, i] += right[row, i] * right_scale
    return correlations


@kernel
def _slopes(scores: Matrix, returns: Matrix, volatility: Matrix, most: float) -> Vector:
    """Return by row the slope on the z-scores of the returns over their volatilities."""
    slopes = np.empty(len(scores))
    for row in range(len(scores)):
        total = count = 0.0
        for i in range(scores.shape[1]):
            surprise = returns[row, i] / volatility[row, i]
            is_known = not np.isnan(surprise)
            total += scores[row, i] * min(max(surprise, -most), most) if is_known else 0.0
            count += is_known
        slopes[row] = total / count
    return slopes


@kernel
def _mean_returns(bins: NDArray[np.int8], returns: Matrix, quantiles: int) -> Matrix:
    """Return by row each quantile's mean return over that of all, or NaN for an empty one."""
    means = np.empty((len(bins), quantiles))
    for row in range(len(bins)):
        sums, counts = np.zeros(quantiles), np.zeros(quantiles)
        for i in range(bins.shape[1]):
            if bins[row, i] != _NONE:
                sums[bins[row, i]] += returns[row, i]
                counts[bins[row, i]] += 1
        overall = sums.sum() / counts.sum()
        for part in range(quantiles):
            means[row, part] = sums[part] / counts[part] - overall
    return means


@kernel
def _trades(sides: NDArray[np.int8], horizon: int, costs: Matrix) -> Matrix:
    """Return the value traded and its cost by row, or NaN unless there is a book on both rows."""
    trades, sizes = np.full((2, len(sides)), np.nan), np.zeros((len(sides), 2))
    for row in range(len(sides)):
        longs = shorts = 0
        for i in range(sides.shape[1]):
            longs, shorts = longs + (sides[row, i] > 0), shorts + (sides[row, i] < 0)
        sizes[row, 0], sizes[row, 1] = 1 / max(longs, 1), 1 / max(shorts, 1) if shorts else 0.0
        if row < horizon or not (shorts and sizes[row - horizon, 1]):
            continue
        now, then, rates = sides[row], sides[row - horizon], costs[min(row, len(costs) - 1)]
        long_now, short_now = sizes[row, 0], sizes[row, 1]
        long_then, short_then = sizes[row - horizon, 0], sizes[row - horizon, 1]
        traded = paid = 0.0
        for i in range(len(now)):
            wanted = now[i] * (long_now if now[i] > 0 else short_now)
            change = abs(wanted - then[i] * (long_then if then[i] > 0 else short_then))
            traded, paid = traded + change, paid + change * rates[i]
        trades[0, row], trades[1, row] = traded, paid
    return trades
