"""What the books are charged, and what cash earns."""

from collections.abc import Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

from annotated_types import Ge, Interval

from schurfolio.declared import Declared, Flag, Fraction

if TYPE_CHECKING:
    from schurfolio.arrays import Vector
    from schurfolio.strategies.optimisation.scope import Directory

BasisPoints: TypeAlias = Annotated[float, Interval(ge=0, le=1000)]


class Rates(NamedTuple):
    """`Costs` as the books read them."""

    costs: "Vector"  # by asset, per unit of value traded
    borrow_rate: float  # per row
    cash_rate: float
    delisting_return: float


class Costs(Declared):
    """The costs of trading and of holding."""

    cost_bps: Annotated[BasisPoints, "The cost of a trade, in basis points of its value."] = 5
    costs: Annotated[
        Mapping[Any, BasisPoints],
        Flag("FILE|ASSET=BPS", reader="load_costs"),
        "An asset's own cost, in its place.",
    ] = field(default_factory=dict)
    borrow_rate: Annotated[Fraction, "Paid on short positions, a year."] = 0.0
    cash_rate: Annotated[float, Interval(ge=-1, le=1), "Earned on cash, a year."] = 0.0
    delisting_return: Annotated[
        float, Ge(-1), "What a holding returns when it is closed for want of a price."
    ] = 0.0

    def rates(self, directory: "Directory", periods_per_year: float) -> Rates:
        """Per row, and by column of the market."""
        return Rates(
            directory.vector("costs", self.costs, self.cost_bps) / 1e4,
            self.borrow_rate / periods_per_year,
            self.cash_rate / periods_per_year,
            float(self.delisting_return),
        )
