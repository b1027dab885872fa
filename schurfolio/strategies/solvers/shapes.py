"""The few shapes that every limit takes for the solvers. Variances are per period."""

from typing import NamedTuple, TypeAlias

from schurfolio.numerics.arrays import Vector

OPEN = float("inf")  # the side of a limit that is not there
SLACK = 1e-12  # lets ten caps of 0.1 add up to 1


class Invested(NamedTuple):
    """least <= sum w <= most"""

    least: float
    most: float

    @property
    def natural(self) -> float:
        """The sum that is nearest to fully invested."""
        return min(max(1.0, self.least), self.most)


class Box(NamedTuple):
    """lower <= w <= upper"""

    lower: Vector | float = -OPEN
    upper: Vector | float = OPEN


class Sum(NamedTuple):
    """least <= coefficients'w <= most"""

    coefficients: Vector
    least: float = -OPEN
    most: float = OPEN

    @property
    def is_group(self) -> bool:
        """Whether it limits the plain sum of some of the weights."""
        return bool(((self.coefficients == 0) | (self.coefficients == 1)).all())

    @classmethod
    def balanced(cls, coefficients: Vector, least: float, most: float) -> "Sum":
        """Divided by its largest coefficient, so that tolerances suit it in any unit."""
        size = float(abs(coefficients).max()) or 1.0
        return cls(coefficients / size, least / size, most / size)


class Distance(NamedTuple):
    """sum scales |w - anchor| <= most, at a price of `penalty` mean variances a unit"""

    anchor: Vector
    most: float
    penalty: float = 0.0
    scales: Vector | float = 1.0


class Variance(NamedTuple):
    """The forecast variance of w <= most"""

    most: float


class TrackingError(NamedTuple):
    """The forecast variance of w against the benchmark <= most"""

    most: float


class Count(NamedTuple):
    """At most so many of the weights are not 0."""

    most: int


class LeastPosition(NamedTuple):
    """A weight is 0, or at least `size` from 0."""

    size: Vector | float


class Band(NamedTuple):
    """A weight is at its anchor, or 0, or at least `width` from the anchor, if the rest allows."""

    anchor: Vector
    width: float


Shape: TypeAlias = (
    Invested | Box | Sum | Distance | Variance | TrackingError | Count | LeastPosition | Band
)
