"""This module defines the base class of every allocator."""

from copy import deepcopy
from typing import Any, final

import numpy as np
import pandas as pd

from schurfolio.config.asset_index import AssetIndex
from schurfolio.config.constraints import Constraints, as_constraints
from schurfolio.config.specs import Configurable
from schurfolio.errors import InputError, NoAnswerError, unknown
from schurfolio.estimators.risk.dense import DenseRisk
from schurfolio.estimators.risk.model import RiskModel, Tracked
from schurfolio.numerics.arrays import Matrix, Names, Vector
from schurfolio.strategies.constraints.budget import turnover_into_budget
from schurfolio.strategies.constraints.context import RunSetup
from schurfolio.strategies.constraints.regions import RegionBuilder
from schurfolio.strategies.snapshot import Holdings, Inputs, Snapshot, is_user_code
from schurfolio.strategies.solvers.feasibility import as_weights, in_asset_order, meets_limits
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import TOLERANCE, Region
from schurfolio.strategies.solvers.shapes import Band


class Allocator(Configurable):
    """An allocator turns a snapshot into weights. To write one, override `ideal` or `decide`.

    The constraints are applied to the answer, so a subclass need not handle them.
    """

    def ideal(self, risk: RiskModel) -> Vector:
        """Return the weights that the allocator would hold without constraints.

        Parameters
        ----------
        risk
            The risk model, with the `assets`, their `covariance` per period and their `variances`.

        Returns
        -------
        ndarray of shape (assets,), or Series by asset
            Weights that sum to 1. Raise `NoAnswerError` if there are none.
        """
        raise NotImplementedError

    def long_only_ideal(self, risk: RiskModel) -> Vector:
        """Return the ideal weights for a long-only book, which by default are those of `ideal`.

        Override it if the method has a long-only form of its own.

        Parameters
        ----------
        risk
            The risk model, as for `ideal`.
        """
        return self.ideal(risk)

    @property
    def reads_book(self) -> bool:
        """Whether it may look at what is held, so that a backtest must decide its dates in order.

        A user's `decide` may. `ideal` cannot, since it is given only the risk.
        """
        return is_user_code(type(self).decide)

    @property
    def needs_matrix(self) -> bool:
        """Whether it may ask a risk model for the full matrix, as those that cluster assets do."""
        return hasattr(self, "linkage") or is_user_code(type(self))

    @property
    def learns(self) -> bool:
        """Whether it must `observe` the returns of a backtest, which then goes in order."""
        return False

    def observe(self, returns: Matrix) -> None:
        """Learn from the returns since the last decision. It is called only if `learns` is true.

        Parameters
        ----------
        returns : ndarray of shape (rows, assets)
            The returns of the assets that were eligible at that decision.
        """

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        """Return the weights to hold. Override it to read more than the risk, or the limits.

        Weights that break a limit are replaced by the feasible ones that track them best. It may
        be called several times on a date, each time with its attributes as they were at the start.

        Parameters
        ----------
        now
            All that is known on the decision date, including the holdings.
        region
            The limits that the constraints set on that date.
        previous
            The last decision's weights, if known. They may speed up a solve, but not change it.

        Returns
        -------
        ndarray of shape (assets,), or Series by asset
        """
        wanted = self.long_only_ideal if region.long_only else self.ideal
        ideal = wanted(now.risk)
        if hasattr(ideal, "keys"):
            ideal = in_asset_order(ideal, now.assets)
        ideal = np.array(ideal, dtype=float)
        if ideal.shape != (region.count,) or not abs(ideal.sum() - 1) < TOLERANCE:
            raise NoAnswerError("An allocator must give one weight per asset, summing to 1.")
        return project(ideal, now.risk, region)

    @final
    def checked_decision(
        self, now: Snapshot, region: Region, previous: Vector | None = None
    ) -> Vector:
        """Call `decide` with the same arguments, and make its answer meet the limits.

        Every decision passes through here. A user's allocator is given copies, and no `previous`.
        """
        if not is_user_code(type(self)):
            weights = self.decide(now, region, previous)
        else:
            answer = self.decide(now.sealed(), deepcopy(region), None)
            weights = as_weights(answer, now.assets, region)
            # `meets_limits` cannot check a band, so a user's `decide` is always projected onto one.
            if region.every(Band) and is_user_code(type(self).decide):
                return project(weights, now.risk, region)
        is_feasible = meets_limits(weights, region, now.risk)
        return weights if is_feasible else project(weights, now.risk, region)

    def allocate(
        self,
        covariance: Any,
        constraints: Constraints | None = None,
        *,
        held: Any = None,
        signal: Any = None,
        benchmark: Any = None,
        periods_per_year: float | None = None,
    ) -> Any:
        """Return the weights for one covariance, outside any backtest.

        Parameters
        ----------
        covariance : DataFrame or array of shape (assets, assets)
            The covariance of returns, per period.
        constraints
            The limits on the weights. By default they are long-only and fully invested.
        held, signal, benchmark
            The weights that turnover is measured from, yearly expected returns, and a benchmark's
            weights: each by name, or in the covariance's order.
        periods_per_year
            The number of periods in a year, which any yearly limit or signal needs.

        Returns
        -------
        Series for a DataFrame, else ndarray of shape (assets,)
        """
        risk, constraints = DenseRisk.checked(covariance), as_constraints(constraints)
        book = _in_order("held", held, risk.assets, 0.0)
        expected = _in_order("signal", signal, risk.assets, np.nan)
        if (index := _in_order("benchmark", benchmark, risk.assets, 0.0)) is not None:
            risk.benchmark = Tracked(index, weights=index, market_weights=index)
        signals = {} if expected is None else {getattr(self, "signal", None) or "given": expected}
        now = Snapshot(risk, holdings=Holdings(book), inputs=Inputs(periods_per_year, signals))
        regions = RegionBuilder(constraints, AssetIndex(risk.assets, periods_per_year))
        for constraint in regions.constraints:
            constraint.check(RunSetup(risk.benchmark is not None, ["beta"]))
        forced = turnover_into_budget(book, constraints.invested)
        region = regions.on(np.arange(len(risk.assets)), now, book, forced)
        weights = self.checked_decision(now, region)
        if isinstance(covariance, pd.DataFrame):
            return pd.Series(weights, covariance.columns, name="weight")
        return weights


def _in_order(what: str, given: Any, assets: Names, others: float) -> Vector | None:
    """Return values that are given by name or by position as an array in the `assets`' order.

    An asset that is not named gets the value `others`.
    """
    if given is None:
        return None
    if hasattr(given, "keys"):
        if unknown_assets := dict(given).keys() - set(assets.tolist()):
            raise unknown(f"{what} asset", unknown_assets.pop(), assets)
        given = [given.get(asset, others) for asset in assets.tolist()]
    values = np.array(given, dtype=float)
    unusable = np.isinf(values) if np.isnan(others) else ~np.isfinite(values)
    if values.shape != assets.shape or unusable.any():
        raise InputError(f"`{what}` needs a number for each of {len(assets)} assets, or names.")
    return values
