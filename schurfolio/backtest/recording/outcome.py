"""An outcome is the record of a finished run. Its tables are built when they are first read."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from schurfolio.accounting.bookkeeping import EXHAUSTED, RUINED
from schurfolio.accounting.books import Ledger
from schurfolio.analysis.record import GIVEN, LEVELS, Strategy, label, strategy_index
from schurfolio.backtest import diagnostics
from schurfolio.backtest.decided import Decisions
from schurfolio.backtest.recording import events
from schurfolio.backtest.recording.kept_books import KeptBooks
from schurfolio.backtest.recording.notes import idle_settings, on_delays
from schurfolio.backtest.recording.provenance import provenance
from schurfolio.backtest.running_book import keep_books
from schurfolio.backtest.study import Study
from schurfolio.backtest.sweep import Sweep, Variant
from schurfolio.data.quality.calendar import show
from schurfolio.data.stamps import on_bars
from schurfolio.estimators import Estimator
from schurfolio.numerics.arrays import TINY, Matrix, Vector
from schurfolio.strategies.constraints.context import RunSummary


class Outcome:
    """Keeps every strategy's books, and builds a result's tables from them.

    Each book runs from its own first trade, and all returns are cut to begin with the latest.
    """

    def __init__(
        self,
        sweep: Sweep,
        estimators: Mapping[str, Estimator],
        decided: dict[Strategy, Decisions],
        estimates: dict[str, diagnostics.Estimates],
    ) -> None:
        self._sweep, self._estimators, self._estimates = sweep, estimators, estimates
        self._market = sweep.first.market
        self._records: dict[Strategy, events.StrategyRecord] = {}
        for strategy, decisions in decided.items():
            study = sweep.study(strategy[len(LEVELS) :])
            ledger = decisions.ledger or keep_books(study, decisions, is_given=strategy[0] == GIVEN)
            self._records[strategy] = events.StrategyRecord(study, decisions, ledger)
        self._length = min(len(record.ledger.returns) for record in self._records.values())
        schedules = [sweep.study(variant).rows for variant in sweep.variants]
        rows = np.unique(np.concatenate(schedules))
        start = max(schedule[0] for schedule in schedules)
        self._rows = rows[rows >= min(start, *(schedule[-1] for schedule in schedules))]
        self.levels, self.strategies = [*LEVELS, *sweep.names], [*decided]
        self.decision_dates = self._market.dates[self._rows]
        self.reasons = [*map(self._reason_unranked, self._records.values())]

    @cached_property
    def rebalances(self) -> dict[str, Matrix]:
        """Each statistic of the rebalances by name, as an array of dates by strategies."""
        statistics: dict[str, Matrix] = {}
        for place, (study, decisions, ledger) in enumerate(self._records.values()):
            shown = study.rows >= self._rows[0]
            dates = self._rows.searchsorted(study.rows[shown])
            for name, values in _rebalances(study, decisions, ledger).items():
                if name not in statistics:
                    statistics[name] = np.full((len(self._rows), len(self._records)), np.nan)
                statistics[name][dates, place] = values[shown]
        return statistics

    @cached_property
    def returns(self) -> pd.DataFrame:
        return self._by_strategy([record.ledger.returns for record in self._records.values()])

    @cached_property
    def references(self) -> dict[str, pd.DataFrame]:
        """The returns of the benchmark and of cash, and the values and flows in money, by strategy.

        Cash is included only if its rate is a table or is varied.
        """
        studies, found = [record.study for record in self._records.values()], {}
        if all(study.benchmark for study in studies):
            found["benchmark"] = self._by_strategy([study.benchmark_returns for study in studies])
        rate = self._sweep.first.settings.cash_rate
        if "cash_rate" in self._sweep.names or not isinstance(rate, int | float):
            found["cash"] = self._by_strategy(
                [study.cost_schedule(study.rows).cash_rates[:-1] for study in studies]
            )
        if any(study.funding.capital for study in studies):
            values, flows = zip(*map(self._money, self._records.values()), strict=True)
            found["values"] = self._by_strategy([*values])
            if any(len(study.funding.flows) for study in studies):
                found["flows"] = self._by_strategy([*flows])
        return found

    @cached_property
    def equal_returns(self) -> pd.Series:
        returns = self._sweep.first.equal_returns[-self._length :]
        return pd.Series(returns, self.returns.index, name="equal")

    @cached_property
    def books(self) -> KeptBooks:
        return KeptBooks(self._records)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        return provenance(self._sweep.first)

    @cached_property
    def notes(self) -> list[str]:
        """The notes of every variant, without repeats."""
        places: dict[Variant, list[int]] = {}
        for place, strategy in enumerate(self.strategies):
            places.setdefault(strategy[len(LEVELS) :], []).append(place)
        notes: dict[str, None] = {}
        for variant, own in places.items():
            study, strategies = self._sweep.study(variant), [self.strategies[at] for at in own]
            summary = RunSummary(
                {label(each[:2]): self._records[each].decisions.targets for each in strategies},
                np.sqrt(self.rebalances["forecast"][:, own] * study.periods_per_year),
                self.rebalances["turnover"][:, own],
                len(study.universe.eligible(study.rows[-1])) or 1 if self._estimators else 1,
                is_backtest=True,
                holds_mix=any(self._records[at].decisions.is_mix for at in strategies),
            )
            notes |= dict.fromkeys(idle_settings(study, self._estimators, summary, study.rows))
            delays = [delay for at in strategies for delay in self._records[at].decisions.delays]
            notes |= dict.fromkeys(on_delays(delays, study, study.rows))
        notes |= dict.fromkeys(self._last_moves())
        # Variants repeat a note with different numbers after the colon, so keep one of each.
        return [*{note.partition(":")[0]: note for note in notes}.values()]

    def table(self, name: str) -> pd.DataFrame:
        """Build the table of "events", "audit" or "spectra", or otherwise that of the estimates."""
        if name in ("events", "audit"):
            build = events.event_table if name == "events" else events.held_findings
            return build(self._market, self._records, self.levels)
        if name == "spectra":
            return diagnostics.spectra(self._estimates)
        return diagnostics.estimate_table(self._estimates, self._market)

    def weights(self, strategy: Strategy) -> pd.DataFrame:
        study, decisions, _ = self._records[strategy]
        shown = study.rows >= self._rows[0]
        dates = self._market.dates[study.rows[shown]]
        return on_bars(pd.DataFrame(decisions.targets[shown], dates, self._market.columns))

    def _money(self, record: events.StrategyRecord) -> tuple[Vector, Vector]:
        """Return a strategy's values and flows in money, or NaN if it has no capital."""
        study, _, ledger = record
        capital = study.funding.capital or np.nan
        if len(study.funding.flows):
            return capital * ledger.values, capital * ledger.flows
        # A book that began before the others is counted from their start, as its returns are.
        return capital * np.cumprod(1 + ledger.returns[-self._length :]), ledger.flows

    def _last_moves(self) -> Iterator[str]:
        """Yield a sentence for each held asset whose prices end on an unconfirmed large jump."""
        for jump in (jump for jump in self._market.jumps if jump.severalfold and not jump.followed):
            held = [
                decisions.targets[study.rows < jump.row, jump.column][-1:]
                for study, decisions, _ in self._records.values()
            ]
            if np.nan_to_num(np.concatenate(held)).any() and not jump.unit:
                booked = "in full" if jump.factor < 1 else "against a short, but not as a gain"
                yield f"{self._market.describe(jump)}, its last price. That is booked {booked}."

    @cached_property
    def _index(self) -> pd.MultiIndex:
        return strategy_index(self.strategies, self.levels)

    def _by_strategy(self, series: list[Vector]) -> pd.DataFrame:
        values = np.column_stack([each[-self._length :] for each in series])
        return pd.DataFrame(values, self._market.dates[-self._length :], self._index, copy=False)

    def _reason_unranked(self, record: events.StrategyRecord) -> str:
        """Return why a strategy cannot be ranked, or an empty string if it can."""
        dates, decisions = self._market.dates, record.decisions
        reasons = [
            f"Its value reached zero on {show(dates[row])}."
            for kind, row, _, _ in record.ledger.incidents
            if kind == RUINED
        ]
        ran_out = [row for kind, row, _, _ in record.ledger.incidents if kind == EXHAUSTED]
        reasons += [f"The money ran out on {show(dates[row])}." for row in ran_out[:1]]
        if decisions.failures:
            first = min(decisions.failures)
            reasons.append(
                f"No answer on {len(decisions.failures)} of {len(decisions.targets)} dates, "
                f"first on {show(dates[first])}: {decisions.failures[first]}"
            )
        return " ".join(reasons)


