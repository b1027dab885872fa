"""A study joins prices and settings, and checks them against each other."""

import copy
import logging
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Self

import numpy as np
import pandas as pd

from schurfolio import data
from schurfolio.accounting.books import Book, Ledger
from schurfolio.accounting.schedule import CostSchedule, cost_schedule
from schurfolio.analysis.statistics.criteria import CRITERIA
from schurfolio.backtest.market.benchmark import Benchmark
from schurfolio.backtest.market.conditions import TradingConditions
from schurfolio.backtest.market.funding import Funding, funding_of
from schurfolio.backtest.market.inputs import DatedInputs
from schurfolio.backtest.market.mix import Mix
from schurfolio.backtest.market.prices import Market
from schurfolio.backtest.market.schedule import decision_rows
from schurfolio.backtest.market.signal_history import SignalHistory
from schurfolio.backtest.market.universe import Universe
from schurfolio.config.asset_index import AssetIndex
from schurfolio.config.costs import Costs
from schurfolio.config.settings import Settings
from schurfolio.data.closes import traded_on
from schurfolio.data.dated.table import Dated
from schurfolio.data.quality.calendar import describe_holes, require_one_bar, show
from schurfolio.errors import InputError
from schurfolio.numerics.arrays import Indices, Mask, Vector
from schurfolio.strategies.allocators.fixed import NEEDS_MIX
from schurfolio.strategies.constraints.context import RunSetup
from schurfolio.strategies.constraints.regions import RegionBuilder
from schurfolio.strategies.constraints.weights import AUTOMATIC_CAP
from schurfolio.strategies.signals.registry import SIGNALS
from schurfolio.strategies.snapshot import exposure_label
from schurfolio.strategies.solvers import solver

_YOUNGEST = 1  # returns; a young asset of a mix borrows its risk from the others
_log = logging.getLogger(__name__)


