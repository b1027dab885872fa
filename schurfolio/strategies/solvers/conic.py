"""This module solves in cvxpy the programmes that the active set and HiGHS cannot finish."""

import threading
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from schurfolio.errors import NoAnswerError
from schurfolio.numerics.arrays import Matrix, Vector
from schurfolio.numerics.quadratic_form import QuadraticForm
from schurfolio.strategies.solvers.active_set import Programme
from schurfolio.strategies.solvers.region import TOLERANCE
from schurfolio.strategies.solvers.risk_limit import RiskLimit

_NO_LIMIT = 1e3  # replaces an infinite limit, so that one compiled problem fits any data
_PRECISION = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-10}
_CONE_PRECISION = {"tol_feas": 1e-9}
# These looser tolerances apply if the solver stalls before it reaches the ones above.
_REDUCED_PRECISION = {"reduced_tol_gap_abs": 1e-6, "reduced_tol_gap_rel": 1e-6}
_LOCK = threading.Lock()  # threads share each compiled problem, and it stores its parameter values


def minimise(covariance: QuadraticForm, linear: Vector, programme: Programme) -> Vector | None:
    """Return the w that minimises w'Cw / 2 - linear'w plus penalties, or None if infeasible."""
    scale = covariance.diagonal().mean()
    root, deviations = _roots(covariance, scale)
    data = {"root": root, "deviations": deviations, "linear": linear / scale}
    data |= _parameter_values(programme)
    with _LOCK:
        shape = len(linear), len(programme.sums), len(programme.anchors), len(root)
        problem = _problem(*shape, has_impact=bool(len(programme.impact)))
        return _solve(problem, data, _PRECISION)


def minimise_tail(
    returns: Matrix,
    tail: float,
    programme: Programme,
    covariance: QuadraticForm,
    limits: Sequence[RiskLimit],
) -> Vector | None:
    """Solve `tail.minimise` under limits on tracking error, which make it a cone programme."""
    import cvxpy

    weights, penalties, rules = _linear_part(
        returns.shape[1], len(programme.sums), len(programme.anchors)
    )
    for limit in limits:
        if limit.most <= 0:
            return None
        root, deviations = _roots(covariance, limit.most / limit.bias.active)
        trends = limit.bias.trends.reshape(-1, returns.shape[1]) / limit.most**0.5
        active = weights - limit.anchor
        terms = [np.vstack([root, trends]) @ active, cvxpy.multiply(deviations, active)]
        rules.append(cvxpy.norm(cvxpy.hstack(terms)) <= 1)
    threshold = cvxpy.Variable()
    loss = threshold + cvxpy.sum(cvxpy.pos(-returns @ weights - threshold)) / tail
    problem = cvxpy.Problem(cvxpy.Minimize(loss + penalties), rules)
    return _solve(problem, _parameter_values(programme), _CONE_PRECISION | {"ignore_dpp": True})


def _roots(covariance: QuadraticForm, unit: float) -> tuple[Matrix, Vector]:
    """Return R and s such that w'Cw / unit is |R w|^2 + |s * w|^2. C may be singular."""
    matrix, specific = covariance
    if len(specific):
        root = matrix.T if matrix.size else np.zeros((1, len(matrix)))
        return root / unit**0.5, np.sqrt(specific / unit)
    values, vectors = np.linalg.eigh(matrix / unit)
    return (vectors * np.sqrt(np.maximum(values, 0))).T, np.zeros(len(matrix))


def _parameter_values(programme: Programme) -> dict[str, Any]:
    data = {
        name: np.clip(array, -_NO_LIMIT, _NO_LIMIT) for name, array in programme._asdict().items()
    }
    return data | {
        "penalty": programme.penalty,
        "offsets": programme.scales * programme.anchors,
        "impact": programme.penalty[-1] * programme.impact,
    }


def _solve(problem: Any, data: dict[str, Any], options: dict[str, Any]) -> Vector | None:
    """Solve with these parameter values, and return the weights, or None if infeasible."""
    import cvxpy

    for name, parameter in problem.param_dict.items():
        parameter.value = data[name]
    try:
        # A warm start would keep the scaling of whichever problem was solved before. Warnings of
        # inaccuracy are not needed, since the status is checked below.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            problem.solve(cvxpy.CLARABEL, warm_start=False, **_REDUCED_PRECISION, **options)
    except cvxpy.SolverError as error:
        raise NoAnswerError(f"The constrained solve failed: {error}") from error
    if problem.status == cvxpy.INFEASIBLE:
        return None
    is_close_enough = problem.status == cvxpy.OPTIMAL_INACCURATE and all(
        np.max(rule.violation()) <= TOLERANCE for rule in problem.constraints
    )
    if problem.status != cvxpy.OPTIMAL and not is_close_enough:
        raise NoAnswerError(f"The constrained solve ended as {problem.status}.")
    return np.clip(problem.var_dict["weights"].value, data["lower"], data["upper"])


@lru_cache(maxsize=4)
def _problem(count: int, sums: int, distances: int, factors: int, has_impact: bool) -> Any:
    """Build the problem with all its data as parameters, so cvxpy compiles each shape once."""
    import cvxpy

    weights, penalties, rules = _linear_part(count, sums, distances)
    if has_impact:
        powers = cvxpy.Variable(count)
        trades = weights - _parameter("anchors", distances, count)[-1]
        rules.append(cvxpy.power(cvxpy.abs(trades), 1.5) <= powers)
        penalties += _parameter("impact", count) @ powers
    specific = cvxpy.sum_squares(cvxpy.multiply(_parameter("deviations", count), weights))
    risk = (cvxpy.sum_squares(_parameter("root", factors, count) @ weights) + specific) / 2
    return cvxpy.Problem(
        cvxpy.Minimize(risk + penalties - _parameter("linear", count) @ weights), rules
    )


def _linear_part(count: int, sums: int, distances: int) -> tuple[Any, Any, list[Any]]:
    """Return the cvxpy variable of weights, their penalties, and a programme's constraints."""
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
