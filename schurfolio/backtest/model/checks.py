"""A factor model is checked against a study before any work, and its units against the returns."""

import logging
from collections.abc import Mapping

import numpy as np
import scipy.linalg

from schurfolio.backtest.model.aligned import AlignedModel
from schurfolio.backtest.study import Study
from schurfolio.data.quality.calendar import show
from schurfolio.errors import InputError, listing
from schurfolio.estimators import Estimator
from schurfolio.estimators.factors import FactorCovariance
from schurfolio.estimators.gaps import fill_gaps
from schurfolio.numerics.arrays import Indices, Matrix

_log = logging.getLogger(__name__)
# Ratios of a forecast to a realised variance. A change of regime can explain the first, while
# percentages (100 or 10,000) and daily or weekly numbers (252 or 52) are well past the second.
_ODD, _WRONG = 3.0, 20.0
_FEWEST_RETURNS = 20  # fewer say too little about a variance


def models_among(estimators: Mapping[str, Estimator]) -> list[AlignedModel]:
    """Return those of the `estimators` that are factor models."""
    return [each for each in estimators.values() if isinstance(each, AlignedModel)]


def require_usable(model: AlignedModel, study: Study, rows: Indices) -> None:
    """Refuse a model that cannot serve the decisions on `rows`, or that is in the wrong units.

    An asset that is missing on only some of the model's dates leaves those without an answer.
    """
    benchmark, universe = study.benchmark, study.universe
    if benchmark and benchmark.series:
        raise InputError(
            f"There are no loadings in {model.name} for a `benchmark` that is a series of prices. "
            "Give its weights instead, or add it to both the prices and the model, and name it."
        )
    if rows[-1] < model.first_row:
        raise InputError(
            f"The tables of {model.name} are not known until "
            f"{show(study.market.dates[model.first_row])}, which is after the last decision."
        )
    rows, unnamed = rows[rows >= model.first_row], model.unnamed()
    for row in rows.tolist() if unnamed.any() else ():
        needed = universe.eligible(row)
        if benchmark:
            needed = np.union1d(needed, benchmark.members(row, needed, universe.listed(row)))
        if unnamed[needed].any():
            raise InputError(model.describe_lack(study, row, needed[unnamed[needed]]))
    for row in rows.tolist():
        yearly, columns = model.yearly(row), universe.eligible(row)
        if len(columns := columns[yearly.diagonal()[columns] > 0]):
            if len(unused := model.unused_factors(row)):
                _log.warning(
                    "There are no loadings on %s in %s, so they are 0.", listing(unused), model.name
                )
            _require_yearly_fractions(model.name, yearly.block(columns), study, row, columns)
            return


def _require_yearly_fractions(
    name: str, yearly: FactorCovariance, study: Study, row: int, columns: Indices
) -> None:
    """Compare the model with the window of returns up to a `row`, and refuse wrong units."""
    market = study.market
    returns = market.history(row, max(study.settings.window, _FEWEST_RETURNS), columns)
    if len(returns) < _FEWEST_RETURNS:
        return
    returns = fill_gaps(returns, market.assets[columns]) * study.periods_per_year**0.5
    for part, ratio in _ratios(yearly, returns).items():
        if ratio == 0 or 1 / _ODD <= ratio <= _ODD:
            continue
        size = f"{ratio:,.0f} times" if ratio > 1 else f"1/{1 / ratio:,.0f} of"
        found = (
            f"The {part} of {name} is {size} that of the returns up to {show(market.dates[row])}"
        )
        cause = "in percent, or a volatility" if ratio > 1 else "daily, weekly or monthly"
        if not 1 / _WRONG <= ratio <= _WRONG:
            raise InputError(
                f"{found}, so it seems to be {cause}. Give yearly variances of returns as "
                "fractions, in which a volatility of 20% is 0.04."
            )
        _log.warning("%s. Check that it is not %s.", found, cause)


def _ratios(model: FactorCovariance, returns: Matrix) -> dict[str, float]:
    """Return the ratio of forecast to realised variance, for each part that can be told apart.

    Either part may have the wrong units alone, and the other would hide that in their sum. So the
    returns are split into what lies in the span of the loadings, and the rest, which is specific.
    """
    deviations = returns.std(axis=0)
    if not (usual := np.median(deviations)) > 0:
        return {}
    scales = 1 / np.maximum(deviations, usual)  # so that no wild asset decides alone
    model = model.scaled(scales)
    returns = (returns - returns.mean(axis=0)) * scales
    span = scipy.linalg.orth(model.loadings)
    total, spanned = (float(np.sum(each**2)) / len(returns) for each in (returns, returns @ span))
    common, specific = float(np.sum(model.loadings**2)), float(model.specific.sum())
    if span.shape[1] == len(span):  # there are as many factors as assets
        return {"total variance": (common + specific) / total}
    specific_spanned = float(model.specific @ np.vecdot(span, span))
    ratios = {}
    if total - spanned > 1e-6 * total:
        ratios["specific variance"] = (specific - specific_spanned) / (total - spanned)
    # The returns show factors only if the span holds well over its share of the specific risk.
    noise = (total - spanned) * span.shape[1] / (len(span) - span.shape[1])
    if spanned > 2 * noise or common > spanned:
        ratios["factor covariance"] = common / spanned
    return ratios
