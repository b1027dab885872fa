"""These classes hold what a constraint is told before a run, at each decision, and afterwards."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from schurfolio.config.asset_index import AssetIndex
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.caching import cached_property
from schurfolio.strategies.snapshot import Snapshot
from schurfolio.strategies.solvers.shapes import Shape


class RunSetup(NamedTuple):
    """A setup says what a run has been given, for the checks before it starts."""

    has_benchmark: bool
    exposures: Collection[str]  # the names that a bound may refer to
    top: int | None = None  # the most assets that are ever eligible, if `top` limits them


@dataclass
class Context:
    """A context holds the assets that one decision may hold, and the book that it starts from.

    Attributes
    ----------
    asset_index
        All of the market's assets.
    columns
        The positions of the eligible assets in `asset_index`.
    snapshot
        The decision's snapshot, which only a constraint that reads it or the book is given.
    book
        The drifted weights of all of the market's assets, or None before the first purchase.
    extra_turnover
        Turnover that is forced, beyond that of selling what is no longer eligible.
    unsold
        What stays, for want of liquidity, of the positions in assets that are no longer eligible.
        It is laid out like `book`, or is None if nothing stays.
    from_holdings
        The limits so far that a user's constraint has stated after reading the holdings.
    """

    asset_index: AssetIndex
    columns: Indices
    snapshot: Snapshot | None = None
    book: Vector | None = None
    extra_turnover: float = 0.0
    unsold: Vector | None = None
    from_holdings: list[Shape] = field(default_factory=list)

    @property
    def now(self) -> Snapshot:
        """The snapshot, for a constraint that has declared that it reads one."""
        if self.snapshot is None:
            raise RuntimeError("A constraint read the snapshot without setting `reads_snapshot`.")
        return self.snapshot

    @property
    def count(self) -> int:
        """The number of eligible assets."""
        return len(self.columns)

    @cached_property
    def held(self) -> Vector | None:
        """The book's weights in the eligible assets, or None before the first purchase."""
        return None if self.now.book is None or self.book is None else self.book[self.columns]

    @property
    def forced_turnover(self) -> float:
        """The turnover among the eligible assets that no cap can hold back.

        It includes reinvesting what is raised by selling the assets that are no longer eligible.
        """
        if self.book is None:
            return self.extra_turnover
        sold = self.book if self.unsold is None else self.book - self.unsold
        return self.extra_turnover + abs(sold.sum() - sold[self.columns].sum())


class RunSummary(NamedTuple):
    """A summary says what a run's strategies did, for the notes on settings that had no effect."""

    targets: dict[str, Matrix]  # by strategy: dates x assets
    volatility: Matrix  # the yearly forecast: dates x strategies
    turnover: Matrix  # dates x strategies
    assets: int  # the number that could be held on the last date
    uses_groups: bool = False  # whether anything other than a limit reads the groups
    is_backtest: bool = False
    holds_mix: bool = False  # whether any strategy holds the `mix`
