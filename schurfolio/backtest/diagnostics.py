"""What a run notes about each estimate, and how the estimate fared on the rows that followed."""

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
from schurfolio.estimators import Estimator, Sample
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.estimators.risk.model import RiskModel
from schurfolio.estimators.scores import LOSSES, shared_blocks
from schurfolio.numerics.arrays import Indices, Matrix

_LEARNED = ("gamma_", "shrinkage_", "factors_", "pick_")
Notes = dict[str, Any]


class Estimates(NamedTuple):
    """One estimator's notes, for each of a study's decision rows."""

    study: Study
    notes: list[Notes]


def note_estimate(
    study: Study, estimator: Estimator, risk: RiskModel, row: int, columns: Indices
) -> Notes:
    """`forecast` is the equal-weight portfolio's variance, which every estimator can be held to."""
    learned = vars(estimator)
    notes = {name[:-1]: learned[name] for name in _LEARNED if name in learned}
    notes["forecast"] = risk.equal_weight_variance
    if len(study.rows) and row == study.rows[-1]:
        notes["covariance"] = risk.covariance
    return notes | _losses(study, risk.covariance, row, columns) if study.settings.scores else notes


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


def estimate_table(estimates: Mapping[str, Estimates], market: Market) -> pd.DataFrame:
    """By estimator and date. `realised` is the equal-weight variance up to the next decision."""
    if not estimates:
        index = pd.MultiIndex.from_arrays([[], market.dates[:0]], names=["estimator", "date"])
        return pd.DataFrame(index=index, columns=["forecast", "realised"], dtype=float)
    realised = {study: _realised(study) for study in {each.study for each in estimates.values()}}
    tables = {
        label: pd.DataFrame(notes, market.dates[study.rows]).assign(realised=realised[study])
        for label, (study, notes) in estimates.items()
    }
    table = pd.concat(tables, names=["estimator"])
    names = ["forecast", "realised", *table.columns.drop("covariance", errors="ignore")]
    return table.reindex(columns=[*dict.fromkeys(names)])


def _realised(study: Study) -> list[float]:
    variances = []
    for row in study.rows.tolist():
        rows = _following(study, row, study.universe.eligible(row))
        counts = np.isfinite(rows).sum(axis=1)
        means = np.nansum(rows, axis=1)[counts > 0] / counts[counts > 0]
        variances.append(np.mean(means**2) if len(means) else np.nan)
    return variances


def spectra(estimates: Mapping[str, Estimates]) -> pd.DataFrame:
    """The last estimates' eigenvalues, largest first, beside those of the window's sample."""
    samples: dict[Study, Any] = {}
    rows: list[tuple[Any, ...]] = []
    for label, (study, notes) in estimates.items():
        if notes[-1]:
            if study not in samples:
                row = int(study.rows[-1])
                past = study.market.history(
                    row, study.settings.window, study.universe.eligible(row)
                )
                samples[study] = np.linalg.eigvalsh(Sample().fit(past).covariance_)[::-1]
            cleaned = np.linalg.eigvalsh(notes[-1]["covariance"])[::-1]
            rows += zip(repeat(label), count(1), samples[study], cleaned)
    table = pd.DataFrame(rows, columns=["estimator", "place", "sample", "estimate"])
    return table.set_index(["estimator", "place"]).astype(float)
