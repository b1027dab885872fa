"""Prices and settings, checked against each other: all that a decision needs but its strategy."""

import logging
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from schurfolio import data
from schurfolio.arrays import Indices, Mask, Matrix
from schurfolio.backtest.books import Book, Terms
from schurfolio.backtest.market import Market
from schurfolio.backtest.schedule import decision_rows
from schurfolio.backtest.settings import Settings
from schurfolio.backtest.universe import Universe
from schurfolio.data.calendar import describe_holes
from schurfolio.errors import InfeasibleError, InputError, unknown
from schurfolio.strategies import solver
from schurfolio.strategies.region import SLACK, Limits


class Study:
    def __init__(self, prices: pd.DataFrame | data.Quotes, **options: Any) -> None:
        names = [setting.name for setting in fields(Settings)]
        for name in options.keys() - {*names}:
            raise unknown("setting", name, names)
        settings, market = Settings(**options), Market(prices)
        if len(market.dates) <= settings.window:
            raise InputError(
                f"{len(market.dates)} rows of prices leave nothing after a window of "
                f"{settings.window} returns. Use more history or a shorter window."
            )
        if holes := describe_holes(market.dates):
            logging.getLogger(__name__).warning(holes)
        self.periods_per_year = float(
            settings.periods_per_year or data.periods_per_year(market.dates)
        )
        self.settings = replace(settings, periods_per_year=self.periods_per_year)
        self.market = market
        self.rows = decision_rows(market.dates, settings.window, settings.rebalance)
        self.universe = Universe(market, settings)
        self.limits = Limits(settings.constraints, market.assets, self.periods_per_year)
        self._require_feasible()

        for asset in settings.costs.keys() - {*market.columns}:
            raise unknown("asset in costs", asset, market.assets)
        self.terms = Terms(
            np.array(
                [
                    float(settings.costs.get(asset, settings.cost_bps)) / 1e4
                    for asset in market.columns
                ]
            ),
            float(settings.borrow_rate) / self.periods_per_year,
            float(settings.cash_rate) / self.periods_per_year,
            float(settings.delisting_return),
        )

    def open_book(self, rows: Indices, targets: Matrix, untouched: Mask | None) -> Book:
        """The book that trades to the targets decided on `rows`, or on as many as are in time."""
        trade_rows = rows + self.settings.lag
        return Book(self.market.prices, trade_rows, targets, untouched, self.terms)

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
        if (given.min_weight or 0) > 0 and (
            self.settings.top
            or self.settings.members is not None
            or np.isnan(self.market.prices).any()
        ):
            given = replace(given, min_weight=0)
        region = Limits(given, assets).region(np.arange(len(assets)))
        if not solver.is_feasible(region):
            raise solver.conflict(region, assets)
