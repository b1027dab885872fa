"""This module imputes missing returns, both in gaps and before a short history begins."""

import numpy as np

from schurfolio.errors import NoAnswerError, listing
from schurfolio.numerics.arrays import Matrix, Names, Vector, frozen
from schurfolio.numerics.compiled import kernel

_LEAST_RETURNS = 3  # a regression on only two returns would leave no residuals
_FLAT_MARKET = 1e-12  # a sum of squared z-scores below this is only rounding error
_EXACT_FIT = 1e-13  # and so is a share of variance below this


def fill_gaps(returns: Matrix, assets: Names, overwrite: bool = False) -> Matrix:
    """Impute missing returns. Observed ones are never altered.

    A missing return becomes the asset's regression on that row's market, plus one of its own
    residuals from another row. The first part keeps its correlation and the second its variance,
    where a zero or a mean would make it look both quiet and diversifying.

    Parameters
    ----------
    returns : ndarray of shape (rows, assets)
        Returns, with NaN where one is missing. Rows with no return at all are dropped.
    assets : ndarray of shape (assets,)
        The assets' names, which the error lists if an asset has too few returns.
    overwrite
        Whether `returns` may be filled in place, which saves a copy. A read-only array never is.
    """
    # A short history shows in the first row, which saves a pass over the rest.
    if not np.isnan(returns[:1].sum()) and not np.isnan(returns.sum()):
        return returns
    in_place = overwrite and returns.flags.writeable and returns.flags.c_contiguous
    filled = returns if in_place else np.array(returns, float, order="C")
    present, counts, means, deviations = _moments(frozen(filled))
    if counts.min() < _LEAST_RETURNS:
        scarce = listing(assets[counts < _LEAST_RETURNS])
        raise NoAnswerError(f"Fewer than {_LEAST_RETURNS} returns for {scarce}.")
    if not present.all():
        filled, present = filled[present > 0], present[present > 0]
    _fill(filled, present, counts, means, deviations)
    return filled


@kernel
def _moments(returns: Matrix) -> tuple[Vector, Vector, Vector, Vector]:
    """Return each row's count of returns, and each asset's count, mean and standard deviation."""
    rows, count = returns.shape
    present, counts = np.zeros(rows), np.zeros(count)
    sums, squares, origins = np.zeros(count), np.zeros(count), np.zeros(count)
    for i in range(count):  # sums about one of the asset's own returns lose no digits in one pass
        for t in range(rows - 1, -1, -1):
            if not np.isnan(returns[t, i]):
                origins[i] = returns[t, i]
                break
    for t in range(rows):
        row, found = returns[t], 0.0
        for i in range(count):
            value = row[i] - origins[i]
            seen = 0.0 if np.isnan(value) else 1.0
            value = 0.0 if np.isnan(value) else value
            found += seen
            counts[i] += seen
            sums[i] += value
            squares[i] += value * value
        present[t] = found
    for i in range(count):
        mean = sums[i] / counts[i]
        sums[i], squares[i] = origins[i] + mean, np.sqrt(max(squares[i] / counts[i] - mean**2, 0.0))
    return present, counts, sums, squares


@kernel
def _fill(
    returns: Matrix, present: Vector, counts: Vector, means: Vector, deviations: Vector
) -> None:
    """Fill the gaps in place. An asset's market is the mean z-score of the other assets.

    One pass along the rows gathers every regression. After it, only the gaps and the returns that
    lend them residuals are touched, because reading down a column is slow.
    """
    rows, count = returns.shape
    scales, totals, shares = np.zeros(count), np.zeros(rows), np.zeros(rows)
    sums, squares, products = np.zeros(count), np.zeros(count), np.zeros(count)
    for i in range(count):
        scales[i] = 1 / deviations[i] if deviations[i] > 0 else 0.0
    for t in range(rows):
        row, total, share = returns[t], 0.0, 1 / max(present[t] - 1, 1.0)
        for i in range(count):
            own = (row[i] - means[i]) * scales[i]
            total += 0.0 if np.isnan(own) else own
        totals[t], shares[t] = total, share
        for i in range(count):
            own = (row[i] - means[i]) * scales[i]
            market = 0.0 if np.isnan(own) else (total - own) * share
            sums[i] += market
            squares[i] += market * market
            products[i] += 0.0 if np.isnan(own) else market * own

    gaps, seen_rows, borrowed = np.zeros(rows, np.intp), np.zeros(rows, np.intp), np.zeros(rows)
    for i in range(count):
        seen = int(counts[i])
        missing, found, t = rows - seen, 0, 0
        while found < missing:
            if np.isnan(returns[t, i]):
                gaps[found] = t
                found += 1
            else:
                seen_rows[t - found] = t
            t += 1
        before_last_gap, centre = t - missing, sums[i] / seen
        market_squares = squares[i] - seen * centre**2
        beta = products[i] / market_squares if market_squares > _FLAT_MARKET else 0.0
        size = 0.0
        for k in range(missing):
            place = gaps[k] if gaps[k] < seen else gaps[k] % seen
            t = seen_rows[place] if place < before_last_gap else place + missing
            own = (returns[t, i] - means[i]) * scales[i]
            borrowed[k] = own - beta * ((totals[t] - own) * shares[t] - centre)
            size += borrowed[k] ** 2
        # Match the size of all residuals, so that no outlier counts twice.
        unexplained = 1 - beta * products[i] / seen
        is_exact = unexplained < _EXACT_FIT or size == 0
        stretch = 0.0 if is_exact else np.sqrt(unexplained * missing / size)
        for k in range(missing):
            t = gaps[k]
            fitted = beta * (totals[t] / present[t] - centre)
            returns[t, i] = means[i] + deviations[i] * (fitted + stretch * borrowed[k])
