"""This module minimises conditional value at risk, as Rockafellar and Uryasev (2000) do.

    minimise    threshold + sum(shortfalls) / tail + penalties
    subject to  shortfalls >= -returns w - threshold,  shortfalls >= 0,  and the linear limits

Few rows end up in the tail, so HiGHS starts with only the likely ones. Any other row that its
answer would put in the tail is then added, and it resumes from its last basis.
"""

import highspy
import numpy as np

from schurfolio.errors import NoAnswerError
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.strategies.solvers.active_set import Programme

_FIRST_ROWS_MULTIPLE = 3  # start with this many times the number of rows in the tail
_TOLERANCE = 1e-10  # a loss may pass the threshold by this many mean volatilities
_OPTIONS: dict[str, bool | str | float] = {
    "threads": 1,  # its own threads can hang on Windows when it is called from ours
    "output_flag": False, "presolve": "off", "simplex_scale_strategy": 0,
    "primal_feasibility_tolerance": _TOLERANCE, "dual_feasibility_tolerance": 1e-9,
}  # fmt: skip


def minimise(returns: Matrix, tail: float, programme: Programme, guess: Vector) -> Vector | None:
    """Return the weights of least mean loss over their worst `tail` rows; None if infeasible.

    `returns` are in units of their mean volatility, as the penalties are. The worst rows for the
    weights `guess` are the ones to start with.
    """
    if (programme.lower > programme.upper).any():
        return None
    model, count = _HighsModel(programme), len(guess)
    threshold = model.add_columns(np.ones(1), -np.inf, np.inf)
    unseen = np.ones(len(returns), bool)
    rows = np.argsort(returns @ guess)[: int(_FIRST_ROWS_MULTIPLE * tail) + 1]
    while len(rows):
        unseen[rows] = False
        shortfalls = model.add_columns(np.full(len(rows), 1 / tail), 0.0, np.inf)
        shared = np.tile(np.append(np.arange(count), threshold), (len(rows), 1))
        terms = np.column_stack([returns[rows], np.ones((len(rows), 2))])
        model.add_rows(np.column_stack([shared, shortfalls]), terms, 0.0, np.inf)
        model.run()
        status, solution = model.highs.getModelStatus(), model.highs.getSolution().col_value
        if status == highspy.HighsModelStatus.kInfeasible:
            return None
        if status == highspy.HighsModelStatus.kOptimal:
            beyond = np.where(unseen, -(returns @ solution[:count]) - solution[threshold[0]], 0)
            rows = np.flatnonzero(beyond > _TOLERANCE)
        elif not len(rows := np.flatnonzero(unseen)):
            raise _unbounded_error()
    return np.clip(solution[:count], programme.lower, programme.upper)


def _unbounded_error() -> NoAnswerError:
    return NoAnswerError(
        "The tail loss is unbounded: some long-short book gains on the worst of these rows. "
        "Pass `max_leverage`, or a longer `window`."
    )


class _HighsModel:
    """This HiGHS model has the weights as its first columns, under the programme's limits."""

    def __init__(self, programme: Programme) -> None:
        self.highs = highspy.Highs()  # type: ignore[no-untyped-call]
        for name, value in _OPTIONS.items():
            self.highs.setOptionValue(name, value)
        lower, upper, sums, anchors, scales, least, most, penalty, _ = programme
        first = len(sums)
        weights = self.add_columns(np.zeros(len(lower)), lower, upper)
        self.add_rows(np.tile(weights, (first, 1)), sums, least[:first], most[:first])
        for anchor, scale, cap, price in zip(
            anchors, scales, most[first:], penalty[first:], strict=True
        ):
            up, down = (self.add_columns(price * scale, 0.0, np.inf) for _ in range(2))
            signs = np.tile([1.0, -1.0, 1.0], (len(weights), 1))
            self.add_rows(np.column_stack([weights, up, down]), signs, anchor, anchor)
            self.add_rows(np.append(up, down)[None], np.append(scale, scale)[None], -np.inf, cap)

    def run(self) -> None:
        # HiGHS fails if other code started it with another thread count. A count of 0 accepts any.
        if self.highs.run() == highspy.HighsStatus.kError:
            self.highs.setOptionValue("threads", 0)
            self.highs.run()

    def add_columns(self, costs: Vector, lower: Vector | float, upper: Vector | float) -> Indices:
        """Add variables with these costs and bounds, and return their column indices."""
        count, first, none = len(costs), self.highs.getNumCol(), np.empty(0, np.int32)
        bounds = np.full(count, lower), np.full(count, upper)
        self.highs.addCols(count, costs, *bounds, 0, none, none, np.empty(0))
        return np.arange(first, first + count)

    def add_rows(
        self, columns: Indices, terms: Matrix, least: Vector | float, most: Vector | float
    ) -> None:
        """Add the constraint least <= sum_k terms[r, k] x[columns[r, k]] <= most for each r."""
        count, width = terms.shape
        starts = np.arange(count, dtype=np.int32) * width
        limits = np.full(count, least), np.full(count, most)
        self.highs.addRows(
            count, *limits, terms.size, starts, columns.astype(np.int32).ravel(), terms.ravel()
        )
