"""Prices and settings, checked against each other: all that a decision needs but its strategy."""

import logging
from collections.abc import Collection, Hashable
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from schurfolio import data
from schurfolio.arrays import Indices, Mask, Matrix
from schurfolio.backtest.books import Book, Terms
from schurfolio.backtest.market import Market
from schurfolio.backtest.schedule import decision_rows
from schurfolio.backtest.universe import Universe
from schurfolio.data.calendar import describe_holes, require_one_bar
from schurfolio.errors import InfeasibleError, InputError, unknown
from schurfolio.names import match_list
from schurfolio.settings import Settings
from schurfolio.strategies.optimisation import solver
from schurfolio.strategies.optimisation.region import SLACK, Limits


class Study:
    def __init__(
        self,
        prices: pd.DataFrame | data.Quotes,
        confirmed: Collection[Hashable] = (),
        /,
        **options: Any,
    ) -> None:
        names = [setting.name for setting in fields(Settings)]
        for name in options.keys() - {*names}:
            raise unknown("setting", name, names)
        settings = Settings(**options)
        market = Market(prices, settings.calendar, settings.prices_as_given, confirmed)
        if len(market.dates) <= settings.window:
            raise InputError(
                f"{len(market.dates)} rows of prices leave nothing after a window of "
                f"{settings.window} returns. Use more history or a shorter window."
            )
        require_one_bar(market.dates)
        if holes := describe_holes(market.dates):
            logging.getLogger(__name__).warning(holes)
        self.periods_per_year = float(
            settings.periods_per_year or data.periods_per_year(market.dates)
        )
        self.settings = replace(
            settings, periods_per_year=self.periods_per_year, calendar=market.calendar
        )
        self.market = market
        self.rows = decision_rows(market.dates, settings.window, settings.rebalance)
        self.universe = Universe(market, settings, self.periods_per_year)
        self.limits = Limits(settings.constraints, market.assets, self.periods_per_year)
        self._require_feasible()

        costs = np.full(len(market.assets), float(settings.cost_bps))
        for asset, column in match_list(settings.costs, market.assets, "costs").items():
            costs[column] = settings.costs[asset]
        self.terms = Terms(
            costs / 1e4,
            float(settings.borrow_rate) / self.periods_per_year,
            float(settings.cash_rate) / self.periods_per_year,
            float(settings.delisting_return),
        )

    def open_book(
        self, prices: Matrix, rows: Indices, targets: Matrix, untouched: Mask | None
    ) -> Book:
        """The book that trades to the targets decided on `rows`, or on as many as are in time."""
        return Book(prices, rows + self.settings.lag, targets, untouched, self.terms)

    def _require_feasible(self) -> None:
        """Refuse now what could not be met even if every asset were eligible."""
        given, assets = self.settings.constraints, self.market.assets
        most = min(given.max_holdings or len(assets), self.settings.top or len(assets))
        cap = np.inf if given.max_weight is None or given.bounds else given.max_weight
        if most == self.settings.top and most * cap < 1 - SLACK:
            raise InfeasibleError(f"max_weight conflicts with top: {most} x {cap:g} < 1.")
        if (given.min_position or 0) > cap:
            raise InfeasibleError(f"min_position {given.min_position} is above max_weight {cap}.")
        # A floor under every asset asks less of a date with fewer assets.
        limits = self.limits
        if (given.min_weight or 0) > 0 and (
            self.settings.top
            or self.settings.members is not None
            or np.isnan(self.market.prices).any()
        ):
            limits = limits.without_floor()
        region = limits.region(np.arange(len(assets)))
        if not solver.is_feasible(region):
            raise solver.conflict(region, assets)
