"""What every allocator has in common."""

from typing import Any

import numpy as np
import pandas as pd

from schurfolio.config.specs import Configurable
from schurfolio.errors import InputError, NoAnswerError, unknown
from schurfolio.estimators.risk.dense import DenseRisk
from schurfolio.estimators.risk.model import RiskModel, Tracked
from schurfolio.numerics.arrays import Matrix, Names, Vector
from schurfolio.strategies.constraints import Constraints
from schurfolio.strategies.constraints.scope import AssetIndex
from schurfolio.strategies.snapshot import Inputs, Snapshot
from schurfolio.strategies.solvers.projection import project
from schurfolio.strategies.solvers.region import TOLERANCE, Region, RegionBuilder


class Allocator(Configurable):
    """Turns a snapshot into weights. A subclass gives its `ideal`, and constraints do the rest."""

    def ideal(self, risk: RiskModel) -> Vector:
        """The weights that it would hold without constraints.

        Parameters
        ----------
        risk
            Has the `assets`, their `covariance` per period, and its diagonal, the `variances`.

        Returns
        -------
        ndarray of shape (assets,)
            Weights that sum to 1. Raise `NoAnswerError` if there are none.
        """
        raise NotImplementedError

    def long_only_ideal(self, risk: RiskModel) -> Vector:
        """The same for a long-only book, where a method has a long-only form of its own."""
        return self.ideal(risk)

    @property
    def reads_book(self) -> bool:
        """Whether it looks at what is held, so that a backtest must decide its dates in order."""
        return False

    @property
    def minds_costs(self) -> bool:
        """Whether it looks at what is held wherever trading has a cost."""
        return False

    @property
    def learns(self) -> bool:
        """Whether it is to `observe` a backtest, which must likewise go in order."""
        return False

    def observe(self, returns: Matrix) -> None:
        """Take the returns, since the last decision, of that decision's assets."""

    def decide(self, now: Snapshot, region: Region, previous: Vector | None = None) -> Vector:
        """Weights in the region. The `previous` ones may speed up a solve, but never change it."""
        wanted = self.long_only_ideal if region.long_only else self.ideal
        ideal = np.array(wanted(now.risk), dtype=float)
        if ideal.shape != (region.count,) or not abs(ideal.sum() - 1) < TOLERANCE:
            raise NoAnswerError("An allocator must give one weight per asset, summing to 1.")
        return project(ideal, now.risk, region)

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
        """Weights for one covariance, outside any backtest.

        Parameters
        ----------
        covariance : DataFrame or array of shape (assets, assets)
            Per period.
        constraints
            Long-only and fully invested by default.
        held, signal, benchmark
            The weights that turnover is measured from, yearly expected returns, and a benchmark's
            weights: each by name, or in the covariance's order.
        periods_per_year
            Needed for any limit or signal that is yearly.

        Returns
        -------
        Series for a DataFrame, else ndarray of shape (assets,)
        """
        risk, constraints = DenseRisk.checked(covariance), constraints or Constraints()
        book = _in_order("held", held, risk.assets, 0.0)
        expected = _in_order("signal", signal, risk.assets, np.nan)
        if (index := _in_order("benchmark", benchmark, risk.assets, 0.0)) is not None:
            risk.benchmark = Tracked(index, weights=index)
        signals = {} if expected is None else {getattr(self, "signal", None) or "given": expected}
        now = Snapshot(risk, book=book, inputs=Inputs(periods_per_year, signals))
        regions = RegionBuilder(constraints, AssetIndex(risk.assets, periods_per_year))
        region = regions.on(np.arange(len(risk.assets)), now, book, constraints.uninvested(book))
        weights = self.decide(now, region)
        if isinstance(covariance, pd.DataFrame):
            return pd.Series(weights, covariance.columns, name="weight")
        return weights


def _in_order(what: str, given: Any, assets: Names, others: float) -> Vector | None:
    if given is None:
        return None
    if hasattr(given, "keys"):
        if strangers := dict(given).keys() - set(assets.tolist()):
            raise unknown(f"{what} asset", strangers.pop(), assets)
        given = [given.get(asset, others) for asset in assets.tolist()]
    values = np.array(given, dtype=float)
    unusable = np.isinf(values) if np.isnan(others) else ~np.isfinite(values)
    if values.shape != assets.shape or unusable.any():
        raise InputError(f"`{what}` needs a number for each of {len(assets)} assets, or names.")
    return values
