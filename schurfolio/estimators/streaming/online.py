"""Online spectral cleaning: every arriving row labels every eigenvalue, out of sample.

The basis U predates the row x, so (u_i' x)^2 is an unbiased label for the variance along u_i.
A row costs O(p^2), and the basis is refreshed every few rows at O(p^3).
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from schurfolio.errors import require_choice, require_integer, require_number
from schurfolio.estimators.spectral.spectrum import (
    assemble,
    sound_directions,
    typical_small,
)
from schurfolio.estimators.streaming.base import StreamingEstimator
from schurfolio.estimators.streaming.calibration import FEATURES, Calibration
from schurfolio.estimators.streaming.moments import Moments
from schurfolio.numerics.arrays import Matrix, Names

_NULL = 1e-6  # of the mean eigenvalue; below it, rounding starts to decide the eigenvectors
_LEAST_FORGETTING = 1e-6  # at 0 the map would never learn


@dataclass(eq=False)
class OnlineCleaner(StreamingEstimator):
    """Exponentially weighted, with eigenvalues corrected by a map learned from the stream.

    The streaming form of cross-validated eigenvalue cleaning (Bartz, 2016).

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
            if self._nulls:  # any basis of the null space is as good as another, so they share
                labels[:, : self._nulls] = labels[:, : self._nulls].mean(axis=1, keepdims=True)
            self._calibration.train(self._spectrum, self._ranks, labels, weights)
            self._rows_seen += len(block)
            if len(block) == due:
                self._basis = None

    def prepare(self) -> None:
        self._current_basis()

    def _current_basis(self) -> Matrix:
        """A refresh is put off until it is needed, since a change of assets would waste it."""
        if self._basis is None:
            # Labels follow each eigenvector, which rounding can turn, so this needs full precision.
            spectrum, self._basis = np.linalg.eigh(self._moments.covariance)
            self._nulls = int(np.sum(spectrum <= _NULL * spectrum.mean()))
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
            cleaned[~sound] = typical_small(cleaned[sound])
        return assemble(basis, cleaned)