def _rebalances(study: Study, decisions: Decisions, ledger: Ledger) -> dict[str, Vector]:
    """Return one strategy's statistics by name, each with a value for every decision."""
    turnover, cost = ledger.trades.T.copy()
    turnover[np.isnan(turnover).argmin()] = np.nan  # the first purchase is not turnover
    lengths = np.diff(ledger.starts, append=len(ledger.returns))

    def mean_squares(returns: Vector) -> Vector:
        squares = np.full(len(turnover), np.nan)
        squares[: len(lengths)] = np.add.reduceat(returns**2, ledger.starts) / lengths
        return squares

    leverage = np.abs(decisions.targets).sum(axis=1)
    forecasts = dict(zip(study.forecast_names, decisions.forecasts.T, strict=True))
    statistics = {
        "available": 1.0 - np.isnan(leverage),
        "turnover": turnover,
        "cost": cost,
        "forecast": forecasts.pop("forecast"),
        "realised": mean_squares(ledger.returns),
        "leverage": leverage,
        "effective_holdings": leverage**2
        / np.maximum(np.vecdot(decisions.targets, decisions.targets), TINY),
    }
    if study.benchmark:
        statistics["active_realised"] = mean_squares(ledger.returns - study.benchmark_returns)
    if study.settings.constraints.budget is not None:
        statistics["exposure:net"] = decisions.targets.sum(axis=1)
    return statistics | forecasts | decisions.learned
