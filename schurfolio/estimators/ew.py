"""The exponentially weighted covariance."""

from dataclasses import dataclass

from schurfolio.arrays import Matrix
from schurfolio.errors import InputError, require_number
from schurfolio.estimators.streaming import StreamingEstimator

_HALFLIFE = 126


@dataclass(eq=False)
class ExponentiallyWeighted(StreamingEstimator):
    """Exponentially weighted, not shrunk. Give a half-life in rows (default 126) or a rate."""

    halflife: float | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        if self.halflife is not None and self.rate is not None:
            raise InputError("Give halflife or rate, not both.")
        if self.halflife is not None:
            require_number("halflife", self.halflife, 1)
        if self.rate is not None:
            require_number("rate", self.rate, 0, 0.5)

    def _rate(self) -> float:
        return 1 - 0.5 ** (1 / (self.halflife or _HALFLIFE)) if self.rate is None else self.rate

    def _estimate(self) -> Matrix:
        return self._moments.covariance.copy()
