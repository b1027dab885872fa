"""This module defines the base class of every constraint, whether built in or a user's."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from schurfolio.errors import InputError, NoAnswerError, unknown
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies.constraints.context import Context, RunSetup, RunSummary
from schurfolio.strategies.snapshot import Snapshot, is_user_code
from schurfolio.strategies.solvers.shapes import OPEN, Box, Distance, Shape, Sum

NamedLimits: TypeAlias = Iterator[tuple[str, Shape]]  # each with the name that messages give it
REACHED = 0.999  # the share of a limit from which it counts as reached


class Constraint:
    """A constraint limits the weights of every allocator. To write one, override `limits`.

    The name of your subclass appears in messages about conflicts, and in `Targets.binding`.
    """

    # Built-in constraints set these to False where they can, so that dates may be decided in
    # parallel and limits reused. A user's constraint is always given everything.
    reads_book: ClassVar[bool] = True
    reads_snapshot: ClassVar[bool] = True

    def limits(self, now: Snapshot) -> Iterable[Box | Sum | Distance]:
        """State the limits on one decision's weights.

        Parameters
        ----------
        now
            All that is known on the decision date, including the holdings and the account's value.

        Yields
        ------
        Box, Sum or Distance
            Their vectors are Series by asset, arrays in the order of `now.assets`, or one number.
        """
        raise NotImplementedError

    def named_limits(self, context: Context) -> NamedLimits:
        """Yield each limit with its name, as the solvers take it. Override it to choose the names.

        Parameters
        ----------
        context
            The eligible assets, the holdings and the snapshot of one decision.
        """
        name, is_users = type(self).__name__, is_user_code(type(self))
        now = context.now.sealed() if is_users else context.now
        stated = self.limits(now) or ()
        for limit in [stated] if isinstance(stated, Box | Sum | Distance) else stated:
            aligned = _aligned(limit, name, context)
            if is_users and "held" in vars(now):  # the copy caches it once it has been read
                context.from_holdings.append(aligned)
            yield name, aligned

    @property
    def is_set(self) -> bool:
        """Whether the keywords that it was built from ask for any limit."""
        return True

    def check(self, setup: RunSetup) -> None:
        """Raise an error, before any work is done, if the run lacks what this constraint needs.

        Parameters
        ----------
        setup
            Whether the run has a benchmark, the names of its exposures, and its `top`.
        """

    def notes(self, run: RunSummary) -> Iterator[str]:
        """Yield a note for the user if the constraint had no effect, or a surprising one.

        Parameters
        ----------
        run
            The targets, forecast volatility and turnover of the finished run's strategies.
        """
        yield from ()


def _aligned(limit: object, name: str, context: Context) -> Shape:
    """Check a `limit`, and return it with its vectors as arrays in the eligible assets' order."""

    def vector(given: Any, absent: float) -> Vector:
        if hasattr(given, "keys"):
            named, market = pd.Series(given, dtype=float), context.asset_index.assets
            if len(strays := named.index[named != absent].difference(market.tolist(), sort=False)):
                raise unknown(f"{name} asset", strays[0], market)
            given = named.reindex(context.now.assets, fill_value=absent)
        values = np.array(given, float)
        is_usable = ~np.isnan(values) if np.isinf(absent) else np.isfinite(values)
        if values.shape not in ((), (context.count,)) or not is_usable.all():
            raise NoAnswerError(f"{name} needs a number, and not NaN, for each of now.assets.")
        return np.full(context.count, values)

    match limit:
        case Box(lower, upper):
            return Box(vector(lower, -OPEN), vector(upper, OPEN))
        case Sum(coefficients, least, most) if least <= most:
            return Sum.balanced(vector(coefficients, 0), least, most)
        case Distance(anchor, most, penalty, scales) if most >= 0 and 0 <= penalty < OPEN:
            centre, held = vector(anchor, 0), context.held
            # The solvers recognise a limit on trading by `anchor is held`, so pass that very array.
            centre = held if held is not None and np.array_equal(centre, held) else centre
            if (by_asset := vector(scales, 1)).min() >= 0:
                return Distance(centre, most, penalty, by_asset)
    raise InputError(f"{name} must yield a Box, a Sum or a Distance that can be met: {limit!r}.")


class StaticConstraint(Constraint):
    """A static constraint's limits depend on nothing but which assets are eligible."""

    reads_book = reads_snapshot = False