class Study:
    """Holds the market, the decision rows, the eligible assets, the constraints and the costs.

    All the strategies that run under the same settings share one study.
    """

    def __init__(self, prices: pd.DataFrame | data.Quotes | Market, settings: Settings) -> None:
        self.locked: Mask | None = None  # the assets that an account may not trade
        if isinstance(market := prices, Market):
            holes = None  # whoever built this market has warned of them
        else:
            prices = traded_on(prices, settings.trade_on)
            market = Market(prices, settings.calendar, settings.prices_as_given)
            holes = describe_holes(market.dates)
        self.market, self.screen_window = market, settings.window
        if len(market.dates) <= settings.window:
            raise InputError(
                f"{len(market.dates)} rows of prices leave nothing after a window of "
                f"{settings.window} returns. Use more history or a shorter window."
            )
        if (settings.min_history or 0) > settings.window:
            raise InputError(
                f"`min_history={settings.min_history}` is more than the window of "
                f"{settings.window} returns. Lower it, or use a longer `window`."
            )
        require_one_bar(market.dates)
        if holes:
            _log.warning(holes)
        self.periods_per_year = float(
            settings.periods_per_year or data.periods_per_year(market.dates)
        )
        members = settings.members
        if isinstance(members, str | PathLike):
            members = data.load_members(members)
        self._resolved = {
            "periods_per_year": self.periods_per_year,
            "calendar": market.calendar,
            "members": members,
        }
        self.settings = settings = Settings(**settings.values(Settings)).completed(**self._resolved)
        self.benchmark = None if settings.benchmark is None else self._benchmark()
        self.mix, self.is_mix = Mix(settings, market) if settings.mix else None, False
        first = max(each.first_row if each else 0 for each in (self.benchmark, self.mix))
        self.rows = decision_rows(
            market.dates, settings.window, settings.rebalance, settings.offset, first
        )
        self.asset_index = AssetIndex(market.assets, self.periods_per_year)
        self.conditions = TradingConditions(market, self.asset_index)
        self._histories: dict[Dated | str, SignalHistory] = {}  # shared with its copies
        self._apply_settings()

    @cached_property
    def universe(self) -> Universe:
        """The eligible assets by row, screened on first use since given weights may need none."""
        barred = self.benchmark.barred if self.benchmark else self.rows[:0]
        settings = self.settings.completed(window=self.screen_window)
        universe = Universe(self.market, settings, self.periods_per_year, barred)
        _ = self.market.prices  # now that the screens' memory is free, and before workers fork
        return universe

    def lock(self, locked: Mask, owned: Mask) -> None:
        """Keep the `locked` assets from being traded.

        Those that are also `owned` become eligible on the last row, so that their risk is counted.
        """
        self.locked = locked
        self.universe.admit(locked & owned)

    def admitting(self, assets: Mask) -> Self:
        """Return a copy that also estimates these `assets` on the last row, however young."""
        study = copy.copy(self)
        study.universe = self.universe.admitting(assets)
        study.settings = self.settings.completed(min_history=_YOUNGEST)
        return study

    def with_settings(self, settings: Settings) -> Self:
        """Return a copy of the study under `settings` that lead to the same estimates."""
        _ = self.universe  # build it before copying, so that both studies share it
        study = copy.copy(self)
        study.settings = settings.completed(**self._resolved)
        for name in ("of_mix", "funding"):
            vars(study).pop(name, None)
        if study.settings.lag != self.settings.lag:
            vars(study).pop("benchmark_returns", None)
            vars(study).pop("equal_returns", None)
        study._apply_settings(self)
        return study

    @cached_property
    def of_mix(self) -> Self:
        """The study that a mix is decided in, whose only eligible assets are those of the mix."""
        if self.mix is None:
            raise InputError(NEEDS_MIX)
        study, settings = copy.copy(self), self.settings
        study.is_mix = True
        study.universe = self.universe.only(self.mix.columns, self.mix.first_row)
        study.settings = settings.completed(
            constraints=self.mix.constraints(settings.constraints), min_history=_YOUNGEST
        )
        study.regions = RegionBuilder(study.settings.constraints, self.asset_index)
        return study

    @cached_property
    def funding(self) -> Funding:
        """The account's opening capital and its later flows."""
        return funding_of(self.settings, self.market, self._rows_or_last)

    @property
    def exposures(self) -> list[str]:
        """The characteristics to which each decision's exposure is reported."""
        bounded = "beta" in self.settings.constraints.exposure_bounds
        beta = ["beta"] * bool(self.benchmark or bounded)
        return [*dict.fromkeys([*beta, *self.inputs.exposures])]

    @property
    def forecast_names(self) -> list[str]:
        """The names of the values forecast for each decision: variances, then exposures."""
        active = ["active_forecast"] * bool(self.benchmark)
        return [
            "forecast",
            *active,
            *(f"exposure:{exposure_label(name)}" for name in self.exposures),
        ]

    @property
    def tables(self) -> list[Dated]:
        """The user's tables that this study reads."""
        settings, conditions = self.settings, self.conditions
        tables = [
            *self.inputs.signals.values(),
            *self.inputs.exposures.values(),
            *self.required_tables,
            None if isinstance(settings.costs, dict) else conditions.costs(settings.costs),
            conditions.borrow_table(settings.borrow_rates, settings.rate_unit),
            (self.benchmark.table or self.benchmark.series) if self.benchmark else None,
        ]
        return [*filter(None, tables)]

    @property
    def required_tables(self) -> list[Dated]:
        """The tables that must be known by a backtest's first decision."""
        settings = self.settings
        rates = settings.rate_tables.items()
        tables = [self.conditions.rates(*rate, settings.rate_unit) for rate in rates]
        reads_volumes = settings.top or settings.impact or settings.constraints.volume_limits
        return [*tables, self.market.volumes] if reads_volumes and self.market.volumes else tables

    def signal_history(self, name: str) -> SignalHistory | None:
        """Return the history of the user's or a built-in signal, or None if it has none."""
        market, table = self.market, self.inputs.signals.get(name)
        if (key := table or name) not in self._histories:
            if table:
                values = self.inputs.signal(table)
            elif past := SIGNALS[name].past:
                returns = pd.DataFrame(market.seen_returns)
                values = np.ascontiguousarray(
                    past(returns, self.settings.window, self.periods_per_year)
                )
            else:
                return None
            self._histories[key] = SignalHistory(values, self._counted(), market, self.conditions)
        return self._histories[key]

    def cost_schedule(self, rows: Indices, capital: float | None = None) -> CostSchedule:
        """Return the costs of the decisions on `rows`. A given `capital` overrides the setting."""
        capital = capital or self.funding.capital
        if (key := (rows.tobytes(), capital)) not in self._schedules:
            found = cost_schedule(
                self.settings, self.conditions, rows, self.periods_per_year, capital
            )
            self._schedules[key] = found
        return self._schedules[key]

    @cached_property
    def benchmark_returns(self) -> Vector:
        """The benchmark's return on each row after the first trade, without costs."""
        benchmark, length = self.benchmark, self._tested_rows
        assert benchmark is not None
        if benchmark.column is not None:
            prices = pd.Series(benchmark.market.prices[:, benchmark.column]).ffill().to_numpy()
            return (prices[1:] / prices[:-1] - 1)[-length:]
        if benchmark.table is None:
            return self.equal_returns
        return self.cost_free_ledger(benchmark.table).returns[-length:]

    @cached_property
    def equal_returns(self) -> Vector:
        """The cost-free returns of equal weights in the eligible assets, on the run's schedule."""
        return self.cost_free_ledger(None).returns[-self._tested_rows :]

    def cost_free_ledger(self, table: Dated | None, keeps_trail: bool = False) -> Ledger:
        """Return the ledger of holding the weights of a `table`, or equal weights, without costs.

        Dated weights are rebalanced on their own dates, and others on the run's schedule.
        """
        rows, lag = self.rows, self.settings.lag
        if table is None:
            sizes = self.eligible_masks(rows).astype(float)
        else:
            rows, lag = (table.changes(int(rows[0])), 0) if len(table.values) > 1 else (rows, lag)
            sizes = np.nan_to_num(table.on(rows)) * self.universe.listed(rows)
        with np.errstate(invalid="ignore"):  # a row without members is no decision
            targets = sizes / sizes.sum(axis=1, keepdims=True)
        free = cost_schedule(
            Costs(cost_bps=0), self.conditions, self.rows, self.periods_per_year, None
        )
        prices = self.market.book_prices
        return Book(prices, rows + lag, targets, None, free, keeps_trail=keeps_trail).close()

    def eligible_masks(self, rows: Indices) -> Mask:
        """Return whether each asset is eligible, on each of the `rows`."""
        masks = np.zeros((len(rows), len(self.market.assets)), bool)
        for mask, row in zip(masks, rows.tolist(), strict=True):
            mask[self.universe.eligible(row)] = True
        return masks

    @property
    def _rows_or_last(self) -> Indices:
        """The decision rows, or the last row if the prices are too short to schedule any."""
        return self.rows if len(self.rows) else np.array([len(self.market.dates) - 1])

    @property
    def _tested_rows(self) -> int:
        return len(self.market.dates) - 1 - int(self.rows[0]) - self.settings.lag

    def _counted(self) -> Mask:
        """Return by row the priced assets that were eligible at the latest scheduled decision.

        Before the first decision, they are those of the first.
        """
        rows = self._rows_or_last
        latest = rows.searchsorted(np.arange(len(self.market.dates)), "right") - 1
        return self.eligible_masks(rows)[np.maximum(latest, 0)] & (self.market.quoted > 0)

    def _apply_settings(self, like: Self | None = None) -> None:
        """Build and check the constraints and inputs, reusing those of `like` where unchanged."""
        settings = self.settings
        self._schedules: dict[tuple[bytes, float | None], CostSchedule] = {}
        is_new = not like or settings.constraints is not like.settings.constraints
        if is_new:
            self.regions = RegionBuilder(settings.constraints, self.asset_index)
        assets = len(self.market.assets) - (len(self.benchmark.barred) if self.benchmark else 0)
        top = settings.top if settings.top and settings.top < assets else None
        for constraint in self.regions.constraints:
            constraint.check(RunSetup(bool(self.benchmark), ["beta", *settings.exposures], top))
        if is_new:
            self._require_feasible()
        read = like.inputs if like else None
        self.inputs: DatedInputs = DatedInputs(self.market, settings, self.asset_index, read)
        if not self.benchmark and CRITERIA[settings.rank_by].reference == "benchmark":
            raise InputError(f"`rank_by={settings.rank_by!r}` needs a `benchmark`.")

    def _benchmark(self) -> Benchmark:
        """Build the benchmark, and warn if the decisions must wait for it."""
        settings, dates = self.settings, self.market.dates
        benchmark = Benchmark(
            settings.benchmark, self.market, settings.window, settings.prices_as_given
        )
        if benchmark.first_row >= len(dates):
            raise InputError(
                f"The `benchmark` has too few prices for a window of {settings.window}."
            )
        rows = decision_rows(dates, settings.window, settings.rebalance, settings.offset)
        if (rows < benchmark.first_row).any():
            _log.warning(
                "Decisions wait for the benchmark, until %s.", show(dates[benchmark.first_row])
            )
        return benchmark

    def _require_feasible(self) -> None:
        """Refuse constraints that could not be met even if every asset were eligible."""
        constraints, top, regions = self.settings.constraints, self.settings.top, self.regions
        everything = np.arange(len(self.market.assets))
        everything = np.delete(everything, self.benchmark.barred) if self.benchmark else everything
        # A minimum weight that all the assets cannot meet together may be met when fewer are
        # eligible, so it is not checked if the universe can shrink.
        if (constraints.min_weight or 0) > 0 and (
            top or self.settings.members is not None or np.isnan(self.market.prices).any()
        ):
            regions = RegionBuilder(replace(constraints, min_weight=0), self.asset_index)
        if not solver.is_feasible(region := regions.static(everything).without(AUTOMATIC_CAP)):
            raise solver.conflict(region)
