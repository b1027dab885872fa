"""Targets become orders here, alike for a real account and for a backtest in whole shares."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from schurfolio.accounting.drift import within_drift
from schurfolio.accounting.orders import Caps, OrderPlanner, OrderTarget
from schurfolio.accounting.portfolio import left_alone
from schurfolio.errors import NoAnswerError
from schurfolio.numerics.arrays import Indices, Vector
from schurfolio.strategies.problem import Problem
from schurfolio.strategies.solvers.region import TOLERANCE, Region
from schurfolio.strategies.solvers.shapes import Distance, Sum

DUST = 1e-10  # a weight that is only rounding
_MOST_PASSES = 12


@dataclass(frozen=True)
class OrderRules:
    """Holds what one decision's orders must respect, beside its targets.

    Attributes
    ----------
    caps
        The limits that rounding must not pass.
    columns
        The assets that were eligible.
    problem
        The problem that was solved, if its answer can depend on how the book is rounded.
    """

    caps: Caps
    columns: Indices
    problem: Problem | None = None

    @classmethod
    def unlimited(cls, assets: int) -> Self:
        """Return the rules for weights that were decided under no limits that we know of."""
        free = np.full(assets, np.inf)
        return cls(Caps(free, free, np.zeros((0, assets)), np.zeros(0), np.inf), np.arange(assets))

    @classmethod
    def of(cls, region: Region, columns: Indices, assets: int, problem: Problem | None) -> Self:
        """Return the rules of targets that were found in a `region`, among so many `assets`."""
        groups = [limit for limit in region.every(Sum).values() if limit.is_group]
        bounds, members = np.full((2, assets), np.inf), np.zeros((len(groups), assets))
        bounds[:, columns] = np.maximum([region.programme.upper, -region.programme.lower], 0)
        for row, limit in zip(members, groups, strict=True):
            row[columns] = limit.coefficients
        gross = [
            limit.most
            for limit in region.every(Distance).values()
            if limit.anchor is not region.held
            and not limit.anchor.any()
            and np.all(limit.scales == 1)
        ]
        unsold = 0.0 if region.unsold is None else np.abs(region.unsold).sum()
        of_groups = np.array([limit.most for limit in groups], float)
        caps = Caps(bounds[0], bounds[1], members, of_groups, min(gross, default=np.inf) + unsold)
        return cls(caps, columns, problem if problem and problem.follows_book else None)

    def caps_admitting(self, weights: Vector) -> Caps:
        """Return the caps, less any that the `weights` pass, as drifted or edited ones may."""
        long, short, groups, of_groups, gross = self.caps
        return Caps(
            np.where(weights > long + TOLERANCE, np.inf, long),
            np.where(-weights > short + TOLERANCE, np.inf, short),
            groups,
            np.where(groups @ weights > of_groups + TOLERANCE, np.inf, of_groups),
            np.inf if np.abs(weights).sum() > gross + TOLERANCE else gross,
        )

    def settled_orders(
        self, start: OrderPlanner, wanted: OrderTarget, drift: float, has_flow: bool
    ) -> Vector:
        """Return orders after which a second run, at the same prices, should find nothing to do.

        Rounding and costs leave the book a little off its targets, which can push it across a band
        or a cap. So the second run is made here, and whatever it would order is folded into the
        first. `drift` and `has_flow` are as for `within_drift`.
        """
        planner, target = self._aimed(start, wanted, drift, has_flow)
        orders, weights = planner.orders(target), wanted.weights.copy()
        for _ in range(_MOST_PASSES):
            if not orders.any():  # there were none, or later passes cancelled the earlier ones
                break
            filled = start.after(orders)
            if self.problem:
                with suppress(NoAnswerError):
                    book = filled.portfolio.weights[self.columns]
                    weights[self.columns] = self.problem.solve(book).weights
            filled, target = self._aimed(filled, wanted._replace(weights=weights), drift, False)
            further = filled.orders(target)
            if not further.any():
                break
            planner = replace(start, caps=filled.caps)
            earlier, orders = orders, planner.reaching(filled.portfolio.units + further, target)
            if np.array_equal(earlier, orders):
                break
        return orders

    def _aimed(
        self, account: OrderPlanner, wanted: OrderTarget, drift: float, has_flow: bool
    ) -> tuple[OrderPlanner, OrderTarget]:
        """Return the `account` under its caps, and the weights that it should really trade to.

        These are near its present ones while it is within its drift, and are just those if only
        rounding keeps it from being within a no-trade band.
        """
        weights = np.where(np.abs(wanted.weights) > DUST, wanted.weights, 0.0)
        held, columns = account.portfolio.weights, self.columns
        if drift:
            weights, _ = within_drift(
                weights, held, wanted.frozen | wanted.untouched, drift, has_flow
            )
        account = replace(account, caps=self.caps_admitting(weights))
        if self.problem and held.any() and not np.delete(held, columns).any():
            lots = account.least_orders() / account.portfolio.value
            weights = held if self.problem.excuses(held[columns], lots[columns]) else weights
        untouched = (wanted.untouched | left_alone(weights, held)) & (weights != 0)
        return account, OrderTarget(weights, untouched, wanted.frozen)
