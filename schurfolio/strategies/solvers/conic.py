"""The same programmes in cvxpy, for what the active set and HiGHS cannot finish."""

import threading
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from schurfolio.errors import NoAnswerError
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.strategies.solvers.active_set import Programme
from schurfolio.strategies.solvers.region import TOLERANCE
from schurfolio.strategies.solvers.risk_limit import RiskLimit

_FAR = 1e3  # stands in for no limit, so that the problem's shape does not depend on its numbers
_PRECISION = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-10}
_CONE_PRECISION = {"tol_feas": 1e-9}
_NEARLY = {"reduced_tol_gap_abs": 1e-6, "reduced_tol_gap_rel": 1e-6}  # where the solver stalls
_LOCK = threading.Lock()  # a compiled problem holds its parameters


def minimise(covariance: Matrix, linear: Vector, programme: Programme) -> Vector | None:
    """The least of w'Cw / 2 - linear'w and the penalties, or None if there is no feasible w."""
    scale = covariance.diagonal().mean()
    data = {"root": _root(covariance / scale), "linear": linear / scale} | _numbers(programme)
    with _LOCK:
        problem = _problem(len(linear), len(programme.sums), len(programme.anchors))
        return _solve(problem, data, _PRECISION)


def minimise_tail(
    returns: Matrix,
    tail: float,
    programme: Programme,
    covariance: Matrix,
    balls: Sequence[RiskLimit],
) -> Vector | None:
    """`tail.minimise` under limits on tracking error, which make it a cone programme."""
    import cvxpy

    weights, price, rules = _linear(returns.shape[1], len(programme.sums), len(programme.anchors))
    for ball in balls:
        if ball.most <= 0:
            return None
        trends = ball.bias.trends.reshape(-1, len(covariance))
        active = ball.bias.active * covariance + trends.T @ trends
        rules.append(cvxpy.norm(_root(active / ball.most) @ (weights - ball.anchor)) <= 1)
    threshold = cvxpy.Variable()
    loss = threshold + cvxpy.sum(cvxpy.pos(-returns @ weights - threshold)) / tail
    problem = cvxpy.Problem(cvxpy.Minimize(loss + price), rules)
    return _solve(problem, _numbers(programme), _CONE_PRECISION | {"ignore_dpp": True})


def _root(covariance: Matrix) -> Matrix:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.sqrt(np.maximum(values, 0))).T


def _numbers(programme: Programme) -> dict[str, Any]:
    data = {name: np.clip(array, -_FAR, _FAR) for name, array in programme._asdict().items()}
    return data | {"penalty": programme.penalty, "offsets": programme.scales * programme.anchors}


def _solve(problem: Any, data: dict[str, Any], options: dict[str, Any]) -> Vector | None:
    import cvxpy

    for name, parameter in problem.param_dict.items():
        parameter.value = data[name]
    try:
        # A warm start would keep the scaling of whichever problem was solved before.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # the status says it
            problem.solve(cvxpy.CLARABEL, warm_start=False, **_NEARLY, **options)
    except cvxpy.SolverError as error:
        raise NoAnswerError(f"The constrained solve failed: {error}") from error
    if problem.status == cvxpy.INFEASIBLE:
        return None
    nearly = problem.status == cvxpy.OPTIMAL_INACCURATE and all(
        np.max(rule.violation()) <= TOLERANCE for rule in problem.constraints
    )
    if problem.status != cvxpy.OPTIMAL and not nearly:
        raise NoAnswerError(f"The constrained solve ended as {problem.status}.")
    return np.clip(problem.var_dict["weights"].value, data["lower"], data["upper"])


@lru_cache(maxsize=4)
def _problem(count: int, sums: int, distances: int) -> Any:
    """Every number is a parameter, so cvxpy compiles each shape once."""
    import cvxpy

    weights, price, rules = _linear(count, sums, distances)
    risk = cvxpy.sum_squares(_parameter("root", count, count) @ weights) / 2
    return cvxpy.Problem(
        cvxpy.Minimize(risk + price - _parameter("linear", count) @ weights), rules
    )


def _linear(count: int, sums: int, distances: int) -> tuple[Any, Any, list[Any]]:
    """The weights, their penalties, and a programme's limits on them."""
    import cvxpy

    weights, rows = cvxpy.Variable(count, "weights"), cvxpy.Variable(sums + distances)
    rules = [
        weights >= _parameter("lower", count),
        weights <= _parameter("upper", count),
        rows >= _parameter("least", sums + distances),
        rows <= _parameter("most", sums + distances),
        rows[:sums] == _parameter("sums", sums, count) @ weights,
    ]
    if distances:
        scales, offsets = (_parameter(name, distances, count) for name in ("scales", "offsets"))
        rules += [
            cvxpy.norm1(cvxpy.multiply(scales[k], weights) - offsets[k]) <= rows[sums + k]
            for k in range(distances)
        ]
    return weights, _parameter("penalty", sums + distances) @ rows, rules


def _parameter(name: str, *shape: int) -> Any:
    import cvxpy

    return cvxpy.Parameter(shape, name=name, nonneg=name == "penalty")
