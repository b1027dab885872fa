"""What a constraint can do."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeAlias

from schurfolio.config.declared import Declared, Flag
from schurfolio.errors import InputError
from schurfolio.strategies.solvers.shapes import OPEN, Shape

if TYPE_CHECKING:
    from schurfolio.numerics.arrays import Matrix
    from schurfolio.strategies.constraints.scope import Scope

Limits: TypeAlias = Iterator[tuple[str, Shape]]  # each with its name in a message on conflicts
REACHED = 0.999  # of a limit, from where it counts as reached


class History(NamedTuple):
    """What the strategies of a run did."""

    targets: "dict[str, Matrix]"  # by strategy: dates x assets
    volatility: "Matrix"  # forecast a year: dates x strategies
    turnover: "Matrix"  # dates x strategies
    assets: int  # that could be held on the last date
    uses_groups: bool = False  # for something other than a limit


class Term(Declared):
    """A constraint. A subclass adds to what `super()` gives, so that `Constraints` has them all."""

    long_only: Annotated[
        bool,
        Flag(names=("--long-short",), negates=True),
        "A long-only book holds no negative weight; a long-short one may.",
    ] = field(default=True, kw_only=False)

    @property
    def reads_snapshot(self) -> bool:
        """Whether any of its limits depends on an estimate or on a table."""
        return False

    def limits(self, scope: "Scope") -> Limits:
        """Those that depend on nothing but which assets are eligible."""
        yield from ()

    def dated_limits(self, scope: "Scope") -> Limits:
        """Those that change from one decision to the next."""
        yield from ()

    def notes(self, history: History) -> Iterator[str]:
        """A sentence for each setting that did not do what a user would take it to have done."""
        yield from ()

    def quote(self, name: str) -> str:
        """A setting with its value, as messages name it."""
        value = getattr(self, name)
        return f"`{name}={value:g}`" if isinstance(value, float) else f"`{name}={value}`"

    def require_fraction(self, name: str, budget: float) -> None:
        """Refuse a cap that is above the whole budget, so that 5 is not taken for 5%."""
        value, most = getattr(self, name) or 0, max(budget, 1)
        if self.long_only and value > most:
            raise InputError(f"`{name}` must be between 0 and {most:g}, not {value}. 0.1 is 10%.")


def sides(name: object, limits: Sequence[Any]) -> tuple[float, float]:
    """The least and the most of a range, with an open side as infinite."""
    least = -OPEN if limits[0] is None else float(limits[0])
    most = OPEN if limits[1] is None else float(limits[1])
    if least > most:
        raise InputError(f"The least of {name}, {least:g}, is above its most, {most:g}.")
    return least, most


def in_words(least: float, most: float) -> str:
    if least == most:
        return f"exactly {least:g}"
    words = {"at least": least, "at most": most}
    return ", ".join(f"{word} {side:g}" for word, side in words.items() if abs(side) < OPEN)
