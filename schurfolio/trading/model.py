"""A book's risk is read off one estimate, of the eligible assets and all that it holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.linalg

from schurfolio.analysis.explaining.factors import Factors, Groups, named_factors
from schurfolio.backtest.feeds import FEWEST_MOVES, LEAST_VARIANCE
from schurfolio.backtest.market.benchmark import EQUAL
from schurfolio.backtest.runner.workers import single_threaded_blas
from schurfolio.backtest.snapshots import Snapshots
from schurfolio.backtest.study import Study
from schurfolio.estimators import Estimator, FactorModel
from schurfolio.estimators.factors import Covariance, FactorCovariance
from schurfolio.estimators.risk.factored import FactorRisk, risk_model
from schurfolio.estimators.risk.model import RiskModel, Tracked
from schurfolio.estimators.young import shrink_young
from schurfolio.numerics.arrays import Indices, Mask, Matrix, Vector


@dataclass(frozen=True, eq=False, repr=False)
class BookModel:
    """Holds an `estimator`'s `risk` model of some `columns`, on the last row of a `study`."""

    study: Study
    estimator: Estimator
    risk: RiskModel
    columns: Indices

    @classmethod
    def estimate(cls, study: Study, estimator: Estimator, held: Mask) -> "BookModel":
        """Estimate the eligible assets and the `held` ones, whatever the screens say of those."""
        row = len(study.market.dates) - 1
        eligible = study.universe.eligible(row)
        admitted, scant = held.copy(), np.empty(0, np.intp)
        if not isinstance(estimator, FactorModel):  # a vendor needs no returns
            others = np.setdiff1d(held.nonzero()[0], eligible)
            scant = others[np.count_nonzero(_returns(study, others), axis=0) < FEWEST_MOVES]
            admitted[scant] = False
        wider = study.admitting(admitted)
        columns = wider.universe.eligible(row)
        with single_threaded_blas():
            risk = Snapshots(wider, estimator).on(row, columns).risk
        benchmark = study.benchmark
        if benchmark and risk.benchmark and benchmark.column is not None:
            risk.benchmark = risk.benchmark._replace(weights=None)  # its own row, even if held
        elif benchmark and benchmark.name == EQUAL and len(eligible) and not study.is_mix:
            equal = np.isin(columns, eligible) / len(eligible)  # being held makes no member
            risk.benchmark = Tracked(equal, weights=equal)
        risk = _with_scant(risk, study, scant) if len(scant) else risk
        return cls(study, estimator, risk, np.append(columns, scant))

    def covering(self, assets: Mask) -> "BookModel":
        """Return this model if it has all these `assets`, and otherwise one that has them too."""
        wanted = assets.copy()
        wanted[self.columns] = True
        if wanted.sum() == len(self.columns):
            return self
        return self.estimate(self.study, self.estimator, wanted)

    @cached_property
    def groups(self) -> Groups:
        """The groups of the modelled assets."""
        masks = self.study.asset_index.memberships(self.study.settings.constraints.members)
        inside = {name: mask[self.columns] for name, mask in masks.items()}
        return Groups.of(inside, len(self.columns))

    @cached_property
    def factors(self) -> Factors:
        """The named factors, which are fitted on the eligible assets, or on all if none is."""
        row = len(self.study.market.dates) - 1
        eligible = np.isin(self.columns, self.study.universe.eligible(row))
        exposures = self.study.inputs.on(row, self.columns).exposures
        return named_factors(eligible if eligible.any() else ~eligible, self.groups, exposures)


def _returns(study: Study, columns: Indices) -> Matrix:
    """Return the last window of returns of the `columns`, with 0 where one is missing."""
    row = len(study.market.dates) - 1
    return np.nan_to_num(study.market.history(row, study.settings.window, columns))


def _with_scant(risk: RiskModel, study: Study, scant: Indices) -> RiskModel:
    """Append to a `risk` model the `scant` columns, which have moved too seldom to be estimated.

    Each starts with its own mean square and no correlation. A young one then borrows most of its
    risk from the typical asset, while one that has long stood still stays all but riskless.
    """

    def padded(values: Vector | Matrix) -> Vector | Matrix:
        return np.concatenate([values, np.zeros((len(scant), *values.shape[1:]))])

    market, window = study.market, study.settings.window
    variances = np.maximum(np.mean(_returns(study, scant) ** 2, axis=0), LEAST_VARIANCE)
    covariance: Covariance
    if isinstance(risk, FactorRisk):
        loadings, specific = risk.form
        covariance = FactorCovariance(padded(loadings), np.append(specific, variances))
    else:
        covariance = scipy.linalg.block_diag(risk.covariance, np.diag(variances))
    ages = np.maximum(len(market.dates) - 1 - market.first_rows[scant], 1)
    counts = np.append(np.full(len(risk.assets), window), ages)
    assets = np.append(risk.assets, market.assets[scant])
    wider = risk_model(shrink_young(covariance, counts, window), assets)
    wider.bias = risk.bias._replace(trends=np.ascontiguousarray(padded(risk.bias.trends.T).T))
    if risk.benchmark:
        replica, residual, own, _ = risk.benchmark
        wider.benchmark = Tracked(padded(replica), residual, None if own is None else padded(own))
    return wider
