"""What the books are charged, and what cash earns."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, Protocol, TypeAlias

from annotated_types import Ge, Gt, Interval

from schurfolio.config.declared import Declared, Flag, Fraction, Table
from schurfolio.errors import InputError
from schurfolio.strategies.constraints.base import History

if TYPE_CHECKING:
    from schurfolio.numerics.arrays import Indices, Matrix, Vector

_MOST_BPS = 1000
_ROUNDING = 1e-6  # of a sum of weights
BasisPoints: TypeAlias = Annotated[float, Interval(ge=0, le=_MOST_BPS)]
Rate: TypeAlias = Annotated[float, Interval(ge=-1, le=1)] | Table
_RATE = Flag("X|FILE", reader="load_table")


class CostSchedule(NamedTuple):
    """`Costs` as the books read them. Money is in units of the book's first value.

    A trade of size x costs x (costs + impact sqrt(x)) + fee. The two matrices have a row for each
    decision, or one for them all.
    """

    costs: "Matrix"
    impact: "Matrix"
    fee: float
    borrow_rate: float  # per row, like the next two
    cash_rates: "Vector"  # by row of the market
    financing_rates: "Vector"
    delisting_return: float


class TradingConditions(Protocol):
    """The market, as costs see it."""

    @property
    def impact(self) -> "Matrix": ...
    def by_asset(self, given: Any, others: float, rows: "Indices") -> "Matrix": ...
    def by_row(self, what: str, given: Any, unit: str | None, first_row: int) -> "Vector": ...


class Costs(Declared):
    """The costs of trading and of holding."""

    cost_bps: Annotated[BasisPoints, "The cost of a trade, in basis points of its value."] = 5
    costs: Annotated[
        Mapping[Any, BasisPoints] | Table,
        Flag("FILE|ASSET=BPS", reader="load_dated_costs"),
        "An asset's own cost, in its place; or a table of them by date and asset.",
    ] = field(default_factory=dict)
    capital: Annotated[float | None, Gt(0), "The book's first value, in the prices' money."] = None
    impact: Annotated[
        float,
        Interval(ge=0, le=100),
        "A trade also costs this x volatility x sqrt(its value / the value traded); try 1.",
    ] = 0.0
    fee: Annotated[float, Ge(0), "Money paid for each order."] = 0.0
    borrow_rate: Annotated[Fraction, "Paid on short positions, a year."] = 0.0
    cash_rate: Annotated[Rate, _RATE, "Earned on cash, a year: one rate, or a series by date."] = (
        0.0
    )
    financing_rate: Annotated[
        Rate | None, _RATE, "Paid on borrowed cash, likewise; by default the cash rate."
    ] = None
    rate_unit: Annotated[
        Literal["fraction", "percent", "percent-per-period"] | None,
        "The unit of every table of rates. By default yearly fractions, if they look like that.",
    ] = None
    delisting_return: Annotated[
        float, Ge(-1), "What a holding returns when it is closed for want of a price."
    ] = 0.0

    @property
    def trading_is_free(self) -> bool:
        """Of proportional costs."""
        return not (self.cost_bps or not isinstance(self.costs, dict) or self.costs)

    @property
    def rate_tables(self) -> dict[str, Any]:
        """By name, the rates that go by date."""
        rates = {"cash_rate": self.cash_rate, "financing_rate": self.financing_rate}
        return {name: its for name, its in rates.items() if not isinstance(its, int | float | None)}

    def proportional(self, market: TradingConditions, rows: "Indices") -> "Matrix":
        """The cost of a unit of value traded, by decision (or for all) and asset."""
        bps = market.by_asset(self.costs, self.cost_bps, rows)
        if not 0 <= bps.min() <= bps.max() <= _MOST_BPS:
            raise InputError(f"`costs` must be between 0 and {_MOST_BPS} basis points.")
        return bps / 1e4

    def rates(
        self, market: TradingConditions, rows: "Indices", periods: float, capital: float | None
    ) -> CostSchedule:
        """For the decisions on `rows`, with `periods` a year and a first value of `capital`."""
        costs = self.proportional(market, rows)
        impact = self.impact * market.impact[rows] if self.impact else 0 * costs[:1]
        if capital is None and (self.impact or self.fee):
            what = "impact" if self.impact else "fee"
            raise InputError(f"`{what}` depends on the size of the book, so pass `capital`.")
        cash = financing = (
            market.by_row("cash_rate", self.cash_rate, self.rate_unit, rows[0]) / periods
        )
        if self.financing_rate is not None:
            financing = (
                market.by_row("financing_rate", self.financing_rate, self.rate_unit, rows[0])
                / periods
            )
        capital = capital or 1.0
        return CostSchedule(
            costs, impact * capital**0.5, self.fee / capital, self.borrow_rate / periods, cash,
            financing, float(self.delisting_return),
        )  # fmt: skip

    def cost_notes(self, history: History) -> Iterator[str]:
        """Rates that had no effect, and borrowing that was free."""
        targets = history.targets.values()
        if self.borrow_rate and not any((each < 0).any() for each in targets):
            yield "`borrow_rate` has no effect on a long-only book."
        if self.capital and not (self.impact or self.fee):
            yield "`capital` has no effect without `impact` or `fee`."
        if self.rate_unit and not self.rate_tables:
            yield "`rate_unit` has no effect on a rate that is one number, which is a fraction."
        free = self.financing_rate is None and not self.rate_tables
        if free and any((each.sum(axis=1) > 1 + _ROUNDING).any() for each in targets):
            yield f"Cash is borrowed at {self.cash_rate:.1%} a year. Pass `financing_rate`."
