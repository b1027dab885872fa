"""Every constraint reaches the solvers as one of these few kinds of limit on the weights w.

A user's constraint may yield a `Box`, a `Sum` or a `Distance`. By the time that a solver sees one,
its vectors are arrays in the order of the eligible assets. Variances are per period.
"""

from typing import NamedTuple, TypeAlias

from schurfolio.numerics.arrays import Vector

OPEN = float("inf")  # stands for a bound that is absent
SLACK = 1e-12  # allows for rounding, so that ten caps of 0.1 add up to 1


class Invested(NamedTuple):
    """This limit bounds the sum of the weights: least <= sum(w) <= most."""

    least: float
    most: float

    @property
    def natural(self) -> float:
        """The allowed sum that is nearest to 1, which is fully invested."""
        return min(max(1.0, self.least), self.most)


class Box(NamedTuple):
    """A box bounds each weight separately: lower <= w <= upper.

    Parameters
    ----------
    lower, upper : Series, array or float
        The least and the most weight of each asset: a Series by asset, an array in the order of
        `now.assets`, or one number for all. An asset that a Series leaves out has no bound on that
        side, and by default no asset has.
    """

    lower: Vector | float = -OPEN
    upper: Vector | float = OPEN


class Sum(NamedTuple):
    """A sum bounds a linear combination of the weights: least <= coefficients'w <= most.

    Parameters
    ----------
    coefficients : Series, array or float
        What each weight is multiplied by: a Series by asset, an array in the order of `now.assets`,
        or one number for all. An asset that a Series leaves out counts as 0.
    least, most : float
        The bounds on the sum. By default there are none.
    """

    coefficients: Vector
    least: float = -OPEN
    most: float = OPEN

    @property
    def is_group(self) -> bool:
        """Whether every coefficient is 0 or 1, so that it limits the net weight of a group."""
        return bool(((self.coefficients == 0) | (self.coefficients == 1)).all())

    @classmethod
    def balanced(cls, coefficients: Vector, least: float, most: float) -> "Sum":
        """Return the limit divided by its largest absolute coefficient.

        The solvers' tolerances then suit it, whatever the unit of the coefficients.
        """
        size = float(abs(coefficients).max()) or 1.0
        return cls(coefficients / size, least / size, most / size)


class Distance(NamedTuple):
    """A distance caps or penalises moves away from some weights: sum(scales |w - anchor|) <= most.

    Parameters
    ----------
    anchor : Series, array or float
        The weights to measure from: a Series by asset, an array in the order of `now.assets`, or
        one number for all. An asset that a Series leaves out counts as 0. An anchor of `now.held`
        limits turnover, and an anchor of 0 limits leverage.
    most : float
        The largest distance that is allowed. Pass infinity for a penalty without a cap.
    penalty : float
        What each unit of distance adds to the objective, as a multiple of the assets' mean
        variance.
    scales : Series, array or float
        How much each asset's move counts, in the same forms as `anchor`. An asset that a Series
        leaves out counts as 1.
    """

    anchor: Vector
    most: float
    penalty: float = 0.0
    scales: Vector | float = 1.0


class TradingCost(NamedTuple):
    """This is no limit, but a charge on the trades x = |w - anchor|, of which a region has one.

    It adds sum(proportional x + impact x^1.5) to the objective, in units of the mean variance.
    """

    anchor: Vector
    proportional: Vector
    impact: Vector


class Variance(NamedTuple):
    """This limit keeps the portfolio's forecast variance at or below `most`."""

    most: float


class TrackingError(NamedTuple):
    """This limit keeps the forecast variance against the benchmark at or below `most`."""

    most: float


class Count(NamedTuple):
    """This limit allows no more than `most` of the weights to be nonzero."""

    most: int


class LeastPosition(NamedTuple):
    """This limit requires each weight to be 0, or at least `size` in absolute value."""

    size: Vector | float


class Band(NamedTuple):
    """A no-trade band requires each weight to stay at its `anchor`, or move by at least `width`.

    A position may always be closed, and the band gives way where another limit forces a trade.
    """

    anchor: Vector
    width: float


Shape: TypeAlias = (
    Invested | Box | Sum | Distance | TradingCost | Variance | TrackingError | Count
    | LeastPosition | Band
)  # fmt: skip
