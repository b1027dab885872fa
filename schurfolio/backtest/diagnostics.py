"""What a run notes about each estimate, and how the estimate fared on the rows that followed."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Indices, Matrix
from schurfolio.backtest.study import Study
from schurfolio.errors import NoAnswerError
from schurfolio.estimators import Estimator, Sample
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.scores import LOSSES, shared_blocks

_LEARNED = ("gamma", "shrinkage", "factors", "pick")
Notes = dict[str, Any]


def note_estimate(
    study: Study, estimator: Estimator, covariance: Matrix, row: int, columns: Indices
) -> Notes:
    """`forecast` is the equal-weight portfolio's variance, which every estimator can be held to."""
    learned = vars(estimator)
    notes = {name: learned[f"{name}_"] for name in _LEARNED if f"{name}_" in learned}
    notes["forecast"] = covariance.sum() / covariance.size
    if row in study.rows[-1:]:
        notes["covariance"] = covariance
    return notes | _losses(study, covariance, row, columns) if study.settings.scores else notes


def _following(study: Study, row: int, columns: Indices) -> Matrix:
    """The returns up to the next decision. They judge an estimate, and never reach one."""
    later = study.rows[study.rows.searchsorted(row, "right") :]
    return study.market.returns[row + 1 : later[0] + 1 if len(later) else None].take(
        columns, axis=1
    )


def _losses(study: Study, covariance: Matrix, row: int, columns: Indices) -> Notes:
    rows = _following(study, row, columns)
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


def estimate_table(study: Study, notes: dict[str, list[Notes]]) -> pd.DataFrame:
    """By estimator and date. `realised` is the equal-weight variance up to the next decision."""
    if not notes:
        index = pd.MultiIndex.from_arrays([[], study.market.dates[:0]], names=["estimator", "date"])
        return pd.DataFrame(index=index, columns=["forecast", "realised"], dtype=float)
    realised = []
    for row in study.rows.tolist():
        rows = _following(study, row, study.universe.eligible(row))
        counts = np.isfinite(rows).sum(axis=1)
        means = np.nansum(rows, axis=1)[counts > 0] / counts[counts > 0]
        realised.append(np.mean(means**2) if len(means) else np.nan)
    dates = study.market.dates[study.rows]
    tables = {
        label: pd.DataFrame(its, dates).assign(realised=realised) for label, its in notes.items()
    }
    table = pd.concat(tables, names=["estimator"])
    names = dict.fromkeys(
        ["forecast", "realised", *table.columns.drop("covariance", errors="ignore")]
    )
    return table.reindex(columns=[*names])


def spectra(study: Study, notes: dict[str, list[Notes]]) -> pd.DataFrame:
    """The last estimates' eigenvalues, largest first, beside those of the window's sample."""
    last = {label: its[-1]["covariance"] for label, its in notes.items() if its[-1]}
    row = int(study.rows[-1])
    columns = study.universe.eligible(row)
    index = pd.MultiIndex.from_product(
        [[*last], range(1, len(columns) + 1)], names=["estimator", "place"]
    )
    table = pd.DataFrame(0.0, index, ["sample", "estimate"])
    if last:
        past = study.market.history(row, study.settings.window, columns)
        sample = np.linalg.eigvalsh(Sample().fit(past).covariance_)[::-1]
        table["sample"] = np.tile(sample, len(last))
        table["estimate"] = np.ravel([np.linalg.eigvalsh(matrix)[::-1] for matrix in last.values()])
    return table
