"""This is the DCC-NL of Engle, Ledoit and Wolf (2019), "Large dynamic covariance matrices".

With s_t the returns divided by their GARCH volatilities, and C their shrunk correlation,

    Q_t = (1 - a - b) C + a s_t-1 s_t-1' + b Q_t-1,

and Q_t scaled to a unit diagonal is the correlation of row t.
"""

from dataclasses import dataclass

import numpy as np

from schurfolio.errors import require_integer
from schurfolio.estimators.base import WindowEstimator
from schurfolio.estimators.dynamic.garch import LEAST_ROWS, fit_garch
from schurfolio.estimators.dynamic.newton import ROWS_PER_LOG, minimise
from schurfolio.estimators.sample import standardise
from schurfolio.estimators.spectral.nls import analytical_map
from schurfolio.estimators.spectral.spectrum import cleaned_covariance
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.compiled import kernel
from schurfolio.numerics.linalg import gram

_DEFAULT_WINDOW = 1260  # rows
_TWIN_CORRELATION = 0.99  # a pair this correlated would dominate the likelihood, so it is left out
_STARTS = np.array([(0.005, 0.98), (0.02, 0.95), (0.03, 0.8)])  # starting values of (a, b)


@dataclass(eq=False)
class DynamicCorrelation(WindowEstimator):
    """GARCH variances, and correlations that revert to a nonlinearly shrunk target (DCC-NL).

    It follows Engle, Ledoit and Wolf (2019). Every fit estimates all the parameters afresh.

    Parameters
    ----------
    horizon
        The number of coming rows over which the forecast is averaged.

    Attributes
    ----------
    garch_ : ndarray of shape (assets, 3)
        Each asset's omega, alpha and beta; zeros if its price never moves.
    dcc_ : ndarray of shape (2,)
        The correlations' a and b.
    """

    window: int | None = _DEFAULT_WINDOW
    horizon: int = 21

    def __post_init__(self) -> None:
        super().__post_init__()
        require_integer("horizon", self.horizon, 1)

    def estimate(self, returns: Matrix) -> Matrix:
        count, moving = returns.shape[1], np.ptp(returns, axis=0) > 0
        covariance = np.zeros((count, count))
        self.garch_, self.dcc_ = np.zeros((count, 3)), np.zeros(2)
        if not moving.any():
            return covariance
        sample = standardise(returns[:, moving])
        garch = fit_garch(sample.z)
        self.garch_[moving] = np.column_stack([garch.omega * sample.deviations**2, *garch[1:3]])
        s = sample.z / np.sqrt(garch.variances[:-1])
        scores = standardise(s)
        target = _unit_diagonal(cleaned_covariance(scores.z, analytical_map))
        a, b = self.dcc_ = _fit_dcc(s, target, *neighbours(scores.correlation))

        weights = a * b ** np.arange(len(s) - 1, -1, -1)
        latest = _unit_diagonal((1 - weights.sum()) * target + gram(s * np.sqrt(weights)[:, None]))
        # Average D R D over the horizon, as the correlation R decays from the latest to the target.
        volatilities = np.sqrt(garch.forecasts(self.horizon) / self.horizon) * sample.deviations
        kept = (a + b) ** np.arange(self.horizon)[:, None]
        on_latest, on_target = (gram(volatilities * np.sqrt(share)) for share in (kept, 1 - kept))
        covariance[np.ix_(moving, moving)] = on_latest * latest + on_target * target
        return covariance


def neighbours(correlation: Matrix) -> tuple[Indices, Indices]:
    """Return the pairs of assets that are adjacent when sorted by mean correlation.

    Sorting makes the pairs independent of column order. Almost perfectly correlated pairs are left
    out.
    """
    order = np.argsort(correlation.sum(axis=0), kind="stable")
    distinct = np.abs(correlation[order[:-1], order[1:]]) < _TWIN_CORRELATION
    return order[:-1][distinct], order[1:][distinct]


def _unit_diagonal(matrix: Matrix) -> Matrix:
    scale = np.sqrt(matrix.diagonal())
    return matrix / np.outer(scale, scale)


def _fit_dcc(s: Matrix, target: Matrix, left: Indices, right: Indices) -> Vector:
    """Return the a and b that maximise the composite likelihood of the given asset pairs."""
    if len(s) < LEAST_ROWS or not len(left):
        return np.zeros(2)
    pairs = np.ascontiguousarray(s.T[left]), np.ascontiguousarray(s.T[right]), target[left, right]
    return minimise(lambda parameters, _: _loss(parameters, *pairs), _STARTS, np.zeros(2), 1)[:, 0]


@kernel
def _loss(parameters: Matrix, left: Matrix, right: Matrix, targets: Vector) -> Matrix:
    """Return the mean of log(1 - r^2) + (x^2 - 2 r x y + y^2) / (1 - r^2), and its gradient."""
    results = np.zeros((len(parameters), 3, 1))
    for trial in range(len(parameters)):
        a, b = parameters[trial, 0, 0], parameters[trial, 1, 0]
        for pair in range(len(targets)):
            # An entry of Q is its target plus a times xx, yy or xy, the discounted sums of past
            # innovations. The suffix _b marks a derivative in b, and by_a, by_b sum the gradient.
            xx = yy = xy = xx_b = yy_b = xy_b = total = by_a = by_b = 0.0
            product = 1.0
            for t in range(left.shape[1]):
                x, y = left[pair, t], right[pair, t]
                over_x, over_y = 1 / (1 + a * xx), 1 / (1 + a * yy)
                scale = np.sqrt(over_x * over_y)
                r = (targets[pair] + a * xy) * scale
                inverse = 1 / (1 - r * r)
                distance = (x * x - 2 * r * x * y + y * y) * inverse
                slope = 2 * (r * distance - r - x * y) * inverse
                total, product = total + distance, product * inverse
                by_a += slope * (xy * scale - r * (xx * over_x + yy * over_y) / 2)
                by_b += slope * a * (xy_b * scale - r * (xx_b * over_x + yy_b * over_y) / 2)
                if t % ROWS_PER_LOG == 0:
                    total, product = total - np.log(product), 1.0
                xx_b, yy_b, xy_b = xx + b * xx_b, yy + b * yy_b, xy + b * xy_b
                xx, yy = x * x - 1 + b * xx, y * y - 1 + b * yy
                xy = x * y - targets[pair] + b * xy
            for place, value in enumerate((total - np.log(product), by_a, by_b)):
                results[trial, place, 0] += value / left.size
    return results
