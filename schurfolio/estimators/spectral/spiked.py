"""This module keeps only the leading components of a correlation, each shrunk as a spike.

Nonlinear shrinkage flattens nearly all of a wide spectrum, so decomposing the whole of it is
wasted. Here the rest of the spectrum is noise of level s, and q is the number of assets times the
sum of the squared weights of the rows. A factor of variance t then shows as the eigenvalue

    l = (t + s)(1 + q s / t),

and adds (t^2 - q s^2) / (t + q s) to the variance out of sample along its eigenvector (Paul, 2007;
Donoho, Gavish and Johnstone, 2018). An eigenvalue below s (1 + sqrt q)^2 is only noise.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from schurfolio.errors import require_integer, require_number
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.factors import Covariance, FactorCovariance, rescaled
from schurfolio.estimators.spectral.power_law import DEFAULT_WINDOW, fading_weights
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.compiled import kernel

# The subspace iteration carries this many columns beyond those wanted, and makes this many passes.
_SPARE_COLUMNS, _PASSES = 10, 2
_LEAST_SPECIFIC = 0.05  # this share of a variance stays specific, so that no hedge seems perfect
_NULL = 1e-9  # an eigenvalue below this share of the largest counts as zero


@dataclass(eq=False)
class Spiked(WindowEstimator):
    """The leading factors of rows that fade with age, shrunk, plus a diagonal. For wide markets.

    Parameters
    ----------
    onset
        As for `PowerLawShrinkage`: a row's weight is proportional to (age + onset)^-1.25.
    k
        The most factors to keep.
    lift
        A specific variance below the assets' geometric mean is raised to it, but by no more than
        this factor. Minimum variance crowds into the quietest assets, whose calm is partly luck.

    Attributes
    ----------
    factors_ : int
        The number of factors that stood out from the noise.
    """

    window: int | None = DEFAULT_WINDOW
    onset: float = 60
    k: int = 30
    lift: float = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        require_number("onset", self.onset, 1)
        require_integer("k", self.k, 1)
        require_number("lift", self.lift, 1)

    def is_factored(self, assets: int) -> bool:
        return True

    def estimate(self, returns: Matrix) -> Covariance:
        (rows, assets), weights = returns.shape, fading_weights(len(returns), self.onset)
        scores = _Scores(returns, weights)
        deviations, moving = scores.deviations, scores.deviations > 0
        # At least half of the spectrum is left, to show the level of the noise.
        values, vectors = _leading_components(scores, min(self.k, min(rows - 1, assets) // 2))
        noise = max(1 - values.sum() / max(moving.sum(), 1), _LEAST_SPECIFIC)
        variances = spike_variances(values, noise, moving.sum() * (weights @ weights))
        self.factors_ = int(np.count_nonzero(variances))
        loadings = (vectors * np.sqrt(variances))[:, variances > 0]
        specific = np.maximum(1 - np.vecdot(loadings, loadings), _LEAST_SPECIFIC)
        if moving.any():
            own = (specific * deviations**2)[moving]
            specific[moving] *= np.clip(np.exp(np.log(own).mean()) / own, 1, self.lift)
        return rescaled(
            FactorCovariance(loadings, specific), deviations * (rows / (rows - 1)) ** 0.5
        )


def spike_variances(values: Vector, noise: float, ratio: float) -> Vector:
    """Return what each sample eigenvalue adds to the `noise` out of sample. `ratio` is q above."""
    is_spike = values > noise * (1 + np.sqrt(ratio)) ** 2
    excess = values[is_spike] - noise * (1 + ratio)
    true = (excess + np.sqrt(np.maximum(excess**2 - 4 * ratio * noise**2, 0))) / 2
    variances = np.zeros(len(values))
    variances[is_spike] = np.maximum(true**2 - ratio * noise**2, 0) / (true + ratio * noise)
    return variances


class _Scores:
    """The centred and weighted returns, with columns of length 1, as products with other matrices.

    Scaling the thin matrices instead of the returns spares a copy, and a pass over memory.
    """

    def __init__(self, returns: Matrix, weights: Vector) -> None:
        self._returns, self.rows = np.require(returns, requirements=["C", "W"]), len(returns)
        self._means, self.deviations = _means_and_deviations(self._returns, weights)
        self._roots = np.sqrt(weights)[:, None]
        self._inverses = 1 / np.where(self.deviations > 0, self.deviations, np.inf)[:, None]

    def times(self, by_asset: Matrix) -> Matrix:
        scaled = by_asset * self._inverses
        return self._roots * (
            self._returns @ scaled.astype(self._returns.dtype) - self._means @ scaled
        )

    def transposed_times(self, by_row: Matrix) -> Matrix:
        scaled = by_row * self._roots
        product = self._returns.T @ scaled.astype(self._returns.dtype)
        return self._inverses * (product - np.outer(self._means, scaled.sum(axis=0)))


def _leading_components(scores: _Scores, count: int) -> tuple[Vector, Matrix]:
    """Return up to `count` leading eigenvalues of scores'scores, with their vectors as columns.

    The iteration starts from fixed noise in time, so no order of the assets plays a part.
    """
    by_asset = scores.transposed_times(_noise(scores.rows, count + _SPARE_COLUMNS))
    for _ in range(_PASSES):
        by_asset = scores.transposed_times(_principal_directions(scores.times(by_asset))[1])
    values, vectors = _principal_directions(by_asset)
    return values[:count], vectors[:, :count]


def _principal_directions(columns: Matrix) -> tuple[Vector, Matrix]:
    """Return the squared singular values, the largest first, and the left singular vectors."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = np.flatnonzero(values > _NULL * values.max(initial=0))[::-1]
    return values[kept], columns @ (vectors[:, kept] / np.sqrt(values[kept]))


@lru_cache(8)
def _noise(rows: int, columns: int) -> Matrix:
    """Return the same standard normal numbers on every call. They must not be altered."""
    return np.random.default_rng(0).standard_normal((rows, columns))


@kernel
def _means_and_deviations(returns: Matrix, weights: Vector) -> tuple[Vector, Vector]:
    """Return each column's plain mean, and its weighted deviation from that."""
    rows, assets = returns.shape
    sums, squares = np.zeros(assets), np.zeros(assets)
    for t in range(rows):
        for i in range(assets):
            sums[i] += returns[t, i]
    means = sums / rows
    for t in range(rows):
        for i in range(assets):
            squares[i] += weights[t] * (returns[t, i] - means[i]) ** 2
    return means, np.sqrt(squares)
