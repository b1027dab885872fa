"""Prices and settings, checked against each other. All the strategies of a run share one study."""

import logging
from collections.abc import Collection, Hashable
from dataclasses import replace
from os import PathLike

import numpy as np
import pandas as pd

from schurfolio import data
from schurfolio.arrays import Indices, Mask, Matrix
from schurfolio.backtest.books import Book
from schurfolio.backtest.market import Market
from schurfolio.backtest.schedule import decision_rows
from schurfolio.backtest.universe import Universe
from schurfolio.data.calendar import describe_holes, require_one_bar
from schurfolio.data.closes import traded_on
from schurfolio.errors import InputError
from schurfolio.settings.study import Settings
from schurfolio.strategies.optimisation import solver
from schurfolio.strategies.optimisation.region import Regions
from schurfolio.strategies.optimisation.scope import Directory


class Study:
    """The market, the decision rows, the eligible assets, the limits and the costs."""

    def __init__(
        self,
        prices: pd.DataFrame | data.Quotes,
        settings: Settings,
        confirmed: Collection[Hashable] = (),
    ) -> None:
        """The last prices of the `confirmed` assets are believed, however far they jumped."""
        prices = traded_on(prices, settings.trade_on)
        self.market = market = Market(
            prices, settings.calendar, settings.prices_as_given, confirmed
        )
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
        members = settings.members
        resolved = {
            "periods_per_year": self.periods_per_year,
            "calendar": market.calendar,
            "members": data.load_members(members)
            if isinstance(members, str | PathLike)
            else members,
        }
        self.settings = settings = Settings(**settings.values(Settings) | resolved)
        self.rows = decision_rows(market.dates, settings.window, settings.rebalance)
        self.universe = Universe(market, settings, self.periods_per_year)
        self.directory = Directory(market.assets, self.periods_per_year)
        self.regions = Regions(settings.constraints, self.directory)
        self._require_feasible()
        self.rates = settings.rates(self.directory, self.periods_per_year)

    def open_book(
        self, prices: Matrix, rows: Indices, targets: Matrix, untouched: Mask | None
    ) -> Book:
        """The book that trades to the targets decided on `rows`, or on as many as are in time."""
        return Book(prices, rows + self.settings.lag, targets, untouched, self.rates)

    def _require_feasible(self) -> None:
        """Refuse now what could not be met even if every asset were eligible."""
        given, top, regions = self.settings.constraints, self.settings.top, self.regions
        everything = np.arange(len(self.market.assets))
        if top and top < len(everything):
            given.require_room(top, "`top`")
        # A floor under every asset asks less of a date with fewer assets.
        if (given.min_weight or 0) > 0 and (
            top or self.settings.members is not None or np.isnan(self.market.prices).any()
        ):
            regions = Regions(replace(given, min_weight=0), self.directory)
        if not solver.is_feasible(region := regions.on(everything)):
            raise solver.conflict(region)
