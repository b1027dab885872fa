"""A young asset's risk borrows from the cross-section, until its own record is long enough.

Among many short records some look quiet or uncorrelated by luck, and an optimiser buys just those.
So a young asset is modelled as a mixture: it is as estimated, or else it is a typical asset. This
works on the finished covariance, and so in the same way for every estimator.
"""

import numpy as np

from schurfolio.estimators.factors import Covariance, FactorCovariance
from schurfolio.numerics.arrays import Indices, Vector

# The cross-section says as much about an asset as this many of its own returns. It is about the
# ratio of one return's noise, in a beta or a log variance, to their spread among assets.
_PRIOR_RETURNS = 42


def borrowed_shares(counts: Indices, window: int) -> Vector:
    """Return the chance that each young asset is a typical one, given its count of returns.

    This is the Bayesian weight noise / (noise + spread). It counts only the noise that a full
    `window` would not have, so it fades to 0 as the count reaches that.
    """
    noise = _PRIOR_RETURNS * (1 / counts - 1 / window)
    return noise / (noise + 1)


def shrink_young(covariance: Covariance, counts: Indices, window: int) -> Covariance:
    """Return the `covariance` in the same form, with the young assets drawn towards a typical one.

    An asset that borrows the share s has 1 - s of its own covariances with the others, and s of the
    average asset's. Its variance moves as far towards the median one, but only upwards, because a
    new listing that looks wild usually is. The entries among seasoned assets do not change, and a
    positive definite covariance stays so.

    Parameters
    ----------
    covariance : ndarray of shape (assets, assets), or FactorCovariance
        The estimate. It is not altered.
    counts : ndarray of shape (assets,)
        The number of returns in each asset's life so far, at least 1.
    window
        The count from which an asset is seasoned.
    """
    young = np.flatnonzero(counts < window)
    if not len(young):
        return covariance
    shares, variances = borrowed_shares(counts[young], window), covariance.diagonal()
    own, peers = 1 - shares, np.minimum(counts / window, 1)
    peers /= peers.sum()

    def raised(average: float) -> Vector:
        # With at least the `average` asset's variance, the mixture's own part is never negative.
        typical = max(float(np.median(variances)), average)
        return variances[young] + shares * np.maximum(typical - variances[young], 0)

    if isinstance(covariance, FactorCovariance):
        loadings, specific = covariance.loadings.copy(), covariance.specific.copy()
        average = peers @ loadings
        mixed = loadings[young] = own[:, None] * loadings[young] + np.outer(shares, average)
        specific[young] = raised(float(average @ average)) - np.vecdot(mixed, mixed)
        return FactorCovariance(loadings, specific)

    with_average = covariance @ peers
    rows = own[:, None] * covariance[young] + np.outer(shares, with_average)
    among = rows[:, young] * own + np.outer(rows @ peers, shares)
    rows[:, young] = (among + among.T) / 2
    matrix = covariance.copy()
    matrix[young], matrix[:, young] = rows, rows.T
    matrix[young, young] = raised(float(peers @ with_average))
    return matrix
