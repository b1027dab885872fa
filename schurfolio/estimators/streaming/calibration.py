"""The online cleaner learns this map from an eigenvector's features to its variance.

It is a Nadaraya-Watson estimator on a fixed grid, with exponential forgetting. Each prediction is a
ratio of non-negative sums, so it is positive, and equal eigenvalues are treated equally.
"""

import numpy as np

from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.compiled import kernel, step

FEATURES = ("rank", "eigenvalue", "shared")
_RANK, _EIGENVALUE, _SHARED = range(3)

# The grid of log(eigenvalue / mean) has the paper's steps of 1/3. It runs from -5.5 to 9.5, not
# within 2.5 of zero, because a market factor reaches log(assets). Rank has 16 centres over [0, 1].
_LOG_FIRST, _LOG_STEP, _LOG_CENTRES = -5.5, 1 / 3, 46
_RANK_CENTRES = 16
_BANDWIDTH = 1.5  # a kernel's standard deviation, in grid steps
_REACH = 9  # a kernel is cut off after this many grid steps, where it is below 2e-8 of its peak
# `shared` also indexes by the standard deviation of the log spectrum.
_SHAPE_FIRST, _SHAPE_STEP, _SHAPE_CENTRES, _SHAPE_WIDTH = 0.25, 0.225, 5, 0.75
_PRIOR = 1e-12  # the raw eigenvalue has this weight, so it is the prediction where there is no data


class Calibration:
    """A calibration predicts the variance along each eigenvector, from past rows.

    A label is a row's squared projection on an eigenvector. Labels and predictions are relative to
    the mean eigenvalue, so the map does not depend on the scale of the returns.
    """

    def __init__(self, feature: str, forget: float) -> None:
        self.feature = FEATURES.index(feature)
        self.forget = float(forget)
        shape = (
            _SHAPE_CENTRES if self.feature == _SHARED else 1,
            _RANK_CENTRES if self.feature == _RANK else _LOG_CENTRES,
        )
        self.label_sums, self.masses = np.zeros(shape), np.zeros(shape)

    def train(self, spectrum: Vector, ranks: Vector, labels: Matrix, weights: Vector) -> None:
        """Learn from each row of labels, then move `spectrum` towards it by its weight."""
        _train(
            self.label_sums, self.masses, self.feature, self.forget,
            spectrum, ranks, labels, weights,
        )  # fmt: skip

    def predict(self, spectrum: Vector, ranks: Vector) -> Vector:
        """Return the cleaned eigenvalue for each one in `spectrum`."""
        mean = spectrum.mean()
        if mean <= 0:
            return spectrum
        shape, kernels = _kernels(spectrum, ranks, self.feature, *self.masses.shape)
        raw = np.maximum(spectrum / mean, np.exp(_LOG_FIRST))
        label_sums = kernels @ (shape @ self.label_sums) + _PRIOR * raw
        return mean * label_sums / (kernels @ (shape @ self.masses) + _PRIOR)


@kernel
def _train(
    label_sums: Matrix, masses: Matrix, feature: int, forget: float,
    spectrum: Vector, ranks: Vector, labels: Matrix, weights: Vector,
) -> None:  # fmt: skip
    """Advance the two tables of sums and the `spectrum` in place, a row of `labels` at a time."""
    shapes, centres = masses.shape
    for t in range(len(labels)):
        mean = _mean(spectrum)
        if mean > 0:
            shape, kernels = _kernels(spectrum, ranks, feature, shapes, centres)
            label_sum, mass = np.zeros(centres), np.zeros(centres)
            for i in range(len(spectrum)):
                label = labels[t, i] / mean
                for k in range(centres):
                    label_sum[k] += kernels[i, k] * label
                    mass[k] += kernels[i, k]
            for s in range(shapes):
                for k in range(centres):
                    label_sums[s, k] += forget * (shape[s] * label_sum[k] - label_sums[s, k])
                    masses[s, k] += forget * (shape[s] * mass[k] - masses[s, k])
        for i in range(len(spectrum)):
            spectrum[i] += weights[t] * (labels[t, i] - spectrum[i])


@kernel
def _kernels(
    spectrum: Vector, ranks: Vector, feature: int, shapes: int, centres: int
) -> tuple[Vector, Matrix]:
    """Return the spectrum's weights on the shape grid, and each direction's on the main grid."""
    count, mean = len(spectrum), _mean(spectrum)
    kernels = np.zeros((count, centres))
    total = squares = 0.0
    for i in range(count):
        size = max(np.log(spectrum[i] / mean), _LOG_FIRST)
        total, squares = total + size, squares + size**2
        position = ranks[i] * (centres - 1) if feature == _RANK else (size - _LOG_FIRST) / _LOG_STEP
        _gaussian(kernels[i], position, _BANDWIDTH)
    dispersion = np.sqrt(max(squares / count - (total / count) ** 2, 0.0))
    shape = np.zeros(shapes)
    _gaussian(shape, (dispersion - _SHAPE_FIRST) / _SHAPE_STEP, _SHAPE_WIDTH)
    return shape, kernels


@step
def _gaussian(weights: Vector, position: float, width: float) -> None:
    """Fill in a Gaussian around a grid position, normalised to sum to 1."""
    position = min(max(position, 0.0), len(weights) - 1.0)
    first = max(int(position + 0.5) - _REACH, 0)
    stop = min(int(position + 0.5) + _REACH + 1, len(weights))
    # The ratio of neighbouring values changes geometrically, so two exponentials give them all.
    ratio, change = np.exp((position - first - 0.5) / width**2), np.exp(-1 / width**2)
    value, total = 1.0, 0.0
    for k in range(first, stop):
        weights[k] = value
        total += value
        value, ratio = value * ratio, ratio * change
    scale = 1 / total
    for k in range(first, stop):
        weights[k] *= scale


@step
def _mean(values: Vector) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)
