"""This module declares what trading and holding cost, and what cash earns.

`schurfolio.accounting.costs` turns them into a list of objects, which give the charges.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Annotated, Any, Literal, TypeAlias

from annotated_types import Ge, Gt, Interval

from schurfolio.config.declared import PYTHON_ONLY, Declared, Flag, Fraction, Table
from schurfolio.errors import InputError, as_tuple

MOST_BPS = 1000
BasisPoints: TypeAlias = Annotated[float, Interval(ge=0, le=MOST_BPS)]
Rate: TypeAlias = Annotated[float, Interval(ge=-1, le=1)] | Table
_RATE = Flag("X|FILE", reader="load_table")


class Frictions(Declared):
    """These settings say what a position loses to trades and delistings, whatever its size."""

    cost_bps: Annotated[BasisPoints, "The cost of a trade, in basis points of its value."] = 5
    costs: Annotated[
        Mapping[Any, BasisPoints] | Table,
        Flag("FILE|ASSET=BPS", reader="load_dated_costs"),
        "An asset's own cost, in its place; or a table of them by date and asset.",
    ] = field(default_factory=dict)
    delisting_return: Annotated[
        float, Ge(-1), "What a holding returns when it is closed for want of a price."
    ] = 0.0


class Costs(Frictions):
    """These settings add the money in an account, and its other costs of trading and holding."""

    capital: Annotated[
        float | None,
        Ge(0),
        "The book's first value, in the prices' money. It gives values in money.",
    ] = None
    flows: Annotated[
        float | Table | None,
        Flag("X|FILE", reader="load_flows"),
        "Money paid in, or out if negative: a sum at each rebalance, or a series by date.",
    ] = None
    whole_shares: Annotated[bool, "Backtest in the lots that orders are made in."] = False
    lot_size: Annotated[
        float | None, Gt(0), "The step of an order; by default a share, or a fraction of a coin."
    ] = None
    min_order: Annotated[float, Ge(0), "The least value of an order, except to close."] = 0.0
    impact: Annotated[
        float,
        Interval(ge=0, le=100),
        "A trade also costs this x volatility x sqrt(its value / the value traded); try 1.",
    ] = 0.0
    fee: Annotated[float, Ge(0), "Money paid for each order."] = 0.0
    borrow_rate: Annotated[Fraction, "Paid on short positions, a year."] = 0.0
    borrow_rates: Annotated[
        Mapping[Any, Annotated[float, Ge(0)]] | Table,
        Flag("FILE|ASSET=X", reader="load_borrow_rates"),
        "An asset's own rate, in its place; or a table of them, by asset or by date and asset.",
    ] = field(default_factory=dict)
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
    custom_costs: Annotated[
        Sequence[Any], PYTHON_ONLY, "Costs of your own, each a `schurfolio.accounting.Cost`."
    ] = ()

    def __post_init__(self) -> None:
        rates: Any = self.borrow_rates
        if hasattr(rates, "to_frame") and rates.index.nlevels == 1:
            vars(self)["borrow_rates"] = rates.to_frame()  # a table, to which `rate_unit` applies
        super().__post_init__()
        vars(self)["custom_costs"] = as_tuple(self.custom_costs)
        if self.capital == 0 and self.flows is None:
            raise InputError("`capital` must be more than 0, unless there are `flows`.")

    @property
    def has_trading_costs(self) -> bool:
        """This is True if a trade may cost more the larger it is."""
        by_asset = not isinstance(self.costs, dict) or self.costs
        return bool(self.cost_bps or by_asset or self.impact or self.custom_costs)

    @property
    def has_borrowing_costs(self) -> bool:
        """This is True if a short position may cost anything to hold."""
        return bool(
            self.borrow_rate or not isinstance(self.borrow_rates, dict) or self.borrow_rates
        )

    @property
    def has_interest(self) -> bool:
        """This is True if cash may earn or pay anything."""
        return bool(self.rate_tables or self.cash_rate or self.financing_rate)

    @property
    def rate_tables(self) -> dict[str, Any]:
        """These are the interest rates that were given by date, under their settings' names."""
        rates = {"cash_rate": self.cash_rate, "financing_rate": self.financing_rate}
        return {name: its for name, its in rates.items() if not isinstance(its, int | float | None)}
