"""What every allocator has in common."""

from typing import Any

import numpy as np
import pandas as pd

from schurfolio.arrays import Matrix, Names, Vector
from schurfolio.errors import InputError, NoAnswerError, unknown
from schurfolio.specs import Configurable
from schurfolio.strategies.optimisation.projection import project
from schurfolio.strategies.optimisation.region import TOLERANCE, Region, Regions
from schurfolio.strategies.optimisation.scope import Directory
from schurfolio.strategies.optimisation.terms import Constraints
from schurfolio.strategies.risk import RiskModel
from schurfolio.strategies.snapshot import Snapshot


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
        return project(ideal, now.risk, region, guess=ideal)

    def allocate(
        self,
        covariance: Any,
        constraints: Constraints | None = None,
        *,
        held: Any = None,
        periods_per_year: float | None = None,
    ) -> Any:
        """Weights for one covariance, outside any backtest.

        Parameters
        ----------
        covariance : DataFrame or array of shape (assets, assets)
            Per period.
        constraints
            Long-only and fully invested by default.
        held
            The weights that turnover is measured from: by name, or in the covariance's order.
        periods_per_year
            Needed for any limit or signal that is yearly.

        Returns
        -------
        Series for a DataFrame, else ndarray of shape (assets,)
        """
        risk, constraints = RiskModel.checked(covariance), constraints or Constraints()
        book = None if held is None else _in_order(held, risk.assets)
        regions = Regions(constraints, Directory(risk.assets, periods_per_year))
        region = regions.on(np.arange(len(risk.assets)), book, constraints.uninvested(book))
        weights = self.decide(Snapshot(risk, book=book), region)
        if isinstance(covariance, pd.DataFrame):
            return pd.Series(weights, covariance.columns, name="weight")
        return weights


def _in_order(held: Any, assets: Names) -> Vector:
    if hasattr(held, "keys"):
        if strangers := dict(held).keys() - set(assets.tolist()):
            raise unknown("held asset", strangers.pop(), assets)
        held = [held.get(asset, 0.0) for asset in assets.tolist()]
    weights = np.array(held, dtype=float)
    if weights.shape != assets.shape or not np.isfinite(weights).all():
        raise InputError(f"`held` needs a weight for each of {len(assets)} assets, or names.")
    return weights
