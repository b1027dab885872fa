"""The active set's programme in cvxpy, for when that method does not finish."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from schurfolio.arrays import Matrix, Vector
from schurfolio.errors import NoAnswerError
from schurfolio.strategies.optimisation.active_set import Programme

_FAR = 1e3  # stands in for no limit, so that the problem's shape does not depend on its numbers
_PRECISION = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-10}
_LOCK = threading.Lock()  # a compiled problem holds its parameters


def minimise(covariance: Matrix, linear: Vector, programme: Programme) -> Vector | None:
    """The weights, or None if the programme is infeasible."""
    import cvxpy

    scale = covariance.diagonal().mean()
    values, vectors = np.linalg.eigh(covariance / scale)
    data = {"root": (vectors * np.sqrt(np.maximum(values, 0))).T, "linear": linear / scale}
    data |= {name: np.clip(array, -_FAR, _FAR) for name, array in programme._asdict().items()}
    with _LOCK:
        problem = _problem(len(linear), len(programme.sums), len(programme.anchors))
        for name, parameter in problem.param_dict.items():
            parameter.value = data[name]
        try:
            # A warm start would keep the scaling of whichever problem was solved before.
            problem.solve(cvxpy.CLARABEL, warm_start=False, **_PRECISION)
        except cvxpy.SolverError as error:
            raise NoAnswerError(f"The constrained solve failed: {error}") from error
        if problem.status == cvxpy.INFEASIBLE:
            return None
        if problem.status != cvxpy.OPTIMAL:
            raise NoAnswerError(f"The constrained solve ended as {problem.status}.")
        return np.clip(problem.var_dict["weights"].value, programme.lower, programme.upper)


@lru_cache(maxsize=4)
def _problem(count: int, sums: int, distances: int) -> Any:
    """Every number is a parameter, so cvxpy compiles each shape once."""
    import cvxpy

    def parameter(name: str, *shape: int) -> Any:
        return cvxpy.Parameter(shape, name=name, nonneg=name == "penalty")

    weights, rows = cvxpy.Variable(count, "weights"), cvxpy.Variable(sums + distances)
    risk = cvxpy.sum_squares(parameter("root", count, count) @ weights) / 2
    price = parameter("penalty", sums + distances) @ rows - parameter("linear", count) @ weights
    rules = [
        weights >= parameter("lower", count),
        weights <= parameter("upper", count),
        rows >= parameter("least", sums + distances),
        rows <= parameter("most", sums + distances),
        rows[:sums] == parameter("sums", sums, count) @ weights,
    ]
    if distances:
        anchors = parameter("anchors", distances, count)
        rules += [cvxpy.norm1(weights - anchors[k]) <= rows[sums + k] for k in range(distances)]
    return cvxpy.Problem(cvxpy.Minimize(risk + price), rules)
