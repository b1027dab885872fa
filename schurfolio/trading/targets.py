"""Targets are one strategy's weights on one date, with their risk."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.analysis.learned import of_signals
from schurfolio.backtest.ordering import DUST
from schurfolio.backtest.study import Study
from schurfolio.data.quality.calendar import show
from schurfolio.data.quality.findings import findings
from schurfolio.numerics.arrays import Vector
from schurfolio.strategies import Snapshot
from schurfolio.strategies.problem import Problem
from schurfolio.strategies.snapshot import exposure_label
from schurfolio.strategies.solvers.region import Region
from schurfolio.trading import contributions
from schurfolio.trading.binding import binding_limits
from schurfolio.trading.book_risk import PortfolioRisk, risk_of
from schurfolio.trading.holdings import Instructions
from schurfolio.trading.model import BookModel

RISK_FORMS: dict[str, tuple[str, Any]] = {  # each column's heading, and how its cells are written
    "weight": ("Weight", "{:z.2%}".format),
    "beta": ("Beta", "{:.2f}".format),
    "contribution": ("Contribution", "{:z.2%}".format),
    "share": ("Share of risk", "{:z.1%}".format),
}


@dataclass(frozen=True, repr=False)
class Targets:
    """Holds the weights that `target_weights` returns, with their forecast risk.

    Attributes
    ----------
    date, estimator, allocator
        The decision date, and the strategy's labels.
    weights
        The target weight of each asset, 0 if it is not held. Cash is 1 minus their sum.
    excluded
        The reason for which each asset was left out.
    notes
        Settings that had no effect, and last prices that are in doubt.
    """

    date: pd.Timestamp
    weights: pd.Series
    excluded: dict[Any, str]
    estimator: str
    allocator: str
    notes: tuple[str, ...]
    study: Study
    snapshot: Snapshot
    model: BookModel
    region: Region
    before: pd.Series | None  # the weights that trades start from, if any are known
    instructions: Instructions
    if_due: Path | None  # the file of orders for which these targets were found to be due
    problem: Problem | None  # kept only if an account was given
    learned: dict[str, float]  # as in a backtest's `rebalances`

    @property
    def horizon(self) -> float | None:
        """The rows over which trades must repay their costs, or None if costs were not weighed."""
        return self.learned.get("horizon")

    @property
    def half_lives(self) -> dict[str, float]:
        """The half-life, in rows, of each signal: infinite if it lasts, NaN if it has no past."""
        return of_signals("half_life", self.learned)

    @property
    def ics(self) -> dict[str, float]:
        """The information coefficient that `ic="auto"` has learned for each signal."""
        return of_signals("ic", self.learned)

    @property
    def held(self) -> pd.Series:
        """The weights that are not 0, in descending order of absolute size."""
        held = self.weights[self.weights.abs() > DUST]
        return held.sort_values(key=abs, ascending=False, kind="stable")

    @property
    def left_out(self) -> dict[str, list[Any]]:
        """The `excluded` assets, by reason."""
        reasons = pd.Series(self.excluded, dtype=object)
        return {reason: [*assets.index] for reason, assets in reasons.groupby(reasons)}

    @property
    def covariance(self) -> pd.DataFrame:
        """The per-period covariance of the eligible assets that the decision used."""
        return self.snapshot.covariance

    @property
    def volatility(self) -> float:
        """The forecast yearly volatility of the weights."""
        return self.portfolio_risk.volatility

    @property
    def tracking_error(self) -> float | None:
        """The forecast yearly tracking error against the benchmark, or None without one."""
        return self.portfolio_risk.tracking_error

    @cached_property
    def portfolio_risk(self) -> PortfolioRisk:
        """The risk of the weights in full: by asset, group and factor, in total and active."""
        if self.region.unsold is not None:  # the decision's estimate leaves those positions out
            return risk_of(self.weights, self.estimator, self.model)
        return PortfolioRisk(self.weights, self.estimator, self.model)

    @cached_property
    def risk(self) -> pd.DataFrame:
        """Each eligible asset's contribution to the risk, with the largest share first.

        `contribution` sums to `volatility`, and `share` to 1. `beta` is the asset's beta to this
        portfolio.
        """
        return self.portfolio_risk.contributions()

    @cached_property
    def group_risk(self) -> pd.DataFrame:
        """The `risk` table summed over each of the constraints' `groups`, or empty without any.

        An asset in several groups counts in full in each, as it does in their limits.
        """
        groups = self.model.groups
        whole = groups._replace(shares=np.ceil(groups.shares))
        return contributions.by_group(self.portfolio_risk.split(), whole)

    @property
    def exposures(self) -> pd.Series:
        """The portfolio's net and gross exposure, its beta, and its exposures to your tables.

        Beta is measured to the benchmark, or to equal weights if there is none.
        """
        characteristics = self.snapshot.characteristics.items()
        levels = {
            exposure_label(name): values @ self._eligible_weights
            for name, values in characteristics
        }
        return pd.Series({"net": self.weights.sum(), "gross": self.weights.abs().sum()} | levels)

    @property
    def binding(self) -> dict[str, list[Any]]:
        """The binding constraints by name, each with the assets that are at its limit, if any."""
        assets = self.snapshot.risk.assets
        found = binding_limits(self._eligible_weights, self.region, self.snapshot.risk)
        return {name: [] if mask is None else assets[mask].tolist() for name, mask in found}

    @property
    def stress(self) -> pd.DataFrame:
        """The days and months of the price history that are worst for these weights.

        `priced` is the share of the book that had prices then. The rest is given a return of 0.
        """
        return self.portfolio_risk.stress

    @cached_property
    def findings(self) -> pd.DataFrame:
        """The audit's findings that reach into the window, with each asset's target `weight`."""
        market = self.study.market
        found = findings(market.panel, market.jumps)
        found = found[found["last"] >= market.dates[-self.study.settings.window]]
        weights = self.weights.reindex(found["asset"]).to_numpy()
        return found.assign(weight=weights).reset_index(drop=True)

    @property
    def headline(self) -> str:
        """A one-line summary of the number of holdings, the cash and the forecast risk."""
        return self.portfolio_risk.headline

    @property
    def _eligible_weights(self) -> Vector:
        """The weights of the eligible assets."""
        return self.weights.to_numpy()[self.model.columns]

    def __repr__(self) -> str:
        title = f"{self.estimator} with {self.allocator}, as of {show(self.date)}"
        return "\n\n".join([f"{title}\n{self.headline}", str(self.held.to_frame()), *self.notes])

    def _repr_html_(self) -> str:
        from schurfolio.analysis.report.templates import template  # jinja is slow to import

        positions = self.risk.reindex(self.held.index).rename_axis("asset")
        return template("brief_targets.html").render(
            targets=self, positions=positions, forms=RISK_FORMS, notes=self.notes
        )
