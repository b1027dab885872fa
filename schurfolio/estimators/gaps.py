"""This module imputes missing returns, both in gaps and before a short history begins."""

import numpy as np

from schurfolio.errors import NoAnswerError, listing
from schurfolio.numerics.arrays import Matrix, Names

_LEAST_RETURNS = 3  # a regression on only two returns would leave no residuals
_FLAT_MARKET = 1e-12  # a sum of squared z-scores below this is only rounding error


def fill_gaps(returns: Matrix, assets: Names) -> Matrix:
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
    """
    if not np.isnan(returns.sum()):
        return returns
    observed = ~np.isnan(returns)
    informative = observed.any(axis=1)
    filled, observed = returns[informative], observed[informative]
    counts = observed.sum(axis=0)
    if counts.min() < _LEAST_RETURNS:
        scarce = listing(assets[counts < _LEAST_RETURNS])
        raise NoAnswerError(f"Fewer than {_LEAST_RETURNS} returns for {scarce}.")

    means = filled.sum(axis=0, where=observed) / counts
    scores = np.where(observed, filled - means, 0.0)
    deviations = np.sqrt(np.einsum("ti,ti->i", scores, scores) / counts)
    scores /= np.where(deviations > 0, deviations, 1.0)
    total, present = scores.sum(axis=1), observed.sum(axis=1)

    for asset in np.flatnonzero(counts < len(filled)):
        seen, own = observed[:, asset], scores[:, asset]
        market = (total - own) / np.maximum(present - seen, 1)  # the other assets' mean score
        market -= market[seen].mean()
        market_squares = market[seen] @ market[seen]
        fitted = market * (market @ own / market_squares if market_squares > _FLAT_MARKET else 0.0)
        residuals = (own - fitted)[seen]
        gaps = np.flatnonzero(~seen)
        borrowed = residuals[gaps % len(residuals)]
        if borrowed.any():  # match the size of all residuals, so that no outlier counts twice
            borrowed *= np.sqrt(np.mean(residuals**2) / np.mean(borrowed**2))
        filled[gaps, asset] = means[asset] + deviations[asset] * (fitted[gaps] + borrowed)
    return filled
