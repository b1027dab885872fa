"""This module gathers the limits of all the constraints into each decision's feasible region."""

from collections.abc import Iterable

import numpy as np

from schurfolio.config.asset_index import AssetIndex
from schurfolio.config.constraints import Constraints
from schurfolio.errors import InputError, NoAnswerError, SetupError
from schurfolio.numerics.arrays import Indices, Vector
from schurfolio.strategies.constraints.base import Constraint
from schurfolio.strategies.constraints.context import Context
from schurfolio.strategies.constraints.registry import constraint_list
from schurfolio.strategies.snapshot import Snapshot, is_user_code
from schurfolio.strategies.solvers.region import Region
from schurfolio.strategies.solvers.shapes import Shape


class RegionBuilder:
    """This class builds each date's region, for one set of constraints on one market.

    Attributes
    ----------
    constraints
        The constraint objects that the keywords ask for.
    reads_book, reads_snapshot
        Whether any limit depends on what is held, and whether any depends on an estimate or table.
    """

    def __init__(self, keywords: Constraints, asset_index: AssetIndex) -> None:
        self.constraints, self._asset_index = constraint_list(keywords), asset_index
        self._static = [each for each in self.constraints if not _varies_by_date(each)]
        self._dated = [each for each in self.constraints if _varies_by_date(each)]
        self.reads_book = any(each.reads_book or is_user_code(type(each)) for each in self._dated)
        self.reads_snapshot = any(each.reads_snapshot for each in self._dated)
        self._last: tuple[bytes, Region] | None = None

    def static(self, columns: Indices) -> Region:
        """Return the region under the limits that depend only on the eligible `columns`."""
        last = self._last
        if last is None or last[0] != columns.tobytes():  # most dates keep the last one's assets
            limits = _gathered({}, self._static, Context(self._asset_index, columns))
            self._last = last = columns.tobytes(), Region(len(columns), limits)
        return last[1]

    def on(
        self,
        columns: Indices,
        now: Snapshot,
        book: Vector | None = None,
        extra_turnover: float = 0.0,
        unsold: Vector | None = None,
    ) -> Region:
        """Return one decision's region under all the limits. `Context` explains the arguments."""
        if unsold is None:
            static = self.static(columns)
        else:
            owned = np.union1d(columns, unsold.nonzero()[0])
            static = self.static(owned).beside(unsold[owned] != 0, unsold[unsold != 0])
        if not self._dated:
            return static if book is None else static.holding(book[columns])
        context = Context(self._asset_index, columns, now, book, extra_turnover, unsold)
        try:
            limits = _gathered(dict(static.limits), self._dated, context)
        except InputError as error:
            if isinstance(error, NoAnswerError):
                raise
            raise SetupError(str(error)) from error
        marked = {id(limit) for limit in context.from_holdings}
        from_holdings = tuple(name for name, limit in limits.items() if id(limit) in marked)
        held = None if book is None else context.held
        return Region(len(columns), limits, held, from_holdings, static.unsold, static.stated)


def _varies_by_date(constraint: Constraint) -> bool:
    return constraint.reads_book or constraint.reads_snapshot or is_user_code(type(constraint))


def _gathered(
    limits: dict[str, Shape], constraints: Iterable[Constraint], context: Context
) -> dict[str, Shape]:
    """Add the `constraints`' limits, and number any that share a name, so that none is lost."""
    for constraint in constraints:
        for name, limit in constraint.named_limits(context):
            limits[f"{name} ({len(limits)})" if name in limits else name] = limit
    return limits
