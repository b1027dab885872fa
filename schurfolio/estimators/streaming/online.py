"""The online cleaner learns to correct eigenvalues from each new row, which is out of sample.

The basis U predates the row x, so (u_i' x)^2 is an unbiased label for the variance along u_i.
A row costs O(p^2), and the basis is refreshed every few rows at O(p^3).
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from schurfolio.errors import require_choice, require_integer, require_number
from schurfolio.estimators.spectral.spectrum import (
    assemble,
    fallback_variance,
    sound_directions,
)
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.estimators.streaming.calibration import FEATURES, Calibration
from schurfolio.estimators.streaming.moments import Moments
from schurfolio.numerics.arrays import Matrix, Names

_NULL_EIGENVALUE = 1e-6  # below this share of the mean, rounding decides the eigenvectors
_LEAST_FORGETTING = 1e-6  # at 0 the map would never learn


@dataclass(eq=False)
class OnlineCleaner(StreamingEstimator):
    """Exponentially weighted, with eigenvalues corrected by a map learned from the stream.

    This is the streaming form of cross-validated eigenvalue cleaning (Bartz, 2016).

    Parameters
    ----------
    rate
        The weight of a new row in the covariance, up to 0.5.
    refresh
        The number of rows between eigendecompositions.
    forget
        The weight of a new row in the map, up to 0.5.
    feature
        What the map is a function of: "eigenvalue", "rank", or "shared", which is the eigenvalue
        and the dispersion of the spectrum.
    """

    STATE: ClassVar[dict[str, str]] = StreamingEstimator.STATE | {
        "rows_seen": "_rows_seen", "basis": "_basis", "spectrum": "_spectrum", "ranks": "_ranks",
        "nulls": "_nulls", "label_sums": "_calibration.label_sums", "masses": "_calibration.masses",
    }  # fmt: skip

    is_definite = True

    rate: float = 0.005
    refresh: int = 21
    forget: float = 0.01
    feature: str = "eigenvalue"

    def __post_init__(self) -> None:
        require_number("rate", self.rate, 0, 0.5)
        require_integer("refresh", self.refresh, 1)
        require_number("forget", self.forget, _LEAST_FORGETTING, 0.5)
        require_choice("feature", self.feature, FEATURES)

    def _new_moments(self, count: int) -> Moments:
        return Moments(count, self.rate)

    def reset(self, assets: Names) -> None:
        super().reset(assets)
        self._calibration = Calibration(self.feature, self.forget)
        self._rows_seen = self._nulls = 0
        self._spectrum = self._ranks = np.empty(0)

    def _adopt(self, moments: Moments) -> None:
        super()._adopt(moments)
        self._basis: Matrix | None = None

    def _learn(self, returns: Matrix) -> None:
        while len(returns):
            basis = self._current_basis()
            due = self.refresh - self._rows_seen % self.refresh
            block, returns = returns[:due], returns[due:]
            innovations, weights = self._moments.update(block)
            labels = (innovations @ basis) ** 2
            if self._nulls:  # the basis of the null space is arbitrary, so its labels are averaged
                labels[:, : self._nulls] = labels[:, : self._nulls].mean(axis=1, keepdims=True)
            self._calibration.train(self._spectrum, self._ranks, labels, weights)
            self._rows_seen += len(block)
            if len(block) == due:
                self._basis = None

    def prepare(self) -> None:
        self._current_basis()

    def _current_basis(self) -> Matrix:
        """Return the eigenvectors, recomputing them first if a refresh is due.

        The refresh is put off until now, since a change of assets would have wasted it.
        """
        if self._basis is None:
            # Rounding can rotate the eigenvectors and so change the labels: use double precision.
            spectrum, self._basis = np.linalg.eigh(self._moments.covariance)
            self._nulls = int(np.sum(spectrum <= _NULL_EIGENVALUE * spectrum.mean()))
            self._ranks = np.linspace(0, 1, len(spectrum))
            if self._nulls:
                spectrum[: self._nulls] = max(spectrum[: self._nulls].mean(), 0.0)
                self._ranks[: self._nulls] = self._ranks[: self._nulls].mean()
            self._spectrum = spectrum
        return self._basis

    def _estimate(self) -> Matrix:
        basis = self._current_basis()
        cleaned = self._calibration.predict(self._spectrum, self._ranks)
        sound = sound_directions(cleaned, basis, self._moments.covariance.diagonal())
        if sound.any() and not sound.all():
            cleaned[~sound] = fallback_variance(cleaned[sound])
        return assemble(basis, cleaned)
