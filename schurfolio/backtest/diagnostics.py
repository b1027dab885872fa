"""Diagnostics describe each estimate, and compare it with the returns that followed it."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import count, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from schurfolio.analysis.statistics.whitening import select_regression as select_regression
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.study import Study
from schurfolio.errors import NoAnswerError
from schurfolio.estimators import Estimator
from schurfolio.estimators.factors import FactorCovariance
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.estimators.sample import centre
from schurfolio.estimators.scores import LOSSES, shared_blocks
from schurfolio.numerics.arrays import Indices, Matrix, Vector
from schurfolio.numerics.quadratic_form import QuadraticForm

_LEARNED = ("gamma_", "shrinkage_", "factors_", "pick_")
_MOST_DECOMPOSED, _LEADING = 1000, 60  # assets, and eigenvalues
Notes = dict[str, Any]


class Estimates(NamedTuple):
    """Holds one estimator's diagnostics, with an entry for each decision row of a study."""

    study: Study
    notes: list[Notes]


def note_estimate(
    study: Study, estimator: Estimator, risk: RiskModel, row: int, columns: Indices
) -> Notes:
    """Return the diagnostics of one estimate: learned parameters, a forecast and any scores.

    `forecast` is the variance of the equal-weight portfolio, on which all estimators can be
    compared. The covariance itself is kept only on the last decision row.
    """
    learned = vars(estimator)
    notes = {name[:-1]: learned[name] for name in _LEARNED if name in learned}
    notes["forecast"] = risk.equal_weight_variance
    if len(study.rows) and row == study.rows[-1]:
        notes["covariance"], notes["specific"] = risk.form
    return notes | _losses(study, risk.covariance, row, columns) if study.settings.scores else notes


def _following_returns(study: Study, row: int, columns: Indices) -> Matrix:
    """Return the returns after `row`, up to the next decision or the end of the prices.

    They lie in the future, so they are used only to score an estimate and never to make one.
    """
    later = study.rows[study.rows.searchsorted(row, "right") :]
    return study.market.returns[row + 1 : later[0] + 1 if len(later) else None].take(
        columns, axis=1
    )


def _losses(study: Study, covariance: Matrix, row: int, columns: Indices) -> Notes:
    """Return each loss of a `covariance` on the following returns of the assets without gaps."""
    rows = _following_returns(study, row, columns)
    complete = ~np.isnan(rows).any(axis=0)
    if not len(rows) or not complete.any():
        return {}
    kept, losses = columns[complete], dict.fromkeys(LOSSES, np.nan)
    past = study.market.history(row, study.settings.window, kept)
    labels = shared_blocks(fill_gaps(past, study.market.assets[kept]))
    for name, loss in LOSSES.items():
        with suppress(NoAnswerError):
            losses[name] = loss(covariance[np.ix_(complete, complete)], rows[:, complete], labels)
    return losses


def estimate_table(estimates: Mapping[str, Estimates], market: Market) -> pd.DataFrame:
    """Tabulate the diagnostics by estimator and date.

    `realised` is the mean squared return of the equal-weight portfolio up to the next decision.
    """
    if not estimates:
        index = pd.MultiIndex.from_arrays([[], market.dates[:0]], names=["estimator", "date"])
        return pd.DataFrame(index=index, columns=["forecast", "realised"], dtype=float)
    realised = {study: _realised(study) for study in {entry.study for entry in estimates.values()}}
    tables = {
        label: pd.DataFrame(notes, market.dates[study.rows]).assign(realised=realised[study])
        for label, (study, notes) in estimates.items()
    }
    table = pd.concat(tables, names=["estimator"])
    names = [
        "forecast",
        "realised",
        *table.columns.drop(["covariance", "specific"], errors="ignore"),
    ]
    return table.reindex(columns=[*dict.fromkeys(names)])


def _realised(study: Study) -> list[float]:
    variances = []
    for row in study.rows.tolist():
        rows = _following_returns(study, row, study.universe.eligible(row))
        counts = np.isfinite(rows).sum(axis=1)
        means = np.nansum(rows, axis=1)[counts > 0] / counts[counts > 0]
        variances.append(np.mean(means**2) if len(means) else np.nan)
    return variances


def spectra(estimates: Mapping[str, Estimates]) -> pd.DataFrame:
    """Tabulate the eigenvalues of each last estimate and of its window's sample covariance.

    The largest come first.
    """
    samples: dict[Study, Any] = {}
    rows: list[tuple[Any, ...]] = []
    for label, (study, notes) in estimates.items():
        if notes[-1]:
            if study not in samples:
                row = int(study.rows[-1])
                past = study.market.history(
                    row, study.settings.window, study.universe.eligible(row)
                )
                samples[study] = _sample_spectrum(past)
            cleaned = _spectrum(QuadraticForm(notes[-1]["covariance"], notes[-1]["specific"]))
            rows += zip(repeat(label), count(1), samples[study], cleaned)
    table = pd.DataFrame(rows, columns=["estimator", "place", "sample", "estimate"])
    return table.set_index(["estimator", "place"]).astype(float)


def _sample_spectrum(returns: Matrix) -> Vector:
    """Return the sample covariance's eigenvalues, from the smaller of its two Gram matrices."""
    rows = centre(fill_gaps(returns, np.arange(returns.shape[1])))
    gram = rows.T @ rows if len(rows) > rows.shape[1] else rows @ rows.T
    values = np.linalg.eigvalsh(gram / (len(rows) - 1))[::-1]
    return np.concatenate([values, np.zeros(rows.shape[1] - len(values))])


def _spectrum(form: QuadraticForm) -> Vector:
    """Return an estimate's eigenvalues. A large one in factor form gives only the leading."""
    matrix, specific = form
    if not len(specific):
        return np.linalg.eigvalsh(matrix)[::-1].astype(float)
    if len(specific) <= _MOST_DECOMPOSED:
        return np.linalg.eigvalsh(np.asarray(FactorCovariance(matrix, specific)))[::-1]
    from scipy.sparse.linalg import LinearOperator, eigsh  # slow to import

    operator = LinearOperator((len(specific),) * 2, form.times, dtype=float)
    leading = eigsh(operator, _LEADING, v0=form.diagonal(), return_eigenvectors=False)
    return np.pad(np.sort(leading)[::-1], (0, len(specific) - _LEADING), constant_values=np.nan)
